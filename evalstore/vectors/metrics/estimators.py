"""What vector sets are judged by, and the built-in estimators that turn each into results.

An estimator is called as `estimator(names, vectors, items, seed=, resamples=, exact=, run=)`, with
the vectors of the items' `ids` in that order, and returns a `Measurement`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.errors import TooLittleDataError
from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.vectors.matrix import Flags, Integers, Matrix, unit_length
from evalstore.vectors.metrics.custom import measure_custom
from evalstore.vectors.metrics.human import (
    NDCG_DEPTH,
    have_related,
    human_ndcg,
    human_spearman,
    ndcg_by_query,
)
from evalstore.vectors.metrics.measurement import Measurement, measure
from evalstore.vectors.metrics.tags import tagged_precision
from evalstore.vectors.neighbors import nearest


@dataclass(frozen=True)
class Categories:
    """Articles in order of their category. Those with one number in `copies` are copies."""

    ids: pa.Array
    categories: pa.Array
    copies: Integers

    @property
    def labels(self) -> Integers:
        return np.asarray(self.categories.dictionary_encode().indices, np.int64)

    def within(self, found: Flags) -> "Categories":
        return Categories(self.ids.filter(found), self.categories.filter(found), self.copies[found])


@dataclass(frozen=True)
class Tagged:
    """Articles in random order, each with a list of tags."""

    ids: pa.Array
    tags: pa.Array
    copies: Integers

    @property
    def categories(self) -> pa.Array:
        return self.tags.flatten()

    def within(self, found: Flags) -> "Tagged":
        return Tagged(self.ids.filter(found), self.tags.filter(found), self.copies[found])


@dataclass(frozen=True)
class RatedPairs:
    """Pairs of rows of `ids`, and their mean ratings."""

    ids: pa.Array
    a: Integers
    b: Integers
    ratings: np.ndarray

    def within(self, found: Flags) -> "RatedPairs":
        kept, rows = found[self.a] & found[self.b], np.cumsum(found) - 1
        ids = self.ids.filter(found)
        return RatedPairs(ids, rows[self.a[kept]], rows[self.b[kept]], self.ratings[kept])


@dataclass(frozen=True)
class RatedQueries:
    """The evaluation articles, and the rows of those whose neighbours have been rated."""

    ids: pa.Array
    copies: Integers
    judged: dict[int, dict[int, float]]
    """The mean rating of each row that has been rated against a row."""
    queries: list[int]

    def neighbors(self, vectors: Matrix, rows: list[int]) -> Integers:
        """The nearest five rows to each of `rows`; -1 where there are fewer."""
        picked, copies = np.array(rows, np.int64), self.copies
        return nearest(
            vectors[picked], vectors, NDCG_DEPTH, query_copies=copies[picked], copies=copies
        )[0]


Yardstick = Categories | Tagged | RatedPairs | RatedQueries


def by_categories(
    names: Sequence[str], vectors: Matrix, items: Categories, **settings: Any
) -> Measurement:
    return measure(vectors, items.labels, items.copies, names, **settings)


def by_tags(names: Sequence[str], vectors: Matrix, items: Tagged, **settings: Any) -> Measurement:
    from scipy.sparse import csr_array

    rows = np.asarray(items.tags.value_parent_indices())
    columns = np.asarray(items.categories.dictionary_encode().indices)
    shape = len(items.ids), len(items.categories.unique())
    tags = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
    return tagged_precision(vectors, tags, items.copies, **settings)


def by_rated_pairs(
    names: Sequence[str], vectors: Matrix, items: RatedPairs, *, seed: int, resamples: int, **_: Any
) -> Measurement:
    def within(members: Flags) -> Estimate:
        kept = members[items.a] & members[items.b]
        pairs = items.a[kept], items.b[kept], items.ratings[kept]
        return human_spearman(vectors, *pairs, seed=seed, resamples=resamples)

    return Measurement({names[0]: within(np.ones(len(items.ids), bool))}, within=within)


def by_rated_queries(
    names: Sequence[str],
    vectors: Matrix,
    items: RatedQueries,
    *,
    seed: int,
    resamples: int,
    **_: Any,
) -> Measurement:
    lists = items.neighbors(vectors, items.queries) if items.queries else np.empty((0, 0), np.int64)

    def within(members: Flags) -> Estimate:
        if not (kept := np.flatnonzero(members[items.queries])).size:
            return Estimate.undefined(Note("no_judged_query"), Note("run_judge"))
        pools = [items.judged[items.queries[place]] for place in kept]
        return human_ndcg(lists[kept], pools, seed=seed, resamples=resamples)

    pools = [items.judged[query] for query in items.queries]
    rows = np.array(items.queries, np.int64)[have_related(pools)]
    by_query = {names[0]: (rows, np.array(ndcg_by_query(lists.tolist(), pools)))}
    estimate = within(np.ones(len(items.ids), bool))
    return Measurement({names[0]: estimate}, within=within, items=by_query)


def by_function(
    function: Callable[..., float],
    names: Sequence[str],
    vectors: Matrix,
    items: Yardstick,
    **settings: Any,
) -> Measurement:
    """For a metric that is only a function. It gets an interval if it judges by categories."""
    if isinstance(items, Categories):
        resampling = {name: settings[name] for name in ("seed", "resamples")}
        found = measure_custom(function, vectors, items.labels, **resampling)
    else:
        found = Estimate(float(function(unit_length(vectors[:]), items)), n=len(items.ids))
    return Measurement({names[0]: found})


def value(name: str, estimator: Callable[..., Measurement], vectors: Any, items: Any) -> float:
    """A built-in metric as a plain function of vectors and their labels, or their ratings."""
    if not isinstance(items, Yardstick):
        order, rows = np.argsort(items, kind="stable"), np.arange(len(items))
        vectors = np.asarray(vectors)[order]
        items = Categories(pa.array(rows), pa.array(np.asarray(items)[order]), rows)
    found = estimator([name], vectors, items, seed=0, resamples=0).estimates[name]
    if found.value is None:
        raise TooLittleDataError(found.note)
    return found.value
