"""`Store.encode`: new text in a built set's space. And the rest of a costly set's articles."""

from collections.abc import Sequence
from dataclasses import replace

from evalstore.boards.vectors import yardsticks
from evalstore.errors import EvalstoreError, UsageError
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import one_core
from evalstore.makers.loop import make
from evalstore.makers.methods import record_methods
from evalstore.makers.vectors import building, models, same_model, shrunken, texts_due
from evalstore.makers.vectors.recipes import Recipe
from evalstore.makers.vectors.text_model import Model
from evalstore.store import catalog, entrants, tables
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.shrinking import Settings, Shrinker


def model_of(runner: Runner, dataset: str, name: str) -> Model:
    with runner.reading(dataset) as session:
        sets = entrants.vector_sets(session)
        languages = catalog.languages(session)
    if name not in sets:
        raise UsageError(f'There is no vector set "{name}". See evalstore status.')
    if not sets[name].recipe:
        raise UsageError(f'"{name}" was imported, so it has no model to encode text with.')
    recipe = Recipe.from_json(sets[name].method, sets[name].recipe)
    record_methods(runner, dataset)
    if recipe.parent:
        whole = model_of(runner, dataset, recipe.parent)
        _bring_up_to_date(runner, dataset, name)
        return replace(whole, shrinker=shrinker_of(runner, dataset, recipe))
    encoder = _encoder(runner, dataset, name, recipe)
    with runner.reading(dataset) as session:
        dim = session.first(tables.vector_sets, "dim", vector_set=name)
    return Model(recipe, languages, dim or 0, encoder)


def shrinker_of(runner: Runner, dataset: str, recipe: Recipe) -> Shrinker:
    with runner.temporary() as folder, runner.reading(dataset) as session, one_core():
        shrinker, _ = shrunken.shrinker(Reader(session), Settings(**recipe.settings), folder)
    return shrinker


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
                return kept.encoder
    raise EvalstoreError(
        f'The model of "{name}" cannot be kept. Is the folder beside the store writable?'
    )


def _bring_up_to_date(runner: Runner, dataset: str, name: str) -> None:
    with runner.reading(dataset) as session:
        needs = yardsticks.wanted_needs(session)
        is_due = entrants.vector_sets(session)[name].state.due
    if is_due:
        make(runner, building.makers(runner, dataset, needs, only=[name]))
    with runner.reading(dataset) as session:
        vector_set = entrants.vector_sets(session)[name]
    if not vector_set.state.usable:
        raise EvalstoreError(f'"{name}" cannot be built: {vector_set.note or "its parent cannot"}.')


def partial_sets(database: Database, dataset: str, names: Sequence[str]) -> list[str]:
    """Those of the named sets, or of all, that have only the articles which results needed."""
    with database.reading(dataset) as session:
        lazy = list(session.counts(tables.vector_sets, "vector_set", lazy=True))
        sizes = session.counts(tables.vectors, "vector_set", vector_set=lazy)
        articles = session.count(tables.articles)
    return [name for name in lazy if name in (names or lazy) and sizes.get(name, 0) < articles]


def complete(
    runner: Runner, dataset: str, names: Sequence[str], need: str = texts_due.EVERY_ARTICLE
) -> None:
    record_methods(runner, dataset)
    make(runner, building.makers(runner, dataset, [need], only=names))
