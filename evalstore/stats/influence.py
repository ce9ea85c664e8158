"""Measures of one long list, each with its influence: its derivative by each item's weight.

A resample changes a measure by about the sum of the influences, weighted by how often it holds
each item. So all draws are one matrix product, where computing each afresh would need a sort.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.correlation import Array, partial

_STEP = 1e-6


class Measured(NamedTuple):
    value: float
    influence: Array
    error_by_chance: float = 0.0
    """A correlation's standard error if the two sides are unrelated."""


def pearson(x: Array, y: Array) -> Measured:
    """Neither side may be constant, here and below."""
    x, y = x / np.ptp(x), y / np.ptp(y)  # Squares of the raw values might overflow.
    u, v = ((side - side.mean()) / side.std() for side in (x, y))
    value = float(np.clip((u * v).mean(), -1, 1))
    return Measured(value, (u * v - value * (u * u + v * v) / 2) / len(x))


def held_fixed(*correlations: Measured) -> Measured:
    """The partial correlation, from those of x with y, x with z, and y with z."""
    (value,) = partial(*(np.full(1, each.value) for each in correlations))
    moved = partial(*(each.value + _STEP * each.influence for each in correlations))
    return Measured(float(value), (moved - value) / _STEP, correlations[0].error_by_chance)


def auroc(scores: Array, passed: Array) -> Measured:
    """The chance that a pass scores above a failure, ties counting half. `passed` is 1 or 0."""
    failed, share = 1 - passed, passed.mean()
    beaten = np.where(
        passed, 1 - mean_above(scores, failed) / (1 - share), mean_above(scores, passed) / share
    )
    value = float(beaten @ passed / passed.sum())
    return Measured(value, (beaten - value) / np.where(passed, passed.sum(), failed.sum()))


def kappa(x: Array, y: Array) -> Measured:
    """Cohen's, with quadratic weights, which for two values are the plain ones."""
    squares = (x - y) ** 2
    by_chance = (x - y.mean()) ** 2 + y.var() + (y - x.mean()) ** 2 + x.var()
    ratio = squares.mean() / (by_chance.mean() / 2)
    influence = squares - squares.mean() - ratio * (by_chance - by_chance.mean())
    return Measured(float(1 - ratio), -2 * influence / by_chance.sum())


def rate(hits: Array, among: Array) -> Measured:
    """The share of the items in `among` that are `hits`. Both are 1 or 0."""
    value = float(hits @ among / among.sum())
    return Measured(value, among * (hits - value) / among.sum())


def mean_above(keys: Array, values: Array) -> Array:
    """For each key, the sum of the values at greater keys and half those at equal ones, over n."""
    return mean_above_ranks(dense_ranks(keys), values)


def dense_ranks(keys: Array) -> NDArray[np.int64]:
    """0 for the least key, 1 for the next, and so on. Equal keys get the same."""
    return np.unique(keys, return_inverse=True)[1]


def mean_above_ranks(ranks: NDArray[np.int64], values: Array) -> Array:
    """`mean_above`, for keys whose `dense_ranks` are at hand."""
    sums = np.bincount(ranks, values)
    above: Array = (sums.sum() - sums.cumsum() + sums / 2)[ranks] / len(ranks)
    return above
