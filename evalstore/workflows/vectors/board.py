"""The vector board: every set under every metric, and how well the metrics agree with people."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore import registry
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.registry import Metric
from evalstore.stats.estimate import Estimate
from evalstore.stats.ordering import order_agreement
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key, result_rows
from evalstore.store.session import Session
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics import Measurement, estimators
from evalstore.vectors.metrics.estimators import Categories, Items, Tagged
from evalstore.vectors.metrics.labelled import BlockMap
from evalstore.workflows import slices
from evalstore.workflows.boards import INAPPLICABLE, board_job
from evalstore.workflows.vectors import items as reading

# A larger set is measured in this process, with its blocks of distances spread over the workers.
_WHOLE_JOB_ARTICLES = 10_000
# Of all jobs together, whose vectors then wait on disk.
_VALUES_AT_ONCE = 100_000_000
_CHEAP, _LABELLED = ("categories", "titles"), ("rated pairs", "rated queries", "queries", "related")
_SLICED = ("neighbor_precision", "human_spearman", "human_ndcg")


@dataclass(frozen=True)
class Group:
    """Metrics that one job gives, because they share an estimator and so its passes."""

    metrics: tuple[Metric, ...]

    @property
    def names(self) -> list[str]:
        return [metric.name for metric in self.metrics]

    @property
    def lower_is_better(self) -> list[str]:
        return [metric.name for metric in self.metrics if not metric.higher_is_better]

    def read(self, reader: Reader) -> tuple[Items, dict[str, Any]]:
        """The items, and the settings to measure them with."""
        reader.depend(*(name for metric in self.metrics for name in metric.digests))
        settings, needs = reader.resampling(), self.metrics[0].needs
        if needs in ("categories", "tags") and self.metrics[0].estimator:
            settings["exact"] = reader.setting("exact")
        return reading.READERS[needs](reader), settings

    def measure(
        self,
        items: Items,
        vectors: FileMatrix,
        settings: Mapping[str, Any],
        run: BlockMap = starmap,
    ) -> Measurement:
        first = self.metrics[0]
        estimator: Callable[..., Measurement] = first.estimator or partial(
            estimators.by_function, first.bound
        )
        return estimator(self.names, vectors, items, run=run, **settings)


def groups(metrics: Sequence[Metric]) -> list[Group]:
    together = defaultdict[object, list[Metric]](list)
    for metric in metrics:
        together[metric.estimator or metric.name].append(metric)
    return [Group(tuple(some)) for some in together.values()]


@contextmanager
def measuring(runner: Runner, dataset: str, metrics: Sequence[Metric]) -> Iterator[None]:
    """Measure the sets: small ones in workers while the block runs, and others before it."""
    wanted = [metric for metric in metrics if metric.needs in reading.READERS]
    with runner.reading(dataset) as session:
        states = results.states(session, "vectors")
        columns = slices.stored(session, "article")
        due: list[tuple[catalog.Entrant, Group, list[Key]]] = []
        for name, vector_set in catalog.vector_sets(session).items():
            keys = {m.name: Key("vectors", m.name, name) for m in wanted if vector_set.state.usable}
            owed = [
                m for m in wanted if m.name in keys and (states[keys[m.name]].due or not m.version)
            ]
            due += ((vector_set, g, [keys[metric] for metric in g.names]) for g in groups(owed))
            # Slices are a job of their own, so that a changed label outdates nothing else.
            for metric in (m for m in wanted if m.name in keys and m.name in _SLICED):
                places = [
                    keys[metric.name]._replace(sliced_by=by, slice=s)
                    for by in columns
                    for s in columns[by]
                ]
                if any(states[key].due for key in places):
                    due.append((vector_set, Group((metric,)), places))
        large = bool(due) and session.count(tables.splits, side="eval") > _WHOLE_JOB_ARTICLES
        few = bool(due) and not large and len(due) * _most_values(session) <= _VALUES_AT_ONCE

    def jobs() -> Iterator[tuple[Job, partial[Outcome]]]:
        for vector_set, group, keys in due:
            name, path, sliced = vector_set.name, folder / uuid.uuid4().hex, keys[0].sliced_by
            job = board_job(dataset, name, ",".join(group.names), keys, group.lower_is_better)
            with runner.reader(job) as reader:
                items, settings = group.read(reader)
                vectors, lacking = reading.read_vectors(reader, name, items, path)
                members = {by: reader.slices("article", by) for by in columns if sliced}
            job.settings, job.scratch = group.metrics[0].described | settings, path
            blocks = runner.workers.starmap if large else starmap
            measure = partial(_measure, group, items, path, vectors.shape, settings, blocks)
            if sliced:
                rows = {key: _rows(members[key.sliced_by].get(key.slice), items) for key in keys}
                call = partial(_in_slices, measure, rows, len(items.ids))
            else:
                call = partial(_as_a_whole, measure, group, vector_set, items)
                job.clears = {
                    tables.category_results.name: {"vector_set": name, "metric": group.names}
                }
                if "neighbor_precision" in group.names:
                    job.clears[tables.neighbor_shares.name] = {"vector_set": name}
            yield job, partial(_incomplete, group, keys, lacking) if lacking else call

    with runner.temporary() as folder:
        label = f"{dataset}: measuring vector sets"
        if few:
            with runner.beside(label, jobs(), len(due)):
                yield
        else:
            runner.run(label, jobs(), len(due), "this process" if large else "anywhere")
            yield


def _most_values(session: Session) -> int:
    """That one job can read."""
    widest = session.value("select max(dim) from vector_sets where dataset = :dataset") or 0
    return session.count(tables.articles) * int(widest)


def _incomplete(group: Group, keys: Sequence[Key], note: str) -> Outcome:
    found = dict.fromkeys(keys, Estimate(None, note=note, unranked="incomplete"))
    return Outcome({"results": result_rows(found, group.lower_is_better)})


def _measure(
    group: Group,
    items: Items,
    path: Path,
    shape: tuple[int, int],
    settings: Mapping[str, Any],
    run: BlockMap,
) -> Measurement:
    return group.measure(items, FileMatrix(path, shape), settings, run)


def _rows(members: pa.Array | None, items: Items) -> np.ndarray:
    found = pa.array([], pa.int64()) if members is None else pc.index_in(members, items.ids)
    return np.asarray(found.drop_null(), np.int64)


def _in_slices(
    measure: Callable[[], Measurement], rows: dict[Key, np.ndarray], size: int
) -> Outcome:
    whole, found = measure(), {}
    for key, some in rows.items():
        members = np.zeros(size, bool)
        members[some] = True
        found[key] = whole.within(members) if whole.within and len(some) else INAPPLICABLE
    return Outcome({"results": result_rows(found)})


def _as_a_whole(
    measure: Callable[[], Measurement], group: Group, vector_set: catalog.Entrant, items: Items
) -> Outcome:
    found = measure()
    noted = {
        Key("vectors", name, vector_set.name): e.noted(vector_set.note)
        for name, e in found.estimates.items()
    }
    rows = {"results": result_rows(noted, group.lower_is_better)}
    if isinstance(items, Categories | Tagged):
        rows |= _by_category(found, vector_set.name, items.categories.unique())
    return Outcome(rows)


def _by_category(found: Measurement, name: str, categories: pa.Array) -> dict[str, pa.Table]:
    rows = {}
    if found.by_category:
        estimates = [estimate for some in found.by_category.values() for estimate in some]
        columns = {
            "vector_set": [name] * len(estimates),
            "metric": [metric for metric in found.by_category for _ in categories],
            "category": categories.to_pylist() * len(found.by_category),
        }
        rows["category_results"] = pa.table(columns | results.estimate_columns(estimates))
    if found.confusion is not None:
        own, other, shares = found.confusion
        pairs = {"category": categories.take(own), "neighbor_category": categories.take(other)}
        shared = {"vector_set": [name] * len(own), "share": np.asarray(shares, float)}
        rows["neighbor_shares"] = pa.table(pairs | shared)
    return rows


def agree_with_people(runner: Runner, dataset: str) -> None:
    """Kendall's τ between the orders of the sets by each cheap metric and each with labels."""
    with runner.reading(dataset) as session:
        directions, states = results.directions(session), results.states(session, "metrics")
        known = registry.available(Metric)
        # Recall and reciprocal rank would only repeat what nDCG says.
        needs = {
            n: known[n].needs if n in known else "categories"
            for n in directions.keys() - {"search_recall", "search_mrr"}
        }
        keys = [
            Key("metrics", "kendall", cheap, labelled)
            for labelled in sorted(name for name in needs if needs[name] in _LABELLED)
            for cheap in sorted(name for name in needs if needs[name] in _CHEAP)
        ]
        if not any(states[key].due for key in keys):
            return
        job = board_job(dataset, "metric_agreement", "order_agreement", keys)
        reader = Reader(session, job.inputs)
        job.settings = reader.resampling()
        reader.depend("results:vectors")
        whole = "dataset = :dataset and board = 'vectors' and sliced_by = ''"
        reader.follow(reader.read_by(f"select run_id from results where {whole}"))
        standing = results.states(session, "vectors")
        by_metric = defaultdict[str, dict[str, Estimate]](dict)
        for key, found in sorted(results.read(session, board="vectors", sliced_by="").items()):
            if standing[key].usable and found.value is not None:
                by_metric[key.metric][key.entrant] = results.oriented(found, directions[key.metric])
    call = partial(_agreement, keys, by_metric, job.settings)
    runner.run(f"{dataset}: comparing metrics with people", [(job, call)], 1, "nearby")


def _agreement(
    keys: list[Key], by_metric: dict[str, dict[str, Estimate]], settings: Mapping[str, Any]
) -> Outcome:
    found = {}
    for key in keys:
        automatic, human = by_metric[key.entrant], by_metric[key.criterion]
        both = [name for name in automatic if name in human]
        found[key] = order_agreement(
            *([side[n] for n in both] for side in (automatic, human)), **settings
        )
    return Outcome({"results": result_rows(found)})
