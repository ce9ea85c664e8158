"""`Store.encode`: new text in a built set's space. And the rest of a costly set's articles."""

from collections.abc import Sequence

import numpy as np

from evalstore.errors import EvalstoreError, UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.shrinking import Settings
from evalstore.workflows.methods import record_methods
from evalstore.workflows.vectors import (
    building,
    corpora,
    due,
    encoding,
    items,
    models,
    same_model,
    shrunken,
)
from evalstore.workflows.vectors.recipes import Recipe

_LOCAL_BATCH = 1000


def encode(
    runner: Runner, dataset: str, name: str, texts: Sequence[str], *, queries: bool
) -> np.ndarray:
    with runner.reading(dataset) as session:
        sets, languages = catalog.vector_sets(session), catalog.languages(session)
    if name not in sets:
        raise UsageError(f'There is no vector set "{name}". See evalstore status.')
    if not sets[name].recipe:
        raise UsageError(f'"{name}" was imported, so it has no model to encode text with.')
    recipe = Recipe.from_json(sets[name].method, sets[name].recipe)
    record_methods(runner, dataset)
    if recipe.parent:
        whole = encode(runner, dataset, recipe.parent, texts, queries=queries)
        _bring_up_to_date(runner, dataset, name)
        with (
            runner.temporary() as folder,
            runner.reading(dataset) as session,
            runner.workers.here(),
        ):
            return shrunken.shrinker(Reader(session), Settings(**recipe.settings), folder)[0](whole)
    encoder = _encoder(runner, dataset, name, recipe)
    with runner.reading(dataset) as session:
        dim = session.first(tables.vector_sets, "dim", vector_set=name)
    given = list(map(corpora.reading(recipe.wording, languages), texts))
    rows = [row for row, text in enumerate(given) if text.strip()]
    size, found = recipe.settings.get("batch_size", _LOCAL_BATCH), []
    for start in range(0, len(rows), size):
        some = [given[row] for row in rows[start : start + size]]
        found.append(encoding.as_matrix(encoding.encoded(encoder, some, queries=queries)["vector"]))
    vectors = np.zeros((len(given), found[0].shape[1] if found else dim or 0), np.float32)
    vectors[rows] = np.concatenate(found) if found else 0
    return vectors


def _encoder(runner: Runner, dataset: str, name: str, recipe: Recipe) -> Encoder:
    embedder = recipe.embedder
    if not embedder.trained:
        encoder = models.fit(embedder, recipe.settings, None, runner.endpoint, runner.device)
        with runner.reading(dataset) as session:
            model = session.first(tables.vector_sets, "model", vector_set=name)
        if embedder.remote and same_model.has_changed(runner, dataset, model):
            raise EvalstoreError(f"{name}: {same_model.refusal(name, recipe)}")
        return encoder
    if not (embedder.load and embedder.version):
        raise UsageError(
            f'The model of "{name}" is not kept: its plugin needs a version and `load`.'
        )
    for lost in (False, True):
        if lost:
            # Training again may give another space, so the stored vectors are made again too.
            with runner.writing(dataset) as session:
                session.update(tables.vector_sets, {"run_id": None}, vector_set=name)
        _bring_up_to_date(runner, dataset, name)
        with runner.reading(dataset) as session:
            if kept := models.kept(runner.database, Reader(session), name, recipe):
                return kept[1]
    raise EvalstoreError(
        f'The model of "{name}" cannot be kept. Is the folder beside the store writable?'
    )


def _bring_up_to_date(runner: Runner, dataset: str, name: str) -> None:
    with runner.reading(dataset) as session:
        needs = {metric.needs for metric in items.wanted_metrics(session)}
        owed = catalog.vector_sets(session)[name].state.due
    if owed:
        building.build(runner, dataset, needs, only=[name])
    with runner.reading(dataset) as session:
        if not (found := catalog.vector_sets(session)[name]).state.usable:
            raise EvalstoreError(f'"{name}" cannot be built: {found.note or "its parent cannot"}.')


def partial_sets(database: Database, dataset: str, names: Sequence[str]) -> list[str]:
    """Those of the named sets, or of all, that have only the articles which results needed."""
    with database.reading(dataset) as session:
        lazy = session.counts(tables.vector_sets, "vector_set", lazy=True)
        sizes, articles = (
            session.counts(tables.vectors, "vector_set", vector_set=list(lazy)),
            session.count(tables.articles),
        )
    return [name for name in lazy if name in (names or lazy) and sizes.get(name, 0) < articles]


def complete(runner: Runner, dataset: str, names: Sequence[str]) -> None:
    record_methods(runner, dataset)
    building.build(runner, dataset, [due.EVERY_ARTICLE], only=names)
