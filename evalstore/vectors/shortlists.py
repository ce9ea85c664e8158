"""Each query's best few articles, from scores that come a block of articles at a time."""

import numpy as np

from evalstore.vectors.matrix import Floats, Integers, Matrix, blocks, is_zero
from evalstore.vectors.similarity import of_all

QUERIES_AT_ONCE = 1024
_ARTICLES_AT_ONCE = 4096
# Rounded to this, equal articles get equal scores wherever they lie in a block.
_DECIMALS = 11


class Shortlists:
    """`rows` and `scores` are queries × depth, best first. Of equal scores the earlier row comes
    first. An empty place has the score −∞."""

    def __init__(self, queries: int, depth: int) -> None:
        self.rows = np.zeros((queries, depth), np.int64)
        self.scores = np.full((queries, depth), -np.inf)

    def add(self, queries: slice, rows: Integers, scores: Floats) -> None:
        """Take in some queries' scores of the articles in `rows`."""
        count, depth = self.scores[queries].shape
        scores = scores.round(_DECIMALS)
        bars = self.scores[queries, -1]
        if np.isinf(bars).any() and len(rows) > depth:
            bars = np.maximum(bars, np.partition(scores, -depth, axis=1)[:, -depth])
        askers, columns = np.nonzero((scores >= bars[:, None]) & np.isfinite(scores))

        every_asker = np.concatenate([np.repeat(np.arange(count), depth), askers])
        every_row = np.concatenate([self.rows[queries].ravel(), rows[columns]])
        every_score = np.concatenate([self.scores[queries].ravel(), scores[askers, columns]])
        order = np.lexsort((every_row, -every_score, every_asker))
        firsts = np.searchsorted(every_asker[order], np.arange(count))
        best = order[firsts[:, None] + np.arange(depth)]
        self.rows[queries] = every_row[best]
        self.scores[queries] = every_score[best]


def by_vectors(queries: Matrix, vectors: Matrix, similarity: str, depth: int) -> Shortlists:
    """An exact search. A zero vector finds nothing, and is never found."""
    best = Shortlists(queries.shape[0], depth)
    for block in blocks(vectors.shape[0], _ARTICLES_AT_ONCE):
        articles = vectors[block].astype(np.float64)
        for part in blocks(queries.shape[0], QUERIES_AT_ONCE):
            asked = queries[part].astype(np.float64)
            scores = of_all(similarity, asked, articles)
            scores[is_zero(asked)] = -np.inf
            scores[:, is_zero(articles)] = -np.inf
            best.add(part, np.arange(block.start, block.stop), scores)
    return best
