"""Each query's best few articles, from scores that come a block of articles at a time."""

from typing import NamedTuple

import numpy as np

from evalstore.vectors.matrix import Floats, Integers, Matrix, blocks, is_zero
from evalstore.vectors.similarity import of_all

QUERIES_AT_ONCE = 1024
_ARTICLES_AT_ONCE = 4096
# Rounded to this, equal articles get equal scores wherever they lie in a block.
_DECIMALS = 11


class Best(NamedTuple):
    """Queries × depth, best first. Of equal scores the earlier row comes first. An empty place has
    the score −∞."""

    rows: Integers
    scores: Floats


class Shortlists:
    """A score that is high enough for its list is set aside. Those are sorted in many at a time."""

    def __init__(self, queries: int, depth: int) -> None:
        self._best = Best(np.zeros((queries, depth), np.int64), np.full((queries, depth), -np.inf))
        self._waiting: list[tuple[Integers, Integers, Floats]] = []
        self._waiting_count = 0

    def add(self, queries: slice, rows: Integers, scores: Floats) -> None:
        """Take in some queries' scores of the articles in `rows`."""
        depth = self._best.scores.shape[1]
        bars = self._best.scores[queries, -1].copy()
        is_unfilled = np.isinf(bars)
        if len(rows) > depth:
            bars[is_unfilled] = np.partition(scores[is_unfilled], -depth, axis=1)[:, -depth]
        # A score just under its bar may be rounded up to it.
        bars -= 10.0**-_DECIMALS * (1 + np.abs(bars))
        askers, columns = np.nonzero(scores > bars[:, None])
        rounded = scores[askers, columns].round(_DECIMALS)
        self._waiting.append((askers + queries.start, rows[columns], rounded))
        self._waiting_count += len(askers)
        if self._waiting_count > self._best.rows.size:
            self._sort_in()

    def best(self) -> Best:
        self._sort_in()
        return self._best

    def _sort_in(self) -> None:
        count, depth = self._best.rows.shape
        listed = (
            np.repeat(np.arange(count), depth),
            self._best.rows.ravel(),
            self._best.scores.ravel(),
        )
        queries, rows, scores = map(np.concatenate, zip(listed, *self._waiting, strict=True))
        order = np.lexsort((rows, -scores, queries))
        firsts = np.searchsorted(queries[order], np.arange(count))
        kept = order[firsts[:, None] + np.arange(depth)]
        self._best = Best(rows[kept], scores[kept])
        self._waiting, self._waiting_count = [], 0


def by_vectors(queries: Matrix, vectors: Matrix, similarity: str, depth: int) -> Best:
    """An exact search. A zero vector finds nothing, and is never found."""
    shortlists = Shortlists(queries.shape[0], depth)
    for block in blocks(vectors.shape[0], _ARTICLES_AT_ONCE):
        articles = vectors[block].astype(np.float64)
        for part in blocks(queries.shape[0], QUERIES_AT_ONCE):
            asked = queries[part].astype(np.float64)
            scores = of_all(similarity, asked, articles)
            scores[is_zero(asked)] = -np.inf
            scores[:, is_zero(articles)] = -np.inf
            shortlists.add(part, np.arange(block.start, block.stop), scores)
    return shortlists.best()
