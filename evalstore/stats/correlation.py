"""Correlations from sums of products, and what they are when one side is constant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Of floats."""

# A rank correlation this near to ±1 is ±1 with rounding noise.
_EXPLAINED = 1e-12


def correlation(product: Array, scorer: Array, human: Array) -> Array:
    """product / √(scorer × human), given the centred cross product and the two sums of squares.

    NaN where the human side is constant, for there is nothing to agree with. 0 where only the
    scorer is, so that it cannot win by abstaining.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        value: Array = np.clip(product / np.sqrt(scorer * human), -1, 1)
    np.copyto(value, 0.0, where=scorer <= 0)
    np.copyto(value, np.nan, where=human <= 0)
    return value


def partial(scorer_human: Array, scorer_length: Array, human_length: Array) -> Array:
    """(r_sh − r_sl r_hl) / √((1 − r_sl²)(1 − r_hl²)): the correlation with length held fixed.

    A side that length explains in full counts as constant. A constant length explains nothing.
    """
    scorer_length, human_length = (
        np.where(np.isnan(r), 0.0, r) for r in (scorer_length, human_length)
    )
    scorer, human = (
        np.where(rest > _EXPLAINED, rest, 0.0)
        for rest in (1 - scorer_length**2, 1 - human_length**2)
    )
    value = correlation(scorer_human - scorer_length * human_length, scorer, human)
    return np.where(np.isnan(scorer_human), np.nan, value)
