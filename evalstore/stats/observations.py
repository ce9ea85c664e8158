"""What systems are ranked by: scores, ratings or preferences. Each has its own statistic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from evalstore.notes import Note, Notes
from evalstore.stats.bounded import Bounds
from evalstore.stats.bradley_terry import bradley_terry
from evalstore.stats.contest import Contest, plain_means
from evalstore.stats.correlation import Array
from evalstore.stats.uneven import Indices, Model

Flags = NDArray[np.bool_]

MAY_LACK = 0.05
"""The share of its items on which an automatic scorer may have no value."""
# A rater's leniency is estimated from this many ratings or more, for this many raters at most.
_RATINGS_FOR_AN_EFFECT, _EFFECTS = 5, 1000
_ONE_SIDED = 0.2


def numbered(labels: Indices) -> Indices:
    """The same labels, from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]


@dataclass(frozen=True)
class Observations:
    """The values that systems are ranked by.

    Each array has an entry for each value. Systems are numbered from 0 to `count` − 1.
    """

    count: int
    bounds: Bounds
    systems: Indices
    topics: Indices
    values: Array
    complete: ClassVar[bool] = False
    """Whether every summary should have a value, so that a gap counts against its system."""
    direct: ClassVar[bool] = True
    """Whether plain means of its values would do, were there nothing better."""

    @property
    def obstacle(self) -> Notes:
        """Why a system would have no value."""
        return (Note("no_scores") if self.complete else Note("not_rated"),)

    def where(self, rows: Flags | Indices) -> Self:
        return self._changed(lambda name: getattr(self, name)[rows])

    def among(self, systems: Sequence[int] | Indices) -> Self:
        return self.where(np.isin(self.systems, systems))

    def on(self, topics: Indices | None) -> Self:
        """None stands for all topics."""
        return self if topics is None else self.where(np.isin(self.topics, topics))

    def in_units(self, units: Indices) -> Self:
        """The same, where the topics that have one number in `units` are a single topic."""
        return replace(self, topics=units[self.topics])

    def judged(self, system: int, size: int) -> Array:
        """A system's mean on each of so many topics, or NaN."""
        own = (self.systems == system) & ~np.isnan(self.values)
        topics = self.topics[own]
        with np.errstate(invalid="ignore"):
            return np.bincount(topics, self.values[own], size) / np.bincount(topics, minlength=size)

    @cached_property
    def means(self) -> Array:
        """Systems × the topics that have any value, with NaN where a system has none."""
        topics = numbered(self.topics)
        shape = self.count, topics.max(initial=-1) + 1
        cells, size = self.systems * shape[1] + topics, shape[0] * shape[1]
        known = ~np.isnan(self.values)
        totals = np.bincount(cells[known], self.values[known], size)
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(cells[known], minlength=size)).reshape(shape)

    def items(self) -> tuple[Indices, Array]:
        """Topics, and the value of each system on each of them, or NaN."""
        return np.unique(self.topics), self.means

    @property
    def present(self) -> Flags:
        return ~np.isnan(self.means)

    def groups(self) -> list[Indices]:
        """The systems that have values, in groups within which they can be compared."""
        present = self.present.astype(np.float32)
        return _connected(present @ present.T > 0)

    def contest(self) -> Contest:
        """Of the systems that have values, in order. They must be one group."""
        raise NotImplementedError

    def with_failures(self, failed: Flags, higher_is_better: bool) -> Self:
        """The same, where each failed output has the worst value, whatever it was given.

        `failed` is systems × topics. A topic on which nothing has a value stays without one.
        """
        sittings = self.where(np.unique(self._sittings, return_index=True)[1])
        systems, rows = np.nonzero(failed[:, sittings.topics])
        worst = self.bounds.worst(higher_is_better)
        failures = replace(sittings.where(rows), systems=systems, values=np.full(len(rows), worst))
        both = self.where(~failed[self.systems, self.topics]).joined(failures)
        low, high = min(self.bounds.low, worst), max(self.bounds.high, worst)
        return replace(both, bounds=self.bounds._replace(low=low, high=high))

    def with_failed_samples(self, shares: Array, higher_is_better: bool) -> Self:
        """The same, where a share of the samples behind each value has the worst value.

        `shares` is systems × topics. The values must be those of the other samples.
        """
        worst = self.bounds.worst(higher_is_better)
        failed_share = shares[self.systems, self.topics]
        values = self.values + failed_share * (worst - self.values)
        low, high = min(self.bounds.low, worst), max(self.bounds.high, worst)
        return replace(self, values=values, bounds=self.bounds._replace(low=low, high=high))

    @property
    def _sittings(self) -> Indices:
        """One number for the values that were given together: a topic's, by one rater."""
        return self.topics

    def joined(self, other: Self) -> Self:
        return self._changed(lambda name: np.append(getattr(self, name), getattr(other, name)))

    def _changed(self, array: Callable[[str], Any]) -> Self:
        names = (f.name for f in fields(self) if isinstance(getattr(self, f.name), np.ndarray))
        return replace(self, **{name: array(name) for name in names})


@dataclass(frozen=True)
class Scores(Observations):
    """One value for each summary that has any."""

    complete = True

    def contest(self) -> Contest:
        """Plain means. A system with gaps is adjusted for the topics that it lacks, by the model
        of uneven ratings, so that it takes no topic away from the others."""
        means = self.means[self.present.any(axis=1)]
        is_complete = ~np.isnan(means).any(axis=1)
        if is_complete.all():
            return plain_means(means, self.bounds)
        systems, topics = np.nonzero(~np.isnan(means))
        one_rater = np.zeros_like(topics)
        contest = Model(systems, topics, one_rater, means[systems, topics]).contest(self.bounds)
        estimates = [estimate.noted(Note("adjusted_for_gaps")) for estimate in contest.estimates]
        # The model gives a complete system its plain mean too, but not to the last digit.
        exact = plain_means(means[is_complete], self.bounds).estimates
        for system, estimate in zip(np.flatnonzero(is_complete), exact, strict=True):
            estimates[system] = estimate
        return replace(contest, estimates=estimates)


@dataclass(frozen=True)
class Ratings(Observations):
    raters: Indices
    """Places in `names`, or −1 for a rating that names no rater."""
    names: Sequence[str] = ()
    regulars: frozenset[int] | None = None
    """The raters who get an effect of their own. They are chosen once, and hold in any slice."""

    def __post_init__(self) -> None:
        if self.regulars is None:
            counts = np.bincount(self.raters[self.raters >= 0])
            busiest = np.argsort(-counts, kind="stable")[:_EFFECTS]
            regulars = busiest[counts[busiest] >= _RATINGS_FOR_AN_EFFECT]
            object.__setattr__(self, "regulars", frozenset(regulars.tolist()))

    def in_units(self, units: Indices) -> Self:
        """Where raters' shares differ, each rater counts once in a unit, or leniency would leak."""
        merged = super().in_units(units)
        if (merged.topics == self.topics).all() or self._balanced:
            return merged
        return merged._pooled

    def groups(self) -> list[Indices]:
        """A system that meets the others on one topic alone is a group of its own."""
        if self._balanced:
            return super().groups()
        present = self.present
        systems = np.flatnonzero(present.any(axis=1))
        linked = (present & (present.sum(axis=0) > 1)).sum(axis=1)
        if len(loose := systems[linked[systems] < 2]):
            return [*loose[:, None], *self.among(np.setdiff1d(systems, loose)).groups()]
        if self._pooled._balanced or len(np.unique(labels := self._model.groups)) == 1:
            return [systems]
        parts = (self.among(systems[labels == label]) for label in np.unique(labels))
        return [group for part in parts for group in part.groups()]

    def contest(self) -> Contest:
        if self._balanced or self._pooled._balanced:
            return plain_means(self.means[self.present.any(axis=1)], self.bounds)
        contest = self._model.contest(self.bounds)
        pairs = zip(contest.estimates, self._notes(), strict=True)
        return replace(contest, estimates=[estimate.noted(notes) for estimate, notes in pairs])

    @property
    def _sittings(self) -> Indices:
        return self.topics * (int(self.raters.max(initial=0)) + 2) + self.raters

    @cached_property
    def _balanced(self) -> bool:
        """Whether each rater of a topic rated every system there. Then plain means are fair."""
        sittings = numbered(self._sittings)
        cells = len(np.unique(sittings * self.count + self.systems))
        return cells == len(np.unique(sittings)) * len(np.unique(self.systems))

    @cached_property
    def _pooled(self) -> Self:
        """Unnamed and occasional raters count as one, who gives each summary their mean."""
        raters = np.where(np.isin(self.raters, list(self.regulars or ())), self.raters, -1)
        keys = (self.topics * self.count + self.systems) * (raters.max(initial=0) + 2) + raters
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        values = np.bincount(places, self.values) / np.bincount(places)
        return replace(self.where(firsts), raters=raters[firsts], values=values)

    @cached_property
    def _model(self) -> Model:
        pooled = self._pooled
        systems, topics, raters = map(numbered, (pooled.systems, pooled.topics, pooled.raters))
        return Model(systems, topics, raters, pooled.values)

    def _notes(self) -> list[list[Note]]:
        """For each system: that it was adjusted, and what that cannot mend."""
        pooled, present, found = self._pooled, self.present, []
        overall = np.bincount(pooled.raters + 1) / len(pooled.raters)
        shared = present.sum(axis=0) > 1
        for system in np.unique(self.systems):
            raters = pooled.raters[pooled.systems == system]
            shares = np.bincount(raters + 1, minlength=len(overall)) / len(raters)
            notes = [Note("uneven")]
            if 2 * (linked := (present[system] & shared).sum()) < present[system].sum():
                notes.append(Note("few_linked_topics", count=linked))
            most = int((shares - overall).argmax())
            if most and (shares - overall)[most] >= _ONE_SIDED:
                parts = {"own": f"{shares[most]:.0%}", "all": f"{overall[most]:.0%}"}
                notes.append(Note("one_sided_rater", rater=self.names[most - 1], **parts))
            found.append(notes)
        return found


@dataclass(frozen=True)
class Preferences(Observations):
    """A value is the share of one choice that `systems` won against `rivals`.

    Each choice stands twice, once from either side.
    """

    rivals: Indices
    orders: Indices
    """1 where the system was shown first, −1 where its rival was, and 0 if that is unknown."""
    direct = False

    @classmethod
    def of(
        cls,
        count: int,
        a: Indices,
        b: Indices,
        topics: Indices,
        won: Array,
        orders: Indices | None = None,
    ) -> "Preferences":
        orders = np.zeros_like(a) if orders is None else orders
        one_side = cls(count, Bounds.scale(0, 1), a, topics, won, b, orders)
        return one_side.joined(cls(count, one_side.bounds, b, topics, 1 - won, a, -orders))

    @property
    def obstacle(self) -> Notes:
        return (Note("met_nobody"),)

    def among(self, systems: Sequence[int] | Indices) -> Self:
        return self.where(np.isin(self.systems, systems) & np.isin(self.rivals, systems))

    def groups(self) -> list[Indices]:
        met = np.zeros((self.count, self.count), bool)
        met[self.systems, self.rivals] = True
        return _connected(met)

    def contest(self) -> Contest:
        once = self.where(self.systems < self.rivals)
        a, b = numbered(np.stack([once.systems, once.rivals]))
        return bradley_terry(a, b, numbered(once.topics), once.values, once.orders)

    def with_failures(self, failed: Flags, higher_is_better: bool) -> Self:
        """A failed output loses each choice that it is in, and two failed ones tie."""
        lost = failed[self.systems, self.topics]
        won = failed[self.rivals, self.topics]
        is_decided = lost | won
        values = np.where(is_decided, 0.5 + 0.5 * won - 0.5 * lost, self.values)
        return replace(self, values=values, orders=np.where(is_decided, 0, self.orders))

    def with_failed_samples(self, shares: Array, higher_is_better: bool) -> Self:
        own, rivals = shares[self.systems, self.topics], shares[self.rivals, self.topics]
        values = (1 - own) * (1 - rivals) * self.values + (1 - own) * rivals + own * rivals / 2
        return replace(self, values=values)

    def with_unasked(self, empty: Flags, has_text: Flags) -> "Preferences":
        """The same, with a tie wherever two systems would have met, had neither output been empty.

        Nobody is asked about those. Each pair gets as many as it takes for them to be compared as
        often as its other topics are. `with_failures` then decides them.
        """
        pairs = np.unique([self.systems, self.rivals], axis=1).T
        choices: Preferences = self
        for a, b in pairs[pairs[:, 0] < pairs[:, 1]]:
            if not empty[[a, b]].any():
                continue
            is_met = np.zeros(empty.shape[1], bool)
            is_met[self.topics[(self.systems == a) & (self.rivals == b)]] = True
            is_sound = has_text[a] & has_text[b]
            rate = is_met[is_sound].mean() if is_sound.any() else 1.0
            for has_failed in (empty[a] & has_text[b], has_text[a] & empty[b], empty[a] & empty[b]):
                owed = round(rate * has_failed.sum()) - is_met[has_failed].sum()
                topics = np.flatnonzero(has_failed & ~is_met)[: max(owed, 0)]
                sides = np.full(len(topics), a), np.full(len(topics), b)
                ties = np.full(len(topics), 0.5)
                choices = choices.joined(Preferences.of(self.count, *sides, topics, ties))
        return choices


def _connected(links: Flags) -> list[Indices]:
    """The components of a graph, without the nodes that have no link, even to themselves."""
    groups, left = [], links.any(axis=1)
    while left.any():
        group = links[left.argmax()]
        while ((wider := group | links[group].any(axis=0)) != group).any():
            group = wider
        groups.append(np.flatnonzero(group))
        left &= ~group
    return groups
