"""V-measure (Rosenberg and Hirschberg 2007) of mini-batch k-means, as MTEB scores clustering."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from evalstore.notes import joined
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import with_interval
from evalstore.stats.student import critical_value
from evalstore.vectors.matrix import Flags, Floats, Integers, blocks, unit_length
from evalstore.vectors.metrics.intervals import half_difference
from evalstore.vectors.metrics.labelled import Labelled

RUNS = 10
BATCH_SIZE = 512


def v_measure(labelled: Labelled) -> Estimate:
    """The mean over 10 runs of k-means with as many clusters as there are categories."""
    rows = labelled.held
    unit = np.empty((len(rows), labelled.vectors.shape[1]), np.float32)
    for part in blocks(len(rows), labelled.block_size):
        unit[part] = unit_length(labelled.vectors[rows[part]]) - labelled.centre

    rng = labelled.generator("k-means")
    labels, sides = labelled.labels[rows], labelled.sides[rows]
    tasks = ((unit, labels, sides, int(seed)) for seed in rng.integers(2**31, size=RUNS))
    values, chances, deviations = map(np.array, zip(*labelled.run(_one_run, tasks), strict=True))

    # Where k-means starts matters as much as which articles were drawn. Random signs on the runs
    # add that error, widened by Student's t for being estimated from so few.
    signs = rng.choice([-1, 1], (sides.shape[1], RUNS))
    luck = signs @ (values - values.mean()) / np.sqrt(RUNS * (RUNS - 1))
    # The halves share one clustering, so they miss how the clusters would move with the articles.
    # In simulations that adds up to as much variance again.
    spread = deviations.mean(axis=0) * np.sqrt(2)
    if labelled.resamples:
        spread += luck * critical_value(RUNS - 1) / critical_value(np.inf)
    return replace(
        with_interval(float(values.mean()), spread, labelled.n, 0.0, 1.0),
        chance=float(chances.mean()) if labelled.resamples else None,
        notes=joined(labelled.held_note),
    )


def _one_run(
    unit: Floats, labels: Integers, sides: Flags, seed: int
) -> tuple[float, float, Floats]:
    """One clustering's V-measure, its V-measure against shuffled labels, and its deviations."""
    from sklearn.cluster import MiniBatchKMeans

    model = MiniBatchKMeans(labels[-1] + 1, batch_size=BATCH_SIZE, n_init=1, random_state=seed)
    # The number of threads changes the order of sums, and so when the run stops.
    with _thread_pools().limit(limits=1):
        clusters = model.fit_predict(unit)
    everyone = np.ones((len(labels), 1), bool)
    shuffled = np.random.default_rng(seed).permutation(labels)
    return (
        float(_v(labels, clusters, everyone)[0, 0]),
        float(_v(shuffled, clusters, everyone)[0, 0]),
        half_difference(_v(labels, clusters, sides)),
    )


@cache
def _thread_pools() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def _v(labels: Integers, clusters: Integers, sides: Flags) -> Floats:
    """Halves by splits: twice the mutual information over the sum of the two entropies."""
    apart = _entropy(labels, sides) + _entropy(clusters, sides)
    joint = _entropy(labels * (clusters.max() + 1) + clusters, sides)
    with np.errstate(all="ignore"):
        return np.clip(2 * (apart - joint) / apart, 0, 1)


def _entropy(values: Integers, sides: Flags) -> Floats:
    order = np.argsort(values, kind="stable")
    starts = np.flatnonzero(np.diff(values[order], prepend=-1))
    first = np.add.reduceat(sides[order], starts, dtype=np.int32)
    counts = np.stack([first, np.diff(starts, append=len(values))[:, None] - first])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    entropy: Floats = -(shares * np.log(np.where(counts, shares, 1))).sum(axis=1)
    return entropy
