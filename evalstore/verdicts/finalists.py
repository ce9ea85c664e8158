"""Narrowing vector sets or systems down to those that the evidence leaves in the running."""

from collections.abc import Sequence
from typing import NamedTuple

from evalstore.verdicts.rankings import Ranking

_REAL_USE = ("search_ndcg", "related_ndcg", "human_ndcg")
_FEWEST_ITEMS = 10


class Record(NamedTuple):
    """How an entrant fared. The lower the better, and the earlier parts weigh more."""

    misses_real_use: bool
    is_keywords: bool
    misses: int
    missed: list[bool]
    """For each ranking, in the order of their weight: whether it is outside the top tier."""
    tiers: list[float]


def contests(rankings: list[Ranking]) -> list[Ranking]:
    """The rankings that can tell entrants apart, and of a criterion's ratings only one."""
    telling = [ranking for ranking in rankings if _can_tell(ranking)]
    assisted = {r.criterion: r.ranked.keys() for r in telling if r.kind == "assisted:"}

    def is_repeated(ranking: Ranking) -> bool:
        covered = assisted.get(ranking.criterion, set[str]())
        return ranking.kind == "human:" and ranking.ranked.keys() <= covered

    telling = [ranking for ranking in telling if not is_repeated(ranking)]
    # Titles stand in for real use. Beside it, they must not shut out a set that lacks them.
    if telling and telling[0].kind in _REAL_USE:
        hopeful = set(finalists(telling, hopeful=True)) - by_keywords(telling)
        return [r for r in telling if r.kind != "title_match" or hopeful <= set(r.entrants)]
    return telling


def _can_tell(ranking: Ranking) -> bool:
    if len(ranking.ranked) < 2:
        return False
    is_tested = bool(ranking.ranked[ranking.leader]["tier"])
    return is_tested and ranking.beats_chance(ranking.leader)


def by_keywords(rankings: Sequence[Ranking]) -> set[str]:
    return {name for ranking in rankings for name in ranking.by_keywords}


def finalists(rankings: list[Ranking], *, hopeful: bool = False) -> list[str]:
    """Those with the best record. If `hopeful`, one that is unranked counts as in the top tier."""
    keywords = by_keywords(rankings)

    def record(name: str) -> Record:
        is_spared = hopeful and name not in keywords
        tiers = [1 if is_spared and name not in r.ranked else r.depth(name) for r in rankings]
        missed = [tier > 1 for tier in tiers]
        misses_real_use = missed[0] and rankings[0].kind in _REAL_USE
        return Record(misses_real_use, name in keywords, sum(missed), missed, tiers)

    records = {name: record(name) for ranking in rankings for name in ranking.ranked}
    best = min(records.values())
    return [name for name in records if records[name] == best]


def safe(names: list[str], rankings: list[Ranking]) -> list[str]:
    """Those of the finalists that may be taken for their price.

    A tier only says that no gap was proved, which is easy with few items, or with many entrants to
    correct for. So one is out if it has few items, or loses more single tests than another.
    """
    thin = set[str]()
    for ranking in rankings:
        items = {name: ranking.ranked[name]["n"] for name in names if name in ranking.ranked}
        enough = max(_FEWEST_ITEMS, max(items.values(), default=0) / 2)
        thin |= {name for name, count in items.items() if count < enough}
    losses = {
        name: sum(not set(ranking.ahead_of(name)).isdisjoint(names) for ranking in rankings)
        for name in names
        if name not in thin
    }
    fewest = min(losses.values(), default=0)
    return [name for name, count in losses.items() if count == fewest]


def are_alike(a: str, b: str, rankings: list[Ranking]) -> bool:
    return not any(a in r.ahead_of(b) or b in r.ahead_of(a) for r in rankings)
