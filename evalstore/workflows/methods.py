"""Noting the versions of what lies outside the store, so that a change outdates its results."""

from pathlib import Path

from evalstore import registry
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.text.tokens import Tokenizer
from evalstore.workflows.vectors.recipes import Recipe


def record_methods(runner: Runner, dataset: str) -> None:
    """Methods, the tokenizer and the files that recipes name. One that is gone keeps its digest."""
    with runner.reading(dataset) as session:
        language, sets = catalog.settings(session)["language"], catalog.vector_sets(session)
    recipes = [Recipe.from_json(each.method, each.recipe) for each in sets.values() if each.recipe]
    files = {file for recipe in recipes for file in recipe.files if Path(file).exists()}
    digests = {f"file:{file}": runner.database.workspace.digest(Path(file)) for file in files}
    digests[f"tokens:{language}"] = Tokenizer(language).signature
    runner.record(dataset, digests | registry.digests(registry.everything()))
