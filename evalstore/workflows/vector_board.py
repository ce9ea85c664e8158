"""Measuring vector sets, and how well each automatic metric agrees with the human ones."""

import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.registry import HUMAN_METRICS, Metric
from evalstore.stats.estimate import Estimate
from evalstore.stats.ordering import order_agreement
from evalstore.store import boards, catalog
from evalstore.store.boards import Key, result_rows
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics import (
    CATEGORY_METRICS,
    BlockMap,
    Measurement,
    measure,
    measure_custom,
)
from evalstore.vectors.metrics.human import human_ndcg, human_spearman
from evalstore.vectors.metrics.validity import joined
from evalstore.workflows.evaluation import (
    JudgedQueries,
    Labelled,
    RatedPairs,
    read_resampling,
    read_vectors,
)
from evalstore.workflows.jobs import Job, Made, Work, measuring

# A larger set is measured in this process, with its blocks of distances spread over the workers.
_WHOLE_JOB_ARTICLES = 10_000
Items = Labelled | RatedPairs | JudgedQueries


@dataclass(frozen=True)
class Group:
    """Metrics that one job gives, because they read the same vectors in the same passes."""

    metrics: tuple[Metric, ...]

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    def read(self, reader: Reader) -> tuple[Items, str, dict[str, Any]]:
        """The items, what they are called, and the settings."""
        reader.methods(*(metric.artifact for metric in self.metrics))
        settings = read_resampling(reader)
        if self.names == ["human_spearman"]:
            return RatedPairs.read(reader), "rated articles", settings
        if self.names == ["human_ndcg"]:
            return JudgedQueries.read(reader), "evaluation articles", settings
        if self.names[0] in CATEGORY_METRICS:
            settings["exact"] = reader.setting("exact")
        return Labelled.read(reader), "evaluation articles", settings

    def measure(
        self,
        items: Items,
        vectors: FileMatrix,
        settings: Mapping[str, Any],
        run: BlockMap = starmap,
    ) -> Measurement:
        if isinstance(items, RatedPairs):
            found = human_spearman(vectors, items.a, items.b, items.ratings, **settings)
        elif isinstance(items, JudgedQueries) and not items.queries:
            found = Estimate(None, note="no query is fully judged; run evalstore judge")
        elif isinstance(items, JudgedQueries):
            pools = [items.judged[row] for row in items.queries]
            found = human_ndcg(items.neighbors(vectors, items.queries), pools, **settings)
        elif self.names[0] in CATEGORY_METRICS:
            return measure(vectors, items.labels, items.copies, self.names, run=run, **settings)
        else:
            found = measure_custom(self.metrics[0].function, vectors, items.labels, **settings)
        return Measurement({self.names[0]: found})

    def keys(self, vector_set: str) -> list[Key]:
        return [
            Key("vectors", metric.name, vector_set, higher_is_better=metric.higher_is_better)
            for metric in self.metrics
        ]


def groups(names: Sequence[str]) -> list[Group]:
    metrics = [registry.find(Metric, name) for name in names]
    shared = tuple(metric for metric in metrics if metric.name in CATEGORY_METRICS)
    alone = [Group((metric,)) for metric in metrics if metric not in shared]
    return [Group(shared), *alone] if shared else alone


def measure_vector_sets(work: Work, dataset: str, asked: Sequence[str]) -> None:
    with work.reading(dataset) as session:
        standing, has = catalog.results(session, "vectors"), catalog.contents(session)
        wanted = _wanted(work, session, has, asked, {key.metric for key in standing})
        due = [
            (made, group)
            for made in catalog.vector_sets(session).values()
            if made.usable
            for group in groups(
                [m for m in wanted if not standing.get(Key("vectors", m, made.name))]
            )
        ]
        large = bool(due) and catalog.evaluated(session) > _WHOLE_JOB_ARTICLES

    def plan(reader: Reader, item: tuple[catalog.Product, Group]) -> Job:
        (made, group), path = item, folder / uuid.uuid4().hex
        items, what, settings = group.read(reader)
        vectors, lacking = read_vectors(reader, made.name, items.ids, path, what)
        keys, blocks = group.keys(made.name), work.workers.starmap if large else starmap
        call = (_measure, group, keys, items, path, vectors.shape, made.note, settings, blocks)
        run = measuring(reader, made.name, ",".join(group.names), settings)
        return Job(run, (_unranked, keys, lacking) if lacking else call, results=keys, scratch=path)

    with work.database.workspace.temporary() as folder:
        label, jobs = f"{dataset}: measuring vector sets", work.planned(dataset, due, plan)
        work.run(label, jobs, len(due), "this process" if large else "anywhere")


def _wanted(
    work: Work, session: Session, has: catalog.Contents, asked: Sequence[str], stored: set[str]
) -> list[str]:
    """The metrics asked for; else those that the data allows, and any that were ever measured."""
    known = registry.available(Metric)
    possible = {name for name in known if has.categories and name not in HUMAN_METRICS}
    if has.similarities > has.pooled:
        possible.add("human_spearman")
    if has.pooled or (has.similarities and JudgedQueries.read(Reader(session)).queries):
        possible.add("human_ndcg")
    for name in sorted(set(asked) - possible - stored):
        needs = "ratings of its kind (evalstore judge)" if name in HUMAN_METRICS else "categories"
        work.progress.notify(f"{session.dataset}: skipped {name}, which needs {needs}.")
    for name in sorted(stored - known.keys()):
        work.progress.notify(f"{session.dataset}: skipped {name}, whose plugin is not installed.")
    wanted = {name for name in possible if name in asked or known[name].default} | stored
    return [name for name in known if name in wanted and (name in asked or not asked)]


def _unranked(keys: Sequence[Key], note: str) -> Made:
    return Made({"results": result_rows(dict.fromkeys(keys, Estimate(None, note=note)))})


def _measure(
    group: Group,
    keys: Sequence[Key],
    items: Items,
    path: Path,
    shape: tuple[int, int],
    note: str | None,
    settings: Mapping[str, Any],
    run: BlockMap,
) -> Made:
    found = group.measure(items, FileMatrix(path, shape), settings, run)
    estimates = {key: found.estimates[key.metric] for key in keys}
    noted = {key: replace(e, note=joined(e.note, note)) for key, e in estimates.items()}
    tables = {"results": result_rows(noted)}
    if isinstance(items, Labelled):
        tables |= _details(found, keys[0].entrant, items.categories)
    return Made(tables)


def _details(found: Measurement, name: str, categories: list[str]) -> dict[str, pa.Table]:
    tables = {}
    if found.by_category:
        estimates = [estimate for some in found.by_category.values() for estimate in some]
        columns = {
            "vector_set": [name] * len(estimates),
            "metric": [metric for metric in found.by_category for _ in categories],
            "category": categories * len(found.by_category),
        }
        tables["category_results"] = pa.table(columns | boards.estimate_columns(estimates))
    if found.confusion is not None:
        own, other, shares = found.confusion
        tables["neighbor_shares"] = pa.table(
            {
                "vector_set": [name] * len(own),
                "category": pa.array(categories).take(own),
                "neighbor_category": pa.array(categories).take(other),
                "share": np.asarray(shares, float),
            }
        )
    return tables


def agree_with_people(work: Work, dataset: str) -> None:
    with work.reading(dataset) as session:
        measured = {key.metric for key in catalog.results(session, "vectors")}
        keys = [
            Key("metrics", "kendall", automatic, human)
            for human in sorted(measured & set(HUMAN_METRICS))
            for automatic in sorted(measured - set(HUMAN_METRICS))
        ]
        if all(map(catalog.results(session, "metrics").get, keys)):
            return
        reader = Reader(session)
        results, settings = reader.vector_results().to_pylist(), read_resampling(reader)
    run = measuring(reader, "metric_agreement", "order_agreement", settings)
    job = Job(run, (_agreement, keys, results, settings), results=keys)
    work.run(f"{dataset}: comparing metrics with people", [job], 1)


def _agreement(keys: list[Key], results: list[dict[str, Any]], settings: dict[str, Any]) -> Made:
    by_metric = defaultdict[str, dict[str, Estimate]](dict)
    for row in results:
        by_metric[row["metric"]][row["entrant"]] = boards.oriented(row)
    found = {}
    for key in keys:
        automatic, human = by_metric[key.entrant], by_metric[key.criterion]
        both = [name for name in automatic if name in human]
        sides = ([side[name] for name in both] for side in (automatic, human))
        found[key] = order_agreement(*sides, **settings)
    return Made({"results": result_rows(found)})
