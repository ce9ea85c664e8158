"""Few ratings, sharpened by a scorer that covers every topic: prediction-powered inference.

Each rating is corrected by how far its summary's score lies from its system's mean score. What the
scorer thinks of a system as a whole cancels, so a judge that flatters one cannot crown it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from evalstore.notes import Note, Notes
from evalstore.stats.bounded import Bounds, estimates, padded, tie_weight
from evalstore.stats.contest import Contest
from evalstore.stats.correlation import Array
from evalstore.stats.observations import MAY_LACK, Flags, Observations
from evalstore.stats.picked import looks_random
from evalstore.stats.student import Student
from evalstore.stats.uneven import Indices

FEWEST_RATED = 10


def corrected(ratings: Array, scores: Array, rated: Flags) -> Array:
    """The ratings, systems × rated topics, less what the scores on all topics explain of them.

    One slope serves all systems. Each topic gets the slope of the others, shrunk by its own noise.
    """
    n = ratings.shape[1]
    y, f = (side - side.mean(axis=1, keepdims=True) for side in (ratings, scores[:, rated]))
    products, squares, c = (y * f).sum(axis=0), (f * f).sum(axis=0), n / (n - 1)
    if not (total := squares.sum()) or not products.sum():
        return ratings
    rest = total - c * squares
    slopes = np.divide(
        products.sum() - c * products, rest, out=np.zeros(n), where=rest > 1e-12 * total
    )
    trust = max(0, 1 - n * slopes.var() / c / (products.sum() / total) ** 2)
    offsets = scores[:, rated] - scores.mean(axis=1, keepdims=True)
    return np.asarray(ratings - np.maximum(0, trust * slopes) * offsets)


def variance(errors: Array, ratings: Array, topics: int) -> Any:
    """Of the mean of `corrected` ratings, along the last axis, where there are so many topics."""
    n = ratings.shape[-1]
    return (1 / n - 1 / topics) * errors.var(axis=-1, ddof=1) + ratings.var(
        axis=-1, ddof=1
    ) / topics


def assisted_means(ratings: Array, scores: Array, rated: Flags, bounds: Bounds) -> Contest:
    errors, n = corrected(ratings, scores, rated), ratings.shape[1]

    def test(errors: Array, ratings: Array, bounds: Bounds) -> Student:
        spread = variance(errors, ratings, len(rated))
        return padded(errors.mean(axis=-1), spread, n, tie_weight(ratings, bounds), bounds)

    def gap(a: int, b: Any) -> Student:
        return test(errors[a] - errors[b], ratings[a] - ratings[b], bounds.of_gaps)

    ours = variance(errors, ratings, len(rated)).sum()
    worth = ratings.var(axis=1, ddof=1).sum() / ours if ours else n
    note = Note("worth_topics", some=n, all=len(rated), worth=f"{worth:,.0f}")
    found = estimates(errors.mean(axis=1), test(errors, ratings, bounds), n, bounds)
    return Contest([estimate.noted(note) for estimate in found], gap, bounds.of_gaps.ceiling)


class _Sample(NamedTuple):
    systems: Indices
    """The numbers of the systems that take part."""
    ratings: Array
    """A row for each system that takes part, and a column for each rated topic."""
    scores: Array
    """A row for each system that takes part, and a column for every topic."""
    rated: Flags
    """The topics on which the same raters rated them all."""


@dataclass(frozen=True)
class Assisted(Observations):
    """`values` are the scorer's, or NaN where it has none. `bounds` are the ratings'."""

    ratings: Array
    """NaN where a summary has none."""
    panels: Indices
    """Equal for summaries that had the same raters, and 0 for one that had none."""
    direct = False

    @property
    def obstacle(self) -> Notes:
        """Why a system would have no value."""
        if len(self._sample.systems) and not self._looks_random:
            return Note("unranked"), Note("not_random")
        return Note("unranked"), Note("cannot_assist", count=FEWEST_RATED)

    def groups(self) -> list[Indices]:
        systems = self._sample.systems
        return [systems] if len(systems) and self._looks_random else []

    def contest(self) -> Contest:
        sample = self._sample
        return assisted_means(sample.ratings, sample.scores, sample.rated, self.bounds)

    def items(self) -> tuple[Indices, Array]:
        """The rated topics, and the corrected ratings."""
        sample = self._sample
        values = np.full((self.count, sample.rated.sum()), np.nan)
        if self.groups():
            values[sample.systems] = corrected(sample.ratings, sample.scores, sample.rated)
        return np.unique(self.topics)[sample.rated], values

    def judged(self, system: int, size: int) -> Array:
        return super(Assisted, replace(self, values=self.ratings)).judged(system, size)

    def with_failures(self, failed: Flags, higher_is_better: bool) -> Self:
        """A failure gets the worst score and, if its topic was rated, the worst rating."""
        panels = np.zeros(failed.shape[1], np.int64)
        np.maximum.at(panels, self.topics, self.panels)
        systems, topics = np.nonzero(failed & np.isin(np.arange(len(panels)), self.topics))
        failures = replace(
            self,
            systems=systems,
            topics=topics,
            values=np.full(len(topics), self._worst_score(higher_is_better)),
            ratings=np.where(panels[topics], self.bounds.worst(higher_is_better), np.nan),
            panels=panels[topics],
        )
        return self.where(~failed[self.systems, self.topics]).joined(failures)

    def with_failed_samples(self, shares: Array, higher_is_better: bool) -> Self:
        """The scores move too, so that they go on following the ratings."""
        own = shares[self.systems, self.topics]
        worst_rating = self.bounds.worst(higher_is_better)
        return replace(
            self,
            values=self.values + own * (self._worst_score(higher_is_better) - self.values),
            ratings=self.ratings + own * (worst_rating - self.ratings),
        )

    def _worst_score(self, higher_is_better: bool) -> float:
        scores = self.values[~np.isnan(self.values)]
        if not len(scores):
            return np.nan
        return float(scores.min() if higher_is_better else scores.max())

    @cached_property
    def _looks_random(self) -> bool:
        return looks_random([self._sample.scores], self._sample.rated)

    @cached_property
    def _sample(self) -> _Sample:
        scores = self.means
        ratings = replace(self, values=self.ratings).means
        panels = replace(self, values=np.where(self.panels, self.panels, np.nan)).means
        gaps = np.isnan(scores).mean(axis=1) if scores.size else np.ones(self.count)
        systems, rated = _rated_alike(panels, np.flatnonzero(gaps <= MAY_LACK))
        scores = scores[systems]
        # A summary without a score gets its system's mean, so that its rating stays as it is.
        scores = np.where(np.isnan(scores), np.nanmean(scores, axis=1, keepdims=True), scores)
        return _Sample(systems, ratings[np.ix_(systems, rated)], scores, rated)


def _rated_alike(panels: Array, systems: Indices) -> tuple[Indices, Flags]:
    """The most topics on which two systems had the same raters, and all systems that had those.

    So a system with other raters, or fewer ratings, is left out and takes nothing from the rest.
    """
    rated_enough = [s for s in systems if (~np.isnan(panels[s])).sum() >= FEWEST_RATED]
    panels = panels[rated_enough]
    best = np.zeros(panels.shape[1], bool)
    members = np.zeros(len(panels), bool)
    for place, own in enumerate(panels):
        is_same = panels == own
        shared = is_same.sum(axis=1)
        if len(panels) > 1:
            shared[place] = 0
        if shared.max() > max(best.sum(), FEWEST_RATED - 1):
            best = is_same[shared.argmax()]
            members = is_same[:, best].all(axis=1)
    return np.array(rated_enough, np.int64)[members], best
