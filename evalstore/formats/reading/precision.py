"""Vectors that come as bytes: quantised numbers or packed bits, signed or not.

sentence-transformers writes each in two ways, and the signed one is the unsigned less 128.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.errors import InputError
from evalstore.formats.reading.limits import check_dimension

_OFFSET = 128


class Precision:
    """Turns the blocks of one vector set into the numbers that they stand for."""

    def __init__(self, stated: str | None) -> None:
        self._stated = stated
        self._signed: bool | None = None
        self._is_first = True

    def numbers(self, values: NDArray[Any], stored_as: np.dtype[Any], file: str) -> NDArray[Any]:
        """`values` is a block as floats."""
        if self._stated is None and self._is_first and _may_be_packed(values, stored_as):
            raise InputError(
                f"{file} holds bytes. Pass --precision binary if they are packed bits, "
                "--precision int8 if they are quantised, or --precision float32 if they are counts."
            )
        self._is_first = False
        if self._stated == "binary":
            return self._signs(values, stored_as, file)
        if self._stated == "int8" and _are_bytes(values):
            signed = self._is_signed(values, stored_as, file, usually=True)
            return values if signed else values - _OFFSET
        return values

    def _signs(self, values: NDArray[Any], stored_as: np.dtype[Any], file: str) -> NDArray[Any]:
        if not _are_bytes(values):
            raise InputError(f"{file}: --precision binary is for bits packed into bytes.")
        if np.abs(values).max() <= 1 and self._signed is None:
            bits = values > 0  # They are not packed: each dimension has its own.
        else:
            check_dimension(file, 8 * values.shape[1])
            if self._is_signed(values, stored_as, file, usually=False):
                values = values + _OFFSET
            bits = np.unpackbits(values.astype(np.uint8), axis=1) > 0
        return np.where(bits, np.float32(1), np.float32(-1))

    def _is_signed(
        self, values: NDArray[Any], stored_as: np.dtype[Any], file: str, *, usually: bool
    ) -> bool:
        """Text and wider types show it only by their values."""
        if stored_as == np.int8 or values.min() < 0:
            signed = True
        elif stored_as == np.uint8 or values.max() >= _OFFSET:
            signed = False
        else:
            signed = usually if self._signed is None else self._signed
        if self._signed not in (None, signed):
            raise InputError(
                f"{file} mixes signed and unsigned bytes. Save all as one int8 or uint8 array."
            )
        self._signed = signed
        return signed


def _are_bytes(values: NDArray[Any]) -> bool:
    low, high = values.min(), values.max()
    fit = (low >= 0 and high <= 255) or (low >= -128 and high <= 127)
    return bool(fit and (values == values.round()).all())


def _may_be_packed(values: NDArray[Any], stored_as: np.dtype[Any]) -> bool:
    if stored_as.kind not in "iu" or not _are_bytes(values) or np.ptp(values) <= 1:
        return False
    # Counts of words are mostly zeros, and far from filling a byte.
    return stored_as.itemsize == 1 or bool(np.ptp(values) > 127 and (values != 0).mean() > 0.25)
