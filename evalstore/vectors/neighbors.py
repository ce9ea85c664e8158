"""Nearest articles by cosine. A zero vector or a copy of the query is never a neighbour."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.vectors.matrix import Flags, Floats, Integers, Matrix, blocks, is_zero, unit_length

# A key holds a float32 squared distance above a row number. Non-negative floats sort as their
# bits do, so sorting keys orders candidates by distance and then by row.
Keys = NDArray[np.uint64]
_INFINITY = 0x7F800000
_EMPTY = np.uint64(_INFINITY << 32 | 0xFFFFFFFF)
_BLOCK = 2048


@dataclass(frozen=True)
class Rows:
    """What decides whether an article may be a query or a neighbour."""

    rows: Integers
    copies: Integers
    zero: Flags


class Shortlist:
    """The nearest candidates that each query has met so far, nearest first."""

    def __init__(self, queries: int, depth: int) -> None:
        self.keys = np.full((queries, depth), _EMPTY)

    def add(self, queries: slice, keys: Keys) -> None:
        merged = np.sort(np.hstack([self.keys[queries], keys]), axis=1)
        self.keys[queries] = merged[:, : self.keys.shape[1]]

    def bounds(self, queries: slice) -> Floats:
        """The squared distance that a later row must beat to enter each list."""
        return unpack(self.keys[queries, -1])[1]


def nearest(
    queries: NDArray[Any], vectors: Matrix, k: int, *, query_copies: Integers, copies: Integers
) -> tuple[Integers, Floats]:
    """The rows of each query's `k` nearest vectors and their cosines, nearest first.

    A row is a copy of a query if it has the same number in `copies` as the query has in
    `query_copies`. Ties go to the earlier row. Where there are fewer than `k` neighbours, as for
    a zero query, the row is -1 and the cosine NaN.
    """
    # In float64, rounding noise is too small to order identical vectors.
    unit = unit_length(np.asarray(queries, np.float64))
    found = Shortlist(len(unit), k)
    for block in blocks(vectors.shape[0], _BLOCK):
        others = unit_length(vectors[block].astype(np.float64))
        targets = Rows(np.arange(block.start, block.stop), copies[block], is_zero(others))
        for part in blocks(len(unit), _BLOCK):
            asking = Rows(np.arange(len(unit))[part], query_copies[part], is_zero(unit[part]))
            squares = np.abs(2 - 2 * unit[part] @ others.T).round(12).astype(np.float32)
            found.add(part, candidates(squares, asking, targets, found.bounds(part), k))
    rows, distances = unpack(found.keys)
    return rows, np.where(rows < 0, np.nan, 1 - distances.astype(np.float64) / 2)


def candidates(squares: Floats, queries: Rows, targets: Rows, bounds: Floats, depth: int) -> Keys:
    """The keys of each query's nearest `depth` targets within its bound, in no order.

    `squares` holds float32 squared distances, queries by targets. Once the bounds are tight, all
    but a few targets fall to one comparison, which is several times faster than selecting.
    """
    within = squares < np.where(queries.zero, 0, bounds)[:, None]
    within[:, targets.zero] = False
    counts = within.view(np.uint8).sum(axis=1, dtype=np.uint16)
    keys = np.full((len(squares), min(depth, int(counts.max()))), _EMPTY)

    crowded = np.flatnonzero(counts > depth)
    for part in blocks(len(crowded), 64):
        rows = crowded[part]
        every = _pack(np.ascontiguousarray(squares[rows]), targets.rows)
        every[(queries.copies[rows, None] == targets.copies) | targets.zero] = _EMPTY
        every.partition(depth - 1, axis=1)
        keys[rows] = every[:, :depth]

    within[crowded] = False
    query, target = _true_cells(within)
    kept = queries.copies[query] != targets.copies[target]
    query, target = query[kept], target[kept]
    places = np.arange(len(query)) - np.searchsorted(query, query)
    keys[query, places] = _pack(squares[query, target], targets.rows[target])
    return keys


def unpack(keys: Keys) -> tuple[Integers, Floats]:
    """Row numbers and squared distances. An empty place is row -1 at infinity."""
    rows = keys.astype(np.uint32).view(np.int32).astype(np.int64)
    return rows, (keys >> np.uint64(32)).astype(np.uint32).view(np.float32)


def _pack(squares: Floats, rows: Integers) -> Keys:
    keys = squares.view(np.uint32).astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= rows.astype(np.uint64)
    return keys


def _true_cells(mask: Flags) -> tuple[Integers, Integers]:
    """Like `np.nonzero`, but several times faster, because it reads memory in order."""
    if mask.flags.c_contiguous:
        return np.divmod(np.flatnonzero(mask), mask.shape[1])
    columns, rows = np.divmod(np.flatnonzero(mask.T), mask.shape[0])
    order = np.argsort(rows, kind="stable")
    return rows[order], columns[order]
