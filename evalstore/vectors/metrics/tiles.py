"""The distances between two blocks of articles, and what each metric keeps of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.vectors.matrix import Flags, Floats, Integers, blocks, squared_norms
from evalstore.vectors.metrics.labelled import NOISE, Labelled, centred, squared_distances
from evalstore.vectors.metrics.sampling import segments
from evalstore.vectors.metrics.silhouette import CATEGORIES_AT_ONCE, category_means
from evalstore.vectors.neighbors import Keys, Rows, candidates

# The neighbours kept for each query: enough that nearly every half holds the ones it needs.
DEPTH = 24
# A squared distance below this share of the query's squared length has lost most of its float32
# digits to cancellation.
_CLOSE = 1e-3


@dataclass(frozen=True)
class Block:
    """Some articles in row order, as a task receives them."""

    raw: NDArray[Any]
    articles: Rows
    labels: Integers
    sides: Flags


@dataclass(frozen=True)
class Wanted:
    """What the queries are to learn of the targets. None stands for a metric not asked for."""

    sizes: Floats | None  # of the targets' categories, by samples
    bounds: Floats | None  # of the queries' shortlists


@dataclass(frozen=True)
class DistanceSums:
    """`means` over the categories that lie within a block, and sums for those that it cuts."""

    means: Floats
    cut: dict[int, Floats]


Findings = tuple[DistanceSums | None, Keys | None]


def read_block(labelled: Labelled, zero: Flags, rows: Integers, *, halves: bool) -> Block:
    consecutive = rows[-1] - rows[0] == len(rows) - 1
    where = slice(int(rows[0]), int(rows[-1]) + 1) if consecutive else rows
    return Block(
        labelled.vectors[where],
        Rows(rows, labelled.copies[where], zero[where]),
        labelled.labels[where],
        labelled.sides[where] if halves else np.empty((len(rows), 0), bool),
    )


def compare(
    queries: Block, targets: Block, centre: Floats, forward: Wanted, backward: Wanted | None
) -> list[Findings]:
    """What the queries learn of the targets and, from the same distances, the reverse."""
    squares = tile(queries, targets, centre)
    views = [(squares, queries, targets, forward)]
    if backward:
        views.append((squares.T, targets, queries, backward))
    keys = [
        None
        if want.bounds is None
        else candidates(view, a.articles, b.articles, want.bounds, DEPTH)
        for view, a, b, want in views
    ]
    if forward.sizes is not None:
        np.sqrt(squares, out=squares)
    sums = [
        None if want.sizes is None else _distance_sums(view, a, b, want.sizes)
        for view, a, b, want in views
    ]
    return list(zip(sums, keys, strict=True))


def tile(queries: Block, targets: Block, centre: Floats) -> Floats:
    """Squared distances in float32, queries by consecutive targets, from one matrix product."""
    a, b = _padded(queries.raw, centre), _padded(targets.raw, centre)
    lengths = a[:, -2].copy()
    a[:, :-2] *= -2
    a[:, -2], a[:, -1] = 1, lengths
    squares: Floats = a @ b.T

    places = queries.articles.rows - targets.articles.rows[0]
    shared = np.flatnonzero((places >= 0) & (places < len(b)))
    squares[shared, places[shared]] = np.inf
    close = np.flatnonzero(squares.min(axis=1) <= _CLOSE * lengths)
    if len(close):
        squares[close] = squared_distances(a[close, :-2] / -2, b[:, :-2])
    squares[shared, places[shared]] = 0
    return squares


def tolerance(squares: Floats, lengths: Floats) -> Floats:
    """How far rounding can move a tile's squared distance, given the query's squared length."""
    product = np.where(squares < _CLOSE / 2 * lengths, squares, squares + lengths)
    bound: Floats = 2e-6 * product + 2e-7 * np.sqrt(squares) + NOISE
    return bound


def _padded(raw: NDArray[Any], centre: Floats) -> Floats:
    """Rows of (x, ‖x‖², 1)."""
    padded = np.empty((len(raw), raw.shape[1] + 2), np.float32)
    padded[:, :-2] = centred(raw, centre)[0]
    padded[:, -2], padded[:, -1] = squared_norms(padded[:, :-2]), 1
    return padded


def _distance_sums(
    distances: Floats, queries: Block, targets: Block, sizes: Floats
) -> DistanceSums:
    ones, sides = np.ones(len(targets.labels), np.float32), targets.sides.astype(np.float32)

    def sums(columns: slice) -> Floats:
        part = distances[:, columns]
        return np.column_stack([part @ ones[columns], part @ sides[columns]])

    first = int(targets.labels[0])
    whole, cut = [], {}
    for label, columns in segments(targets.labels):
        if columns.stop - columns.start == sizes[label - first, 0]:
            whole.append((label, columns))
        else:
            cut[label] = sums(columns)

    means = np.full((2, len(distances), sizes.shape[1]), np.inf, np.float32)
    for group in blocks(len(whole), CATEGORIES_AT_ONCE):
        lowest = whole[group.start][0]
        stacked = np.stack([sums(columns) for _, columns in whole[group]])
        counts = sizes[lowest - first :][: len(stacked)]
        found = category_means(stacked, counts, queries.labels - lowest, queries.sides)
        np.minimum(means, found, out=means)
    return DistanceSums(means, cut)
