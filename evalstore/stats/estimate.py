"""The one shape that every leaderboard value takes."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Estimate:
    """A finite value with its 95% interval, or no value and the reason in `note`.

    `draws` are the value's replicates under a resampling that all entrants of a board share,
    scaled so that the standard deviation of `a.draws - b.draws` is the standard error of
    `a.value - b.value`. A replicate that is undefined is NaN.
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    chance: float | None = None
    n: int = 0
    note: str | None = None
    draws: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    unranked: Literal["incomplete", "absent"] | None = None
    """A code for having no value: the entrant lacks items, or is owed some that were not made."""


def joined(*notes: str | None) -> str | None:
    return "; ".join(filter(None, notes)) or None
