"""BM25, the baseline of search, as Lucene and bm25s define it.

The articles are read twice, a batch at a time, so that millions need no index in memory.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.vectors.embedders.counts import bags
from evalstore.vectors.matrix import Integers, blocks
from evalstore.vectors.metrics.retrieval import DEPTH, Found, Judgments, tally
from evalstore.vectors.shortlists import QUERIES_AT_ONCE, Best, Shortlists

K1, B = 1.5, 0.75
_TIE = 1e-9
Batches = Callable[[], Iterable[tuple[Integers, pa.Array]]]
"""Gives the candidates' rows and their texts, which are tokens joined by spaces."""


class _Weights:
    """The weight of each of the queries' words in each article. Making it is the first reading."""

    def __init__(
        self, queries: list[str], candidates: int, batches: Batches, kept_rows: Integers
    ) -> None:
        words, self.queries = bags(queries)
        self._words = pa.array(words, pa.string())
        self._batches = batches
        holders = np.zeros(len(words))
        lengths = np.zeros(candidates)
        is_kept = np.isin(np.arange(candidates), kept_rows)
        self._kept = []
        for rows, texts in batches():
            counts, lengths[rows] = self._counted(texts)
            holders += np.bincount(counts.indices, minlength=len(words))
            self._kept.append((rows[is_kept[rows]], counts[np.flatnonzero(is_kept[rows])]))
        self._idf = np.log(1 + (candidates - holders + 0.5) / (holders + 0.5))
        self._damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))

    def of_kept(self) -> tuple[Integers, Any]:
        """The kept rows, and their weights as articles × words."""
        from scipy.sparse import vstack

        rows = np.concatenate([rows for rows, _ in self._kept])
        counts = vstack([counts for _, counts in self._kept], format="csr")
        return rows, self._weighted(counts, rows)

    def of_all(self) -> Iterator[tuple[Integers, Any]]:
        """The second reading: some rows at a time, and their weights as words × articles."""
        for rows, texts in self._batches():
            counts, _ = self._counted(texts)
            yield rows, self._weighted(counts, rows).T.tocsr()

    def _counted(self, texts: pa.Array) -> tuple[Any, Any]:
        """How often each text holds each of the queries' words, and its length."""
        from scipy.sparse import csr_array

        # An empty text would be split into one empty token, and a missing one into none.
        tokens = pc.split_pattern(pc.if_else(pc.equal(texts, ""), None, texts), " ")
        lengths = np.asarray(pc.list_value_length(tokens).fill_null(0))
        columns = np.asarray(pc.index_in(tokens.flatten(), self._words).fill_null(-1))
        is_asked = columns >= 0
        cells = np.repeat(np.arange(len(texts)), lengths)[is_asked], columns[is_asked]
        shape = len(texts), len(self._words)
        # SciPy adds up the ones that fall in one cell.
        return csr_array((np.ones(is_asked.sum()), cells), shape), lengths

    def _weighted(self, counts: Any, rows: Integers) -> Any:
        damping = np.repeat(self._damping[rows], np.diff(counts.indptr))
        counts.data = self._idf[counts.indices] * counts.data / (counts.data + damping)
        return counts


def by_bm25(judged: Judgments, queries: list[str], batches: Batches) -> Found:
    """An article that shares no word with a query is never found."""
    weights = _Weights(queries, judged.candidates, batches, judged.rows)
    targets = _scores_of_labelled(judged, weights)
    found = Found.nothing(judged)
    found.above[targets > 0] = 0
    for rows, by_word in weights.of_all():
        for part, entries in judged.parts():
            products = weights.queries[part] @ by_word
            found.listed[part] = np.minimum(found.listed[part] + np.diff(products.indptr), DEPTH)
            scores = products.toarray()
            if judged.copies:
                scores[judged.copies[0][part, None] == judged.copies[1][rows]] = -np.inf
            live = entries[found.above[entries] < DEPTH]
            above, tied = tally(scores, judged.queries[live] - part.start, targets[live], _TIE)
            found.above[live] += above
            found.tied[live] += tied
    return found


def _scores_of_labelled(judged: Judgments, weights: _Weights) -> Any:
    rows, by_article = weights.of_kept()
    places = np.zeros(judged.candidates, np.int64)
    places[rows] = np.arange(len(rows))
    scores = np.zeros(len(judged.rows))
    entries = np.flatnonzero(judged.rows >= 0)
    for block in blocks(len(entries), 4096):
        some = entries[block]
        products = weights.queries[judged.queries[some]] * by_article[places[judged.rows[some]]]
        scores[some] = products.sum(axis=1)
    return scores


def shortlists(queries: list[str], candidates: int, batches: Batches, depth: int) -> Best:
    """Each query's best articles."""
    weights = _Weights(queries, candidates, batches, np.zeros(0, np.int64))
    lists = Shortlists(len(queries), depth)
    for rows, by_word in weights.of_all():
        for part in blocks(len(queries), QUERIES_AT_ONCE):
            scores = (weights.queries[part] @ by_word).toarray()
            scores[scores == 0] = -np.inf
            lists.add(part, rows, scores)
    return lists.best()
