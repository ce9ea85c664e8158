"""Reading what a search consists of: its queries, its candidates, and which answer which."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.vectors import yardsticks
from evalstore.notes import Notes
from evalstore.store import search_inputs, tables
from evalstore.store.reader import SAMPLE, Reader
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.retrieval import TOP, Judgments
from evalstore.vectors.neighbors import nearest
from evalstore.vectors.similarity import COSINE

_LACKS = {
    "article": "lacks_articles",
    "query": "lacks_queries",
    "title": "lacks_titles",
    "body": "lacks_bodies",
}


@dataclass(frozen=True)
class Search:
    """Queries and candidates are rows of role and id. Those that are no articles have made_from."""

    queries: pa.Table
    candidates: pa.Table
    judged: Judgments
    labels: pa.Table | None = None
    """Where the queries are typed ones, the article of each judgment and whether it is_a_hit."""
    unanswered: int = 0
    """So many queries at the end have no relevant article. They are searched only for holes."""

    @property
    def measured(self) -> int:
        return len(self.queries) - self.unanswered

    @property
    def names(self) -> pa.Array:
        return self.queries["id"][: self.measured].combine_chunks()

    @property
    def query_rows(self) -> np.ndarray:
        """Where the queries are articles: their places among the candidates."""
        return np.asarray(pc.index_in(self.names, self.candidates["id"]), np.int64)


def in_role(role: str, rows: pa.Table) -> pa.Table:
    """Rows as a search's queries or candidates. Typed queries keep their text."""
    columns = {"article": ["id"], "query": ["id", "made_from", "text"]}
    rows = rows.select(columns.get(role, ["id", "made_from"]))
    return rows.append_column("role", pa.repeat(role, len(rows)))


def _judged(pairs: pa.Table, articles: pa.Table) -> tuple[np.ndarray, Judgments]:
    """The first row of each query, and the judgments. `pairs` are in order of query."""
    queries = np.asarray(pairs["query"].combine_chunks().dictionary_encode().indices, np.int64)
    rows = np.asarray(pc.index_in(pairs["article"], articles["id"]).fill_null(-1), np.int64)
    firsts = np.flatnonzero(np.diff(queries, prepend=-1))
    return firsts, Judgments(queries, rows, np.asarray(pairs["value"], float), len(articles))


def by_queries(reader: Reader) -> Search:
    pairs, articles = search_inputs.labels(reader), reader.all_articles()
    firsts, judged = _judged(pairs, articles)
    queries = search_inputs.queries(reader, pairs["query"].take(firsts))
    if lonely := not_themselves(reader):
        own = pc.if_else(pc.is_in(queries["id"], pa.array(lonely)), queries["id"], None)
        own_rows = np.asarray(pc.index_in(own, articles["id"]).fill_null(-1), np.int64)
        rows = np.where(judged.rows == own_rows[judged.queries], -1, judged.rows)
        judged = replace(judged, rows=rows, copies=(own_rows, np.arange(len(articles))))
    labels = pairs.select(["article", "is_a_hit"])
    unanswered = int((~np.asarray(pairs["is_answered"])[firsts]).sum())
    return Search(
        in_role("query", queries), in_role("article", articles), judged, labels, unanswered
    )


def not_themselves(reader: Reader) -> set[str]:
    """A query that is an article too does not find itself, unless a label says that it should."""
    reader.depend("relevance")
    both = set(search_inputs.queries_that_are_articles(reader).to_pylist())
    if both:
        both -= reader.session.counts("relevance", "query", "query = article and value > 0").keys()
    return both


def by_related(reader: Reader) -> Search:
    pairs, articles = search_inputs.related(reader), reader.all_articles()
    firsts, judged = _judged(pairs, articles)
    queries = articles.take(pc.index_in(pairs["query"].take(firsts), articles["id"]))
    copies = np.asarray(queries["copy_key"]), np.asarray(articles["copy_key"])
    judged = Judgments(judged.queries, judged.rows, judged.gains, len(articles), copies)
    return Search(in_role("article", queries), in_role("article", articles), judged)


def by_titles(reader: Reader) -> Search:
    articles = reader.titled()
    rows = np.arange(len(articles))
    return Search(
        in_role("title", articles),
        in_role("body", articles),
        Judgments(rows, rows, np.ones(len(rows)), len(rows)),
    )


def among_evaluated(reader: Reader) -> Search:
    """Some evaluation articles as queries among all of them. `with_neighbors` judges them."""
    articles = reader.evaluation_articles(with_category=False).sort_by("id")
    rows = np.sort(np.random.default_rng(0).permutation(len(articles))[:SAMPLE])
    copies = np.asarray(articles["copy_key"])
    none = np.zeros(0, np.int64)
    judged = Judgments(none, none, np.zeros(0), len(articles), (copies[rows], copies))
    return Search(in_role("article", articles.take(rows)), in_role("article", articles), judged)


READERS: dict[str, Callable[[Reader], Search]] = {
    "queries": by_queries,
    "related": by_related,
    "titles": by_titles,
    "parent": among_evaluated,
}
"""By what a metric `needs`."""


def with_neighbors(search: Search, vectors: FileMatrix) -> Search:
    """The search in which a query's nearest neighbours by these vectors are what is relevant."""
    assert search.judged.copies
    query_copies, copies = search.judged.copies
    query_vectors = vectors[search.query_rows]
    neighbors, _ = nearest(query_vectors, vectors, TOP, query_copies=query_copies, copies=copies)
    has_any = neighbors[:, 0] >= 0
    neighbors = neighbors[has_any]
    queries, _ = np.nonzero(neighbors >= 0)
    rows = neighbors[neighbors >= 0]
    gains = np.ones(len(rows))
    judged = Judgments(queries, rows, gains, len(copies), (query_copies[has_any], copies))
    return Search(search.queries.filter(has_any), search.candidates, judged)


def read_vectors(
    reader: Reader, name: str, rows: pa.Table, path: Path, needed: int | None = None
) -> tuple[FileMatrix, Notes]:
    """A set's vectors of queries or candidates, and the notes that unrank it if it lacks any of
    the first `needed`."""
    role = rows["role"][0].as_py() if len(rows) else "article"
    if role == "article":
        matrix, has_vector = reader.vectors(name, rows["id"].combine_chunks(), path)
    else:
        matrix, has_vector = reader.probes(name, rows.select(["role", "id", "made_from"]), path)
    return matrix, yardsticks.lacking(_LACKS[role], has_vector[:needed])


def similarity(session: Session, name: str) -> str:
    """What a set's vectors are searched by."""
    return session.first(tables.vector_sets, "similarity", vector_set=name) or COSINE
