"""Samples and splits. None depends on the vectors, so all vector sets share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from zlib import crc32

import numpy as np

from evalstore.vectors.matrix import Flags, Floats, Integers, blocks

# With fewer articles, one half would hold a lone article that has nothing to be close to.
SMALLEST_HALVED = 4


@dataclass(frozen=True)
class Sample:
    """Row numbers in ascending order, and how many articles each one stands for."""

    rows: Integers
    weights: Floats


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A random stream of its own for each purpose, so that no metric shifts another's draws."""
    return np.random.default_rng([seed % 2**64, crc32(purpose.encode())])


def segments(labels: Integers) -> Iterator[tuple[int, slice]]:
    """Each label of a sorted array, with the rows that hold it."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1)).tolist()
    for start, stop in pairwise([*starts, len(labels)]):
        yield int(labels[start]), slice(start, stop)


def stratified(sizes: Integers, count: int, rng: np.random.Generator, least: int = 2) -> Sample:
    """About `count` articles: each category in proportion to its size, and at least `least`."""
    shares = np.round(sizes * (count / sizes.sum())).astype(int)
    taken = np.minimum(sizes, np.maximum(least, shares))
    starts = np.cumsum(sizes) - sizes
    rows = [
        start + np.sort(rng.choice(size, take, replace=False))
        for start, size, take in zip(starts, sizes, taken, strict=True)
    ]
    return Sample(np.concatenate(rows), np.repeat(sizes / taken, taken))


def split_in_halves(
    labels: Integers, copies: Integers, anchors: Integers, splits: int, rng: np.random.Generator
) -> Flags:
    """Articles by splits: whether the article falls in the first half of that split.

    Each category is halved, its anchors and its other articles alike. Copies are no independent
    evidence, so they stay together. So does a category that is too small to halve.
    """
    if not splits:
        return np.zeros((len(labels), 0), bool)
    sides = np.empty((len(labels), splits), bool)
    is_anchor = np.zeros(len(labels), bool)
    is_anchor[anchors] = True
    small = []
    for _, rows in segments(labels):
        _, firsts, groups = np.unique(copies[rows], return_index=True, return_inverse=True)
        if len(firsts) < SMALLEST_HALVED:
            small.append(rows)
            continue
        # Numbering by first row keeps the splits apart from how the caller numbers copies.
        places = np.argsort(np.lexsort((firsts, ~is_anchor[rows][firsts])))
        leading = int(is_anchor[rows][firsts].sum())
        sides[rows] = _halve(len(firsts), leading, splits, rng)[places[groups]]
    for rows, side in zip(small, _halve(len(small), 0, splits, rng), strict=True):
        sides[rows] = side
    return sides


def _halve(count: int, leading: int, splits: int, rng: np.random.Generator) -> Flags:
    """Items by splits, with the `leading` items and the rest each shared out evenly."""
    sides = (np.arange(count) % 2 == 0) ^ (rng.random((splits, 1)) < 0.5)
    for part in (sides[:, :leading], sides[:, leading:]):
        rng.permuted(part, axis=1, out=part)
    return np.ascontiguousarray(sides.T)


def half_sums(values: Floats, labels: Integers, sides: Flags) -> Floats:
    """Sums by half, category and split, of a value for each article or each article and split."""
    sums = np.zeros((2, labels[-1] + 1, sides.shape[1]))
    for block in blocks(len(labels), 4096):
        for label, rows in segments(labels[block]):
            part, side = values[block][rows], sides[block][rows]
            first = part @ side.astype(float) if part.ndim == 1 else (part * side).sum(axis=0)
            sums[0, label] += first
            sums[1, label] += part.sum(axis=0) - first
    return sums
