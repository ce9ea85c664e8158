"""Where a search puts each query's relevant articles, and trec_eval's measures of that.

No ranking is ever built. For each labelled article it is enough to count those that score above
it and those that tie with it, which takes one pass and lets a tie be averaged exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from evalstore.vectors.matrix import Flags, Floats, Integers, Matrix, blocks, is_zero
from evalstore.vectors.metrics.labelled import BlockMap
from evalstore.vectors.similarity import COSINE, of_all, of_pairs

DEPTH = 100
TOP = 10
DISCOUNTS = 1 / np.log2(np.arange(TOP) + 2)
_QUERIES, _ARTICLES = 1024, 4096
# Cosines in float32 that are this close are taken again in float64, where _TIE decides.
_UNSURE, _TIE = 4e-6, 1e-12


@dataclass(frozen=True)
class Judgments:
    """An entry for each label of a query and an article, in order of query.

    A gain of 0 says that the article is not relevant.
    """

    queries: Integers
    """From 0, without gaps."""
    rows: Integers
    """Of the articles among the candidates, or −1 for one that no search can find."""
    gains: Floats
    candidates: int
    copies: tuple[Integers, Integers] | None = None
    """Of the queries and the candidates, where queries are articles. Equal numbers never meet."""

    @property
    def count(self) -> int:
        return int(self.queries[-1]) + 1

    def parts(self) -> Iterator[tuple[slice, Integers]]:
        """Some queries at a time, with their entries that can be found."""
        for part in blocks(self.count, _QUERIES):
            entries = np.arange(*np.searchsorted(self.queries, [part.start, part.stop]))
            yield part, entries[self.rows[entries] >= 0]


@dataclass(frozen=True)
class Found:
    """For each entry of some `Judgments`, how many candidates score `above` its article, and how
    many are `tied` with it, itself included. Counting stops at `DEPTH` above."""

    queries: Integers
    gains: Floats
    above: Integers
    tied: Integers
    listed: Integers
    """For each query, how many of the first `DEPTH` places hold an article."""

    @classmethod
    def nothing(cls, judged: Judgments) -> "Found":
        above = np.full(len(judged.rows), DEPTH)
        listed = np.zeros(judged.count, np.int64)
        return cls(judged.queries, judged.gains, above, np.zeros_like(above), listed)

    @classmethod
    def by_chance(cls, judged: Judgments) -> "Found":
        above = np.where(judged.rows < 0, DEPTH, 0)
        return replace(
            cls.nothing(judged), above=above, tied=np.full_like(above, judged.candidates)
        )

    @classmethod
    def at_best(cls, judged: Judgments) -> "Found":
        lost = judged.rows < 0
        return cls.nothing(judged)._in_order(np.where(lost, -np.inf, judged.gains), lost)

    def relevant(self) -> "Found":
        """The entries whose articles are relevant."""
        return self._only(self.gains > 0)

    def of_first(self, queries: int) -> "Found":
        return replace(self._only(self.queries < queries), listed=self.listed[:queries])

    def _only(self, kept: Flags) -> "Found":
        return Found(
            self.queries[kept], self.gains[kept], self.above[kept], self.tied[kept], self.listed
        )

    def condensed(self) -> "Found":
        """The places within the first `DEPTH`, once the articles with no label are taken out."""
        starts = self.queries.astype(np.int64) * (DEPTH + 1)
        places = starts + np.minimum(self.above, DEPTH)
        in_order = np.sort(places)
        before = np.searchsorted(in_order, places)
        tied = np.searchsorted(in_order, places, "right") - before
        above = before - np.searchsorted(in_order, starts)
        return replace(self, above=np.where(self.above < DEPTH, above, DEPTH), tied=tied)

    def _in_order(self, keys: Floats, lost: Any = False) -> "Found":
        order = np.lexsort((-keys, self.queries))
        places = np.argsort(order) - np.searchsorted(self.queries, self.queries)
        return replace(self, above=np.where(lost, DEPTH, places), tied=np.ones_like(places))

    def expected(self, by_rank: Floats) -> Floats:
        """For each entry, the mean of `by_rank` over the ranks of its tie. Later ranks count 0."""
        return mean_over_ties(self.above, self.tied, by_rank)

    def total(self, values: Floats) -> Floats:
        """For each query."""
        return np.bincount(self.queries, values).astype(np.float64)


def mean_over_ties(above: Integers, tied: Integers, by_rank: Floats) -> Floats:
    reached = np.append(0, np.cumsum(by_rank))
    first = np.minimum(above, len(by_rank))
    last = np.minimum(above + tied, len(by_rank))
    return np.asarray((reached[last] - reached[first]) / np.maximum(tied, 1))


def ndcg(found: Found) -> Floats:
    """At 10, with the relevance as the gain."""
    ideal = found._in_order(found.gains)
    ours = found.total(found.gains * found.expected(DISCOUNTS))
    best = found.total(found.gains * ideal.expected(DISCOUNTS))
    return np.minimum(ours / best, 1)


def condensed_ndcg(found: Found) -> Floats:
    """nDCG of those of the first 100 that have a label (Sakai 2007), as by trec_eval -J -M100."""
    return ndcg(found.condensed())


def judged_share(found: Found) -> Floats:
    """The share of the first 10 results that have a label. It is 0 where there is no result."""
    labelled = found.total(found.expected(np.ones(TOP)))
    return np.asarray(np.minimum(labelled / found.listed.clip(1, TOP), 1))


def recall(found: Found, depth: int = DEPTH) -> Floats:
    found = found.relevant()
    return found.total(found.expected(np.ones(depth))) / found.total(np.ones(len(found.gains)))


def overlap(found: Found) -> Floats:
    return recall(found, TOP)


def reciprocal_rank(found: Found) -> Floats:
    """Of the first relevant article, if that is within 10."""
    found = found.relevant()
    starts = np.flatnonzero(np.diff(found.queries, prepend=-1))
    first = np.lexsort((found.above, found.queries))[starts]
    above, tied = found.above[first], found.tied[first]
    relevant = found.total(1.0 * (found.above == above[found.queries]))
    value, unmet = np.zeros(len(first)), np.ones(len(first))
    for passed in range(TOP):
        chance = np.minimum(relevant / np.maximum(tied - passed, 1), 1)
        value += np.where(above + passed < TOP, unmet * chance / (above + passed + 1), 0)
        unmet *= 1 - chance
    return value


def tally(
    scores: Floats, queries: Integers, targets: Floats, tie: float
) -> tuple[Integers, Integers]:
    """How many of its query's `scores` are above each target, and how many within `tie` of it."""
    above, near = np.zeros((2, len(queries)), np.int64)
    low, high = ((targets + step).astype(scores.dtype)[:, None] for step in (-tie, tie))
    reached = np.flatnonzero(scores.max(axis=1)[queries] >= low[:, 0])
    for some in (reached[part] for part in blocks(len(reached), 64)):
        rows = scores[queries[some]]
        above[some] = (rows > high[some]).view(np.uint8).sum(axis=1, dtype=np.uint32)
        near[some] = (rows >= low[some]).view(np.uint8).sum(axis=1, dtype=np.uint32)
    return above, near - above


def by_vectors(
    judged: Judgments,
    queries: Matrix,
    vectors: Matrix,
    run: BlockMap = starmap,
    similarity: str = COSINE,
) -> Found:
    """An exact search. A zero vector finds nothing, and is never found."""
    found = Found.nothing(judged)
    for part, entries in judged.parts():
        asked = queries[part].astype(np.float64)
        found.listed[part] = np.where(is_zero(asked), 0, min(DEPTH, judged.candidates))
        _search(judged, found, asked, part, entries, vectors, run, similarity)
    return found


def _search(
    judged: Judgments,
    found: Found,
    asked: Floats,
    part: slice,
    entries: Integers,
    vectors: Matrix,
    run: BlockMap,
    similarity: str,
) -> None:
    asking, targets = judged.queries[entries] - part.start, np.zeros(len(entries))
    for some in blocks(len(entries), _ARTICLES):
        own = vectors[judged.rows[entries[some]]].astype(np.float64)
        targets[some] = of_pairs(similarity, asked[asking[some]], own)
        is_lost = is_zero(own) | is_zero(asked)[asking[some]]
        found.above[entries[some]] = np.where(is_lost, DEPTH, 0)
    count = partial(_count, similarity, _TIE * np.abs(targets).max(initial=1))

    def tasks() -> Iterator[tuple[Any, ...]]:
        for block in blocks(vectors.shape[0], _ARTICLES):
            # This lags by however far `run` looks ahead. It only prunes, so that changes nothing.
            live = np.flatnonzero(found.above[entries] < DEPTH)
            if not len(live):
                return
            rows = judged.rows[entries[live]]
            here = (block.start <= rows) & (rows < block.stop)
            copies = judged.copies and (judged.copies[0][part], judged.copies[1][block])
            yield entries[live], asked, vectors[block], asking[live], targets[live], here, copies

    for some, above, tied in run(count, tasks()):
        found.above[some] += above
        found.tied[some] += tied


def _count(
    similarity: str,
    tie: float,
    entries: Integers,
    asked: Floats,
    raw: Floats,
    asking: Integers,
    targets: Floats,
    here: Any,
    copies: tuple[Integers, Integers] | None,
) -> tuple[Integers, Integers, Integers]:
    def count(some: Any, precision: Any, within: float) -> tuple[Integers, Integers]:
        used, places = np.unique(asking[some], return_inverse=True)
        sides = asked[used].astype(precision), raw.astype(precision, copy=False)
        scores = of_all(similarity, *sides)
        scores[:, is_zero(raw)] = -np.inf
        if copies:
            scores[copies[0][used, None] == copies[1]] = -np.inf
        return tally(scores, places, targets[some], within)

    # Only a cosine's rounding error has a known bound, within which to look again.
    if similarity != COSINE:
        return entries, *count(slice(None), np.float64, tie)
    above, tied = count(slice(None), np.float32, _UNSURE)
    if len(unsure := np.flatnonzero(tied != here)):
        above[unsure], tied[unsure] = count(unsure, np.float64, tie)
    return entries, above, tied
