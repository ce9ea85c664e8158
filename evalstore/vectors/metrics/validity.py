"""When no metric of categories is defined, and the notes that say so."""

import numpy as np

from evalstore.notes import Note
from evalstore.vectors.matrix import Flags, Integers, Matrix
from evalstore.vectors.metrics.labelled import NOISE
from evalstore.vectors.metrics.sampling import SMALLEST_HALVED

# Davies–Bouldin and k-means grow with the square of this.
MOST_CATEGORIES = 5000
_FEWEST_TO_HALVE = 12


def unfit_labels(labels: Integers, vectors: Matrix) -> Note | None:
    """Why these categories cannot judge any vector set, if they cannot."""
    steps = np.diff(labels)
    if len(labels) != vectors.shape[0] or labels[:1].any() or ((steps < 0) | (steps > 1)).any():
        raise ValueError("there must be one label a vector, sorted and from 0 without gaps")
    if not steps.any():
        return Note("few_categories")
    if steps.all():
        return Note("lone_articles")
    if (count := int(labels[-1]) + 1) > MOST_CATEGORIES:
        return Note("many_categories", count=count, most=MOST_CATEGORIES)
    return None


def unfit_vectors(variance: float, zero: Flags) -> Note | None:
    """Why unit vectors of this total variance cannot be judged, if they cannot."""
    if not np.isfinite(variance):
        return Note("not_finite")
    if zero.all():
        return Note("all_zero")
    if variance < NOISE:
        return Note("all_same")
    return None


def unfit_for_intervals(labels: Integers, copies: Integers) -> Note | None:
    """Why halves would say too little. Copies count once, and so does a category left whole."""
    distinct = np.bincount(labels[np.unique(copies, return_index=True)[1]])
    if np.where(distinct < SMALLEST_HALVED, distinct > 0, distinct).sum() < _FEWEST_TO_HALVE:
        return Note("few_articles")
    return None


def zero_note(zero: Flags) -> Note | None:
    count = int(zero.sum())
    if count > 1:
        return Note("zero_vectors", count=count)
    return Note("zero_vector") if count else None
