"""From a metric on the two halves of many splits to its interval.

The halves of a split are independent samples of n/2 articles. Half their difference therefore has
half the variance of the metric at n/2, which is its variance at n, and whatever bias the metric
has at n/2 cancels.
"""

from dataclasses import replace

import numpy as np

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import critical_value
from evalstore.vectors.matrix import Floats
from evalstore.vectors.metrics.labelled import Labelled
from evalstore.vectors.metrics.sampling import Sample, half_sums


def half_difference(halves: Floats) -> Floats:
    """The deviations that a metric's values on the first and the second halves stand for."""
    with np.errstate(invalid="ignore"):
        deviations: Floats = (halves[0] - halves[1]) / 2
    return deviations


def with_interval(
    value: float, deviations: Floats, n: int, lowest: float = -np.inf, highest: float = np.inf
) -> Estimate:
    """`value` ± Student's t × the standard deviation of `deviations`, within the metric's range.

    There is no interval if most deviations are undefined.
    """
    defined = np.isfinite(deviations)
    count = int(defined.sum())
    if min(count, n) < 2 or 2 * count < len(deviations):
        return Estimate(value, n=n)
    margin = critical_value(min(count, n) - 1) * float(deviations[defined].std(ddof=1))
    low, high = max(lowest, value - margin), min(highest, value + margin)
    return Estimate(value, low, high, n=n, draws=np.where(defined, value + deviations, np.nan))


def with_share_interval(value: float, deviations: Floats, n: int, ceiling: float = 1) -> Estimate:
    """The same for a mean from 0 to `ceiling`, whose errors are skewed near either end.

    This is Wilson's interval at the number of trials that has the same standard error, or at `n`
    trials if the deviations show no spread.
    """
    value = float(np.clip(value, 0, 1))
    plain = with_interval(value, deviations, n)
    if plain.high is None or not ceiling:
        return plain
    ceiling = max(ceiling, value)
    share, margin = value / ceiling, (plain.high - value) / ceiling
    variance = share * (1 - share)
    pull = margin**2 / variance if min(margin, variance) > 1e-9 else critical_value(n - 1) ** 2 / n
    middle, reach = share + pull / 2, float(np.sqrt(pull * variance + pull**2 / 4))
    low, high = (ceiling * (middle + sign * reach) / (1 + pull) for sign in (-1, 1))
    return replace(plain, low=min(value, max(0.0, low)), high=max(value, min(ceiling, high)))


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
