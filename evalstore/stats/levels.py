"""The summary, system and global levels: their values, and their bootstrap draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evalstore.stats import resampling
from evalstore.stats.correlation import Array, correlation, partial
from evalstore.stats.measures import measure_rankings
from evalstore.stats.ties import tied
from evalstore.stats.within import pairs

_FEW_SUMMARIES = 100
_FEW_DRAWS = 40
"""With so few distinct draws of systems, one product gives the sums under them all."""


@dataclass(frozen=True)
class Cells:
    """Scores, human values and lengths of one shape, NaN in the same places."""

    scores: Array
    human: Array
    lengths: Array | None
    shared: NDArray[np.int64] | None = None
    """While they are systems × topics: one number for the topics that share a source."""

    @property
    def units(self) -> NDArray[np.int64]:
        """The unit of each topic, numbered from 0 without gaps."""
        if self.shared is None:
            return np.arange(self.human.shape[1])
        return np.unique(self.shared, return_inverse=True)[1]

    def map(self, change: Callable[[Array], Array]) -> "Cells":
        lengths = None if self.lengths is None else change(self.lengths)
        return Cells(change(self.scores), change(self.human), lengths)

    def __getitem__(self, index: NDArray[np.int64] | tuple[NDArray[np.int64], ...]) -> "Cells":
        return self.map(lambda values: values[index])

    @property
    def is_length(self) -> bool:
        lengths = self.lengths
        return lengths is not None and np.array_equal(self.scores, lengths, equal_nan=True)

    def tied(self) -> "Cells":
        return replace(self, scores=tied(self.scores))

    def measure(
        self, measures: Sequence[str], counts: NDArray[np.int64] | None = None
    ) -> dict[str, Array]:
        return measure_rankings(self.scores, self.human, self.lengths, measures, counts)


def topic_rankings(cells: Cells) -> Cells:
    """One ranking of the systems for each topic."""
    return cells.map(lambda values: np.ascontiguousarray(values.T)).tied()


def system_ranking(cells: Cells) -> Cells:
    """One ranking of the systems by their means."""
    return cells.map(lambda values: _tied_means(_terms(values).sum(axis=2)[:, None]))


def summary_draws(
    cells: Cells, measures: Sequence[str], resamples: int, seed: int
) -> dict[str, Array]:
    """The mean over each draw's topics of the measure among its systems."""
    systems = len(cells.human)
    rankings = topic_rankings(cells)
    system_counts, places = resampling.system_counts(systems, resamples, seed)
    totals = {name: np.zeros((2, resamples)) for name in measures}
    for block, weights in resampling.topic_counts(cells.units, resamples, seed):
        for name, distinct in rankings[block].measure(measures, system_counts).items():
            is_defined = ~np.isnan(distinct)
            totals[name][0] += _weighted(np.where(is_defined, distinct, 0.0), places, weights)
            totals[name][1] += _weighted(is_defined, places, weights)
    with np.errstate(invalid="ignore"):
        return {name: total / count for name, (total, count) in totals.items()}


def _weighted(distinct: Array, places: NDArray[np.int64], weights: Array) -> Array:
    """Each draw's sum over topics of its weights, times the values under its draw of systems."""
    if distinct.shape[1] <= _FEW_DRAWS:
        return np.asarray((distinct.T @ weights)[places, np.arange(len(places))])
    return np.asarray(np.einsum("td,td->d", weights, distinct.take(places, axis=1)))


def system_draws(
    cells: Cells, measures: Sequence[str], resamples: int, seed: int
) -> dict[str, Array]:
    """The measure among each draw's systems, of their means over its topics."""
    systems = len(cells.human)
    drawn = resampling.system_draws(systems, resamples, seed)
    sides = [side for side in (cells.scores, cells.human, cells.lengths) if side is not None]
    sums = np.zeros((len(sides), 3, systems, resamples))
    for block, weights in resampling.topic_counts(cells.units, resamples, seed):
        for total, side in zip(sums, sides, strict=True):
            total += _terms(side[:, block]) @ weights
    scores, human, *lengths = (
        np.take_along_axis(_tied_means(total.transpose(0, 2, 1)), drawn, axis=1) for total in sums
    )
    rankings = Cells(scores, human, lengths[0] if lengths else None)
    return {name: values[:, 0] for name, values in rankings.measure(measures).items()}


def global_ranking(cells: Cells) -> Cells:
    """All summaries as one ranking."""
    return cells.map(lambda values: values.reshape(1, -1)).tied()


def global_values(ranking: Cells, measures: Sequence[str]) -> dict[str, Array]:
    """Each correlation of one ranking. A long one is sorted, since its pairs are too many."""
    present = ~np.isnan(ranking.human)
    cells = ranking.map(lambda values: values[present])
    if not present.any() or np.ptp(cells.human) == 0:
        return {name: np.full(1, np.nan) for name in measures}
    if len(cells.human) <= _FEW_SUMMARIES:
        return {name: v[0] for name, v in cells.map(lambda v: v[None]).measure(measures).items()}
    ranks = cells.map(midranks)
    values = {"pearson": _pearson(cells.scores, cells.human)}
    values["spearman"] = _pearson(ranks.scores, ranks.human)
    if "kendall" in measures:
        balance, *untied = (
            counts.sum(keepdims=True) for counts in pairs(cells.scores, cells.human)
        )
        values["kendall"] = correlation(balance, *(count.astype(float) for count in untied))
    if ranks.lengths is not None:
        values["spearman_partial"] = partial(
            values["spearman"],
            _pearson(ranks.scores, ranks.lengths),
            _pearson(ranks.human, ranks.lengths),
        )
    return {name: values[name] for name in measures}


def global_draws(
    cells: Cells, measures: Sequence[str], resamples: int, seed: int
) -> dict[str, Array]:
    """Each correlation of each resampled matrix, one draw in memory at a time."""
    shape = cells.human.shape
    matrix = global_ranking(cells).map(lambda values: values.reshape(shape))
    draws = [
        global_values(matrix[index], measures)
        for index in resampling.cell_draws(shape[0], cells.units, resamples, seed)
    ]
    return {name: np.concatenate([draw[name] for draw in draws]) for name in measures}


def _terms(values: Array) -> Array:
    """What is summed for a mean: each cell's count, value and size."""
    present = ~np.isnan(values)
    filled = np.where(present, values, 0.0)
    return np.stack([present, filled, np.abs(filled)])


def _tied_means(sums: Array) -> Array:
    count, total, size = sums
    with np.errstate(invalid="ignore"):
        return tied(total / count, size / count)


def midranks(values: Array) -> Array:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups]


def _pearson(x: Array, y: Array) -> Array:
    # Taking away a member first leaves a constant side exactly zero.
    x, y = ((side - side[0]) / (np.ptp(side) or 1) for side in (x, y))
    x, y = x - x.mean(), y - y.mean()
    return correlation(np.full(1, x @ y), np.full(1, x @ x), np.full(1, y @ y))
