"""From a value and its resampled deviations to an interval."""

from dataclasses import replace

import numpy as np

from evalstore.stats import resampling
from evalstore.stats.bounded import Bounds, estimates, padded_mean
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.student import critical_value


def with_interval(
    value: float, deviations: Array, n: int, lowest: float = -np.inf, highest: float = np.inf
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


def with_share_interval(value: float, deviations: Array, n: int, ceiling: float = 1) -> Estimate:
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


def mean_of_items(values: Array, *, resamples: int, seed: int) -> Estimate:
    """The mean of independent items, such as queries, with a padded interval and draws.

    Two such estimates are paired by position, so every entrant needs the same items in one order.
    """
    n, mean = len(values), float(values.mean())
    if not resamples or n < 2:
        return Estimate(mean, n=n)
    bounds = Bounds.scale(0, 1) if 0 <= values.min() <= values.max() <= 1 else Bounds.seen(values)
    (found,) = estimates(np.array([mean]), padded_mean(values, bounds), n, bounds)
    influences = (values - mean) / np.sqrt(n * (n - 1.0))
    draws = mean + resampling.deviations(influences[None, None], np.arange(n), resamples, seed)[0]
    return replace(found, draws=draws, items=values)
