"""Vectors as rows, in memory or in a file, read a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


class Matrix(Protocol):
    """Rows that can be read by slice or by an array of row numbers. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | Integers, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class FileMatrix:
    """A raw float32 file in row order.

    Each access opens the file anew, so threads share no position. Nothing is mapped, because
    mapped pages count as resident memory.
    """

    path: Path
    shape: tuple[int, int]

    @classmethod
    def create(cls, path: Path, shape: tuple[int, int]) -> Self:
        """A new file of zero vectors."""
        with Path(path).open("wb") as file:
            file.truncate(4 * shape[0] * shape[1])
        return cls(path, shape)

    def __getitem__(self, rows: slice | Integers, /) -> NDArray[np.float32]:
        numbers = self._numbers(rows)
        values = np.empty((len(numbers), self.shape[1]), np.float32)
        with Path(self.path).open("rb") as file:
            for offset, run in self._runs(numbers):
                file.seek(offset)
                if file.readinto(values[run].data) != values[run].nbytes:
                    raise OSError(f"{self.path} is too short for a matrix of shape {self.shape}")
        return values

    def __setitem__(self, rows: slice | Integers, values: ArrayLike, /) -> None:
        numbers = self._numbers(rows)
        order = np.argsort(numbers, kind="stable")
        given = np.broadcast_to(np.asarray(values, np.float32), (len(numbers), self.shape[1]))
        with Path(self.path).open("r+b") as file:
            for offset, run in self._runs(numbers[order]):
                file.seek(offset)
                file.write(given[order[run]].tobytes())

    def _numbers(self, rows: slice | Integers) -> NDArray[np.int64]:
        if isinstance(rows, slice):
            return np.arange(*rows.indices(self.shape[0]))
        numbers = np.asarray(rows, np.int64)
        if ((numbers < 0) | (numbers >= self.shape[0])).any():
            raise IndexError(f"row numbers must be from 0 to {self.shape[0] - 1}")
        return numbers

    def _runs(self, numbers: NDArray[np.int64]) -> Iterator[tuple[int, slice]]:
        """For each run of consecutive rows, its offset in the file and its place in `numbers`."""
        starts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1).tolist()
        for start, stop in pairwise([*starts, len(numbers)]):
            yield 4 * self.shape[1] * int(numbers[start]), slice(start, stop)


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `count` rows."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def squared_norms(rows: Floats) -> Floats:
    norms: Floats = np.vecdot(rows, rows)
    return norms


def is_zero(rows: Floats) -> Flags:
    return np.asarray(~rows.any(axis=1))


def unit_length(rows: NDArray[Any]) -> Floats:
    """Rows scaled to length 1, as float32 if they were and else float64. Zero rows stay zero."""
    rows = np.ascontiguousarray(rows, np.float32 if rows.dtype == np.float32 else np.float64)
    with np.errstate(all="ignore"):
        squares = squared_norms(rows)
        unit: Floats = rows / np.sqrt(squares)[:, None]
        # Squares overflow or vanish long before the values do.
        extreme = ~((squares > 1e-24) & (squares < 1e24))
        peaks = np.abs(rows[extreme]).max(axis=1, keepdims=True, initial=0)
        tame = rows[extreme] / peaks
        unit[extreme] = np.where(peaks == 0, 0, tame / np.sqrt(squared_norms(tame))[:, None])
    return unit
