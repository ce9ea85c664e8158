"""Two vector sets, measured against each other on the draws that their results share."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import EvalstoreError
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import Difference
from evalstore.stats.student import ALPHA
from evalstore.stats.systems import Versus
from evalstore.store import catalog, results
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics import retrieval
from evalstore.vectors.metrics.estimators import RatedQueries
from evalstore.workflows.boards import Asked, Pair
from evalstore.workflows.slices import WHOLE
from evalstore.workflows.vectors import items, searches, seeds
from evalstore.workflows.vectors.board import Group, groups

_CATEGORIES_SHOWN = 3
OVERLAP = "neighbor_overlap"
_FEW_SHARED = 0.5
_DIVISIBLE = ("categories", "tags", "rated pairs")
"""The needs of metrics that can be taken again on only some articles."""


def of_vectors(database: Database, asked: Asked, keys: list[Key]) -> Iterator[Pair]:
    names, metrics = asked.names, [key.metric for key in keys]
    with database.reading(asked.dataset) as session:
        stored = results.read(session, board="vectors", entrant=names, sliced_by=[WHOLE, *asked.by])
        directions, states = results.directions(session), results.states(session, "vectors")
        known, families = items.possible_metrics(session), seeds.families(session)
        siblings = [other for name in names for other in families.get(name, ())]
        by_seed = seeds.current(session, siblings)
        by_category = session.table(
            session.select("vector_categories", metric="neighbor_precision", vector_set=names)
        )
    sliced = sorted(
        k for k in stored if k.sliced_by and k.entrant == names[0] and k.metric in metrics
    )
    due = any(states[key._replace(entrant=name)].due for key in sliced for name in names)
    if due or set(asked.by) - {key.sliced_by for key in sliced}:
        raise EvalstoreError(
            "These sets have no such slices that are up to date. Only headline metrics get them, "
            f"from evalstore score --by {','.join(asked.by)}."
        )
    partial, overlap = [], cache(lambda: _overlap(database, asked))
    for key in sorted([*keys, *sliced], key=lambda k: (k.metric != "neighbor_precision", k.metric)):
        (a, b), metric = (stored[key._replace(entrant=n)] for n in names), known.get(key.metric)
        if key.sliced_by and (a.unranked or b.unranked):
            continue
        if metric and metric.needs in _DIVISIBLE and (a.unranked or b.unranked):
            partial.append(metric)
            continue
        pair = Pair.of_draws(key, a, b, directions[key.metric])
        if asked.strict or key.sliced_by:
            yield pair
            continue
        tie = key.metric == "neighbor_precision" and (pair.found.gap.p or 0) >= ALPHA
        shared = overlap().value if tie else None
        remark = None
        if shared is not None and shared < _FEW_SHARED:
            remark = f"yet they share only {shared:.0%} of their neighbours, so categories cannot "
            remark += "choose between them"
        yield replace(pair, remark=remark, caveat=seeds.caveat(families, names))
        if recipes := seeds.between(by_seed, key, *map(families.get, names)):
            over_seeds = key._replace(criterion="recipes")
            yield replace(pair, key=over_seeds, found=recipes, remark="as a mean over seeds")
    if not keys or (not (asked.metrics or asked.strict) and overlap().value is not None):
        found = overlap()
        finding = (
            None
            if found.value is None
            else f"they share {found.value:.0%} of their 10 nearest neighbours"
        )
        yield Pair(
            Key("vectors", OVERLAP, names[0]),
            Versus(found, found, Difference()),
            finding=finding,
        )
    for group in groups(partial):
        yield from _on_shared_articles(database, asked, group)
    if "neighbor_precision" in set(metrics) - {m.name for m in partial} and not (
        asked.by or asked.strict
    ):
        yield from _widest_categories(by_category, names)


def _overlap(database: Database, asked: Asked) -> Estimate:
    """The share of one set's nearest neighbours that the other has too."""
    with database.workspace.temporary() as folder:
        with database.reading(asked.dataset) as session:
            usable = {name for name, s in catalog.vector_sets(session).items() if s.state.usable}
            if set(asked.names) - usable:
                return Estimate(None, note="it takes two vector sets that are up to date")
            search = searches.among_evaluated(reader := Reader(session))
            (a, a_lacks), (b, b_lacks) = (
                searches.read_vectors(reader, name, search.candidates, folder / str(place))
                for place, name in enumerate(asked.names)
            )
        if a_lacks or b_lacks or not len((search := searches.with_neighbors(search, a)).queries):
            return Estimate(None, note=a_lacks or b_lacks or "no article has a neighbour")
        queries = b[np.asarray(pc.index_in(search.names, search.candidates["id"]), np.int64)]
        values = retrieval.overlap(retrieval.by_vectors(search.judged, queries, b))
    return Estimate(float(values.mean()), n=len(values))


def _on_shared_articles(database: Database, asked: Asked, group: Group) -> Iterator[Pair]:
    with database.workspace.temporary() as folder:
        with database.reading(asked.dataset) as session:
            whole, settings = group.read(reader := Reader(session))
            assert not isinstance(whole, RatedQueries)

            def read(ids: pa.Array) -> list[tuple[FileMatrix, np.ndarray]]:
                return [reader.vectors(n, ids, folder / str(i)) for i, n in enumerate(asked.names)]

            first, second = (found for _, found in read(whole.ids))
            shared = whole.within(first & second)
            matrices = [matrix for matrix, _ in read(shared.ids)]
        a, b = (group.measure(shared, matrix, settings).estimates for matrix in matrices)
    for metric in group.metrics:
        key = Key("vectors", metric.name, asked.names[0])
        pair = Pair.of_draws(key, a[metric.name], b[metric.name], metric.higher_is_better)
        at_worst = None if (second & ~first).any() else pair.at_worst
        yield replace(pair, remark="on the articles both have", at_worst=at_worst)


def _widest_categories(rows: pa.Table, names: tuple[str, str]) -> list[Pair]:
    """These are chosen for their gaps, so a test of them would mislead."""
    found = {
        (r["category"], r["vector_set"]): Estimate(r["value"], n=r["n"]) for r in rows.to_pylist()
    }
    pairs = [
        Pair.of_draws(
            Key("vectors", "neighbor_precision", names[0], category),
            found[category, names[0]],
            found[category, names[1]],
        )
        for category in sorted({category for category, _ in found})
        if all((category, name) in found for name in names)
    ]
    pairs.sort(key=lambda pair: -abs(pair.found.gap.value or 0))
    return pairs[:_CATEGORIES_SHOWN]
