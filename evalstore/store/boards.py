"""Reading the leaderboards, and keeping their tiers."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import rounded, tiers
from evalstore.store import artifacts
from evalstore.store.session import Session

VIEWS = {
    None: "leaderboard",
    "vectors": "vector_leaderboard",
    "scorers": "scorer_leaderboard",
    "systems": "system_leaderboard",
    "metrics": "metric_agreement",
    "raters": "rater_agreement",
}
_RANKING = ("board", "metric", "criterion", "level")
_KEY = ", ".join(("dataset", *_RANKING, "entrant"))


class Key(NamedTuple):
    """One row of a board. `criterion` and `level` are empty where they do not apply."""

    board: str
    metric: str
    entrant: str
    criterion: str = ""
    level: str = ""
    higher_is_better: bool = True


def result_rows(found: Mapping[Key, Estimate]) -> pa.Table:
    """Estimates as rows of `results`."""
    columns = {name: [getattr(key, name) for key in found] for name in Key._fields}
    estimates = list(found.values())
    return pa.table(
        columns
        | estimate_columns(estimates)
        | {
            "chance": _numbers([estimate.chance for estimate in estimates]),
            "note": pa.array([estimate.note for estimate in estimates], pa.string()),
            "draws": pa.array([estimate.draws for estimate in estimates], pa.list_(pa.float64())),
        }
    )


def estimate_columns(estimates: Sequence[Estimate]) -> dict[str, pa.Array]:
    return {
        "value": _numbers([estimate.value for estimate in estimates]),
        "ci_low": _numbers([estimate.low for estimate in estimates]),
        "ci_high": _numbers([estimate.high for estimate in estimates]),
        "n": pa.array([estimate.n for estimate in estimates], pa.int64()),
    }


def _numbers(values: Sequence[float | None]) -> pa.Array:
    numbers = rounded(np.array(values, float))
    return pa.array(numbers, mask=np.isnan(numbers))


def view(
    session: Session, name: str, filters: Mapping[str, Sequence[str] | str | None]
) -> pa.Table:
    """One of our views, in its own order. A filter keeps rows whose column is among its values."""
    given = {c: [v] if isinstance(v, str) else list(v) for c, v in filters.items() if v}
    conditions = [f"list_contains(:{column}, {column})" for column in given]
    return session.table(f"from {name} where {' and '.join(['true', *conditions])}", **given)


def leaderboard(
    session: Session, board: str | None, filters: Mapping[str, Sequence[str] | str | None]
) -> pa.Table:
    if board not in VIEWS:
        raise UsageError(
            f'There is no board "{board}". Choose from {", ".join(filter(None, VIEWS))}.'
        )
    columns = session.table(f"from {VIEWS[board]} limit 0").column_names
    if unknown := [name for name, values in filters.items() if values and name not in columns]:
        raise UsageError(f"The view {VIEWS[board]} has no {unknown[0]} to filter by.")
    return view(session, VIEWS[board], filters)


def estimate(row: Mapping[str, Any]) -> Estimate:
    """A row of `results`, as it was computed."""
    draws = None if row["draws"] is None else np.array(row["draws"], dtype=float)
    return Estimate(
        row["value"], row["ci_low"], row["ci_high"], row["chance"], row["n"], row["note"], draws
    )


def oriented(row: Mapping[str, Any]) -> Estimate:
    """The value and its draws, negated where lower is better."""
    found = estimate(row)
    if row["higher_is_better"] or found.value is None:
        return found
    return Estimate(-found.value, n=found.n, draws=None if found.draws is None else -found.draws)


def ranked(session: Session, condition: str = "true", **values: Any) -> list[dict[str, Any]]:
    """The ranked results with their draws, each ranking together and best first."""
    rows = session.table(
        f"""
        select results.*, rank, tier, basis
        from (from ranked_results where dataset = :dataset and rank > 0 and {condition})
        join results using ({_KEY})
        order by {", ".join(_RANKING)}, rank, entrant
        """,
        **values,
    )
    return list(rows.to_pylist())


def results_of(
    session: Session, board: str, entrants: Sequence[str]
) -> dict[tuple[str, str], dict[str, Any]]:
    """Rows of `results` by entrant and metric, outdated or not."""
    rows = view(
        session, "results", {"dataset": session.dataset, "board": board, "entrant": entrants}
    )
    return {(row["entrant"], row["metric"]): row for row in rows.to_pylist()}


def untiered(session: Session) -> list[dict[str, Any]]:
    """The results of every ranking whose entrants have changed since its tiers were set."""
    return ranked(
        session,
        "board in ('vectors', 'scorers', 'systems') "
        "and basis || metric || criterion || level not in "
        "(select basis || metric || criterion || level from tiers where dataset = :dataset)",
    )


def tier_rows(results: list[dict[str, Any]]) -> pa.Table:
    rows = []
    for _, group in groupby(results, key=lambda row: [row[column] for column in _RANKING]):
        ranking = list(group)
        for row, tier in zip(ranking, tiers([oriented(row) for row in ranking]), strict=True):
            rows.append({c: row[c] for c in (*_RANKING, "entrant", "basis")} | {"tier": tier})
    return pa.Table.from_pylist(rows)


def store_tiers(session: Session, rows: pa.Table) -> None:
    ranking = f"({', '.join(_RANKING)})"
    with session.viewing("retiered", rows):
        session.execute(
            "delete from tiers "
            f"where dataset = :dataset and {ranking} in (from retiered select {ranking})"
        )
    session.insert("tiers", rows)
    artifacts.refresh(session, "tiers")
