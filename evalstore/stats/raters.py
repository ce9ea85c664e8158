"""How well the people agree among themselves: the yardstick for any scorer."""

import numpy as np
from numpy.typing import NDArray

from evalstore.notes import Note
from evalstore.stats.agreement import agreement, gains
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.levels import midranks
from evalstore.stats.significance import rounded
from evalstore.stats.ties import tied, varies

Indices = NDArray[np.integer]


def krippendorff_alpha(units: Indices, values: Array, *, ordinal: bool = False) -> Estimate:
    """Krippendorff's α at the interval level, given the unit (summary) of each rating.

    For two values that is the nominal level too. The ordinal one is the same on midranks.

    α = 1 − (n − 1)/n × Σᵤ mᵤ SSᵤ/(mᵤ − 1) / SS, over the n ratings of units with mᵤ ≥ 2, where
    SSᵤ and SS are sums of squares within a unit and in all. `n` of the result counts those units.
    """
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    pairable = sizes[unit] > 1
    if not pairable.any():
        return Estimate.undefined(Note("rated_once"))
    _, unit, sizes = np.unique(unit[pairable], return_inverse=True, return_counts=True)
    values = midranks(values[pairable]) if ordinal else values[pairable]
    if rounded(values.min()) == rounded(values.max()):
        return Estimate.undefined(Note("ratings_equal"), n=len(sizes))
    centred = values - values.mean()
    within = np.bincount(unit, (centred - (np.bincount(unit, centred) / sizes)[unit]) ** 2)
    observed = (within * sizes / (sizes - 1)).sum() / len(values)
    return Estimate(float(1 - observed / centred.var(ddof=1)), chance=0.0, n=len(sizes))


def rater_agreement(
    systems: Indices, topics: Indices, raters: Indices, values: Array, *, level: str, measure: str
) -> Estimate:
    """One rater against the mean of the rest, on the summaries that both saw.

    The raters' values are averaged, each weighted by the number of those summaries, and `n` is
    the sum of the raters' own. At summary level a rater's topic is left out if either side is
    constant. That is kinder than the 0 of a constant scorer, so `note` counts such topics.
    """
    ratings, rating = np.unique(np.stack([raters, systems, topics]), axis=1, return_inverse=True)
    own = np.bincount(rating, values) / np.bincount(rating)
    _, cell, sizes = np.unique(ratings[1:], axis=1, return_inverse=True, return_counts=True)
    shared = sizes[cell] > 1
    if not shared.any():
        return Estimate.undefined(Note("rated_once"))
    rest = (np.bincount(cell, own)[cell] - own)[shared] / (sizes[cell][shared] - 1)
    # nDCG's shift of negative ratings is made once, so that it is the same for every rater.
    sides = np.stack([own[shared], gains(rest, scale=np.abs(own).max())])
    raters, systems, topics = ratings[:, shared]

    found: list[Estimate] = []
    weights = []
    seen = 0
    for rows in np.split(np.arange(len(raters)), np.flatnonzero(np.diff(raters)) + 1):
        one, others = _matrices(systems[rows], topics[rows], sides[:, rows])
        if level == "summary":
            seen += one.shape[1]
            others[:, ~varies(tied(one.T))] = np.nan
        measured = agreement(one, others, level=level, measures=[measure], resamples=0, seed=0)
        if measure in measured and measured[measure].value is not None:
            found.append(measured[measure])
            weights.append(len(rows))
    if not found:
        return Estimate.undefined(Note("no_rater_measured", level=level, measure=measure))

    pairs = np.array([(estimate.value, estimate.chance) for estimate in found])
    value, chance = np.average(pairs, axis=0, weights=weights)
    n = sum(estimate.n for estimate in found)
    left_out = Note("constant_pairs", some=seen - n, all=seen) if seen > n else None
    return Estimate(float(value), chance=float(chance), n=n).noted(left_out)


def _matrices(systems: Indices, topics: Indices, sides: Array) -> Array:
    """Each side as a matrix of just the systems and topics that one rater saw."""
    rows, columns = (np.unique(index, return_inverse=True)[1] for index in (systems, topics))
    matrices = np.full((len(sides), rows.max() + 1, columns.max() + 1), np.nan)
    matrices[:, rows, columns] = sides
    return matrices
