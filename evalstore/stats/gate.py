"""Whether a candidate is shown to be no worse than a baseline, give or take a margin."""

from collections.abc import Sequence
from enum import StrEnum
from math import ceil, isfinite

import numpy as np

from evalstore.stats.significance import holm
from evalstore.stats.student import ALPHA, Student

# (z₀.₉₅ + z₀.₈₀)²: enough items to pass four times in five.
_POWER = 6.2


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNDECIDED = "undecided"


def verdicts(
    at_worst: Sequence[Student | None], as_seen: Sequence[Student | None], margin: float
) -> list[Verdict]:
    """One for each test of the candidate less the baseline, with higher being better.

    A pass must hold `at_worst`, whatever the items that nobody has rated turn out to be. A failure
    must show `as_seen`. Any one failure fails the gate, so those are corrected by Holm's method.
    """
    failed = holm([(-test).p_above(margin) if test else np.nan for test in as_seen])
    passed = [test is not None and test.p_above(-margin) < ALPHA for test in at_worst]
    return [
        Verdict.FAIL if fails else Verdict.PASS if passes else Verdict.UNDECIDED
        for fails, passes in zip(failed, passed, strict=True)
    ]


def items_needed(test: Student, margin: float) -> int | None:
    """How many in all would let a candidate pass that equals the baseline.

    With that many at hand already, it is how many would decide a gap like the present one.
    """
    reach = float(np.arctanh(min(margin, 0.99))) if test.fisher else margin
    for distance in (reach, abs(test.centre + reach)):
        needed = _POWER * test.items * test.error**2 / distance**2 if distance else np.inf
        if isfinite(needed) and needed > test.items:
            return ceil(needed)
    return None
