"""From a metric on the two halves of many splits to its interval.

The halves of a split are independent samples of n/2 articles. Half their difference therefore has
half the variance of the metric at n/2, which is its variance at n, and whatever bias the metric
has at n/2 cancels.
"""

import numpy as np

from evalstore.vectors.matrix import Floats
from evalstore.vectors.metrics.labelled import Labelled
from evalstore.vectors.metrics.sampling import Sample, half_sums


def half_difference(halves: Floats) -> Floats:
    """The deviations that a metric's values on the first and the second halves stand for."""
    with np.errstate(invalid="ignore"):
        deviations: Floats = (halves[0] - halves[1]) / 2
    return deviations


def mean_deviations(labelled: Labelled, scores: Floats, sample: Sample | None = None) -> Floats:
    """Deviations of a mean score: a row for each category, then one for all articles.

    `scores` holds a value for each article of the sample, or for each article and split.
    """
    if sample is None:
        sums, sizes = labelled.half_sums(scores), labelled.half_sizes
    else:
        labels, sides = labelled.labels[sample.rows], labelled.sides[sample.rows]
        sums = half_sums((scores.T * sample.weights).T, labels, sides)
        sizes = half_sums(sample.weights, labels, sides)
    sums, sizes = (np.hstack([part, part.sum(axis=1, keepdims=True)]) for part in (sums, sizes))
    return half_difference(sums / np.where(sizes > 0.5, sizes, np.nan))


def mean_scores(labelled: Labelled, scores: Floats, sample: Sample | None = None) -> Floats:
    """The mean score of each category, then of all articles."""
    if sample is None:
        sums = labelled.sums(scores)
    else:
        sums = np.bincount(labelled.labels[sample.rows], scores * sample.weights).astype(np.float64)
    return np.append(sums / labelled.sizes, sums.sum() / labelled.n)
