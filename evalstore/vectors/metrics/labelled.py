"""The evaluation articles of one vector set, with the samples that its metrics share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.notes import Note
from evalstore.vectors.matrix import Flags, Floats, Integers, Matrix, blocks, unit_length
from evalstore.vectors.metrics import sampling
from evalstore.vectors.metrics.sampling import Sample

# An ordered, lazy `itertools.starmap`. Its tasks are top-level functions of plain arrays.
BlockMap = Callable[[Callable[..., Any], Iterable[tuple[Any, ...]]], Iterator[Any]]

# Past this many articles, whatever needs all pairs is estimated from anchors: at least ANCHORS of
# them, and more while anchors × articles stays within ANCHOR_PAIRS.
EXACT_LIMIT = 50_000
ANCHORS = 3000
ANCHOR_PAIRS = 400_000_000
# Up to the limit, anchors serve only the silhouettes' intervals.
_ANCHORS_FOR_INTERVALS = 2000

# Unit vectors whose mean squared distance is below this differ only by float32 rounding.
NOISE = 1e-13


@dataclass(frozen=True)
class Labelled:
    """Raw vectors sorted by label, and how to measure them."""

    vectors: Matrix
    labels: Integers
    copies: Integers
    seed: int
    resamples: int
    run: BlockMap

    @property
    def n(self) -> int:
        return len(self.labels)

    @property
    def large(self) -> bool:
        return self.n > EXACT_LIMIT

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.labels)

    @property
    def block_size(self) -> int:
        return 2048 if self.vectors.shape[1] <= 1024 else 1024

    @cached_property
    def blocks(self) -> list[slice]:
        return blocks(self.n, self.block_size)

    @cached_property
    def anchors(self) -> Sample:
        """The articles that are scored against all others where scoring everyone costs too much."""
        count = max(ANCHORS, ANCHOR_PAIRS // self.n) if self.large else _ANCHORS_FOR_INTERVALS
        least = int(np.clip(count // (2 * len(self.sizes)), 2, 50))
        return sampling.stratified(self.sizes, count, self.generator("anchors"), least)

    @cached_property
    def held(self) -> Integers:
        """The rows for a metric that needs its vectors in memory: all, or else a sample."""
        return sampling.stratified(self.sizes, EXACT_LIMIT, self.generator("clustering")).rows

    @property
    def held_note(self) -> Note | None:
        return Note("sampled", count=len(self.held)) if len(self.held) < self.n else None

    @cached_property
    def centre(self) -> Floats:
        """A point amid the unit vectors. Measured from it, close vectors keep their digits."""
        unit = unit_length(self.vectors[self.anchors.rows[::8]])
        centre: Floats = unit.sum(axis=0) / max(1, int(unit.any(axis=1).sum()))
        return centre

    @cached_property
    def sides(self) -> Flags:
        """Articles by splits: whether the article is in the first half."""
        affordable = 40 if self.large or len(self.sizes) > 100 else 100
        splits, rng = min(self.resamples, affordable), self.generator("halves")
        return sampling.split_in_halves(self.labels, self.copies, self.anchors.rows, splits, rng)

    @cached_property
    def half_sizes(self) -> Floats:
        return self.half_sums(np.ones(self.n))

    def half_sums(self, values: Floats) -> Floats:
        """Sums of one value for each article, by half, category and split."""
        return sampling.half_sums(values, self.labels, self.sides)

    def sums(self, values: NDArray[Any]) -> Floats:
        """Sums of one value for each article, by category."""
        return np.bincount(self.labels, values).astype(np.float64)

    def generator(self, purpose: str) -> np.random.Generator:
        return sampling.generator(self.seed, purpose)


def centred(raw: NDArray[Any], centre: Floats) -> tuple[Floats, Flags]:
    """Unit vectors less the centre, and which of them are zero vectors."""
    unit = unit_length(raw)
    zero = np.vecdot(unit, unit) == 0
    unit -= centre
    return unit, zero


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Squared Euclidean distances between the rows of `a` and of `b`, in float64."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    squares: Floats = a @ b.T
    squares *= -2
    squares += np.vecdot(a, a)[:, None]
    squares += np.vecdot(b, b)
    return np.abs(squares, out=squares)
