"""Whether two entrants differ, and the tiers that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalstore.notes import Note
from evalstore.stats.bounded import Bounds, padded_mean
from evalstore.stats.estimate import DIGITS, Estimate
from evalstore.stats.student import ALPHA, Student


@dataclass(frozen=True)
class Difference:
    """One value minus another, with its 95% interval and two-sided p. None where undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    test: Student | None = field(default=None, compare=False)
    reach: float = field(default=math.inf, compare=False)
    """The largest difference that the scale allows."""

    @classmethod
    def tested(cls, value: float, test: Student, reach: float = np.inf) -> "Difference":
        """The interval holds the value and stays within ±`reach`."""
        if test.freedom < 1:
            return cls(value)
        if not test.error:
            bound = value if test.p < ALPHA or not value else None
            return cls(value, bound, bound, float(test.p), test, reach)
        low, high = test.interval()
        low, high = max(min(low, value), -reach), min(max(high, value), reach)
        return cls(value, float(low), float(high), float(test.p), test, reach)


@dataclass(frozen=True)
class Versus:
    """Two entrants' estimates, and the first less the second."""

    a: Estimate
    b: Estimate
    gap: Difference
    caveat: Note | None = None
    """What else than the entrants could explain the gap."""


def rounded(values: ArrayLike) -> NDArray[np.float64]:
    """Round to 10 significant digits, so that 0.3 ties with 0.1 + 0.2. NaN stays NaN."""
    exact = np.asarray(values, dtype=np.float64)
    with np.errstate(all="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.abs(exact)))
        # Only positive powers of ten are exact in binary.
        up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
        result = np.round(exact * up / down) * down / up
    return np.where(np.isfinite(result), result, exact)


def gap(a: float, b: float) -> float:
    near = math.isclose(a, b, rel_tol=10.0 ** (2 - DIGITS))  # Rounding is slow, and seldom needed.
    return 0.0 if a == b or (near and rounded(a) == rounded(b)) else float(a - b)


def difference(a: Estimate, b: Estimate) -> Difference:
    """`a` minus `b`, tested by Student's t on the difference over its resampled standard error.

    The degrees of freedom are one less than the items (`n`) or the draws, whichever are fewer.
    The interval excludes zero exactly when p < 0.05.
    """
    if a.value is None or b.value is None:
        return Difference()
    value, (test, reach) = gap(a.value, b.value), _test(a, b)
    return Difference.tested(value, test, reach) if test else Difference(value)


def _test(a: Estimate, b: Estimate) -> tuple[Student | None, float]:
    """The test of `difference`, and the largest gap that there can be."""
    if a.value is None or b.value is None or a.draws is None or b.draws is None:
        return None, np.inf
    if a.items is not None and b.items is not None and len(a.items) == len(b.items):
        width = max(1.0, float(np.ptp([a.items, b.items])))
        return padded_mean(a.items - b.items, Bounds.scale(-width, width)), width
    error, draws = _standard_error(a.draws, b.draws)
    items = min(a.n or draws, b.n or draws)
    if error <= 10.0**-DIGITS * max(abs(a.value), abs(b.value)):
        error = 0.0
    return Student(gap(a.value, b.value), error, min(items, draws) - 1, items), np.inf


def between_recipes(a: Sequence[Estimate], b: Sequence[Estimate]) -> Difference:
    """The difference of two means over seeds. The seeds' variance adds to that of the items.

    A side with one estimate counts as free of luck. The freedom is Satterthwaite's.
    """
    means = [_mean(side) for side in (a, b)]
    found = difference(*means)
    if found.test is None or found.value is None:
        return found
    parts = [(found.test.error**2, found.test.freedom)]
    for side in (side for side in (a, b) if len(side) > 1):
        parts.append((np.var(np.array([e.value for e in side]), ddof=1) / len(side), len(side) - 1))
    if not (variance := sum(part for part, _ in parts)):
        return found
    freedom = variance**2 / sum(part**2 / each for part, each in parts)
    return Difference.tested(found.value, replace(found.test, error=variance**0.5, freedom=freedom))


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    def mean(name: str) -> Any:
        values = [getattr(estimate, name) for estimate in estimates]
        return None if any(value is None for value in values) else np.mean(values, axis=0)

    return Estimate(mean("value"), n=estimates[0].n, draws=mean("draws"), items=mean("items"))


def tiered(estimates: Sequence[Estimate]) -> list[Estimate]:
    """Entrants, given best first, with a `tier` where they have a value and draws."""
    places = [n for n, e in enumerate(estimates) if e.value is not None and e.draws is not None]
    tested = [estimates[place] for place in places]
    values = np.array([estimate.value for estimate in tested], float)
    return placed(estimates, np.array(places, int), values, _p_values(tested))


def placed(
    estimates: Sequence[Estimate],
    order: NDArray[np.int64],
    values: NDArray[np.float64],
    p: NDArray[np.float64],
) -> list[Estimate]:
    """The estimates with their tiers. `values` and `p` follow the `order`, which is best first."""
    with_tiers = list(estimates)
    for place, tier in zip(order, tiers_by_p(values, p), strict=True):
        with_tiers[place] = replace(with_tiers[place], tier=tier)
    return with_tiers


def tiers_by_p(values: NDArray[np.float64], p: NDArray[np.float64]) -> list[int]:
    """The tiers of values that are given best first, from each pair's p above the diagonal.

    The best entrant leads tier 1, the first that differs from it leads tier 2, and so on.
    Entrants of equal value move as one, and only if each differs, so their order does not matter.

    Holm's correction runs over all pairs, because the data chose the leader. Over the leader's
    pairs alone, it would split a board of 16 equal systems one time in five.
    """
    pairs, differing = np.triu_indices(len(p), 1), np.zeros(p.shape, bool)
    differing[pairs] = holm(p[pairs])
    found, tier, leaders = list[int](), 0, list[int]()
    for _, group in groupby(range(len(values)), key=rounded(values).__getitem__):
        equals = list(group)
        if differing[np.ix_(leaders, equals)].all():
            tier, leaders = tier + 1, equals
        found += [tier] * len(equals)
    return found


def holm(p: ArrayLike) -> NDArray[np.bool_]:
    """Which claims Holm's (1979) step-down procedure accepts. NaN is no claim, and never is."""
    p = np.asarray(p, float)
    order, accepted = np.argsort(p, kind="stable"), np.zeros(len(p), bool)
    left = np.isfinite(p).sum() - np.arange(len(p))
    accepted[order] = np.logical_and.accumulate(p[order] * left < ALPHA)
    return accepted


def beating_either_way(baseline: Estimate, others: Sequence[Estimate]) -> list[bool | None]:
    """Which are shown to be above chance, and above a baseline that may run in either direction.

    All three must hold, so none needs a correction for the others.
    """
    backwards = baseline.reversed
    if backwards is None and baseline.value is not None and baseline.draws is not None:
        twice = 2 * (baseline.chance or 0)
        backwards = replace(baseline, value=twice - baseline.value, draws=twice - baseline.draws)
    tests = zip(
        others, beating(baseline, others), beating(backwards or baseline, others), strict=True
    )
    return [
        forth and back and other.low is not None and other.low > (other.chance or 0)
        for other, forth, back in tests
    ]


def beating(baseline: Estimate, others: Sequence[Estimate]) -> list[bool | None]:
    """Which are shown to be above the baseline, by a one-sided step-down. None where untested.

    The bar is the 97.5th percentile of the largest standardised draw of the differences, turned
    into Student's t. Those above it leave, and the bar is set again for the rest. Entrants that
    move together thus cost less than under Holm's correction.
    """
    from scipy.special import ndtr, stdtrit

    found: list[bool | None] = [None] * len(others)
    tests, draws = {}, {}
    for place, other in enumerate(others):
        test, _ = _test(other, baseline)
        if (
            test
            and test.freedom >= 1
            and np.isfinite(test.error)
            and other.draws is not None
            and baseline.draws is not None
        ):
            found[place] = not test.error and bool(test.p_above(0) < ALPHA / 2)
            if test.error and len(other.draws) == len(baseline.draws):
                gaps = other.draws - baseline.draws
                tests[place], draws[place] = test, (gaps - np.nanmean(gaps)) / test.error
    while tests:
        largest = np.fmax.reduce([draws[place] for place in tests])
        # Never below the bar of a single test, which skewed draws could otherwise give.
        level = max(ndtr(np.nanquantile(largest, 1 - ALPHA / 2)), 1 - ALPHA / 2)
        bars = {free: stdtrit(free, level) for free in {test.freedom for test in tests.values()}}
        above = [n for n, t in tests.items() if t.centre > bars[t.freedom] * t.error]
        if not above:
            break
        for place in above:
            found[place] = True
            del tests[place]
    return found


def _standard_error(a: NDArray[np.float64], b: NDArray[np.float64]) -> tuple[float, int]:
    """The standard error of a difference, and how many draws stand behind it."""
    # Draws of unequal number cannot be pairs. Taken as independent, they err on the wide side.
    parts = [part[np.isfinite(part)] for part in ([a - b] if len(a) == len(b) else [a, b])]
    draws = min(len(part) for part in parts)
    if draws < 2:
        return np.nan, draws
    return float(np.sqrt(sum(part.var(ddof=1) for part in parts))), draws


def _p_values(estimates: Sequence[Estimate]) -> NDArray[np.float64]:
    """The p of `difference` for all pairs, by matrix products. Entrants × entrants."""
    from scipy.special import stdtr

    p = np.full((len(estimates),) * 2, np.nan)
    sizes = {len(e.draws) if e.draws is not None and e.items is None else 0 for e in estimates}
    if len(sizes) == 1 and 0 not in sizes:
        draws, values = (
            np.array([e.draws for e in estimates]),
            np.array([e.value for e in estimates]),
        )
        known = np.isfinite(draws).astype(float)
        with np.errstate(all="ignore"):
            x = np.where(known, draws, 0)
            x = (x - (x.sum(axis=1) / known.sum(axis=1).clip(1))[:, None]) * known
            shared, sums, squares = known @ known.T, x @ known.T, (x * x) @ known.T
            spread = squares + squares.T - 2 * x @ x.T - (sums - sums.T) ** 2 / shared
            items = np.array([estimate.n or np.inf for estimate in estimates])
            count, error = (
                np.minimum(np.minimum.outer(items, items), shared),
                np.sqrt(spread / (shared - 1)),
            )
            p = 2 * stdtr(count - 1, -np.abs(values[:, None] - values) / error)
            # Where two entrants' draws all but cancel, the products have lost their digits.
            noise = 10.0 ** (2 - DIGITS) * np.add.outer(np.abs(values), np.abs(values))
            p[~((spread > 1e-6 * (squares + squares.T)) & (error > noise))] = np.nan
            p[values[:, None] == values] = 1
    for a, b in zip(*np.nonzero(np.triu(np.isnan(p), 1)), strict=True):
        found = difference(estimates[a], estimates[b]).p
        p[a, b] = 1.0 if found is None else found
    return p
