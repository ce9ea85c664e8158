"""Correlations within systems, which a scorer cannot gain by knowing who wrote a text.

Each takes two flat lists and the places of each system's summaries in them. Neither side may be
constant within every system.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalstore.stats import influence
from evalstore.stats.correlation import Array
from evalstore.stats.influence import Measured, dense_ranks, mean_above_ranks

Systems = Sequence[NDArray[np.int64]]


def pearson(x: Array, y: Array, systems: Systems) -> Measured:
    """Pearson's r of values from which each system's mean has been taken."""
    x, y = x / np.ptp(x), y / np.ptp(y)
    return influence.pearson(x, y)._replace(error_by_chance=_shuffled(x, y, systems))


def spearman(x: Array, y: Array, systems: Systems) -> Measured:
    """Pearson's r of the ranks inside each system, centred and divided by the system's count."""
    x_ranks, y_ranks = _ranks(x, systems), _ranks(y, systems)
    u, v = _centred(x_ranks, systems), _centred(y_ranks, systems)
    products = np.stack([u * v, u * u, v * v])
    uv, uu, vv = products.sum(axis=1)
    # An item counts through its own ranks, and by raising those of its system's items above it.
    for own in systems:
        by_x, by_y = x_ranks[own], y_ranks[own]
        raised = np.array(
            [
                mean_above_ranks(by_x, v[own]) + mean_above_ranks(by_y, u[own]),
                2 * mean_above_ranks(by_x, u[own]),
                2 * mean_above_ranks(by_y, v[own]),
            ]
        )
        products[:, own] += raised - raised.mean(axis=1, keepdims=True)
    d_uv, d_uu, d_vv = products
    scale = np.sqrt(uu * vv)
    change = (d_uv - uv * (d_uu / uu + d_vv / vv) / 2) / scale
    return Measured(float(np.clip(uv / scale, -1, 1)), change, _shuffled(u, v, systems))


def kendall(x: Array, y: Array, systems: Systems) -> Measured:
    """Kendall's τ-b over the pairs of summaries that one system wrote."""
    balance, x_untied, y_untied = counts = np.zeros((3, len(x)))
    for own in systems:
        counts[:, own] = pairs(x[own], y[own])
    scale = np.sqrt(x_untied.sum() * y_untied.sum())
    value = float(balance.sum() / scale)
    change = balance / scale - value * (x_untied / x_untied.sum() + y_untied / y_untied.sum()) / 2

    u, v = (_centred(_ranks(side, systems), systems) for side in (x, y))
    variance = 0.0
    for own in systems:
        # An item is in a pair from either side, but a system that is drawn twice only counts twice.
        change[own] += change[own] - change[own].mean()
        variance += 64 * len(own) ** 2 * _variance_of_sum(u[own], v[own])
    return Measured(value, change, float(np.sqrt(variance) / scale))


def _ranks(values: Array, systems: Systems) -> NDArray[np.int64]:
    """The dense ranks inside each system."""
    ranks = np.zeros(len(values), np.int64)
    for own in systems:
        ranks[own] = dense_ranks(values[own])
    return ranks


def _centred(ranks: NDArray[np.int64], systems: Systems) -> Array:
    centred = np.zeros(len(ranks))
    for own in systems:
        centred[own] = 0.5 - mean_above_ranks(ranks[own], np.ones(len(own)))
    return centred


def pairs(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """For each item: its concordant less its discordant pairs, and those untied in x and in y.

    Two items' ranks in y first differ at one bit, so the pairs are counted bit by bit.
    """
    n = len(x)
    _, x_ranks, x_ties = np.unique(x, return_inverse=True, return_counts=True)
    _, y_ranks, y_ties = np.unique(y, return_inverse=True, return_counts=True)
    balance = np.zeros(n)
    for bit in range((len(y_ties) - 1).bit_length()):
        keys = np.sort((y_ranks >> bit) * n + x_ranks)
        start = ((y_ranks >> bit) ^ 1) * n
        bounds = [start, start + x_ranks, start + x_ranks + 1, start + n]
        first, below, above, last = np.searchsorted(keys, bounds)
        balance += ((below - first) - (last - above)) * (2 * (y_ranks >> bit & 1) - 1)
    return balance, n - x_ties[x_ranks], n - y_ties[y_ranks]


def _shuffled(x: Array, y: Array, systems: Systems) -> float:
    """The standard deviation of Pearson's r, were one side shuffled within each system."""
    variance = sum(_variance_of_sum(x[own], y[own]) for own in systems)
    return float(np.sqrt(variance / ((x @ x) * (y @ y))))


def _variance_of_sum(x: Array, y: Array) -> float:
    """The variance of x @ y over all orders of y, where both are centred."""
    return float((x @ x) * (y @ y) / max(len(x) - 1, 1))
