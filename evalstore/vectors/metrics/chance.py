"""What the scatter metrics and the silhouettes come to when the categories are shuffled.

A large labelled is shuffled within a pool. A mean over m random articles strays from the overall
mean √(n/m) times as far as one over n, so each category's means are drawn in by that factor.
"""

from collections.abc import Sequence

import numpy as np

from evalstore.vectors.matrix import Flags, Floats, Integers, squared_norms
from evalstore.vectors.metrics.labelled import NOISE, Labelled, centred, squared_distances
from evalstore.vectors.metrics.sampling import segments, stratified
from evalstore.vectors.metrics.scatter import FORMULAS, Scatter, values_or_nan
from evalstore.vectors.metrics.silhouette import category_means, scores

SHUFFLES = 20
_POOL = 4000
_PROBES = 200
# Past this many articles, a category's shuffled means are close enough to normal to be rescaled.
_LEAST = 4


def chances(labelled: Labelled, names: Sequence[str]) -> dict[str, float]:
    """The mean over shuffles of each metric, leaving out one that is never defined."""
    rng = labelled.generator("chance")
    rows = stratified(labelled.sizes, _POOL, rng, _LEAST).rows
    unit, zero = centred(labelled.vectors[rows], labelled.centre)
    probes = rng.permutation(len(rows))[:_PROBES]
    orders = np.stack([rng.permutation(len(rows)) for _ in range(SHUFFLES)])
    labels = labelled.labels[rows]
    shared = (unit, labels, labelled.sizes)

    found = {}
    if scatters := [name for name in names if name in FORMULAS]:
        tasks = ((*shared, batch, scatters) for batch in np.split(orders, 4))
        found = dict(zip(scatters, np.vstack(list(labelled.run(_scatter, tasks))).T, strict=True))
    if silhouettes := [name for name in names if name not in FORMULAS]:
        each = ((*shared, orders, probes, zero, name != "silhouette") for name in silhouettes)
        found |= zip(silhouettes, labelled.run(_silhouette, each), strict=True)
    return {
        name: float(np.nanmean(values))
        for name, values in found.items()
        if np.isfinite(values).any()
    }


def _sums(values: Floats, labels: Integers, order: Integers) -> Floats:
    """Sums by category, where the article at `order[i]` takes `labels[i]`."""
    return np.stack([values[order[rows]].sum(axis=0) for _, rows in segments(labels)])


def _drawn_in(means: Floats, overall: Floats | float, labels: Integers, sizes: Integers) -> Floats:
    drawn: Floats = overall + ((means - overall).T * np.sqrt(np.bincount(labels) / sizes)).T
    return drawn


def _scatter(
    unit: Floats, labels: Integers, sizes: Integers, orders: Integers, names: Sequence[str]
) -> Floats:
    unit, counts = unit.astype(np.float64), np.bincount(labels)
    mean, values = unit.mean(axis=0), []
    for order in orders:
        centroids = _sums(unit, labels, order) / counts[:, None]
        squares = np.concatenate(
            [squared_norms(unit[order[rows]] - centroids[c]) for c, rows in segments(labels)]
        )
        # A centroid of m articles lies closer to them than one of n does.
        squares *= ((1 - 1 / sizes) / (1 - 1 / np.maximum(counts, 2)))[labels]
        radii = np.bincount(labels, np.sqrt(squares)) / counts
        drawn = _drawn_in(centroids, mean, labels, sizes)
        mean_squares = np.bincount(labels, squares) / counts
        scatter = Scatter(sizes * 1.0, drawn, radii, mean_squares, np.ones(len(sizes)))
        values.append(values_or_nan(names, scatter))
    return np.stack(values)


def _silhouette(
    unit: Floats,
    labels: Integers,
    sizes: Integers,
    orders: Integers,
    probes: Integers,
    zero: Flags,
    cosine: bool,
) -> Floats:
    """For each shuffle, the mean silhouette of the probes against the whole pool."""
    squares = squared_distances(unit, unit[probes])
    distances = squares + zero[:, None] + zero[probes] if cosine else np.sqrt(squares)
    distances[probes, np.arange(len(probes))] = 0
    overall, counts = distances.sum(axis=0) / (len(unit) - 1), np.bincount(labels)
    no_splits, values = np.empty((len(probes), 0), bool), []
    for order in orders:
        own = labels[np.argsort(order)[probes]]
        is_own = np.arange(len(sizes))[:, None] == own
        means = _sums(distances, labels, order) / np.maximum(counts[:, None] - is_own, 1)
        sums = _drawn_in(means, overall, labels, sizes) * (sizes[:, None] - is_own)
        found = category_means(sums[..., None], sizes[:, None] * 1.0, own, no_splits)
        values.append(np.average(scores(found, NOISE)[:, 0], weights=(sizes / counts)[own]))
    return np.array(values)
