"""What a search found for one query, as a list; and the fusion of several such lists."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.vectors.matrix import Floats, Integers
from evalstore.vectors.metrics.retrieval import DEPTH, Found, Judgments, mean_over_ties

# The k of Cormack, Clarke and Büttcher (2009).
_FUSION_WEIGHTS = 1 / (60 + np.arange(1, DEPTH + 1))


class Hits(NamedTuple):
    """Articles' ids and their scores, best first."""

    articles: pa.Array
    scores: Floats

    def first(self, count: int) -> "Hits":
        return Hits(self.articles[:count], self.scores[:count])

    def without(self, article: str) -> "Hits":
        others = np.asarray(pc.not_equal(self.articles, article))
        return Hits(self.articles.filter(others), self.scores[others])

    def places(self, scores: Floats) -> tuple[Integers, Integers]:
        """How many hits are above each of those scores, and how many have just that score."""
        above = np.searchsorted(-self.scores, -scores, "left")
        return above, np.searchsorted(-self.scores, -scores, "right") - above

    def worth(self, by_rank: Floats) -> dict[str, float]:
        """Each article's value under `by_rank`, which equal scores share. Later ones have none."""
        above, tied = self.places(self.scores)
        count = int((above < len(by_rank)).sum())
        values = mean_over_ties(above[:count], tied[:count], by_rank)
        return dict(zip(self.articles[:count].to_pylist(), values.tolist(), strict=True))


NO_HITS = Hits(pa.nulls(0, pa.string()), np.zeros(0))


def fused(lists: Iterable[Hits]) -> Hits:
    """Reciprocal rank fusion: the sum of 1 / (60 + rank), over the first 100 of each list."""
    totals = defaultdict[str, float](float)
    for hits in lists:
        for article, weight in hits.worth(_FUSION_WEIGHTS).items():
            totals[article] += weight
    articles = sorted(totals)
    # Rounded, so that the order of the sum cannot break a tie.
    scores = np.array([totals[article] for article in articles]).round(12)
    order = np.argsort(-scores, kind="stable")
    return Hits(pa.array(articles, pa.string()).take(order), scores[order])


def by_lists(judged: Judgments, labelled: pa.Array, lists: Iterable[tuple[int, Hits]]) -> Found:
    """`labelled` has each entry's article. A query that has no list finds nothing."""
    found = Found.nothing(judged)
    starts = np.searchsorted(judged.queries, np.arange(judged.count + 1))
    for query, hits in lists:
        start, stop = starts[query], starts[query + 1]
        matches = pc.index_in(hits.articles, labelled[start:stop])
        entries = start + np.asarray(matches.drop_null())
        scores = hits.scores[np.asarray(matches.is_valid())]
        found.above[entries], found.tied[entries] = hits.places(scores)
        found.listed[query] = min(len(hits.scores), DEPTH)
    return found
