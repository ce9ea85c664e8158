"""The silhouette (Rousseeuw 1987): the mean over articles of (b − a) / max(a, b).

a is the article's mean distance to the rest of its category, and b its mean distance to the
closest other category. Arrays called `means` stack a on b, each articles by samples: first the
whole labelled, then the article's own half of each split. Infinity marks a mean not yet known.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import with_interval
from evalstore.vectors.matrix import Flags, Floats, Integers, blocks, squared_norms
from evalstore.vectors.metrics.centroids import Moments
from evalstore.vectors.metrics.intervals import mean_deviations, mean_scores
from evalstore.vectors.metrics.labelled import NOISE, Labelled, centred
from evalstore.vectors.metrics.sampling import half_sums

CATEGORIES_AT_ONCE = 8


def category_means(sums: Floats, sizes: Floats, labels: Integers, sides: Flags) -> Floats:
    """The `means` over some consecutive categories, to be merged with others by `np.minimum`.

    `sums` of distances are categories by articles by samples, and `sizes` categories by samples,
    where the samples are the whole and then each first half. `labels` count from the first of
    these categories.
    """
    counts = _own_half(sizes[:, None].astype(sums.dtype), sides)
    members = np.flatnonzero((labels >= 0) & (labels < len(sums)))
    own = labels[members], members
    counts[own] -= 1
    distances = np.full(sums.shape, np.inf, sums.dtype)
    np.divide(_own_half(sums, sides), counts, out=distances, where=counts > 0)
    means = np.full((2, *sums.shape[1:]), np.inf, sums.dtype)
    means[0, members] = distances[own]
    distances[own] = np.inf
    means[1] = distances.min(axis=0)
    return means


def _own_half(sums: Floats, sides: Flags) -> Floats:
    """The sums as they are, or the whole less them for an article of the second half."""
    second = np.pad(~sides, ((0, 0), (1, 0))).astype(sums.dtype)
    # Several times faster than `np.where`, whose branches are here as good as random.
    own: Floats = sums * (1 - 2 * second)
    own += sums[..., :1] * second
    return own


def sample_sizes(labelled: Labelled) -> Floats:
    """Categories by samples: the size of the whole, then of each first half."""
    return np.column_stack([labelled.sizes, labelled.half_sizes[0]])


def scores(means: Floats, noise: float = NOISE**0.5) -> Floats:
    """Each article's silhouette. As in scikit-learn, it is 0 if a is undefined or a = b = 0."""
    a, b = np.maximum(means, 0, dtype=np.float64)
    larger = np.maximum(a, b)
    with np.errstate(invalid="ignore"):
        return np.where(np.isfinite(a) & (larger > noise), (b - a) / larger, 0)


def closed_form(labelled: Labelled, moments: Moments, *, cosine: bool) -> Floats:
    """Every article's silhouette by cosine, or else by root-mean-square distance, in O(nkd)."""
    terms = _category_terms(labelled, moments, cosine, slice(None), halves=False)
    tasks = (
        (labelled.vectors[block], labelled.centre, labelled.labels[block], terms, cosine)
        for block in labelled.blocks
    )
    return np.concatenate(list(labelled.run(_block_closed_form, tasks)))


def cosine_in_halves(labelled: Labelled, moments: Moments) -> Floats:
    """The anchors' cosine silhouettes, by samples."""
    rows = labelled.anchors.rows
    raw, labels, sides = labelled.vectors[rows], labelled.labels[rows], labelled.sides[rows]
    parts = blocks(len(rows), labelled.block_size)
    groups = blocks(len(labelled.sizes), 4 * CATEGORIES_AT_ONCE)
    tasks = (
        (raw[part], labelled.centre, labels[part] - group.start, sides[part], terms)
        for group in groups
        for terms in [_category_terms(labelled, moments, True, group, halves=True)]
        for part in parts
    )
    means = np.full((2, len(rows), 1 + sides.shape[1]), np.inf)
    for part, found in zip(parts * len(groups), labelled.run(_cosine_means, tasks), strict=True):
        np.minimum(means[:, part], found, out=means[:, part])
    return scores(means, NOISE)


def _category_terms(
    labelled: Labelled, moments: Moments, cosine: bool, group: slice, *, halves: bool
) -> Floats:
    """Categories by samples by (Σy, Σq(y), count).

    Σ‖x − y‖² is linear in these, with q(y) = ‖y‖². For unit vectors it is twice the sum of cosine
    distances. Adding 1 to q of a zero vector puts it at cosine distance 1 from all others.
    """
    first, stop, _ = group.indices(len(labelled.sizes))
    rows = slice(*np.searchsorted(labelled.labels, [first, stop]))
    labels, q = labelled.labels[rows] - first, moments.squares[rows] + cosine * moments.zero[rows]
    whole = np.column_stack([moments.sums[group], np.bincount(labels, q), labelled.sizes[group]])
    if not halves:
        return whole[:, None]
    q_sums = half_sums(q, labels, labelled.sides[rows])[0]
    firsts = np.dstack([moments.first_half_sums[group], q_sums, labelled.half_sizes[0, group]])
    return np.hstack([whole[:, None], firsts])


def _mean_squares(
    unit: Floats, extra: Flags, labels: Integers, sides: Flags, terms: Floats
) -> Floats:
    """The `means` of ‖x − y‖², plus 1 for each of x and y that is marked as `extra`."""
    factors = np.empty((len(unit), unit.shape[1] + 2))
    factors[:, :-2] = unit
    factors[:, -2], factors[:, -1] = -0.5, -0.5 * (squared_norms(factors[:, :-2]) + extra)
    sums = -2 * (factors @ terms.reshape(-1, terms.shape[2]).T)
    sums = sums.reshape(len(unit), *terms.shape[:2]).swapaxes(0, 1)
    # A zero vector is at distance 1 from all others, but not from itself.
    own = np.flatnonzero(extra & (labels >= 0) & (labels < len(terms)))
    sums[labels[own], own] -= 2 * np.column_stack([np.ones(len(own)), sides[own]])
    return category_means(sums, terms[..., -1], labels, sides)


def _block_closed_form(
    raw: NDArray[Any], centre: Floats, labels: Integers, terms: Floats, cosine: bool
) -> Floats:
    unit, zero = centred(raw, centre)
    means = _mean_squares(unit, zero & cosine, labels, np.empty((len(raw), 0), bool), terms)
    return (scores(means, NOISE) if cosine else scores(np.sqrt(np.abs(means))))[:, 0]


def _cosine_means(
    raw: NDArray[Any], centre: Floats, labels: Integers, sides: Flags, terms: Floats
) -> Floats:
    return _mean_squares(*centred(raw, centre), labels, sides, terms)


def estimates(
    labelled: Labelled, everyone: Floats, anchored: Floats | None, *, exact: bool
) -> list[Estimate]:
    """The silhouette of each category, then of all articles.

    `everyone` holds a score for each article, and `anchored` the anchors' scores by samples.
    If the former are not `exact` they serve as a control variate, which the anchors correct.
    The anchors also tell how far the scores move when each article meets only its own half.
    """
    values, deviations = mean_scores(labelled, everyone), mean_deviations(labelled, everyone)
    if anchored is not None:
        residuals = anchored - everyone[labelled.anchors.rows, None]
        deviations += mean_deviations(labelled, residuals[:, 1:], labelled.anchors)
        if not exact:
            values += mean_scores(labelled, residuals[:, 0], labelled.anchors)
    return [
        with_interval(float(np.clip(value, -1, 1)), row, int(n), -1.0, 1.0)
        for value, row, n in zip(values, deviations, [*labelled.sizes, labelled.n], strict=True)
    ]
