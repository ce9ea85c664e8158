"""Reading what a dataset's vector sets are all judged by: categories, rated pairs or queries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore import registry
from evalstore.boards.vectors import holes
from evalstore.notes import Note, Notes
from evalstore.registry import Metric
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.estimators import (
    Categories,
    RatedPairs,
    RatedQueries,
    Tagged,
    Yardstick,
    by_tags,
)

LABELLED = ("rated pairs", "rated queries", "queries", "clicks", "related")
"""The needs of the metrics that rest on people's labels or real use. Any other is a proxy."""


def categories(reader: Reader) -> Categories:
    articles = reader.evaluation_articles(with_category=True)
    ids, names = (articles[column].combine_chunks() for column in ("id", "category"))
    return Categories(ids, names, np.asarray(articles["copy_key"]))


def tagged(reader: Reader) -> Tagged:
    articles = reader.tagged_articles()
    ids, tags = (articles[column].combine_chunks() for column in ("id", "tags"))
    return Tagged(ids, tags, np.asarray(articles["copy_key"]))


def rated_pairs(reader: Reader) -> RatedPairs:
    """The pairs that were imported or drawn uniformly."""
    pairs = reader.rated_pairs(pooled=False)
    ids = pc.unique(pa.chunked_array([*pairs["a"].chunks, *pairs["b"].chunks], pa.string())).sort()
    a, b = (np.asarray(pc.index_in(pairs[end], ids), np.int64) for end in "ab")
    return RatedPairs(ids, a, b, np.asarray(pairs["value"]))


def rated_queries(reader: Reader) -> RatedQueries:
    """The evaluation articles, their ratings, and which of them count as queries.

    An article is a query once any pool that it was asked with is rated in full, or if it was rated
    against every other. Any other rule would let a few rated pairs choose the queries.
    """
    articles = reader.evaluation_articles(with_category=False).sort_by("id")
    ids = articles["id"].combine_chunks()
    copies = np.asarray(articles["copy_key"])
    pairs = reader.rated_pairs(pooled=True)
    judged = defaultdict[int, dict[int, float]](dict)
    firsts, seconds = (pc.index_in(pairs[end], ids).to_pylist() for end in ("a", "b"))
    for a, b, value in zip(firsts, seconds, pairs["value"].to_pylist(), strict=True):
        if a is not None and b is not None and copies[a] != copies[b]:
            judged[a][b] = judged[b][a] = value

    pools = reader.pools()
    members = list({member for asked in pools.values() for pool in asked for member in pool})
    member_rows = pc.index_in(pa.array(members, pa.string()), ids).to_pylist()
    row_of = dict(zip(members, member_rows, strict=True))
    copy_keys, copy_counts = np.unique(copies, return_counts=True)
    queries = []
    for row, partners in sorted(judged.items()):
        others = len(ids) - copy_counts[np.searchsorted(copy_keys, copies[row])]
        # A member that is no longer an evaluation article cannot be rated, and is not missed.
        asked = [{row_of[id_] for id_ in pool} - {None} for pool in pools.get(ids[row].as_py(), ())]
        if len(partners) >= others or any(pool <= partners.keys() for pool in asked):
            queries.append(row)
    return RatedQueries(ids, copies, dict(judged), queries)


READERS: dict[str, Callable[[Reader], Yardstick]] = {
    "categories": categories,
    "tags": tagged,
    "rated pairs": rated_pairs,
    "rated queries": rated_queries,
}
"""By what a metric `needs`."""


def _met_needs(session: Session) -> set[str]:
    has = catalog.contents(session)
    has_a_model = session.first(tables.vector_sets, where="recipe not null and parent is null")
    is_met = {
        "categories": has.categories,
        "tags": has.tagged,
        "queries": has.relevant,
        "clicks": has.clicks,
        "related": has.related,
        "titles": has.titled > 1 and has_a_model,
        "parent": session.first(tables.vector_sets, where="parent is not null"),
        "rated pairs": has.similarities > has.pooled,
        "rated queries": has.pooled
        or (has.similarities and rated_queries(Reader(session)).queries),
    }
    return {needs for needs in is_met if is_met[needs]}


def possible_metrics(session: Session) -> dict[str, Metric]:
    """The metrics whose needs the dataset meets."""
    met = _met_needs(session)
    known = registry.available(Metric)
    if "tags" in met:
        precision = known["neighbor_precision"]
        known[precision.name] = replace(precision, needs="tags", estimator=by_tags)
    return {name: metric for name, metric in known.items() if metric.needs in met}


def wanted_metrics(session: Session, asked: Sequence[str] = ()) -> list[Metric]:
    """The possible metrics that were asked for; else the default ones and any measured before."""
    possible = possible_metrics(session).values()
    if asked:
        # No search is judged without a look at the holes in its labels.
        if any(metric.needs == "queries" and metric.name in asked for metric in possible):
            asked = [*asked, holes.JUDGED, holes.CONDENSED]
        return [metric for metric in possible if metric.name in asked]
    measured = results.directions(session, "vectors")
    return [metric for metric in possible if metric.default or metric.name in measured]


def wanted_needs(session: Session, asked: Sequence[str] = ()) -> set[str]:
    """What those metrics judge by, which decides the texts that a set must encode."""
    return {metric.needs for metric in wanted_metrics(session, asked)}


def read_vectors(
    reader: Reader, name: str, yardstick: Yardstick, path: Path
) -> tuple[FileMatrix, Notes]:
    """A set's vectors of the articles and, if it lacks some, the notes that unrank it."""
    matrix, has_vector = reader.vectors(name, yardstick.ids, path)
    code = "lacks_rated" if isinstance(yardstick, RatedPairs) else "lacks_evaluated"
    return matrix, lacking(code, has_vector)


def lacking(code: str, has_vector: np.ndarray) -> Notes:
    if has_vector.all():
        return ()
    return Note("unranked"), Note(code, some=has_vector.sum(), all=len(has_vector))
