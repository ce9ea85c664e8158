"""The system board: who can be ranked against whom, and how two systems are compared."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from evalstore.stats.boards import Board, plain_means, unpaired
from evalstore.stats.estimate import Estimate
from evalstore.stats.evidence import MAY_LACK, Evidence, Preferences
from evalstore.stats.significance import Difference
from evalstore.stats.uneven import Indices


def rank(
    evidence: Evidence, *, higher_is_better: bool = True, guests: Collection[int] = ()
) -> dict[int, Estimate]:
    """An estimate for each system that has values.

    Systems in different groups cannot be ranked against each other, so they keep their values and
    get no ranks. The exception is a group with most of the topics, beside systems that stand alone.
    `guests` may have topics of their own, which the other systems are not blamed for lacking.
    """
    groups, present = evidence.groups(), evidence.present
    several = [group for group in groups if len(group) > 1]
    found = {}
    for group in groups:
        hosts = [s for s in group if not (evidence.complete and s in guests)] or group
        topics = present[hosts].any(axis=0)
        has = dict(zip(group.tolist(), present[np.ix_(group, topics)].sum(axis=1), strict=True))
        leads = len(groups) == 1 or (len(several) == 1 < len(group) and topics.mean() > 0.5)
        total = topics.sum()
        lacking = [s for s in has if evidence.complete and total - has[s] > MAY_LACK * total]
        for system in lacking:
            note = f"unranked: it has a score on {has[system]:,} of the {total:,} topics"
            found[system] = Estimate(None, note=note, unranked="incomplete")
        if ranked := [system for system in has if system not in lacking]:
            board = evidence.among(ranked).on(np.unique(evidence.topics)[topics]).board()
            estimates = board.tiered(higher_is_better) if leads else map(_apart, board.estimates)
            for system, estimate in zip(ranked, estimates, strict=True):
                fewer = f"on the {estimate.n:,} of {total:,} topics that all ranked systems have"
                behind = tuple(ranked[place] for place in estimate.behind)
                found[system] = replace(estimate, behind=behind).noted(
                    fewer if evidence.complete and estimate.n < has[system] else None
                )
        for system, count in has.items():
            found[system] = replace(
                found[system], coverage=count / (total if leads else topics.size)
            )
    return found


def _apart(estimate: Estimate) -> Estimate:
    note = "unranked: the systems do not share enough topics and raters to be ranked together"
    return replace(estimate, unranked="apart").noted(note)


@dataclass(frozen=True)
class Versus:
    a: Estimate
    b: Estimate
    gap: Difference
    caveat: str | None = None
    """What else than the systems could explain the gap."""

    @classmethod
    def of(cls, board: Board, a: int = 0, b: int = 1, caveat: str | None = None) -> "Versus":
        return cls(board.estimates[a], board.estimates[b], board.difference(a, b), caveat)


def versus(evidence: Evidence, a: int, b: int) -> Versus:
    """Scores are compared on the topics that both have. Ratings and preferences are compared as on
    the board, where other systems help to link the two."""
    if evidence.complete:
        evidence = evidence.among([a, b])
    # A third system, with raters of its own, can leave an assisted board no topics.
    for some in (evidence, *[evidence.among([a, b])] * (not evidence.direct)):
        for group in some.groups():
            if a in group and b in group:
                return Versus.of(some.among(group).board(), *np.searchsorted(group, [a, b]))
    means, present = evidence.means[[a, b]], evidence.present[[a, b]]
    if not (evidence.direct and present.any(axis=1).all()):
        met = present.any(axis=1).all() and isinstance(evidence, Preferences)
        note = "they have never met" if met else evidence.obstacle
        return Versus(Estimate(None, note=note), Estimate(None, note=note), Difference())
    if (both := present.all(axis=0)).sum() > 1:
        caveat = "no rater rated both, so leniency may explain the gap"
        return Versus.of(plain_means(means[:, both], evidence.bounds), caveat=caveat)
    caveat = "unpaired: they were measured on different topics, which may explain the gap"
    board = unpaired(means[0, present[0]], means[1, present[1]], evidence.bounds)
    return Versus.of(board, caveat=caveat)


def lacked(evidence: Evidence, system: int, rival: int) -> Indices:
    """The topics on which only the rival has a value."""
    return np.setdiff1d(evidence.topics_of(rival), evidence.topics_of(system))
