"""Recording the recipes of vector sets, and building the sets that are missing or outdated."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, TooLittleDataError, UsageError
from evalstore.inputs import KINDS
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.store import catalog, tables
from evalstore.store.arrow_files import write_arrow
from evalstore.store.reader import Input, Reader
from evalstore.store.spool import to_json
from evalstore.vectors.corpus import Corpus, read_batches
from evalstore.workflows.vectors import corpora, split
from evalstore.workflows.vectors.recipes import Recipe, Wording

Encoder = Callable[[list[str]], Any]
_MIDDLING_CORPUS_BYTES = 3 << 20
_VECTORS = pa.schema(map(tables.vectors.arrow.field, ("article_id", "vector", "checksum")))


def record(runner: Runner, dataset: str, recipes: Mapping[str, Recipe]) -> None:
    with runner.writing(dataset) as session:
        taken = catalog.vector_sets(session)
        last = max(session.counts(tables.vector_sets, "position", where="position > 0"), default=0)
        for position, (name, recipe) in enumerate(recipes.items(), last + 1):
            text = to_json(recipe.to_json())
            if name not in taken:
                row = {
                    "vector_set": name,
                    "method": recipe.method,
                    "recipe": text,
                    "position": position,
                }
                row |= {"text": recipe.wording.text, "pos": recipe.wording.pos}
                session.insert(tables.vector_sets, [row | {"dim": recipe.settings.get("dim")}])
            elif (taken[name].method, taken[name].recipe) != (recipe.method, json.loads(text)):
                raise UsageError(
                    f'The vector set "{name}" exists with another recipe. Pick another --name, '
                    "or remove it first."
                )


def build(runner: Runner, dataset: str, only: Collection[str] | None = None) -> None:
    split.renew_if_due(runner, dataset)
    with runner.reading(dataset) as session:
        picked = {} if only is None else {"vector_set": list(only)}
        rows = session.table(
            session.select(tables.vector_sets, where="recipe is not null", **picked)
        )
        sets = catalog.vector_sets(session)
    rows, embedders, due = (
        rows.drop_columns(["dataset", "run_id"]),
        registry.available(registry.Embedder),
        {},
    )
    for number, name in enumerate(rows["vector_set"].to_pylist()):
        embedder, owed = embedders.get(sets[name].method), sets[name].state.due
        if embedder and (owed or not embedder.version):
            due[name] = rows[number : number + 1]
        elif owed:
            runner.progress.notify(f"{dataset}: skipped {name}: its plugin is not installed.")
    if not due:
        return
    runner.progress.notify(f"{dataset}: building {', '.join(sorted(due))}.")
    with runner.temporary() as folder:
        written: dict[Wording, tuple[Path, set[Input]]] = {}
        places = defaultdict[Place, list[tuple[Job, partial[Outcome]]]](list)

        def plan(job: Job, recipe: Recipe) -> None:
            with runner.reader(job) as reader:
                depend_on(reader, job.name, recipe)
            embedder, wording = recipe.embedder, recipe.wording
            if wording not in written:
                path = folder / f"corpus-{len(written)}"
                written[wording] = path, corpora.write_corpus(runner, dataset, wording, path)
            corpus, inputs = written[wording]
            job.inputs |= inputs
            call = partial(
                _embed, embedder, recipe.settings, corpus, job.files["vectors"], due[job.name]
            )
            local: Place = "this machine" if recipe.model_file else "anywhere"
            places["all cores" if embedder.multithreaded else local].append((job, call))

        for index, name in enumerate(due):
            recipe = Recipe.from_json(sets[name].method, sets[name].recipe)
            job = Job(
                dataset, "embed", name, recipe.method, asdict(recipe.wording) | recipe.settings
            )
            job.owes, job.clears = {"vector_sets": due[name]}, {"vectors": {"vector_set": name}}
            job.files = {"vectors": folder / str(index)}
            runner.prepare(job, partial(plan, job, recipe))
        runner.store()
        for place, jobs in places.items():
            jobs.sort(key=lambda planned: _effort(*planned[1].args[1:3]), reverse=True)
            runner.run(f"{dataset}: building vector sets", jobs, len(jobs), place)


def _effort(settings: Mapping[str, Any], corpus: Path) -> float:
    """Long jobs go first, so that no core is left waiting for one at the end."""
    # A small corpus is trained on for more epochs, so it takes about as long as a middling one.
    size = max(corpus.stat().st_size, _MIDDLING_CORPUS_BYTES)
    return float(size * (300 + (settings.get("dim") or 300)) if "epochs" in settings else 0)


def depend_on(reader: Reader, name: str, recipe: Recipe) -> None:
    reader.depend(f"recipe:{name}", *(f"file:{file}" for file in recipe.files))
    reader.depend(*recipe.embedder.digests)


def fit(embedder: registry.Embedder, settings: Mapping[str, Any], corpus: Path) -> Encoder:
    encoder: Encoder = embedder.function(Corpus(corpus), embedder.settings(**settings))
    return encoder


def _embed(
    embedder: registry.Embedder,
    settings: Mapping[str, Any],
    corpus: Path,
    output: Path,
    row: pa.Table,
) -> Outcome:
    """`row` is the set's own, which gets the dimension that its vectors turn out to have."""
    encoder, dims = fit(embedder, settings, corpus), set[int]()

    def batches() -> Iterator[pa.RecordBatch]:
        for ids, texts in read_batches(corpus):
            vectors = _checked(encoder(texts), ids)
            dims.add(vectors.shape[1])
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            rows = {"article_id": ids, "vector": lists.cast(_VECTORS.field("vector").type)}
            yield KINDS["vectors"].with_digests(pa.record_batch(rows))

    write_arrow(pa.RecordBatchReader.from_batches(_VECTORS, batches()), output)
    if not dims:
        raise TooLittleDataError("there are no articles")
    if len(dims) > 1:
        raise EvalstoreError(f"its vectors differ in length: {sorted(dims)}")
    row = row.drop_columns("dim").append_column("dim", pa.array(dims, pa.int32()))
    details = getattr(encoder, "details", {}) | {"dim": dims.pop()}
    return Outcome({"vector_sets": row}, details, getattr(encoder, "note", None))


def _checked(given: Any, ids: Sequence[str]) -> np.ndarray:
    vectors = np.ascontiguousarray(given, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(ids) or not vectors.shape[1]:
        raise EvalstoreError(f"it gave an array of shape {vectors.shape} for {len(ids)} texts")
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise EvalstoreError(f'the vector of article "{ids[int(finite.argmin())]}" is not finite')
    return vectors
