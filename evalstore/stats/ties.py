"""Rounding noise is a tie."""

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.estimate import DIGITS


def tied(
    values: NDArray[np.float64], magnitude: NDArray[np.float64] | float = 0.0
) -> NDArray[np.float64]:
    """Make values equal that agree to 10 digits, along the last axis. NaN stays NaN.

    Rounding would part two values on either side of a rounding boundary, so gaps are compared.
    For means, `magnitude` is the size of the terms: they may cancel and leave only their noise.
    """
    gaps = np.diff(np.sort(values, axis=-1), axis=-1)
    largest = np.fmax.reduce(np.fmax(np.abs(values), magnitude), axis=None, initial=0)
    if not ((gaps > 0) & (gaps < 10.0**-DIGITS * largest)).any():
        return values.copy()
    order = np.argsort(values, axis=-1)
    ascending = np.take_along_axis(values, order, axis=-1)
    noise = 10.0**-DIGITS * np.take_along_axis(np.fmax(np.abs(values), magnitude), order, axis=-1)
    same = np.diff(ascending, axis=-1, prepend=np.nan) < np.fmax(noise, np.roll(noise, 1, axis=-1))
    first = np.maximum.accumulate(np.where(same, 0, np.arange(values.shape[-1])), axis=-1)
    result = np.empty_like(values)
    np.put_along_axis(result, order, np.take_along_axis(ascending, first, axis=-1), axis=-1)
    return result


def varies(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether each row holds two different values, NaN aside."""
    return np.asarray(np.fmax.reduce(values, axis=-1) > np.fmin.reduce(values, axis=-1))
