"""Two vector sets, measured against each other on the draws that their results share."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError
from evalstore.stats.estimate import Estimate
from evalstore.store import results
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.estimators import RatedQueries
from evalstore.workflows.boards import Asked, Pair
from evalstore.workflows.slices import WHOLE
from evalstore.workflows.vectors.board import Group, groups

_CATEGORIES_SHOWN = 3


def of_vectors(database: Database, asked: Asked, keys: list[Key]) -> Iterator[Pair]:
    names, metrics = asked.names, [key.metric for key in keys]
    with database.reading(asked.dataset) as session:
        stored = results.read(session, board="vectors", entrant=names, sliced_by=[WHOLE, *asked.by])
        directions, states = results.directions(session), results.states(session, "vectors")
        picked = {"metric": "neighbor_precision", "vector_set": names}
        by_category = results.view(session, "vector_categories", picked)
    sliced = sorted(
        k for k in stored if k.sliced_by and k.entrant == names[0] and k.metric in metrics
    )
    due = any(states[key._replace(entrant=name)].due for key in sliced for name in names)
    if due or set(asked.by) - {key.sliced_by for key in sliced}:
        raise EvalstoreError(
            "These sets have no such slices that are up to date. Only headline metrics get them, "
            f"from evalstore score --by {','.join(asked.by)}."
        )
    known, partial = registry.available(registry.Metric), []
    for key in sorted([*keys, *sliced], key=lambda k: (k.metric != "neighbor_precision", k.metric)):
        (a, b), metric = (stored[key._replace(entrant=n)] for n in names), known.get(key.metric)
        if key.sliced_by and (a.unranked or b.unranked):
            continue
        if metric and metric.needs != "rated queries" and (a.unranked or b.unranked):
            partial.append(metric)
        else:
            yield Pair.of_draws(key, a, b, directions[key.metric])
    for group in groups(partial):
        yield from _on_shared_articles(database, asked, group)
    if "neighbor_precision" in set(metrics) - {m.name for m in partial} and not (
        asked.by or asked.strict
    ):
        yield from _widest_categories(by_category, names)


def _on_shared_articles(database: Database, asked: Asked, group: Group) -> Iterator[Pair]:
    with database.workspace.temporary() as folder:
        with database.reading(asked.dataset) as session:
            items, settings = group.read(reader := Reader(session))
            assert not isinstance(items, RatedQueries)

            def read(ids: pa.Array) -> list[tuple[FileMatrix, np.ndarray]]:
                return [reader.vectors(n, ids, folder / str(i)) for i, n in enumerate(asked.names)]

            first, second = (found for _, found in read(items.ids))
            shared = items.within(first & second)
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
