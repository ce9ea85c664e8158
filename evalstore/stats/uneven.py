"""Systems' values from uneven ratings: rating = system + rater + topic, by least squares.

All three are fixed effects. Topics are absorbed by centring within each. Errors come from a
jackknife over topics, so ratings of one topic need not be independent.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.bounded import Bounds, estimates, padded, tie_weight
from evalstore.stats.contest import Contest
from evalstore.stats.correlation import Array
from evalstore.stats.student import Student

Indices = NDArray[np.int64]

_RIDGE = 1e-7
_BLOCK_CELLS = 2**21


class Model:
    """Each argument has an entry for each rating. All three kinds are numbered without gaps."""

    def __init__(self, systems: Indices, topics: Indices, raters: Indices, values: Array) -> None:
        from scipy.sparse import csr_array, diags_array

        self.count = int(systems.max()) + 1
        self.systems, self.topics, self.values = systems, topics, values
        self.columns = np.stack([systems, self.count + raters])
        self.sizes = np.bincount(topics)
        rows = np.arange(len(values))
        design = csr_array((np.ones(2 * len(rows)), (np.tile(rows, 2), self.columns.ravel())))
        sums = csr_array((np.ones(len(rows)), (topics, rows))) @ design
        self.shares = diags_array(1 / self.sizes) @ sums
        self.topic_means = np.bincount(topics, values) / self.sizes

        spreads, axes = np.linalg.eigh((design.T @ design - sums.T @ self.shares).toarray())
        known = spreads > max(1e-12 * spreads.max(), _RIDGE / 10)
        self._unknown = axes[: self.count, ~known]
        # No rating bears on the other axes. Leaving them out keeps the jackknife's digits.
        self.inverse = (axes[:, known] / (spreads[known] + _RIDGE)) @ axes[:, known].T
        centred = values - self.topic_means[topics]
        self.effects = self.inverse @ (design.T @ centred)
        self.residuals = centred - design @ self.effects + (self.shares @ self.effects)[topics]

    @property
    def groups(self) -> Indices:
        """The same number for systems whose difference the ratings determine.

        They do not where two share no topic, or where each has raters of its own.
        """
        apart = np.array([np.abs(self._unknown - row).sum(axis=1) for row in self._unknown])
        return np.asarray((apart < 1e-6).argmax(axis=1))

    def contest(self, bounds: Bounds) -> Contest:
        """For systems that are all of one group."""
        values, covariance = self._values()
        cells = np.ravel_multi_index((self.systems, self.topics), (self.count, len(self.sizes)))
        totals, counts = (
            np.bincount(cells, weights, self.count * len(self.sizes)).reshape(self.count, -1)
            for weights in (self.values, None)
        )
        present, means = counts > 0, totals / np.maximum(counts, 1)
        # A topic on which a system stands alone says nothing of how it compares.
        linked = (present & (present.sum(axis=0) > 1)).sum(axis=1)
        weights = np.array(
            [tie_weight(m[has], bounds) for m, has in zip(means, present, strict=True)]
        )
        variances = np.diag(covariance)

        def weight(a: int, b: int) -> Any:
            if (both := present[a] & present[b]).sum() < 2:
                return np.sqrt(weights[a] * weights[b])
            return tie_weight(means[a, both] - means[b, both], bounds.of_gaps)

        def test(a: int, b: Any) -> Student:
            variance = np.maximum(variances[a] + variances[b] - 2 * covariance[a, b], 0)
            n, ties = np.minimum(linked[a], linked[b]), np.vectorize(weight, [float])(a, b)
            return padded(values[a] - values[b], variance, n, ties, bounds.of_gaps)

        alone = padded(values, variances, linked, weights, bounds)
        found = estimates(values, alone, present.sum(axis=1), bounds)
        return Contest(found, test, bounds.of_gaps.ceiling)

    def _values(self) -> tuple[Array, Array]:
        """Each system's effect plus the mean over topics of what the systems' effects leave of
        the mean rating; and the covariance of those values."""
        topics, shares = len(self.sizes), self.shares[:, : self.count].toarray()
        effects = self.effects[: self.count]
        values = effects + (self.topic_means - shares @ effects).mean()
        without = np.empty((topics, self.count))
        for some, changes in self._changes():
            without[some] = effects - changes
        rest = (self.topic_means.sum() - self.topic_means) - np.vecdot(
            shares.sum(axis=0) - shares, without
        )
        without += rest[:, None] / max(topics - 1, 1)
        without -= without.mean(axis=0)
        return values, (topics - 1) / topics * without.T @ without

    def _changes(self) -> Iterator[tuple[Indices, Array]]:
        """Topics, and what the systems' effects lose when each is left out: A⁻¹Xᵀ(I − H)⁻¹r.

        That is exact (Woodbury), and needs only a solve of the topic's own size.
        """
        order, starts = np.argsort(self.topics, kind="stable"), np.cumsum(self.sizes) - self.sizes
        for size in np.unique(self.sizes):
            alike = np.flatnonzero(self.sizes == size)
            step = max(1, _BLOCK_CELLS // (size * max(size, self.count)))
            for some in np.split(alike, range(step, len(alike), step)):
                rows = order[starts[some, None] + np.arange(size)]
                columns = self.columns[:, rows]
                hat: Any = sum(
                    self.inverse[a[..., None], b[:, None]] for a in columns for b in columns
                )
                hat -= hat.mean(axis=1, keepdims=True)
                hat -= hat.mean(axis=2, keepdims=True)
                moved = np.linalg.solve(np.eye(size) - hat, self.residuals[rows, None])
                moved -= moved.mean(axis=1, keepdims=True)
                yield some, (self.inverse[columns, : self.count].sum(axis=0) * moved).sum(axis=1)
