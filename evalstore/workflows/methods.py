"""Noting the versions of what lies outside the store, so that a change outdates its results."""

from pathlib import Path

from evalstore import registry
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.text.tokens import Tokenizer
from evalstore.workflows import languages
from evalstore.workflows.vectors.recipes import Recipe


def record_methods(runner: Runner, dataset: str) -> None:
    """Methods, tokenizers and the files that recipes name. One that is gone keeps its digest."""
    with runner.reading(dataset) as session:
        settled = languages.are_settled(session)
    if not settled:
        with (
            runner.writing(dataset) as session,
            runner.progress.bar(f"{dataset}: telling languages"),
        ):
            languages.settle(session)
    with runner.reading(dataset) as session:
        codes, sets = catalog.languages(session), catalog.vector_sets(session)
    recipes = [Recipe.from_json(each.method, each.recipe) for each in sets.values() if each.recipe]
    files = {file for recipe in recipes for file in recipe.files if Path(file).exists()}
    digests = {f"file:{file}": runner.database.workspace.digest(Path(file)) for file in files}
    digests |= {f"tokens:{code}": Tokenizer(code).signature for code in codes}
    runner.record(dataset, digests | registry.digests(registry.everything()))
