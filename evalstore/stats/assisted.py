"""Few ratings, sharpened by a scorer that covers every topic: prediction-powered inference.

Each rating is corrected by how far its summary's score lies from its system's mean score. What the
scorer thinks of a system as a whole cancels, so a judge that flatters one cannot crown it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evalstore.notes import Note, Notes
from evalstore.stats.bounded import Bounds, estimates, padded, tie_weight
from evalstore.stats.contest import Contest
from evalstore.stats.correlation import Array
from evalstore.stats.observations import MAY_LACK, Flags, Observations
from evalstore.stats.student import Student
from evalstore.stats.uneven import Indices

FEWEST_RATED = 10
_NOT_BY_CHANCE = 0.001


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


def looks_random(scores: Array, rated: Flags) -> bool:
    """Whether the rated topics' scores, and the gaps between systems there, are like the rest's."""
    from scipy.special import ndtr

    n, total = rated.sum(), len(rated)
    traits = np.vstack([scores.mean(axis=0), np.ptp(scores, axis=0), scores - scores.mean(axis=0)])
    # A few extreme topics should not decide, so each trait counts as above or below its median.
    signs = np.sign((traits - np.median(traits, axis=1, keepdims=True)).round(12))
    errors = signs.std(axis=1, ddof=1) * np.sqrt(1 / n - 1 / total)
    # With a correction for continuity.
    shifts = np.maximum(np.abs(signs[:, rated].mean(axis=1) - signs.mean(axis=1)) - 1 / n, 0)
    z = np.divide(shifts, errors, out=np.zeros_like(errors), where=errors > 0)
    return bool(2 * ndtr(-z.max()) * len(z) > _NOT_BY_CHANCE)


@dataclass(frozen=True)
class Assisted(Observations):
    """`values` are the scorer's, and `bounds` the ratings'."""

    ratings: Array
    """NaN where a summary has none."""
    panels: Indices
    """Equal for summaries that had the same raters."""
    direct = False

    @cached_property
    def _sample(self) -> tuple[Indices, Indices, Array, Array, Flags]:
        """The systems that take part; the topics on which they all have a score; their ratings
        and their scores there; and the topics on which the same raters rated them all."""
        scores = self.means
        ratings = replace(self, values=self.ratings).means
        panels = replace(self, values=1.0 * self.panels).means
        gaps = np.isnan(scores).mean(axis=1) if scores.size else 1.0
        counts = (~np.isnan(ratings)).sum(axis=1)
        systems = np.flatnonzero((gaps <= MAY_LACK) & (counts >= FEWEST_RATED))
        columns = np.flatnonzero(~np.isnan(scores[systems]).any(axis=0))
        shared = np.ix_(systems, columns)
        scores, ratings, panels = scores[shared], ratings[shared], panels[shared]
        rated = ~np.isnan(ratings).any(axis=0) & (panels == panels[:1]).all(axis=0)
        return systems, np.unique(self.topics)[columns], ratings[:, rated], scores, rated

    @property
    def obstacle(self) -> Notes:
        """Why a system would have no value."""
        systems, _, _, scores, rated = self._sample
        if len(systems) and rated.sum() >= FEWEST_RATED and not looks_random(scores, rated):
            return Note("unranked"), Note("not_random")
        return Note("unranked"), Note("cannot_assist", count=FEWEST_RATED)

    def groups(self) -> list[Indices]:
        systems, _, _, scores, rated = self._sample
        enough = len(systems) and rated.sum() >= FEWEST_RATED
        return [systems] if enough and looks_random(scores, rated) else []

    def contest(self) -> Contest:
        return assisted_means(*self._sample[2:], self.bounds)

    def items(self) -> tuple[Indices, Array]:
        """The rated topics, and the corrected ratings."""
        systems, topics, ratings, scores, rated = self._sample
        values = np.full((self.count, rated.sum()), np.nan)
        if self.groups():
            values[systems] = corrected(ratings, scores, rated)
        return topics[rated], values

    def with_worst(self, system: int, rival: int, topics: Indices, worst: float) -> Self:
        added = self.where((self.systems == rival) & np.isin(self.topics, topics))
        rows = np.ones(len(added.values), np.int64)
        lowest = {"values": rows * self.values.min(), "ratings": 0 * added.ratings + worst}
        return self.joined(replace(added, systems=rows * system, **lowest))
