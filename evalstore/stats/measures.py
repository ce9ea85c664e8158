"""Every measure of many short rankings under many draws at once, by matrix products.

A ranking is a row of values over systems, NaN where a system is absent. A draw is a column of
counts over systems. Weighting by the counts gives just what repeating the systems would.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.correlation import Array, correlation, partial

Whole = NDArray[np.floating[Any]]
"""Whole numbers held as floats, for BLAS."""

_RANKS = np.arange(1, 11)
DISCOUNTS = {
    "ndcg": 1 / np.log2(_RANKS + 1),
    "ndcg_jk": 1 / np.log2(np.maximum(_RANKS, 2)),
}
"""The weights of the top ten: scikit-learn's, and Järvelin and Kekäläinen's (2002)."""

_TILE_CELLS = 2**18
_TILE_DRAWS = 256
# Sums of products of ranks stay below systems³, which float32 holds exactly up to 2²⁴.
_FLOAT32_SYSTEMS = 256


def measure_rankings(
    scores: Array,
    human: Array,
    lengths: Array | None,
    measures: Sequence[str],
    counts: NDArray[np.int64] | None = None,
) -> dict[str, Array]:
    """Each measure as rankings × draws; without `counts`, one draw of every system once.

    NaN where the human values are all equal. `human` must not be negative for nDCG.
    """
    rankings, systems = human.shape
    if counts is None:
        counts = np.ones((systems, 1), dtype=np.int64)
    resamples = counts.shape[1]
    result = {name: np.empty((rankings, resamples)) for name in measures}
    width = min(resamples, max(_TILE_DRAWS, _TILE_CELLS // (4 * rankings * systems)))
    step = max(1, _TILE_CELLS // (systems * max(systems, width)))
    for first in range(0, resamples, width):
        columns = slice(first, first + width)
        draws = _Draws(counts[:, columns])
        for start in range(0, rankings, step):
            rows = slice(start, start + step)
            tile = _Tile(
                _Side(scores[rows], draws),
                _Side(human[rows], draws),
                None if lengths is None else _Side(lengths[rows], draws),
            )
            for name in measures:
                result[name][rows, columns] = _MEASURES[name](tile)
    return result


class _Draws:
    def __init__(self, counts: NDArray[np.int64]) -> None:
        self.systems = len(counts)
        self.dtype = np.float32 if self.systems <= _FLOAT32_SYSTEMS else np.float64
        self.counts: Whole = counts.astype(self.dtype)
        self.pairs = np.nonzero(~np.tri(self.systems, dtype=bool))

    @cached_property
    def pair_counts(self) -> Whole:
        first, second = self.pairs
        return self.counts[first] * self.counts[second]

    def total(self, pairwise: Whole) -> Whole:
        """Σⱼ countⱼ × pairwise[ranking, i, j], as rankings × systems × draws."""
        flat = pairwise.reshape(-1, self.systems) @ self.counts
        return flat.reshape(len(pairwise), self.systems, -1)


class _Side:
    """The scores, human values or lengths of some rankings, and what measures share of them."""

    def __init__(self, values: Array, draws: _Draws) -> None:
        self.values = values
        self.draws = draws
        self.present = ~np.isnan(values)

    @cached_property
    def signs(self) -> Whole:
        """sign(xᵢ − xⱼ), and 0 where either is absent."""
        above = self.values[:, :, None] > self.values[:, None, :]
        return np.subtract(above, above.transpose(0, 2, 1), dtype=self.draws.dtype, order="C")

    @cached_property
    def pair_signs(self) -> Whole:
        first, second = self.draws.pairs
        return self.signs[:, first, second]

    @cached_property
    def untied_pairs(self) -> Array:
        return (np.abs(self.pair_signs) @ self.draws.pair_counts).astype(np.float64)

    @cached_property
    def ranks(self) -> Whole:
        """Twice the centred midrank: the number below less the number above."""
        return self.draws.total(self.signs)

    @cached_property
    def counted_ranks(self) -> Whole:
        return self.ranks * self.draws.counts

    @cached_property
    def rank_squares(self) -> Array:
        return self.rank_product(self)

    def rank_product(self, other: "_Side") -> Array:
        product: Whole = np.einsum("rsd,rsd->rd", self.counted_ranks, other.ranks)
        return product.astype(np.float64)

    def spearman(self, other: "_Side") -> Array:
        return correlation(self.rank_product(other), self.rank_squares, other.rank_squares)

    def centred(self) -> Array:
        """Within ±1 and 0 where absent. About the median, so an outlier costs the rest no digit."""
        middle = self.present.sum(axis=1, keepdims=True) // 2
        values = self.values - np.take_along_axis(np.sort(self.values, axis=1), middle, axis=1)
        values[~self.present] = 0
        size = np.abs(values).max(axis=1, keepdims=True)
        return np.asarray(values / np.where(size > 0, size, 1))

    def dcg(self, gains: Array, discounts: Array) -> Array:
        """Σ gain × discount in this side's order. Tied systems share their ranks' discounts."""
        systems = self.draws.systems
        width = systems + 1
        reached = np.cumsum(np.concatenate([[0], discounts, np.zeros(2 * width)]))
        above, level = np.arange(len(discounts) + 1)[:, None], np.arange(width)
        shares = (reached[above + level] - reached[above]) / np.maximum(level, 1)
        # One product counts both the systems above and those level, as an index into `shares`.
        # An index past the table is clipped to its last row, which lies beyond the top ten.
        own, other = self.values[:, :, None], self.values[:, None, :]
        codes = (other > own) * self.draws.dtype(width) + (other == own)
        share = shares.take(self.draws.total(codes).astype(np.intp), mode="clip")
        share *= self.draws.counts.astype(np.float64)
        total: Array = (gains[:, None, :] @ share)[:, 0]
        return total


class _Tile:
    def __init__(self, scores: _Side, human: _Side, lengths: _Side | None) -> None:
        self.scores, self.human, self.lengths = scores, human, lengths
        self.draws = human.draws

    def pearson(self) -> Array:
        x, y = self.scores.centred(), self.human.centred()
        terms = np.stack([self.human.present, x, y, x * x, y * y, x * y])
        n, sx, sy, sxx, syy, sxy = terms @ self.draws.counts.astype(np.float64)
        # Moments leave noise where a side is constant. Its count of untied pairs is exact.
        return correlation(
            n * sxy - sx * sy,
            (n * sxx - sx * sx) * (self.scores.untied_pairs > 0),
            (n * syy - sy * sy) * (self.human.untied_pairs > 0),
        )

    @cached_property
    def spearman(self) -> Array:
        return self.scores.spearman(self.human)

    @cached_property
    def balance(self) -> Array:
        """Concordant pairs less discordant ones."""
        signs = self.scores.pair_signs * self.human.pair_signs
        return (signs @ self.draws.pair_counts).astype(np.float64)

    def kendall(self) -> Array:
        return correlation(self.balance, self.scores.untied_pairs, self.human.untied_pairs)

    def pairwise_accuracy(self) -> Array:
        """Of the pairs that people did not tie. The scorer's own ties count half."""
        decided = self.human.untied_pairs
        return (1 + self.balance / np.where(decided > 0, decided, np.nan)) / 2

    def spearman_partial(self) -> Array:
        if self.lengths is None:
            raise ValueError("spearman_partial needs lengths")
        return partial(
            self.spearman, self.scores.spearman(self.lengths), self.human.spearman(self.lengths)
        )

    def ndcg(self, discounts: Array) -> Array:
        gains = np.where(self.human.present, self.human.values, 0.0)
        ideal = np.where(self.human.untied_pairs > 0, self.human.dcg(gains, discounts), np.nan)
        return np.minimum(self.scores.dcg(gains, discounts) / ideal, 1)


_MEASURES: dict[str, Callable[[_Tile], Array]] = {
    "pearson": _Tile.pearson,
    "spearman": lambda tile: tile.spearman,
    "kendall": _Tile.kendall,
    "pairwise_accuracy": _Tile.pairwise_accuracy,
    "spearman_partial": _Tile.spearman_partial,
    "ndcg": lambda tile: tile.ndcg(DISCOUNTS["ndcg"]),
    "ndcg_jk": lambda tile: tile.ndcg(DISCOUNTS["ndcg_jk"]),
}
