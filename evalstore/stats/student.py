"""Student's t about an estimate: the one test behind intervals, tiers, `compare` and `gate`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

ALPHA = 0.05


def critical_value(freedom: float) -> float:
    """The half-width of a 95% interval in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - ALPHA / 2))


@dataclass(frozen=True)
class Student:
    """The truth is `centre` + `error` × t. Each field is a number, or an array for many at once."""

    centre: Any
    error: Any
    freedom: Any
    items: Any
    """How many the error rests on. It falls with their square root."""
    fisher: bool = False
    """Whether centre and error are those of the arctanh, for a quantity between −1 and 1."""

    def __neg__(self) -> "Student":
        return replace(self, centre=-self.centre)

    def p_above(self, bound: float) -> Any:
        """The one-sided p for the claim that the truth is above `bound`."""
        from scipy.special import stdtr

        with np.errstate(all="ignore"):
            gap = self.centre - (np.arctanh(np.clip(bound, -1, 1)) if self.fisher else bound)
            # The same gap on every item leaves t undefined. The sign test still applies.
            sign = np.where(gap > 0, 0.5 ** (self.freedom + 1.0), 1.0)
            return np.where(self.error > 0, stdtr(self.freedom, -np.divide(gap, self.error)), sign)

    @property
    def p(self) -> Any:
        """Two-sided, against zero."""
        return np.minimum(2 * np.minimum(self.p_above(0), (-self).p_above(0)), 1)

    def interval(self, alpha: float = ALPHA) -> tuple[Any, Any]:
        from scipy.special import stdtrit

        margin = stdtrit(self.freedom, 1 - alpha / 2) * self.error
        low, high = self.centre - margin, self.centre + margin
        return (np.tanh(low), np.tanh(high)) if self.fisher else (low, high)
