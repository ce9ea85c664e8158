"""When no metric of categories is defined, and the notes that say so."""

import numpy as np

from evalstore.vectors.matrix import Flags, Integers, Matrix
from evalstore.vectors.metrics.labelled import NOISE
from evalstore.vectors.metrics.sampling import SMALLEST_HALVED

# Davies–Bouldin and k-means grow with the square of this.
MOST_CATEGORIES = 5000
_FEWEST_TO_HALVE = 12


def unfit_labels(labels: Integers, vectors: Matrix) -> str | None:
    """Why these categories cannot judge any vector set, if they cannot."""
    steps = np.diff(labels)
    if len(labels) != vectors.shape[0] or labels[:1].any() or ((steps < 0) | (steps > 1)).any():
        raise ValueError("there must be one label a vector, sorted and from 0 without gaps")
    if not steps.any():
        return "at least two categories are needed among the evaluation articles"
    if steps.all():
        return "every category has only one evaluation article"
    if (count := int(labels[-1]) + 1) > MOST_CATEGORIES:
        return f"{count:,} categories are over the limit of {MOST_CATEGORIES:,}. Use broader ones"
    return None


def unfit_vectors(variance: float, zero: Flags) -> str | None:
    """Why unit vectors of this total variance cannot be judged, if they cannot."""
    if not np.isfinite(variance):
        return "some vectors hold NaN or infinity"
    if zero.all():
        return "every vector is zero"
    if variance < NOISE:
        return "every vector is the same"
    return None


def unfit_for_intervals(labels: Integers, copies: Integers) -> str | None:
    """Why halves would say too little. Copies count once, and so does a category left whole."""
    distinct = np.bincount(labels[np.unique(copies, return_index=True)[1]])
    if np.where(distinct < SMALLEST_HALVED, distinct > 0, distinct).sum() < _FEWEST_TO_HALVE:
        return "too few articles for an interval"
    return None


def zero_note(zero: Flags) -> str | None:
    count = int(zero.sum())
    return f"{count:,} zero vector{'s' * (count > 1)}" if count else None
