"""The vector board's searches: by queries, by articles, by titles, and against a set's parent."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.registry import Metric, is_built_in
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import mean_of_items
from evalstore.store import catalog, results, tables
from evalstore.store.arrow_files import read_parquet
from evalstore.store.catalog import BM25
from evalstore.store.reader import Input, Reader
from evalstore.store.results import Key, result_rows
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.labelled import BlockMap
from evalstore.vectors.metrics.retrieval import Found, by_vectors
from evalstore.vectors.similarity import COSINE
from evalstore.workflows import slices
from evalstore.workflows.boards import INAPPLICABLE, board_job
from evalstore.workflows.vectors import corpora, due, searches
from evalstore.workflows.vectors.recipes import Wording
from evalstore.workflows.vectors.searches import Search

# With more cosines than this, a search has its blocks spread over the workers. With fewer, it is
# done sooner than a worker can start.
_WHOLE_JOB_COSINES = 200_000_000
_FEW_COSINES = 1_000_000
_WORDS = Wording(pos="content")


def measure_searches(runner: Runner, dataset: str, metrics: Sequence[Metric]) -> None:
    for needs in searches.READERS:
        if some := [metric for metric in metrics if metric.needs == needs]:
            _measure(runner, dataset, needs, some)


@dataclass(frozen=True)
class _Task:
    """One entrant's part, which a worker turns into rows."""

    entrant: str
    metrics: Sequence[Metric]
    keys: list[Key]
    settings: Mapping[str, Any]
    note: str | None = None

    def without_values(self, estimate: Estimate) -> Outcome:
        return self._outcome(dict.fromkeys(self.keys, estimate))

    def _outcome(self, found: Mapping[Key, Estimate], **rows: pa.Table) -> Outcome:
        lower = [metric.name for metric in self.metrics if not metric.higher_is_better]
        return Outcome({"results": result_rows(found, lower), **rows})

    def measured(
        self, search: Search, found: Found, members: Mapping[tuple[str, str], np.ndarray]
    ) -> Outcome:
        estimates, rows, everyone = {}, [], np.arange(len(search.queries))
        yardsticks = Found.by_chance(search.judged), Found.at_best(search.judged)
        for metric in self.metrics:
            values, chance, best = (
                np.asarray(metric.bound(f), float) for f in (found, *yardsticks)
            )
            names = {"vector_set": self.entrant, "metric": metric.name}
            columns = {name: pa.repeat(value, len(values)) for name, value in names.items()}
            rows.append(pa.table(columns | {"query": search.names, "value": values}))
            for key in (key for key in self.keys if key.metric == metric.name):
                some = members.get(
                    (key.sliced_by, key.slice), everyone[: 0 if key.sliced_by else None]
                )
                estimates[key] = INAPPLICABLE
                if len(values[some]):
                    mean = mean_of_items(values[some], **self.settings).noted(self.note)
                    estimates[key] = replace(
                        mean, chance=chance[some].mean(), best=best[some].mean()
                    )
        return self._outcome(estimates, query_values=pa.concat_tables(rows))


def _measure(runner: Runner, dataset: str, needs: str, metrics: Sequence[Metric]) -> None:
    of: slices.Of = "query" if needs == "queries" else "article"
    with runner.reading(dataset) as session:
        sets, states = catalog.vector_sets(session), results.states(session, "vectors")
        names = [name for name, each in sets.items() if each.state.usable]
        names += [BM25] * (needs in searches.BY_WORDS and BM25 not in sets)
        columns = {slices.WHOLE: [slices.WHOLE]} | slices.stored(session, of)
        places = [
            Key("vectors", m.name, "", "", "", by, s)
            for m in metrics
            for by in columns
            for s in columns[by]
        ]
        keys = {name: [key._replace(entrant=name) for key in places] for name in names}
        unversioned = not all(metric.version for metric in metrics)
        if not (
            names := [n for n in names if unversioned or any(states[key].due for key in keys[n])]
        ):
            return
        (shared := Reader(session)).depend(*(name for metric in metrics for name in metric.digests))
        settings, common = shared.resampling(), searches.READERS[needs](shared)
        sliced = {
            (by, name): ids for by in columns if by for name, ids in shared.slices(of, by).items()
        }
        parents = dict(session.find(tables.vector_sets, "vector_set", "parent"))
        similarities = dict(session.find(tables.vector_sets, "vector_set", "similarity"))
    cosines = len(common.queries) * len(common.candidates)
    run = runner.workers.starmap if cosines > _WHOLE_JOB_COSINES else starmap
    by_parent: dict[str, tuple[Search | str, set[Input]]] = {}

    def call(job: Job, task: _Task) -> partial[Outcome]:
        name, search, parent = task.entrant, common, parents.get(task.entrant)
        imported = name in sets and not sets[parent or name].recipe
        if (needs == "parent" and not parent) or (needs == "titles" and imported):
            return partial(task.without_values, INAPPLICABLE)
        if parent and needs == "parent":
            if parent not in by_parent:
                by_parent[parent] = searches.of_parent(
                    runner.database, dataset, common, parent, folder
                )
            found, inputs = by_parent[parent]
            job.inputs |= inputs
            if isinstance(found, str):
                return partial(
                    task.without_values, Estimate(None, note=found, unranked="incomplete")
                )
            search = found
        if not len(search.queries):
            return partial(task.without_values, Estimate(None, note="there is no query"))
        members = {
            place: np.sort(np.asarray(pc.index_in(ids, search.names).drop_null(), np.int64))
            for place, ids in sliced.items()
        }
        job.scratch = path = folder / uuid.uuid4().hex
        if name not in sets:
            _write_words(runner, job, needs, path)
            return partial(_by_words, task, search, members, path)
        with runner.reader(job) as reader:
            asked = path.with_suffix(".queries")
            vectors, lacking = searches.read_vectors(reader, name, search.candidates, path)
            _, unasked = searches.read_vectors(reader, name, search.queries, asked)
        if note := lacking or unasked:
            hint = "; ingest vectors --of queries" * (imported and not lacking)
            return partial(
                task.without_values, Estimate(None, note=note + hint, unranked="incomplete")
            )
        # A parent's neighbours are those by cosine, as the category metrics have them.
        similarity = COSINE if needs == "parent" else similarities[name] or COSINE
        files = asked, path, vectors.shape[1]
        return partial(_by_vectors, task, search, members, *files, run, similarity)

    def jobs() -> Iterator[tuple[Job, partial[Outcome]]]:
        for name in names:
            task = _Task(
                name, metrics, keys[name], settings, sets[name].note if name in sets else None
            )
            lower = [metric.name for metric in metrics if not metric.higher_is_better]
            job = board_job(
                dataset, name, ",".join(metric.name for metric in metrics), keys[name], lower
            )
            job.inputs, job.settings = set(shared.inputs), metrics[0].described | settings
            job.clears = {
                tables.query_values.name: {"vector_set": name, "metric": [m.name for m in metrics]}
            }
            yield job, call(job, task)

    with runner.temporary() as folder:
        place = _place(runner, len(names), cosines, metrics)
        runner.run(f"{dataset}: searching by {needs}", jobs(), len(names), place)


def _place(runner: Runner, jobs: int, cosines: int, metrics: Sequence[Metric]) -> Place:
    if cosines > _WHOLE_JOB_COSINES:
        return "this process"
    if runner.workers.cluster:
        return "anywhere"
    if not all(map(is_built_in, metrics)):
        return "as it is"
    if cosines < _FEW_COSINES:
        return "nearby"
    return "threads" if jobs > runner.workers.cores else "as it is"


def _by_vectors(
    task: _Task,
    search: Search,
    members: Mapping[tuple[str, str], np.ndarray],
    queries: Path,
    candidates: Path,
    dim: int,
    run: BlockMap,
    similarity: str,
) -> Outcome:
    asked, vectors = (
        FileMatrix(queries, (len(search.queries), dim)),
        FileMatrix(candidates, (len(search.candidates), dim)),
    )
    return task.measured(
        search, by_vectors(search.judged, asked, vectors, run, similarity), members
    )


def _write_words(runner: Runner, job: Job, needs: str, path: Path) -> None:
    with runner.reader(job) as reader:
        reader.depend(BM25)
        reader.languages()
        items = due.items(reader, [needs], None)
    corpora.write_texts(runner, job.dataset, _WORDS, items, path)


def _by_words(
    task: _Task, search: Search, members: Mapping[tuple[str, str], np.ndarray], path: Path
) -> Outcome:
    from evalstore.vectors.metrics.bm25 import by_bm25

    def of_role(role: str, ids: pa.Table) -> Iterator[tuple[np.ndarray, list[str]]]:
        places = {id_: place for place, id_ in enumerate(ids["id"].to_pylist())}
        for batch in read_parquet(path):
            batch = batch.filter(pc.field("role") == role)
            found = np.array([places.get(id_, -1) for id_ in batch["id"].to_pylist()], np.int64)
            if (found >= 0).any():
                yield found[found >= 0], batch["text"].filter(found >= 0).to_pylist()

    queries = np.full(len(search.queries), "", object)
    for rows, texts in of_role(search.queries["role"][0].as_py(), search.queries):
        queries[rows] = texts
    found = by_bm25(search.judged, queries.tolist(), partial(of_role, "article", search.candidates))
    return task.measured(search, found, members)
