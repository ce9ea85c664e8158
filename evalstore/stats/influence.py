"""Measures of one long list, each with its influence: its derivative by each item's weight.

A resample changes a measure by about the sum of the influences, weighted by how often it holds
each item. So all draws are one matrix product, where computing each afresh would need a sort.
"""

from typing import NamedTuple

import numpy as np

from evalstore.stats.correlation import Array, partial

_STEP = 1e-6


class Measured(NamedTuple):
    value: float
    influence: Array


def pearson(x: Array, y: Array) -> Measured:
    """Neither side may be constant, here and below."""
    x, y = x / np.ptp(x), y / np.ptp(y)  # Squares of the raw values might overflow.
    u, v = ((side - side.mean()) / side.std() for side in (x, y))
    value = float(np.clip((u * v).mean(), -1, 1))
    return Measured(value, (u * v - value * (u * u + v * v) / 2) / len(x))


def spearman(x: Array, y: Array) -> Measured:
    n = len(x)
    u, v = (0.5 - _mean_above(values, np.ones(n)) for values in (x, y))
    uu, vv, uv = u @ u / n, v @ v / n, u @ v / n
    # An item counts through its own ranks, and by raising the ranks of the items above it.
    d_uv = u * v + _mean_above(x, v) + _mean_above(y, u)
    d_uu, d_vv = u * u + 2 * _mean_above(x, u), v * v + 2 * _mean_above(y, v)
    influence = (d_uv - uv * (d_uu / uu + d_vv / vv) / 2) / np.sqrt(uu * vv)
    return Measured(
        float(np.clip(uv / np.sqrt(uu * vv), -1, 1)), (influence - influence.mean()) / n
    )


def held_fixed(*correlations: Measured) -> Measured:
    """The partial correlation, from those of x with y, x with z, and y with z."""
    (value,) = partial(*(np.full(1, each.value) for each in correlations))
    moved = partial(*(each.value + _STEP * each.influence for each in correlations))
    return Measured(float(value), (moved - value) / _STEP)


def kendall(x: Array, y: Array) -> Measured:
    """Tau-b. Two items' ranks in y first differ at one bit, so pairs are counted bit by bit."""
    n = len(x)
    (_, xs, x_ties), (_, ys, y_ties) = (
        np.unique(side, return_inverse=True, return_counts=True) for side in (x, y)
    )
    balance = np.zeros(n)
    for bit in range((len(y_ties) - 1).bit_length()):
        keys, start = np.sort((ys >> bit) * n + xs), ((ys >> bit) ^ 1) * n
        first, below, above, last = np.searchsorted(
            keys, [start, start + xs, start + xs + 1, start + n]
        )
        balance += ((below - first) - (last - above)) * (2 * (ys >> bit & 1) - 1)
    u, v = (n - x_ties[xs]).astype(float), (n - y_ties[ys]).astype(float)
    scale = np.sqrt(u.sum() * v.sum())
    value = float(balance.sum() / scale)
    return Measured(value, 2 * balance / scale - value * (u / u.sum() + v / v.sum()))


def auroc(scores: Array, passed: Array) -> Measured:
    """The chance that a pass scores above a failure, ties counting half. `passed` is 1 or 0."""
    failed, share = 1 - passed, passed.mean()
    beaten = np.where(
        passed, 1 - _mean_above(scores, failed) / (1 - share), _mean_above(scores, passed) / share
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


def _mean_above(keys: Array, values: Array) -> Array:
    """For each key, the sum of the values at greater keys and half those at equal ones, over n."""
    groups = np.unique(keys, return_inverse=True)[1]
    sums = np.bincount(groups, values)
    above: Array = (sums.sum() - np.cumsum(sums) + sums / 2)[groups] / len(keys)
    return above
