"""The items that all of a dataset's vector sets are measured on."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore import registry
from evalstore.store.reader import Reader
from evalstore.vectors.matrix import FileMatrix, Flags, Integers
from evalstore.vectors.metrics.human import NDCG_DEPTH
from evalstore.vectors.neighbors import nearest


def read_resampling(reader: Reader) -> dict[str, Any]:
    """The `seed` and `resamples` that all entrants share, which is what pairs their draws."""
    reader.methods(registry.STATISTICS)
    return {name: reader.setting(name) for name in ("seed", "resamples")}


@dataclass(frozen=True)
class Labelled:
    """The evaluation articles that have a category, in the order that the metrics need."""

    articles: pa.Table

    @classmethod
    def read(cls, reader: Reader) -> "Labelled":
        return cls(reader.evaluation_articles(with_category=True))

    @property
    def ids(self) -> pa.Array:
        return self.articles["id"].combine_chunks()

    @property
    def categories(self) -> list[str]:
        return list(pc.unique(self.articles["category"]).to_pylist())

    @property
    def labels(self) -> Integers:
        column = self.articles["category"]
        return np.asarray(pc.index_in(column, pc.unique(column)), np.int64)

    @property
    def copies(self) -> Integers:
        return np.asarray(self.articles["copy_key"])

    def within(self, found: Flags) -> "Labelled":
        return Labelled(self.articles.filter(found))


@dataclass(frozen=True)
class RatedPairs:
    """The pairs that were imported or drawn uniformly, as rows of `ids`."""

    ids: pa.Array
    a: Integers
    b: Integers
    ratings: np.ndarray

    @classmethod
    def read(cls, reader: Reader) -> "RatedPairs":
        pairs = reader.rated_pairs(pooled=False)
        ends = pa.chunked_array([*pairs["a"].chunks, *pairs["b"].chunks], pa.string())
        ids = pc.unique(ends).sort()
        a, b = (np.asarray(pc.index_in(pairs[end], ids), np.int64) for end in "ab")
        return cls(ids, a, b, np.asarray(pairs["value"]))

    def within(self, found: Flags) -> "RatedPairs":
        kept, rows = found[self.a] & found[self.b], np.cumsum(found) - 1
        ids = self.ids.filter(found)
        return RatedPairs(ids, rows[self.a[kept]], rows[self.b[kept]], self.ratings[kept])


@dataclass(frozen=True)
class JudgedQueries:
    """The evaluation articles, and those of them whose neighbours have been rated.

    An article is a query once any pool that it was asked with is rated in full, or if it was
    rated against every other. Any other rule would let a few rated pairs choose the queries.
    """

    ids: pa.Array
    copies: Integers
    judged: dict[int, dict[int, float]]
    """The mean rating of each row that has been rated against a row."""
    queries: list[int]

    @classmethod
    def read(cls, reader: Reader) -> "JudgedQueries":
        articles = reader.evaluation_articles(with_category=False).sort_by("id")
        ids, pairs = articles["id"].combine_chunks(), reader.rated_pairs(pooled=True)
        copies, judged = np.asarray(articles["copy_key"]), defaultdict[int, dict[int, float]](dict)
        a, b = (pc.index_in(pairs[end], ids).to_pylist() for end in "ab")
        for one, other, value in zip(a, b, pairs["value"].to_pylist(), strict=True):
            if one is not None and other is not None and copies[one] != copies[other]:
                judged[one][other] = judged[other][one] = value
        pools, (keys, counts) = reader.pools(), np.unique(copies, return_counts=True)
        members = pa.array(
            {m for some in pools.values() for pool in some for m in pool}, pa.string()
        )
        rows = dict(zip(members.to_pylist(), pc.index_in(members, ids).to_pylist(), strict=True))
        queries = []
        for row, partners in sorted(judged.items()):
            everyone = len(ids) - counts[np.searchsorted(keys, copies[row])]
            # A member that is no longer an evaluation article cannot be rated, and is not missed.
            asked = ({rows[m] for m in pool} - {None} for pool in pools.get(ids[row].as_py(), ()))
            if len(partners) >= everyone or any(pool <= partners.keys() for pool in asked):
                queries.append(row)
        return cls(ids, copies, dict(judged), queries)

    def neighbors(self, vectors: FileMatrix, rows: list[int]) -> Integers:
        """The nearest five rows to each of `rows`; -1 where there are fewer."""
        picked = np.array(rows, np.int64)
        copies = self.copies
        return nearest(
            vectors[picked], vectors, NDCG_DEPTH, query_copies=copies[picked], copies=copies
        )[0]


def read_vectors(
    reader: Reader, name: str, ids: pa.Array, path: Path, what: str
) -> tuple[FileMatrix, str | None]:
    """A set's vectors of these articles and, if it lacks some, the note that unranks it."""
    matrix, found = reader.vectors(name, ids, path)
    if found.all():
        return matrix, None
    return matrix, f"unranked: it has vectors for {found.sum():,} of the {len(found):,} {what}"
