"""The rows of the leaderboards: estimates as results and back, and their tiers."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import beating, beating_either_way, rounded, tiered
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.states import State

_WITHOUT_TIERS = f"""standings anti join tiers using (dataset, {", ".join(tables.PLACE)}, basis)
    where dataset = :dataset"""
# Systems are measured together, so their results bring their own tiers.
_TIERED = "rank > 0 and board in ('vectors', 'scorers')"


class Key(NamedTuple):
    """One row of a board. A part is empty where it does not apply."""

    board: str
    metric: str
    entrant: str
    criterion: str = ""
    level: str = ""
    sliced_by: str = ""
    slice: str = ""


def result_rows(found: Mapping[Key, Estimate], lower_is_better: Sequence[str] = ()) -> pa.Table:
    """Estimates as rows of `results`. `lower_is_better` names metrics."""
    estimates = list(found.values())
    steps, draws = zip(*map(_packed, found, estimates), strict=True)
    columns = {name: [getattr(key, name) for key in found] for name in Key._fields}
    return pa.table(
        columns
        | estimate_columns(estimates)
        | {
            "higher_is_better": [key.metric not in lower_is_better for key in found],
            "state": [str(estimate.unranked or State.DONE) for estimate in estimates],
            "chance": _numbers([estimate.chance for estimate in estimates]),
            "best": _numbers([estimate.best for estimate in estimates]),
            "items": pa.array([_deflated(estimate.items) for estimate in estimates], pa.binary()),
            "reversed": pa.array(list(map(_packed_reverse, estimates)), pa.binary()),
            "coverage": _numbers([estimate.coverage for estimate in estimates]),
            "tier": pa.array([estimate.tier for estimate in estimates], pa.int32()),
            "behind": pa.array([e.behind or None for e in estimates], pa.list_(pa.string())),
            "note": pa.array([estimate.note for estimate in estimates], pa.string()),
            "draw_step": pa.array(steps, pa.float64()),
            "draws": pa.array(draws, pa.binary()),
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


def _packed(key: Key, found: Estimate) -> tuple[float | None, bytes | None]:
    """The draws' step and their deflated bytes. With no step they are exact.

    The scorers' board has by far the most draws, so it keeps each as one of 1,024 steps above the
    least, or -1 if undefined. Only their differences' spread is used, which that changes by 0.01%.
    """
    if (draws := found.draws) is None:
        return None, None
    if key.board != "scorers":
        return None, _deflated(draws)
    known = np.isfinite(draws)
    above = draws - draws.min(where=known, initial=np.inf)
    step = float(above.max(where=known, initial=0)) / 1023 or 1.0
    return step, zlib.compress(
        np.where(known, np.rint(above / step), -1).astype("<i2").tobytes(), 1
    )


def _packed_reverse(found: Estimate) -> bytes | None:
    """The value, then the draws."""
    if found.reversed is None or found.reversed.value is None or found.reversed.draws is None:
        return None
    return _deflated(np.append(found.reversed.value, found.reversed.draws))


def _unpacked_reverse(packed: bytes | None, n: int) -> Estimate | None:
    if not packed:
        return None
    values = _unpacked(None, packed)
    return Estimate(float(values[0]), n=n, draws=values[1:])


def _deflated(values: np.ndarray | None) -> bytes | None:
    return None if values is None else zlib.compress(values.astype("<f8").tobytes(), 1)


def _unpacked(step: float | None, packed: bytes) -> np.ndarray:
    values = np.frombuffer(zlib.decompress(packed), "<i2" if step else "<f8")
    return np.where(values < 0, np.nan, values * step) if step else values


def read(session: Session, **equal: Any) -> dict[Key, Estimate]:
    """Stored results, outdated or not."""
    return {
        Key(*(row[name] for name in Key._fields)): Estimate(
            *(row["value"], row["ci_low"], row["ci_high"], row["chance"], row["n"], row["note"]),
            _unpacked(row["draw_step"], row["draws"]) if row["draws"] else None,
            None if row["state"] == State.DONE else row["state"],
            items=_unpacked(None, row["items"]) if row["items"] else None,
            reversed=_unpacked_reverse(row["reversed"], row["n"]),
        )
        for row in session.records(session.select(tables.results, **equal))
    }


def oriented(found: Estimate, higher_is_better: bool) -> Estimate:
    """The value and its draws, negated where lower is better."""
    if higher_is_better or found.value is None:
        return found
    draws, items = (None if each is None else -each for each in (found.draws, found.items))
    return replace(found, value=-found.value, draws=draws, items=items)


def directions(session: Session) -> dict[str, bool]:
    """Whether higher is better, for each vector metric that has been measured."""
    query = session.select(tables.results, "metric", "higher_is_better", board="vectors")
    return dict(sorted(session.rows(query.distinct())))


class States(dict[Key, State]):
    """The state of each of a board's results. One that was never computed is pending."""

    def __missing__(self, key: Key) -> State:
        return State.PENDING


def states(session: Session, board: str) -> States:
    rows = session.rows(session.select("result_states", *Key._fields, "state", board=board))
    return States({Key(*key): State(state) for *key, state in rows})


def _untiered(session: Session) -> list[Any]:
    """The rankings whose entrants have changed since their tiers were set, with those entrants."""
    ranking = ", ".join(tables.RANKING)
    return session.rows(
        f"""
        select {ranking}, basis, list(entrant order by rank, entrant) as entrants,
            bool_and(higher_is_better) as higher_is_better
        from {_WITHOUT_TIERS} and {_TIERED}
        group by all order by board, sliced_by, metric, level
        """
    )


def set_tiers(session: Session) -> None:
    """Test the `_untiered` rankings. Their draws can be many, so a few are read at a time."""
    rows, found, baselines = [], dict[Key, Estimate](), catalog.baselines(session)
    for ranking in _untiered(session):
        names = {name: getattr(ranking, name) for name in tables.RANKING}
        keys = [Key(entrant=entrant, **names) for entrant in ranking.entrants]
        if keys[0] not in found:
            parts = ("board", "sliced_by", *["metric", "level"] * bool(ranking.level))
            found = read(session, **{part: names[part] for part in parts})
        estimates = [oriented(found[key], ranking.higher_is_better) for key in keys]
        others = dict(zip(ranking.entrants, estimates, strict=True))
        present = [name for name in baselines[ranking.board] if name in others]
        baseline = others.pop(present[0]) if present else Estimate(None)
        test = beating_either_way if ranking.board == "scorers" else beating
        beats = dict(zip(others, test(baseline, list(others.values())), strict=True))
        decides = ranking.board == "vectors" and not ranking.sliced_by
        rows += [
            key._asdict()
            | {"tier": each.tier, "beats_baseline": beats.get(key.entrant), "basis": ranking.basis}
            | {"behind": [ranking.entrants[n] for n in each.behind] if decides else None}
            for key, each in zip(keys, tiered(estimates), strict=True)
        ]
    if rows:
        session.put(tables.tiers, pa.Table.from_pylist(rows, tables.tiers.arrow))


class Unsettled(NamedTuple):
    due: set[Key]
    """The places that await `score`."""
    excused: set[Key]
    """Those that the rankings go on without."""
    lacks_tiers: bool


def unsettled(session: Session) -> Unsettled:
    rows = session.rows(
        f"""select {", ".join(Key._fields)}, rank from {_WITHOUT_TIERS}
        and (state in ('pending', 'outdated') or {_TIERED})"""
    )
    excused = {Key(*row) for row in session.find(tables.absentees, *Key._fields)}
    due = {Key(*key) for *key, rank in rows if not rank}
    return Unsettled(due, excused, any(row.rank for row in rows))
