"""Whether a candidate is shown to be no worse than a baseline, give or take a margin."""

from collections.abc import Sequence
from enum import StrEnum
from math import ceil

import numpy as np

from evalstore.stats.significance import holm
from evalstore.stats.student import ALPHA, Student

# (z₀.₉₅ + z₀.₈₀)²: enough items to pass four times in five.
_POWER = 6.2
_MOST_ITEMS = 1e9
"""A gap that would take more to decide is rounding noise, or as good as that."""


class GateVerdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


def verdicts(
    at_worst: Sequence[Student | None], as_seen: Sequence[Student | None], margins: Sequence[float]
) -> list[GateVerdict]:
    """One for each test of the candidate less the baseline, with higher being better.

    A pass must hold `at_worst`, whatever the items that nobody has rated turn out to be. A failure
    must show `as_seen`. Any one failure fails the gate, so those are corrected by Holm's method.
    """
    seen = zip(as_seen, margins, strict=True)
    failed = holm([(-test).p_above(margin) if test else np.nan for test, margin in seen])
    worst = zip(at_worst, margins, strict=True)
    passed = [test is not None and test.p_above(-margin) < ALPHA for test, margin in worst]
    return [
        GateVerdict.FAIL if fails else GateVerdict.PASS if passes else GateVerdict.UNDECIDED
        for fails, passes in zip(failed, passed, strict=True)
    ]


def items_to_lead(test: Student, level: float) -> int | None:
    """How many in all would show a lead like the present one, four times in five.

    `level` is one-sided. None if there is no lead.
    """
    from scipy.special import ndtri

    if test.centre <= 0:
        return None
    reach = ndtri(1 - level) + ndtri(0.8)
    return ceil(float(test.items * (reach * test.error / test.centre) ** 2))


def items_needed(test: Student, margin: float) -> int | None:
    """How many in all would let a candidate pass that equals the baseline.

    With that many at hand already, it is how many would decide a gap like the present one.
    """
    reach = float(np.arctanh(min(margin, 0.99))) if test.fisher else margin
    for distance in (reach, abs(test.centre + reach)):
        needed = _POWER * test.items * test.error**2 / distance**2 if distance else np.inf
        if test.items < needed < _MOST_ITEMS:
            return ceil(needed)
    return None
