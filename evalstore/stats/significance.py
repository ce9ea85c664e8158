"""Whether two entrants differ, and the tiers that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalstore.stats.estimate import Estimate

ALPHA = 0.05
DIGITS = 10


@dataclass(frozen=True)
class Difference:
    """One value minus another, with its 95% interval and two-sided p. None where undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def rounded(values: ArrayLike) -> NDArray[np.float64]:
    """Round to 10 significant digits, so that 0.3 ties with 0.1 + 0.2. NaN stays NaN."""
    exact = np.asarray(values, dtype=np.float64)
    with np.errstate(all="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.abs(exact)))
        # Only positive powers of ten are exact in binary.
        up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
        result = np.round(exact * up / down) * down / up
    return np.where(np.isfinite(result), result, exact)


def critical_value(freedom: float) -> float:
    """The half-width of a 95% interval in standard errors, by Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - ALPHA / 2))


def difference(a: Estimate, b: Estimate) -> Difference:
    """`a` minus `b`, tested by Student's t on the difference over its resampled standard error.

    The degrees of freedom are one less than the items (`n`) or the draws, whichever are fewer.
    The interval excludes zero exactly when p < 0.05.
    """
    from scipy.special import stdtr

    if a.value is None or b.value is None:
        return Difference()
    value = 0.0 if rounded(a.value) == rounded(b.value) else a.value - b.value
    if a.draws is None or b.draws is None:
        return Difference(value)
    error, draws = _standard_error(a.draws, b.draws)
    count = min(a.n or draws, b.n or draws, draws)
    if count < 2:
        return Difference(value)
    if error <= 10.0**-DIGITS * max(abs(a.value), abs(b.value)):
        # The same gap on every item leaves t undefined. The sign test still applies.
        p = 2.0 ** (1 - count) if value else 1.0
        bound = value if p < ALPHA or not value else None
        return Difference(value, bound, bound, p)
    margin = critical_value(count - 1) * error
    p = float(2 * stdtr(count - 1, -abs(value) / error))
    return Difference(value, value - margin, value + margin, p)


def tiers(estimates: Sequence[Estimate]) -> list[int | None]:
    """The tier of each entrant, given best first. None for one with no value or no draws.

    The best entrant leads tier 1, the first that differs from it leads tier 2, and so on.
    Entrants of equal value move as one, and only if each differs, so their order does not matter.

    Holm's (1979) correction runs over all pairs, because the data chose the leader. Over the
    leader's pairs alone, it would split a board of 16 equal systems one time in five.
    """
    values = {
        place: float(rounded(estimate.value))
        for place, estimate in enumerate(estimates)
        if estimate.value is not None and estimate.draws is not None
    }
    places = list(values)
    differing = _holm(_p_values([estimates[place] for place in places]))
    found: dict[int, int] = {}
    tier = 0
    leaders: list[int] = []
    for _, group in groupby(range(len(places)), key=lambda n: values[places[n]]):
        equals = list(group)
        if differing[np.ix_(leaders, equals)].all():
            tier, leaders = tier + 1, equals
        found |= {places[n]: tier for n in equals}
    return [found.get(place) for place in range(len(estimates))]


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
    if (
        len({len(estimate.draws if estimate.draws is not None else ()) for estimate in estimates})
        == 1
    ):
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
    for a, b in zip(*np.nonzero(np.triu(np.isnan(p), 1)), strict=True):
        found = difference(estimates[a], estimates[b]).p
        p[a, b] = 1.0 if found is None else found
    return p


def _holm(p: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which pairs above the diagonal Holm's step-down procedure tells apart."""
    pairs = np.triu_indices(len(p), 1)
    order = np.argsort(p[pairs], kind="stable")
    rejected = np.zeros(p.shape, bool)
    steps = np.logical_and.accumulate(p[pairs][order] * np.arange(len(order), 0, -1) < ALPHA)
    rejected[pairs[0][order], pairs[1][order]] = steps
    return rejected
