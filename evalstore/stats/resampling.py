"""Bootstrap draws. Each depends only on the sizes and the seed, so all entrants share them."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from evalstore.notes import Note
from evalstore.stats.student import ALPHA

MIN_RESAMPLED_SYSTEMS = 4
"""Fewer are no sample of systems. They stay fixed, and a result speaks for them alone."""
_BLOCK_CELLS = 2**20
_MOST_KEPT = 12 * _BLOCK_CELLS
_Block = tuple[NDArray[np.int64], NDArray[np.float64]]


def system_draws(systems: int, resamples: int, seed: int) -> NDArray[np.int64]:
    """The systems of each draw, as draws × systems indices."""
    if systems < MIN_RESAMPLED_SYSTEMS:
        return np.tile(np.arange(systems), (resamples, 1))
    return np.random.default_rng([seed, 0]).integers(systems, size=(resamples, systems))


@lru_cache(4)
def system_counts(systems: int, resamples: int, seed: int) -> tuple[NDArray[np.int64], ...]:
    """How often each distinct draw holds each system, as systems × those; and each draw's place
    among them. Five systems can be drawn in only 126 ways."""
    cells = system_draws(systems, resamples, seed) * resamples + np.arange(resamples)[:, None]
    counts = np.bincount(cells.ravel(), minlength=cells.size).reshape(systems, resamples)
    distinct, places = np.unique(counts, axis=1, return_inverse=True)
    return np.ascontiguousarray(distinct), places.ravel()


def topic_counts(units: NDArray[np.int64], resamples: int, seed: int) -> Iterator[_Block]:
    """Blocks of topics, each with how often the draws hold them, as topics × draws.

    `units` numbers each topic's unit, from 0 without gaps. A unit's topics are drawn together.
    """
    if len(units) * resamples <= _MOST_KEPT:
        return iter(_kept_topic_counts(units.astype(np.int64).tobytes(), resamples, seed))
    return _topic_counts(units, resamples, seed)


@lru_cache(1)
def _kept_topic_counts(units: bytes, resamples: int, seed: int) -> list[_Block]:
    """Every scorer, criterion and level asks for the same."""
    return list(_topic_counts(np.frombuffer(units, np.int64), resamples, seed))


def _topic_counts(units: NDArray[np.int64], resamples: int, seed: int) -> Iterator[_Block]:
    order = np.argsort(units, kind="stable")
    step = max(1, _BLOCK_CELLS // resamples)
    for block, counts in _unit_counts(int(units.max(initial=-1)) + 1, resamples, seed):
        first, last = np.searchsorted(units[order], [block.start, block.stop])
        for start in range(first, last, step):
            topics = order[start : min(start + step, last)]
            yield topics, counts[units[topics] - block.start]


def _unit_counts(
    units: int, resamples: int, seed: int
) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """Blocks of units, each with how often the draws hold them, as units × draws.

    A multinomial can be drawn in stages: how many picks fall in this block, then where in it.
    So the whole matrix is never held.
    """
    rng = np.random.default_rng([seed, 1])
    step = max(1, _BLOCK_CELLS // resamples)
    left = np.full(resamples, units)
    for start in range(0, units, step):
        width = min(step, units - start)
        picks = rng.binomial(left, width / (units - start))
        left -= picks
        cells = np.repeat(np.arange(resamples) * width, picks)
        cells += rng.integers(width, size=len(cells))
        block = np.bincount(cells, minlength=resamples * width).reshape(resamples, width)
        yield slice(start, start + width), block.T.astype(np.float64, order="C")


def cell_draws(
    systems: int, units: NDArray[np.int64], resamples: int, seed: int
) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """One draw at a time, as an index that resamples a systems × topics matrix."""
    count = int(units.max()) + 1
    rng = np.random.default_rng([seed, 2])
    for rows in system_draws(systems, resamples, seed):
        picks = np.bincount(rng.integers(count, size=count), minlength=count)
        yield rows[:, None], np.repeat(np.arange(len(units)), picks[units])


def deviations(
    influences: NDArray[np.float64], units: NDArray[np.int64], resamples: int, seed: int
) -> NDArray[np.float64]:
    """Each draw's sum of some measures' influences, given as measures × systems × topics."""
    measures, systems, _ = influences.shape
    counts, places = system_counts(systems, resamples, seed)
    sums = np.zeros((measures, systems, resamples))
    for block, weights in topic_counts(units, resamples, seed):
        sums += influences[..., block] @ weights
    return np.asarray((sums * counts[:, places]).sum(axis=1))


def scope(systems: int) -> Note | None:
    """The note on a result for which systems were not resampled."""
    if systems >= MIN_RESAMPLED_SYSTEMS:
        return None
    return Note("for_one_system") if systems == 1 else Note("for_few_systems", count=systems)


def percentiles(draws: NDArray[np.float64]) -> tuple[float, float]:
    """The middle 95% of the draws that are defined."""
    ascending = np.sort(draws[np.isfinite(draws)])
    # As np.quantile gives them, which takes ten times as long.
    places = np.array([ALPHA / 2, 1 - ALPHA / 2]) * (len(ascending) - 1)
    low, high = np.interp(places, np.arange(len(ascending)), ascending)
    return float(low), float(high)
