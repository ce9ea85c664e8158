"""Tiers among entrants that were measured one at a time, from the draws that they share."""

from typing import Any, NamedTuple

import pyarrow as pa

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import beating, beating_either_way, tiered
from evalstore.store import entrants, results, tables
from evalstore.store.results import Key
from evalstore.store.session import Session

_WITHOUT_TIERS = f"""
    standings anti join tiers using (dataset, {", ".join(tables.PLACE)}, basis)
    where dataset = :dataset
"""
_AWAITS_A_TIER = "rank > 0 and has_draws"


class Unsettled(NamedTuple):
    due: set[Key]
    """The places that await `score`."""
    excused: set[Key]
    """The due places that their rankings do not wait for."""
    lacks_tiers: bool


def unsettled(session: Session) -> Unsettled:
    rows = session.rows(
        f"""
        select {", ".join(Key._fields)}, rank from {_WITHOUT_TIERS}
        and (state in ('pending', 'outdated') or {_AWAITS_A_TIER})
        """
    )
    due = {Key(*key) for *key, rank in rows if not rank}
    excused = {Key(*row) for row in session.find(tables.absentees, *Key._fields)}
    return Unsettled(due, excused, any(row.rank for row in rows))


def renew(session: Session) -> None:
    """Test each ranking whose entrants have changed since its tiers were set."""
    rankings = session.rows(
        f"""
        select {", ".join(tables.RANKING)}, basis, bool_and(higher_is_better) as higher_is_better,
            list(entrant order by rank, entrant) as entrants
        from {_WITHOUT_TIERS} and {_AWAITS_A_TIER}
        group by all order by board, sliced_by, metric, level
        """
    )
    baselines = entrants.baselines(session)
    stored: dict[Key, Estimate] = {}
    rows = []
    for ranking in rankings:
        place = {name: getattr(ranking, name) for name in tables.RANKING}
        keys = [Key(entrant=entrant, **place) for entrant in ranking.entrants]
        if keys[0] not in stored:
            # Draws can be many, so they are read a few rankings at a time.
            alike = {name: place[name] for name in ("board", "sliced_by", "metric", "level")}
            stored = results.read(session, **alike)
        estimates = {key: results.oriented(stored[key], ranking.higher_is_better) for key in keys}
        rows += _rows(ranking, estimates, baselines.get(ranking.board, []))
    if rows:
        session.put(tables.tiers, pa.Table.from_pylist(rows, tables.tiers.arrow))


def _rows(
    ranking: Any, estimates: dict[Key, Estimate], baselines: list[list[str]]
) -> list[dict[str, Any]]:
    """`estimates` are best first."""
    rivals = {key.entrant: estimate for key, estimate in estimates.items()}
    ranked = (name for group in baselines for name in rivals if name in group)
    baseline = rivals.pop(next(ranked, ""), Estimate(None))
    # Against ratings of a criterion, the baseline may as well run backwards: shorter may be better.
    test = beating_either_way if ranking.criterion else beating
    beats = dict(zip(rivals, test(baseline, list(rivals.values())), strict=True))
    rows = []
    for key, estimate in zip(estimates, tiered(list(estimates.values())), strict=True):
        row = key._asdict() | {"tier": estimate.tier, "basis": ranking.basis}
        row["beats_baseline"] = beats.get(key.entrant)
        rows.append(row)
    return rows
