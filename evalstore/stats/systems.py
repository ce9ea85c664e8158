"""Who can be ranked against whom among systems, and how two of them are compared."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalstore.notes import Note
from evalstore.stats.contest import Contest, plain_means, unpaired
from evalstore.stats.estimate import Estimate
from evalstore.stats.observations import MAY_LACK, Observations, Preferences
from evalstore.stats.significance import Difference, Versus


@dataclass(frozen=True)
class Group:
    """Systems that can be compared with each other."""

    topic_counts: dict[int, int]
    """For each system, the number of the group's topics on which it has a value."""
    total: int
    """How many topics the group has."""
    members: list[int]
    """The systems that do not lack too many of those."""
    observations: Observations
    """The members' values on those topics."""
    is_ranked: bool

    @cached_property
    def contest(self) -> Contest:
        return self.observations.contest()


def groups(observations: Observations, guests: Collection[int] = ()) -> Iterator[Group]:
    """The systems that have values, in groups.

    Where there are several groups, none is ranked. The exception is a group with most of the
    topics, beside systems that stand alone. `guests` may have topics of their own, which the other
    systems are not blamed for lacking.
    """
    present = observations.present
    connected = observations.groups()
    with_rivals = sum(len(systems) > 1 for systems in connected)
    for systems in connected:
        hosts = systems.tolist()
        if observations.complete:
            hosts = [system for system in hosts if system not in guests] or hosts
        topics = present[hosts].any(axis=0)
        total = int(topics.sum())
        counts = {system: int(present[system, topics].sum()) for system in systems.tolist()}
        members = list(counts)
        if observations.complete:
            members = [system for system in members if total - counts[system] <= MAY_LACK * total]
        is_main = with_rivals == 1 and len(systems) > 1 and topics.mean() > 0.5
        values = observations.among(members).on(np.unique(observations.topics)[topics])
        yield Group(counts, total, members, values, len(connected) == 1 or is_main)


def rank(
    observations: Observations, *, higher_is_better: bool = True, guests: Collection[int] = ()
) -> dict[int, Estimate]:
    """An estimate for each system that has values. One in an unranked group keeps its value."""
    ranked = {}
    for group in groups(observations, guests):
        estimates = _estimates(group, higher_is_better)
        topics = group.total if group.is_ranked else observations.present.shape[1]
        for system, count in group.topic_counts.items():
            too_few = Note("unranked"), Note("scored_on_some", some=count, all=group.total)
            estimate = estimates.get(system, Estimate.undefined(too_few, unranked="incomplete"))
            ranked[system] = replace(estimate, coverage=count / topics)
    return ranked


def _estimates(group: Group, higher_is_better: bool) -> dict[int, Estimate]:
    if not group.members:
        return {}
    contest = group.contest
    if not group.is_ranked:
        why = Note("unranked"), Note("no_common_ground")
        apart = [replace(estimate, unranked="apart").noted(why) for estimate in contest.estimates]
        return dict(zip(group.members, apart, strict=True))
    return dict(zip(group.members, contest.tiered(higher_is_better), strict=True))


def versus(
    observations: Observations, a: int, b: int, grouped: Iterable[Group] | None = None
) -> Versus:
    """Two systems as `rank` has them. If it cannot compare them, on what the two have alone.

    `grouped` is what `groups` gives, for a caller that compares many pairs.
    """
    for group in groups(observations) if grouped is None else grouped:
        if a in group.members and b in group.members:
            return _in_contest(group.contest, group.members.index(a), group.members.index(b))
    if observations.direct:
        return _by_plain_means(observations, a, b)

    pair = observations.among([a, b])
    if any(len(systems) == 2 for systems in pair.groups()):
        return _in_contest(pair.contest(), int(a > b), int(b > a))
    if isinstance(observations, Preferences) and observations.present[[a, b]].any(axis=1).all():
        return _not_comparable(Estimate.undefined(Note("never_met")))
    return _not_comparable(Estimate.undefined(observations.obstacle))


def _by_plain_means(observations: Observations, a: int, b: int) -> Versus:
    means = observations.means[[a, b]]
    present = ~np.isnan(means)
    if not present.any(axis=1).all():
        return _not_comparable(Estimate.undefined(observations.obstacle))
    shared = present.all(axis=0)
    if observations.complete and shared.any():
        return _in_contest(plain_means(means[:, shared], observations.bounds))
    if shared.sum() > 1:
        contest = plain_means(means[:, shared], observations.bounds)
        return replace(_in_contest(contest), caveat=Note("no_shared_rater"))
    contest = unpaired(means[0, present[0]], means[1, present[1]], observations.bounds)
    return replace(_in_contest(contest), caveat=Note("unpaired"))


def _in_contest(contest: Contest, a: int = 0, b: int = 1) -> Versus:
    return Versus(contest.estimates[a], contest.estimates[b], contest.difference(a, b))


def _not_comparable(why: Estimate) -> Versus:
    return Versus(why, why, Difference())
