"""The one shape that every leaderboard value takes."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evalstore.notes import Given, Notes, joined, worded

DIGITS = 10
"""Values that agree to this many are equal."""
Unranked = Literal["incomplete", "absent", "apart", "inapplicable"]
"""Why an estimate gets no rank, as the code of a `store.states.State`."""


@dataclass(frozen=True)
class Estimate:
    """A finite value with its 95% interval, or no value and the reason in `notes`.

    `draws` are the value's replicates under a resampling that all entrants of a board share,
    scaled so that the standard deviation of `a.draws - b.draws` is the standard error of
    `a.value - b.value`. A replicate that is undefined is NaN.
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    chance: float | None = None
    n: int = 0
    notes: Notes = ()
    draws: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    unranked: Unranked | None = None
    tier: int | None = None
    """Set where all entrants are measured at once, and so need keep no draws."""
    coverage: float | None = None
    """The share of the board's topics, or queries, on which an entrant has a value."""
    best: float | None = None
    """The value that a perfect entrant would get, where that can be below 1."""
    items: NDArray[np.float64] | None = field(default=None, repr=False, compare=False)
    """What it is the mean of, where the items are independent. Pairs are then tested on these."""
    reversed: "Estimate | None" = field(default=None, repr=False, compare=False)
    """The baseline's estimate with its scores negated, where that is not its mirror image."""

    @classmethod
    def undefined(cls, *why: Given, n: int = 0, unranked: Unranked | None = None) -> "Estimate":
        return cls(None, n=n, notes=joined(*why), unranked=unranked)

    @property
    def note(self) -> str | None:
        """Its notes in English."""
        return worded(self.notes)

    def beats_chance(self, higher_is_better: bool = True) -> bool:
        """Whether its whole interval is better than chance. True where no chance is known."""
        if self.chance is None:
            return True
        if self.low is None or self.high is None:
            return False
        return self.low > self.chance if higher_is_better else self.high < self.chance

    def noted(self, *notes: Given) -> "Estimate":
        return replace(self, notes=joined(self.notes, *notes))


INAPPLICABLE = Estimate(None, unranked="inapplicable")
"""For a place that there is nothing to put in, such as an AUROC of 1–5 ratings."""
