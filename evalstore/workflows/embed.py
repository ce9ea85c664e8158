"""`embed`: record a grid of recipes, and build their vector sets."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from evalstore.boards.vectors import yardsticks
from evalstore.endpoints import Bill
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.makers import loop
from evalstore.makers.methods import record_methods
from evalstore.makers.vectors import building, corpora
from evalstore.makers.vectors.grids import grid
from evalstore.makers.vectors.recipes import Recipe
from evalstore.store import catalog, entrants, tables
from evalstore.store.spool import to_json

_BUILT = """
    select vector_set, dim, status, round(seconds, 1) as seconds, note
    from vector_sets left join runs using (dataset, run_id)
    where dataset = :dataset and list_contains(:names, vector_set) order by vector_set
"""


def embed(
    runner: Runner, dataset: str, method: str, name: str | None, options: Mapping[str, Any]
) -> pa.Table:
    """With several recipes, `name` is the prefix of their names."""
    recipes = _named_recipes(runner, dataset, method, name, options)
    if runner.endpoint and runner.endpoint.dry_run:
        return _bills(runner, dataset, recipes)
    if runner.endpoint:
        _ = runner.endpoint.client  # A missing key or library is refused before the name is taken.
    building.record(runner, dataset, recipes)
    record_methods(runner, dataset)
    with runner.reading(dataset) as session:
        needs = yardsticks.wanted_needs(session)
    loop.make(runner, building.makers(runner, dataset, needs, only=recipes))
    with runner.reading(dataset) as session:
        return session.table(_BUILT, names=list(recipes))


def _named_recipes(
    runner: Runner, dataset: str, method: str, name: str | None, options: Mapping[str, Any]
) -> dict[str, Recipe]:
    with runner.reading(dataset) as session:
        has = catalog.contents(session)
        languages = catalog.languages(session)
        sets = {row.vector_set: row for row in session.find(tables.vector_sets)}
        baselines = entrants.without_vectors(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles. Ingest them first.')
    if runner.endpoint:
        options = {**options, "host": runner.endpoint.fingerprint}
    recipes = list(grid(method, "ja" if "ja" in languages else has.language, options))
    for recipe in recipes:
        _check(recipe, has, languages)
        if recipe.parent:
            _check_parent(recipe, sets.get(recipe.parent))
    if name and len(recipes) == 1:
        named = {name: recipes[0]}
    else:
        named = {recipe.name(name): recipe for recipe in recipes}
    if len(named) < len({to_json(recipe.to_json()) for recipe in recipes}):
        raise UsageError("Two of these recipes would share a name. Embed them one at a time.")
    for taken in named.keys() & set(baselines):
        raise UsageError(f'"{taken}" is a run, a fusion or a baseline. Pick another --name.')
    return named


def _bills(runner: Runner, dataset: str, recipes: dict[str, Recipe]) -> pa.Table:
    record_methods(runner, dataset)
    with runner.reading(dataset) as session:
        needs = yardsticks.wanted_needs(session)
        if catalog.contents(session).titled > 1:
            needs.add("titles")  # They become possible with the first set that has a model.
    makers = [building.trial_maker(runner, dataset, *named, needs) for named in recipes.items()]
    bills = loop.bills(runner, filter(None, makers))
    rows = [{"vector_set": name} | asdict(bills.get(name, Bill(0, 0, 0))) for name in recipes]
    return pa.Table.from_pylist(rows)


def _check_parent(recipe: Recipe, parent: Any) -> None:
    if parent is None:
        raise UsageError(f'There is no vector set "{recipe.parent}". evalstore status lists them.')
    if parent.parent:
        raise UsageError(f'"{recipe.parent}" was shrunk itself. Pass --from {parent.parent}.')
    if parent.dim and (recipe.settings["dim"] or 0) > parent.dim:
        raise UsageError(f'"{recipe.parent}" has only {parent.dim} dimensions. Lower --dim.')


def _check(recipe: Recipe, has: catalog.Contents, languages: list[str]) -> None:
    """Refuse what is sure to fail, before it takes a name."""
    wording = recipe.wording
    if not {"title": has.titles, "body": has.bodies, "full": has.articles}[wording.text]:
        raise UsageError(f"No article has a {wording.text}. Use another --text.")
    if wording.pos:
        tokenizers = wording.tokenizers(languages)
        for tokenizer in tokenizers.values():
            tokenizer.words("a")
        corpora.dropper(wording, tokenizers)
