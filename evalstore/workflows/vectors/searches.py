"""Reading what a search consists of: its queries, its candidates, and which answer which."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.store.database import Database
from evalstore.store.reader import SAMPLE, Input, Reader
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.retrieval import TOP, Judgments
from evalstore.vectors.neighbors import nearest

BY_WORDS = ("queries", "related")
"""The searches that BM25 joins."""
_PLURALS = {"article": "articles", "query": "queries", "title": "titles", "body": "bodies"}


@dataclass(frozen=True)
class Search:
    """Queries and candidates are rows of role and id. Those that are no articles have made_from."""

    queries: pa.Table
    candidates: pa.Table
    judged: Judgments

    @property
    def names(self) -> pa.Array:
        return self.queries["id"].combine_chunks()


def _as(role: str, rows: pa.Table) -> pa.Table:
    rows = rows.select(["id"] if role == "article" else ["id", "made_from"])
    return rows.append_column("role", pa.repeat(role, len(rows)))


def _judged(pairs: pa.Table, articles: pa.Table) -> tuple[np.ndarray, Judgments]:
    """Of rows of query, article and value in order of query; and each query's first row."""
    queries = np.asarray(pairs["query"].combine_chunks().dictionary_encode().indices, np.int64)
    rows = np.asarray(pc.index_in(pairs["article"], articles["id"]).fill_null(-1), np.int64)
    firsts = np.flatnonzero(np.diff(queries, prepend=-1))
    return firsts, Judgments(queries, rows, np.asarray(pairs["value"], float), len(articles))


def by_queries(reader: Reader) -> Search:
    pairs, articles = reader.relevant(), reader.all_articles()
    firsts, judged = _judged(pairs, articles)
    queries = pairs.take(firsts).rename_columns({"query": "id"})
    if len(both := reader.queries_that_are_articles()):
        judged = _without_themselves(judged, queries["id"], both, articles["id"])
    return Search(_as("query", queries), _as("article", articles), judged)


def _without_themselves(
    judged: Judgments, queries: pa.Array, both: pa.Array, articles: pa.Array
) -> Judgments:
    """A query that is an article too does not find itself, unless a label says that it should."""
    own_rows = np.asarray(pc.index_in(queries, articles).fill_null(-1), np.int64)
    own_rows = np.where(np.asarray(pc.is_in(queries, both)), own_rows, -1)
    own_rows[judged.queries[judged.rows == own_rows[judged.queries]]] = -1
    return replace(judged, copies=(own_rows, np.arange(len(articles))))


def by_related(reader: Reader) -> Search:
    pairs, articles = reader.related(), reader.all_articles()
    firsts, judged = _judged(pairs, articles)
    queries = articles.take(pc.index_in(pairs["query"].take(firsts), articles["id"]))
    copies = np.asarray(queries["copy_key"]), np.asarray(articles["copy_key"])
    judged = Judgments(judged.queries, judged.rows, judged.gains, len(articles), copies)
    return Search(_as("article", queries), _as("article", articles), judged)


def by_titles(reader: Reader) -> Search:
    articles = reader.titled()
    rows = np.arange(len(articles))
    return Search(
        _as("title", articles),
        _as("body", articles),
        Judgments(rows, rows, np.ones(len(rows)), len(rows)),
    )


def among_evaluated(reader: Reader) -> Search:
    """Some evaluation articles as queries among all of them. `of_parent` says what is relevant."""
    articles = reader.evaluation_articles(with_category=False).sort_by("id")
    rows = np.sort(np.random.default_rng(0).permutation(len(articles))[:SAMPLE])
    copies, none = np.asarray(articles["copy_key"]), np.zeros(0, np.int64)
    judged = Judgments(none, none, np.zeros(0), len(articles), (copies[rows], copies))
    return Search(_as("article", articles.take(rows)), _as("article", articles), judged)


READERS: dict[str, Callable[[Reader], Search]] = {
    "queries": by_queries,
    "related": by_related,
    "titles": by_titles,
    "parent": among_evaluated,
}
"""By what a metric `needs`."""


def of_parent(
    database: Database, dataset: str, search: Search, name: str, folder: Path
) -> tuple[Search | str, set[Input]]:
    """The search in which a set's nearest neighbours are what is relevant, or why there is none."""
    with database.reading(dataset) as session:
        vectors, lacking = read_vectors(
            reader := Reader(session), name, search.candidates, folder / "parent"
        )
    return lacking or with_neighbors(search, vectors), reader.inputs


def with_neighbors(search: Search, vectors: FileMatrix) -> Search:
    assert search.judged.copies
    (asking, copies), rows = (
        search.judged.copies,
        pc.index_in(search.names, search.candidates["id"]),
    )
    found = nearest(
        vectors[np.asarray(rows, np.int64)], vectors, TOP, query_copies=asking, copies=copies
    )[0]
    found = found[kept := found[:, 0] >= 0]
    queries = np.nonzero(found >= 0)[0]
    judged = Judgments(
        queries, found[found >= 0], np.ones(len(queries)), len(copies), (asking[kept], copies)
    )
    return Search(search.queries.filter(kept), search.candidates, judged)


def read_vectors(
    reader: Reader, name: str, rows: pa.Table, path: Path
) -> tuple[FileMatrix, str | None]:
    """A set's vectors of queries or candidates and, if it lacks some, the note that unranks it."""
    role = rows["role"][0].as_py() if len(rows) else "article"
    if role == "article":
        matrix, found = reader.vectors(name, rows["id"].combine_chunks(), path)
    else:
        matrix, found = reader.probes(name, rows, path)
    note = f"unranked: it has vectors for {found.sum():,} of the {len(found):,} {_PLURALS[role]}"
    return matrix, None if found.all() else note
