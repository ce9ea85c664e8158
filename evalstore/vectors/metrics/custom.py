"""A value, an interval and a chance value for a plugin's metric."""

from collections.abc import Callable
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.notes import Note, joined
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import with_interval
from evalstore.vectors.matrix import Integers, Matrix, is_zero, unit_length
from evalstore.vectors.metrics.intervals import half_difference
from evalstore.vectors.metrics.labelled import Labelled
from evalstore.vectors.metrics.sampling import split_in_halves
from evalstore.vectors.metrics.validity import (
    unfit_for_intervals,
    unfit_labels,
    unfit_vectors,
    zero_note,
)

_SPLITS = 20
_SHUFFLES = 5


def measure_custom(
    function: Callable[[NDArray[Any], NDArray[Any]], float],
    vectors: Matrix,
    labels: Integers,
    *,
    seed: int,
    resamples: int,
) -> Estimate:
    """Call `function(unit vectors, labels)` on the whole, on halves and on shuffled labels.

    What it raises on the whole is raised here. Rows are sorted by label, as for `measure`.
    """
    n = len(labels)
    if reason := unfit_labels(labels, vectors):
        return Estimate.undefined(reason, n=n)
    labelled = Labelled(vectors, labels, np.arange(n), seed, resamples, starmap)
    unit, labels = unit_length(vectors[labelled.held]), labels[labelled.held]
    zero = is_zero(unit)
    if reason := unfit_vectors(float((unit - unit[0]).var(axis=0).sum()), zero):
        return Estimate.undefined(reason, n=n)
    # Copies, because a plugin may write into its arguments.
    value = float(function(unit.copy(), labels.copy()))
    if not np.isfinite(value):
        return Estimate.undefined(Note("metric_returned", value=value), n=n)
    each = np.arange(len(labels))
    too_few = unfit_for_intervals(labels, each) if resamples else None
    notes = joined(labelled.held_note, zero_note(zero), too_few)
    if too_few or not resamples:
        return Estimate(value, n=n, notes=notes)

    def attempt(part: NDArray[Any], part_labels: NDArray[Any]) -> float:
        try:
            return float(function(part, part_labels))
        except (ValueError, ArithmeticError):  # A half can be too small where the whole is not.
            return np.nan

    rng = labelled.generator("custom")
    sides = split_in_halves(labels, each, each, min(resamples, _SPLITS), rng).T
    halves = np.array([[attempt(unit[s], labels[s]) for s in half] for half in (sides, ~sides)])
    shuffled = np.array([attempt(unit.copy(), rng.permutation(labels)) for _ in range(_SHUFFLES)])
    shuffled = shuffled[np.isfinite(shuffled)]
    return replace(
        with_interval(value, half_difference(halves) * _growth(value, halves), n),
        chance=float(shuffled.mean()) if len(shuffled) else None,
        notes=notes,
    )


def _growth(value: float, halves: NDArray[Any]) -> float:
    """How much larger the metric is at n than at n/2: 1 for a mean, 2 for a sum, 4 over pairs."""
    sizes = np.abs(halves[np.isfinite(halves)])
    return float(np.clip(abs(value) / sizes.mean(), 1, 4)) if sizes.any() else 1.0
