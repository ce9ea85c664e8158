"""The rows of the leaderboards: estimates as results, and back."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstore.notes import as_stored, from_stored
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import rounded
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.states import DUE, State

_COARSE_STEPS = 1023
# For each table of details, what a result must be for a row to belong to it.
_DETAILS = {
    tables.items: """
        metric = items.metric and criterion = items.criterion and entrant = items.entrant
        and level in ('', 'summary')
    """,
    tables.category_results: "metric = category_results.metric",
    tables.neighbor_shares: "metric = 'neighbor_precision'",
}


class Key(NamedTuple):
    """One place on a board. A part is empty where it does not apply."""

    board: str
    metric: str
    entrant: str
    criterion: str = ""
    level: str = ""
    sliced_by: str = ""
    slice: str = ""

    @property
    def ranking(self) -> str:
        """The ranking's name, as the view `leaderboard` has it in `metric`."""
        return f"{self.metric}:{self.criterion}" if self.criterion else self.metric

    def of(self, entrant: str) -> "Key":
        """Another entrant's place in the same ranking."""
        return self._replace(entrant=entrant)

    def within(self, sliced_by: str, name: str) -> "Key":
        """The same place in a slice."""
        return self._replace(sliced_by=sliced_by, slice=name)


def result_rows(
    estimates: Mapping[Key, Estimate], lower_is_better: Collection[str] = (), coarse: bool = False
) -> pa.Table:
    """Estimates as rows of `results`. `lower_is_better` names metrics.

    `coarse` draws take a quarter of the room, for a board that has very many.
    """
    values = list(estimates.values())
    draws = [_coarse(e.draws) if coarse else (None, _deflated(e.draws)) for e in values]
    columns: dict[str, Any] = {
        name: [getattr(key, name) for key in estimates] for name in Key._fields
    }
    columns |= estimate_columns(values)
    columns |= {
        "higher_is_better": [key.metric not in lower_is_better for key in estimates],
        "state": [str(estimate.unranked or State.DONE) for estimate in values],
        "notes": [as_stored(estimate.notes) for estimate in values],
        "chance": _numbers([estimate.chance for estimate in values]),
        "best": _numbers([estimate.best for estimate in values]),
        "coverage": _numbers([estimate.coverage for estimate in values]),
        "tier": [estimate.tier for estimate in values],
        "items": [_deflated(estimate.items) for estimate in values],
        "reversed": [_packed_reverse(estimate) for estimate in values],
        "draw_step": [step for step, _ in draws],
        "draws": [packed for _, packed in draws],
    }
    return pa.table(columns, pa.schema(tables.results.arrow.field(name) for name in columns))


def estimate_columns(estimates: Sequence[Estimate]) -> dict[str, pa.Array]:
    return {
        "value": _numbers([estimate.value for estimate in estimates]),
        "ci_low": _numbers([estimate.low for estimate in estimates]),
        "ci_high": _numbers([estimate.high for estimate in estimates]),
        "n": pa.array([estimate.n for estimate in estimates], pa.int64()),
    }


def read(session: Session, **equal: Any) -> dict[Key, Estimate]:
    """Stored results, outdated or not."""
    return {
        Key(*(getattr(row, name) for name in Key._fields)): _estimate(row)
        for row in session.find(tables.results, **equal)
    }


def current(session: Session, **equal: Any) -> dict[Key, Estimate]:
    """The stored results that `score` would not compute again."""
    due = session.find("result_states", *Key._fields, state=DUE, **equal)
    stored = read(session, **equal)
    for row in due:
        del stored[Key(*row)]
    return stored


def _estimate(row: Any) -> Estimate:
    return Estimate(
        row.value,
        row.ci_low,
        row.ci_high,
        row.chance,
        row.n,
        from_stored(row.notes),
        draws=_unpacked(row.draws, row.draw_step) if row.draws else None,
        unranked=None if row.state == State.DONE else row.state,
        coverage=row.coverage,
        items=_unpacked(row.items) if row.items else None,
        reversed=_unpacked_reverse(row.reversed, row.n) if row.reversed else None,
    )


def oriented(estimate: Estimate, higher_is_better: bool) -> Estimate:
    """The value and its draws, negated where lower is better."""
    if higher_is_better or estimate.value is None:
        return estimate
    draws = None if estimate.draws is None else -estimate.draws
    items = None if estimate.items is None else -estimate.items
    return replace(estimate, value=-estimate.value, draws=draws, items=items)


def directions(session: Session, board: str) -> dict[str, bool]:
    """Whether higher is better, for each metric of a board that has been measured."""
    query = session.select(tables.results, "metric", "higher_is_better", board=board)
    return dict(sorted(session.rows(query.distinct())))


class States(dict[Key, State]):
    """The state of each of a board's results. One that was never computed is pending."""

    def __missing__(self, key: Key) -> State:
        return State.PENDING


def states(session: Session, board: str) -> States:
    rows = session.find("result_states", *Key._fields, "state", board=board)
    return States({Key(*key): State(state) for *key, state in rows})


def from_earlier_formats(session: Session, board: str) -> set[Key]:
    """The results that stand, but lack their items and the codes of their notes."""
    rows = session.find(tables.results, *Key._fields, board=board, from_earlier_format=True)
    return {Key(*row) for row in rows}


def drop_loose_details(session: Session) -> None:
    """Delete the items and other details of results that were replaced or removed."""
    for table, belongs in _DETAILS.items():
        its_result = f"from results where run_id = {table.name}.run_id and {belongs}"
        session.delete(table, f"not exists ({its_result})")


def _numbers(values: Sequence[float | None]) -> pa.Array:
    numbers = rounded(np.array(values, float))
    return pa.array(numbers, mask=np.isnan(numbers))


def _deflated(values: np.ndarray | None) -> bytes | None:
    return None if values is None else zlib.compress(values.astype("<f8").tobytes(), 1)


def _coarse(draws: np.ndarray | None) -> tuple[float | None, bytes | None]:
    """A step, and each draw as a number of steps above the least, or -1 if it is undefined.

    Only the spread of two entrants' differences is used, which this changes by 0.01%.
    """
    if draws is None:
        return None, None
    is_defined = np.isfinite(draws)
    above = draws - draws.min(where=is_defined, initial=np.inf)
    step = float(above.max(where=is_defined, initial=0)) / _COARSE_STEPS or 1.0
    steps = np.where(is_defined, np.rint(above / step), -1)
    return step, zlib.compress(steps.astype("<i2").tobytes(), 1)


def _unpacked(packed: bytes, step: float | None = None) -> np.ndarray:
    if not step:
        return np.frombuffer(zlib.decompress(packed), "<f8")
    steps = np.frombuffer(zlib.decompress(packed), "<i2")
    return np.where(steps < 0, np.nan, steps * step)


def _packed_reverse(estimate: Estimate) -> bytes | None:
    """The value, then the draws."""
    reverse = estimate.reversed
    if reverse is None or reverse.value is None or reverse.draws is None:
        return None
    return _deflated(np.append(reverse.value, reverse.draws))


def _unpacked_reverse(packed: bytes, n: int) -> Estimate:
    values = _unpacked(packed)
    return Estimate(float(values[0]), n=n, draws=values[1:])
