"""`embed`: record a grid of recipes, and build their vector sets."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.spool import to_json
from evalstore.workflows.methods import record_methods
from evalstore.workflows.vectors import building, corpora, items
from evalstore.workflows.vectors.recipes import Recipe, grid


def embed(
    runner: Runner, dataset: str, method: str, name: str | None, options: Mapping[str, Any]
) -> pa.Table:
    """With several recipes, `name` is the prefix of their names."""
    with runner.reading(dataset) as session:
        has, languages = catalog.contents(session), catalog.languages(session)
        sets = {row.vector_set: row for row in session.find(tables.vector_sets)}
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles. Ingest them first.')
    if runner.endpoint:
        options = {**options, "host": runner.endpoint.fingerprint}
    recipes = list(grid(method, "ja" if "ja" in languages else has.language, options))
    for recipe in recipes:
        _check(recipe, has, languages)
        if recipe.parent:
            _check_parent(recipe, sets.get(recipe.parent))
    named = {name if name and len(recipes) == 1 else r.name(name): r for r in recipes}
    if len(named) < len({to_json(recipe.to_json()) for recipe in recipes}):
        raise UsageError("Two of these recipes would share a name. Embed them one at a time.")
    if catalog.BM25 in named.keys() - sets.keys():
        raise UsageError(
            f'"{catalog.BM25}" is the name of the baseline of search. Pick another --name.'
        )
    if runner.endpoint and runner.endpoint.dry_run:
        record_methods(runner, dataset)
        needs = _needs(runner, dataset) | ({"titles"} if has.titled > 1 else set())
        bills = {name: building.bill(runner, dataset, name, r, needs) for name, r in named.items()}
        return pa.Table.from_pylist([{"vector_set": name} | asdict(b) for name, b in bills.items()])
    if runner.endpoint:
        _ = runner.endpoint.client  # A missing key or library is refused before the name is taken.
    building.record(runner, dataset, named)
    record_methods(runner, dataset)
    building.build(runner, dataset, _needs(runner, dataset), only=named)
    with runner.reading(dataset) as session:
        return session.table(
            """
            select vector_set, dim, status, round(seconds, 1) as seconds, note
            from vector_sets left join runs using (dataset, run_id)
            where dataset = :dataset and list_contains(:names, vector_set) order by vector_set
            """,
            names=list(named),
        )


def _needs(runner: Runner, dataset: str) -> set[str]:
    with runner.reading(dataset) as session:
        return {metric.needs for metric in items.wanted_metrics(session)}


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
