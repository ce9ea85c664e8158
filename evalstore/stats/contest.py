"""Systems that were measured together: each one's estimate, and a test of any two."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalstore.stats.bounded import Bounds, estimates, padded_mean
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import Difference, gap, placed
from evalstore.stats.student import Student


@dataclass(frozen=True)
class Contest:
    estimates: list[Estimate]
    test: Callable[[int, Any], Student]
    """Of one system's value less that of another, or of each in an array of others."""
    reach: float
    """The largest difference that the scale allows."""

    @property
    def values(self) -> Array:
        return np.array([estimate.value for estimate in self.estimates], float)

    def difference(self, a: int, b: int) -> Difference:
        return Difference.tested(gap(*self.values[[a, b]].tolist()), self.test(a, b), self.reach)

    def tiered(self, higher_is_better: bool = True) -> list[Estimate]:
        """The estimates in their own order, with tiers if they have intervals."""
        if all(estimate.low is None for estimate in self.estimates):
            return self.estimates
        values = self.values if higher_is_better else -self.values
        order = np.argsort(-values, kind="stable")
        p = np.full((len(order),) * 2, np.nan)
        for place, system in enumerate(order[:-1]):
            p[place, place + 1 :] = self.test(system, order[place + 1 :]).p
        return placed(self.estimates, order, values[order], p)


def plain_means(values: Array, bounds: Bounds) -> Contest:
    """For a full matrix of systems × topics. A pair is tested on its differences by topic."""
    return Contest(
        estimates(values.mean(axis=1), padded_mean(values, bounds), values.shape[1], bounds),
        lambda a, b: padded_mean(values[a] - values[b], bounds.of_gaps),
        bounds.of_gaps.ceiling,
    )


def unpaired(a: Array, b: Array, bounds: Bounds) -> Contest:
    """Two systems with topics of their own, by Welch's test on their padded means."""
    one, other = (padded_mean(values, bounds) for values in (a, b))
    variance = one.error**2 + other.error**2
    freedom = min(one.freedom, other.freedom)
    if freedom and variance:
        freedom = variance**2 / (one.error**4 / one.freedom + other.error**4 / other.freedom)
    test = Student(one.centre - other.centre, variance**0.5, freedom, min(one.items, other.items))
    return Contest(
        [plain_means(values[None], bounds).estimates[0] for values in (a, b)],
        lambda first, _: -test if first else test,
        bounds.of_gaps.ceiling,
    )
