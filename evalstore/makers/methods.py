"""Noting the versions of what lies outside the store, so that a change outdates its results."""

from pathlib import Path

from evalstore import registry
from evalstore.jobs.runner import Runner
from evalstore.makers.vectors.recipes import Recipe
from evalstore.store import catalog, entrants, languages
from evalstore.text.tokens import Tokenizer


def record_methods(runner: Runner, dataset: str) -> None:
    """Record methods, tokenizers and the files that recipes name. A lost file keeps its digest."""
    _settle_languages(runner, dataset)
    with runner.reading(dataset) as session:
        codes = catalog.languages(session)
        recipes = Recipe.of_sets(entrants.vector_sets(session))
    present = registry.digests(registry.everything())
    for code in codes:
        present[f"tokens:{code}"] = Tokenizer(code).signature
    for file in {file for recipe in recipes.values() for file in recipe.files}:
        if Path(file).exists():
            present[f"file:{file}"] = runner.database.workspace.digest(Path(file))
    runner.record(dataset, present)


def _settle_languages(runner: Runner, dataset: str) -> None:
    with runner.reading(dataset) as session:
        if languages.are_settled(session):
            return
    with runner.writing(dataset) as session, runner.progress.bar(f"{dataset}: telling languages"):
        languages.settle(session)
