"""Recording recipes, and building the vector sets that are missing or outdated."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, TooLittleDataError, UsageError
from evalstore.store import catalog
from evalstore.store.artifacts import with_digests
from evalstore.store.reader import Reader
from evalstore.store.runs import Run, to_json
from evalstore.store.staging import ArrowFile
from evalstore.vectors.corpus import Corpus, read_batches
from evalstore.workflows import corpora
from evalstore.workflows.jobs import Job, Made, Work, attempt
from evalstore.workflows.recipes import Recipe, Wording, default_grid, grid
from evalstore.workflows.workers import Place

Encoder = Callable[[list[str]], Any]
_MIDDLING_CORPUS_BYTES = 3 << 20
_VECTORS = pa.schema(
    {"article_id": pa.string(), "vector": pa.list_(pa.float32()), "checksum": pa.int64()}
)


def embed(
    work: Work, dataset: str, method: str, name: str | None, options: Mapping[str, Any]
) -> pa.Table:
    """Record a grid and build it. With several recipes, `name` is the prefix of their names."""
    with work.reading(dataset) as session:
        has = catalog.contents(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles. Ingest them first.')
    recipes = list(grid(method, has.language, options))
    for recipe in recipes:
        _check(recipe, has)
    named = {name if name and len(recipes) == 1 else r.name(name): r for r in recipes}
    if len(named) < len({to_json(recipe.to_json()) for recipe in recipes}):
        raise UsageError("Two of these recipes would share a name. Embed them one at a time.")
    record(work, dataset, named)
    corpora.record_externals(work, dataset)
    build(work, dataset, only=named)
    with work.reading(dataset) as session:
        return catalog.built(session, list(named))


def record_default_grid(work: Work, dataset: str) -> None:
    with work.reading(dataset) as session:
        has, any_set = catalog.contents(session), catalog.vector_sets(session)
    if not any_set and (has.categories > 1 or has.similarities):
        record(work, dataset, default_grid(has))


def _check(recipe: Recipe, has: catalog.Contents) -> None:
    """Refuse what is sure to fail, before it takes a name."""
    wording = recipe.wording
    if not {"title": has.titles, "body": has.bodies, "full": has.articles}[wording.text]:
        raise UsageError(f"No article has a {wording.text}. Use another --text.")
    if wording.pos:
        tokenizer = wording.tokenizer(has.language)
        tokenizer.words("a")
        corpora.dropper(wording, tokenizer)


def record(work: Work, dataset: str, recipes: Mapping[str, Recipe]) -> None:
    with work.writing(dataset) as session:
        taken = catalog.vector_sets(session)
        for name, recipe in recipes.items():
            stored = json.loads(to_json(recipe.to_json()))
            if name not in taken:
                catalog.add_vector_set(session, name, recipe.method, stored)
            elif (taken[name].method, taken[name].recipe) != (recipe.method, stored):
                raise UsageError(
                    f'The vector set "{name}" exists with another recipe. Pick another --name, '
                    "or remove it first."
                )


def build(work: Work, dataset: str, only: Collection[str] | None = None) -> None:
    corpora.renew_split(work, dataset)
    with work.reading(dataset) as session:
        due = {
            made.name: Recipe.from_json(made.method, made.recipe)
            for made in catalog.vector_sets(session).values()
            if made.recipe and made.due and (only is None or made.name in only)
        }
    if not due:
        return
    work.progress.notify(f"{dataset}: building {', '.join(due)}.")
    with work.database.workspace.temporary() as folder:
        written: dict[Wording, tuple[Path, Reader]] = {}
        places: dict[Place, list[Job]] = {}

        def plan(job: Job, recipe: Recipe) -> Made:
            embedder, wording = recipe.embedder, recipe.wording
            if wording not in written:
                path = folder / f"corpus-{len(written)}"
                written[wording] = path, corpora.write_corpus(work, dataset, wording, path)
            corpus, read = written[wording]
            job.run.inputs = sorted({*job.run.inputs, *read.inputs}, key=repr)
            job.call = (_embed, embedder, recipe.settings, corpus, job.files["vectors"])
            local: Place = "this machine" if recipe.model_file else "anywhere"
            places.setdefault("all cores" if embedder.multithreaded else local, []).append(job)
            return Made()

        for index, (name, recipe) in enumerate(due.items()):
            job = Job(_run(work, dataset, name, recipe), (), {"vectors": folder / str(index)})
            if (planned := attempt(plan, job, recipe)).status != "done":
                work.finish(job, planned)
        work.store()
        for place, jobs in places.items():
            jobs.sort(key=_effort, reverse=True)
            work.run(f"{dataset}: building vector sets", jobs, len(jobs), place)


def _effort(job: Job) -> float:
    """Long jobs go first, so that no core is left waiting for one at the end."""
    _, _, settings, corpus, _ = job.call
    # A small corpus is trained on for more epochs, so it takes about as long as a middling one.
    size = max(corpus.stat().st_size, _MIDDLING_CORPUS_BYTES)
    return float(size * (300 + (settings.get("dim") or 300)) if "epochs" in settings else 0)


def _run(work: Work, dataset: str, name: str, recipe: Recipe) -> Run:
    with work.reading(dataset) as session:
        reader = Reader(session)
        read_recipe(reader, name, recipe)
    settings = asdict(recipe.wording) | recipe.settings
    seed = settings.pop("seed", None)
    return Run(dataset, "embed", name, recipe.method, reader.inputs, settings, seed)


def read_recipe(reader: Reader, name: str, recipe: Recipe) -> None:
    reader.depend(f"recipe:{name}")
    reader.methods(f"embedder:{recipe.method}", *(f"file:{file}" for file in recipe.files))


def fit(embedder: registry.Embedder, settings: Mapping[str, Any], corpus: Path) -> Encoder:
    encoder: Encoder = embedder.function(Corpus(corpus), embedder.settings(**settings))
    return encoder


def _embed(
    embedder: registry.Embedder, settings: Mapping[str, Any], corpus: Path, output: Path
) -> Made:
    encoder, dims = fit(embedder, settings, corpus), set[int]()

    def batches() -> Iterator[pa.RecordBatch]:
        for ids, texts in read_batches(corpus):
            vectors = _checked(encoder(texts), ids)
            dims.add(vectors.shape[1])
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            rows = {"id": ids, "vector": lists.cast(_VECTORS.field("vector").type)}
            yield with_digests("vectors", pa.record_batch(rows))

    ArrowFile.write(output, pa.RecordBatchReader.from_batches(_VECTORS, batches()))
    if not dims:
        raise TooLittleDataError("there are no articles")
    if len(dims) > 1:
        raise EvalstoreError(f"its vectors differ in length: {sorted(dims)}")
    details = getattr(encoder, "details", {}) | {"dim": dims.pop()}
    return Made(details=details, note=getattr(encoder, "note", None))


def _checked(given: Any, ids: Sequence[str]) -> np.ndarray:
    vectors = np.ascontiguousarray(given, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(ids) or not vectors.shape[1]:
        raise EvalstoreError(f"it gave an array of shape {vectors.shape} for {len(ids)} texts")
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise EvalstoreError(f'the vector of article "{ids[int(finite.argmin())]}" is not finite')
    return vectors
