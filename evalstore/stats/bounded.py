"""Means on a scale, with intervals that stay on it and never claim certainty.

Plain t gives 20 passes of 20 the interval [1, 1]. So a pseudo-topic of weight w is put at each end
of the scale. w is the squared chance that two topics have the same value: 1 where all do, and 0,
which is plain t, where none do.
"""

from typing import Any, NamedTuple

import numpy as np

from evalstore.notes import Note
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import DIGITS, Estimate
from evalstore.stats.student import Student

USUAL_SCALES = ((0.0, 1.0), (1.0, 5.0))


class Bounds(NamedTuple):
    """The pseudo-topics stand at `low` and `high`. No mean can pass `floor` or `ceiling`."""

    low: float
    high: float
    floor: float
    ceiling: float

    @classmethod
    def scale(cls, low: float, high: float) -> "Bounds":
        return cls(low, high, low, high)

    @classmethod
    def seen(cls, values: Array) -> "Bounds":
        """For values on no stated scale: a usual one if they are its points, else their range."""
        least, most = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        whole = bool((values == np.round(values)).all())
        for low, high in USUAL_SCALES:
            # A scorer where lower is better has been negated.
            for ends in ((low, high), (-high, -low)):
                if ends[0] <= least and most <= ends[1] and whole:
                    return cls.scale(*ends)
        ceiling = 0.0 if most <= 0 else 1.0 if least >= 0 and most <= 1 else np.inf
        return cls(least, most, 0.0 if least >= 0 else -np.inf, ceiling)

    def worst(self, higher_is_better: bool) -> float:
        """The bad end of the scale or, if it has none, the worst value that was seen."""
        end, seen = (self.floor, self.low) if higher_is_better else (self.ceiling, self.high)
        return end if np.isfinite(end) else seen

    def has_a_worst(self, higher_is_better: bool) -> bool:
        return bool(np.isfinite(self.floor if higher_is_better else self.ceiling))

    @property
    def of_gaps(self) -> "Bounds":
        width, reach = self.high - self.low, self.ceiling - self.floor
        return Bounds(-width, width, -reach, reach)


def tie_weight(values: Array, bounds: Bounds) -> Any:
    """w = (Σ n_v(n_v − 1) / (n(n − 1)))² along the last axis, where n_v values equal v."""
    n = values.shape[-1]
    steps = np.diff(np.sort(values), prepend=-np.inf) > 10.0**-DIGITS * (bounds.high - bounds.low)
    earlier_equals = np.arange(n) - np.maximum.accumulate(np.arange(n) * steps, axis=-1)
    return (2 * earlier_equals.sum(axis=-1) / max(n * (n - 1), 1)) ** 2


def padded(mean: Any, variance: Any, n: Any, weight: Any, bounds: Bounds) -> Student:
    """For a mean of n topics, given its variance and the weight of each pseudo-topic."""
    size = n + 2 * weight
    with np.errstate(all="ignore"):
        centre = np.divide(n * mean + weight * (bounds.low + bounds.high), size)
        squares = n * (n - 1) * variance + n * (mean - centre) ** 2
        squares = squares + weight * ((bounds.low - centre) ** 2 + (bounds.high - centre) ** 2)
        return Student(centre, np.sqrt(squares / (size * (size - 1))), n - 1, size)


def padded_mean(values: Array, bounds: Bounds) -> Student:
    """Along the last axis."""
    n = values.shape[-1]
    variance = values.var(axis=-1) / max(n - 1, 1)
    return padded(values.mean(axis=-1), variance, n, tie_weight(values, bounds), bounds)


def estimates(values: Array, test: Student, n: Any, bounds: Bounds) -> list[Estimate]:
    """Each value with its interval, which holds it and stays within the bounds."""
    low, high = test.interval()
    low, high = np.fmin(low, values), np.fmax(high, values)
    columns = np.clip([values, low, high], bounds.floor, bounds.ceiling)
    found = []
    for value, low, high, count, freedom, error in np.broadcast(
        *columns, n, test.freedom, test.error
    ):
        if freedom >= 1 and error > 0:
            found.append(Estimate(float(value), float(low), float(high), n=int(count)))
        else:
            why = Note("few_topics", least=2, count=1) if freedom < 1 else Note("same_values")
            found.append(Estimate(float(value), n=int(count), notes=(Note("no_interval"), why)))
    return found
