"""BM25, the baseline of search, as Lucene and bm25s define it.

The articles are read twice, a batch at a time, so that millions need no index in memory.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from evalstore.vectors.embedders.counts import bags
from evalstore.vectors.matrix import Integers, blocks
from evalstore.vectors.metrics.retrieval import DEPTH, Found, Judgments, tally

K1, B = 1.5, 0.75
_TIE = 1e-9
Batches = Callable[[], Iterable[tuple[Integers, list[str]]]]
"""Gives the candidates' rows and their texts, which are tokens joined by spaces."""


def by_bm25(judged: Judgments, queries: list[str], batches: Batches) -> Found:
    """An article that shares no word with a query is never found."""
    words, asked = bags(queries)
    columns = {word: column for column, word in enumerate(words)}

    def counted(texts: list[str]) -> tuple[Any, Any]:
        """How often each text holds each of the queries' words, and its length."""
        own, counts = bags(texts)
        places = np.array([columns.get(word, -1) for word in own], np.int64)
        known = np.flatnonzero(places >= 0)
        to_ours = csr_array((np.ones(len(known)), (known, places[known])), (len(own), len(words)))
        return counts @ to_ours, counts.sum(axis=1, dtype=np.float64)

    holders, lengths, held, held_rows = np.zeros(len(words)), np.zeros(judged.candidates), [], []
    is_relevant = np.isin(np.arange(judged.candidates), judged.rows)
    for rows, texts in batches():
        counts, lengths[rows] = counted(texts)
        holders += np.bincount(counts.indices, minlength=len(words))
        held.append(counts[np.flatnonzero(is_relevant[rows])])
        held_rows.append(rows[is_relevant[rows]])
    idf = np.log(1 + (judged.candidates - holders + 0.5) / (holders + 0.5))
    damping = K1 * (1 - B + B * lengths / (lengths.mean() or 1))

    def weighted(counts: Any, rows: Integers) -> Any:
        each = np.repeat(damping[rows], np.diff(counts.indptr))
        counts.data = idf[counts.indices] * counts.data / (counts.data + each)
        return counts

    rows, found = np.concatenate(held_rows), Found.nothing(judged)
    relevant, place = weighted(vstack(held, format="csr"), rows), np.zeros(judged.candidates, int)
    place[rows], targets = np.arange(len(rows)), np.zeros(len(judged.rows))
    for some in (
        entries[part] for _, entries in judged.parts() for part in blocks(len(entries), 4096)
    ):
        targets[some] = (asked[judged.queries[some]] * relevant[place[judged.rows[some]]]).sum(
            axis=1
        )
    found.above[targets > 0] = 0
    for rows, texts in batches():
        weights = weighted(counted(texts)[0], rows).T.tocsr()
        for part, entries in judged.parts():
            live, scores = entries[found.above[entries] < DEPTH], (asked[part] @ weights).toarray()
            if judged.copies:
                scores[judged.copies[0][part, None] == judged.copies[1][rows]] = -np.inf
            above, tied = tally(scores, judged.queries[live] - part.start, targets[live], _TIE)
            found.above[live] += above
            found.tied[live] += tied
    return found
