"""Few ratings, sharpened by a scorer that covers every topic: prediction-powered inference.

Each rating is corrected by how far its summary's score lies from its system's mean score. What the
scorer thinks of a system as a whole cancels, so a judge that flatters one cannot crown it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from evalstore.stats.boards import Board
from evalstore.stats.bounded import Bounds, estimates, padded, tie_weight
from evalstore.stats.correlation import Array
from evalstore.stats.evidence import MAY_LACK, Evidence, Flags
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


def assisted_means(ratings: Array, scores: Array, rated: Flags, bounds: Bounds) -> Board:
    errors, n = corrected(ratings, scores, rated), ratings.shape[1]

    def test(errors: Array, ratings: Array, bounds: Bounds) -> Student:
        spread = variance(errors, ratings, len(rated))
        return padded(errors.mean(axis=-1), spread, n, tie_weight(ratings, bounds), bounds)

    def gap(a: int, b: Any) -> Student:
        return test(errors[a] - errors[b], ratings[a] - ratings[b], bounds.of_gaps)

    ours = variance(errors, ratings, len(rated)).sum()
    worth = ratings.var(axis=1, ddof=1).sum() / ours if ours else n
    note = f"with the scorer, {n:,} rated topics of {len(rated):,} are worth {worth:,.0f}"
    found = estimates(errors.mean(axis=1), test(errors, ratings, bounds), n, bounds)
    return Board([estimate.noted(note) for estimate in found], gap, bounds.of_gaps.ceiling)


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
class Assisted(Evidence):
    """`values` are the scorer's, and `bounds` the ratings'."""

    ratings: Array
    """NaN where a summary has none."""
    panels: Indices
    """Equal for summaries that had the same raters."""
    direct = False

    @cached_property
    def _sample(self) -> tuple[Indices, Array, Array, Flags]:
        """The systems that take part, their scores where all have one, and their ratings on the
        topics among those on which the same raters rated them all."""
        scores, (ratings, panels) = (
            self.means,
            (replace(self, values=v).means for v in (self.ratings, 1.0 * self.panels)),
        )
        gaps, counts = (
            np.isnan(scores).mean(axis=1) if scores.size else 1.0,
            (~np.isnan(ratings)).sum(axis=1),
        )
        systems = np.flatnonzero((gaps <= MAY_LACK) & (counts >= FEWEST_RATED))
        shared = np.ix_(systems, np.flatnonzero(~np.isnan(scores[systems]).any(axis=0)))
        scores, ratings, panels = scores[shared], ratings[shared], panels[shared]
        rated = ~np.isnan(ratings).any(axis=0) & (panels == panels[:1]).all(axis=0)
        return systems, ratings[:, rated], scores, rated

    @property
    def obstacle(self) -> str:
        """Why a system would have no value."""
        systems, _, scores, rated = self._sample
        if len(systems) and rated.sum() >= FEWEST_RATED and not looks_random(scores, rated):
            return "unranked: by their scores, the rated topics are no random sample"
        return (
            f"unranked: it takes scores throughout, and {FEWEST_RATED} topics on which the same "
            "raters rated every system"
        )

    def groups(self) -> list[Indices]:
        systems, _, scores, rated = self._sample
        enough = len(systems) and rated.sum() >= FEWEST_RATED
        return [systems] if enough and looks_random(scores, rated) else []

    def board(self) -> Board:
        return assisted_means(*self._sample[1:], self.bounds)

    def with_worst(self, system: int, rival: int, topics: Indices, worst: float) -> Self:
        added = self.where((self.systems == rival) & np.isin(self.topics, topics))
        rows = np.ones(len(added.values), np.int64)
        lowest = {"values": rows * self.values.min(), "ratings": 0 * added.ratings + worst}
        return self.joined(replace(added, systems=rows * system, **lowest))
