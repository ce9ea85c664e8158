"""Reading what a dataset's vector sets are all judged by: categories, rated pairs or queries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore import registry
from evalstore.registry import Metric
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.estimators import (
    Categories,
    Items,
    RatedPairs,
    RatedQueries,
    Tagged,
    by_tags,
)

HEADLINES = (
    "neighbor_precision",
    "human_spearman",
    "human_ndcg",
    "search_ndcg",
    "related_ndcg",
    "title_match",
)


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
    """An article is a query once any pool that it was asked with is rated in full, or if it was
    rated against every other. Any other rule would let a few rated pairs choose the queries."""
    articles = reader.evaluation_articles(with_category=False).sort_by("id")
    ids, pairs = articles["id"].combine_chunks(), reader.rated_pairs(pooled=True)
    copies, judged = np.asarray(articles["copy_key"]), defaultdict[int, dict[int, float]](dict)
    a, b = (pc.index_in(pairs[end], ids).to_pylist() for end in "ab")
    for one, other, value in zip(a, b, pairs["value"].to_pylist(), strict=True):
        if one is not None and other is not None and copies[one] != copies[other]:
            judged[one][other] = judged[other][one] = value
    pools, (keys, counts) = reader.pools(), np.unique(copies, return_counts=True)
    members = pa.array({m for some in pools.values() for pool in some for m in pool}, pa.string())
    rows = dict(zip(members.to_pylist(), pc.index_in(members, ids).to_pylist(), strict=True))
    queries = []
    for row, partners in sorted(judged.items()):
        everyone = len(ids) - counts[np.searchsorted(keys, copies[row])]
        # A member that is no longer an evaluation article cannot be rated, and is not missed.
        asked = ({rows[m] for m in pool} - {None} for pool in pools.get(ids[row].as_py(), ()))
        if len(partners) >= everyone or any(pool <= partners.keys() for pool in asked):
            queries.append(row)
    return RatedQueries(ids, copies, dict(judged), queries)


READERS: dict[str, Callable[[Reader], Items]] = {
    "categories": categories,
    "tags": tagged,
    "rated pairs": rated_pairs,
    "rated queries": rated_queries,
}
"""By what a metric `needs`."""


def present(session: Session, has: catalog.Contents) -> set[str]:
    """Which of those needs the dataset meets."""
    found = {
        "categories": has.categories,
        "tags": has.tagged,
        "queries": has.relevant,
        "related": has.related,
        "titles": has.titled > 1
        and session.first(tables.vector_sets, where="recipe not null and parent is null"),
        "parent": session.first(tables.vector_sets, where="parent is not null"),
        "rated pairs": has.similarities > has.pooled,
        "rated queries": has.pooled
        or (has.similarities and rated_queries(Reader(session)).queries),
    }
    return {needs for needs, met in found.items() if met}


def possible_metrics(session: Session) -> dict[str, Metric]:
    """Those whose needs the dataset meets."""
    met, known = present(session, catalog.contents(session)), registry.available(Metric)
    if "tags" in met:
        known["neighbor_precision"] = replace(
            known["neighbor_precision"], needs="tags", estimator=by_tags
        )
    return {name: metric for name, metric in known.items() if metric.needs in met}


def wanted_metrics(session: Session, asked: Sequence[str] = ()) -> list[Metric]:
    """Of those, the ones asked for; else the default ones and any that were measured before."""
    stored, possible = results.directions(session), possible_metrics(session)
    return [m for n, m in possible.items() if (n in asked if asked else m.default or n in stored)]


def read_vectors(
    reader: Reader, name: str, items: Items, path: Path
) -> tuple[FileMatrix, str | None]:
    """A set's vectors of the items and, if it lacks some, the note that unranks it."""
    matrix, found = reader.vectors(name, items.ids, path)
    if found.all():
        return matrix, None
    what = "rated articles" if isinstance(items, RatedPairs) else "evaluation articles"
    return matrix, f"unranked: it has vectors for {found.sum():,} of the {len(found):,} {what}"
