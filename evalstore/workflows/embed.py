"""`embed`: record a grid of recipes, and build their vector sets."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.spool import to_json
from evalstore.workflows.methods import record_methods
from evalstore.workflows.vectors import building, corpora
from evalstore.workflows.vectors.recipes import Recipe, grid


def embed(
    runner: Runner, dataset: str, method: str, name: str | None, options: Mapping[str, Any]
) -> pa.Table:
    """With several recipes, `name` is the prefix of their names."""
    with runner.reading(dataset) as session:
        has, languages = catalog.contents(session), catalog.languages(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles. Ingest them first.')
    recipes = list(grid(method, "ja" if "ja" in languages else has.language, options))
    for recipe in recipes:
        _check(recipe, has, languages)
    named = {name if name and len(recipes) == 1 else r.name(name): r for r in recipes}
    if len(named) < len({to_json(recipe.to_json()) for recipe in recipes}):
        raise UsageError("Two of these recipes would share a name. Embed them one at a time.")
    building.record(runner, dataset, named)
    record_methods(runner, dataset)
    building.build(runner, dataset, only=named)
    with runner.reading(dataset) as session:
        return session.table(
            """
            select vector_set, dim, status, round(seconds, 1) as seconds, note
            from vector_sets left join runs using (dataset, run_id)
            where dataset = :dataset and list_contains(:names, vector_set) order by vector_set
            """,
            names=list(named),
        )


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
