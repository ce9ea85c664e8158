"""From a scorer's name to a function of a summary and its topic, and what that function reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evalstore import registry
from evalstore.errors import TooLittleDataError, UsageError
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.store.runs import Input
from evalstore.store.session import Session
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.learned import LinearModel
from evalstore.summaries.topic import Text, Topic
from evalstore.summaries.topic import Theta as Scorer
from evalstore.workflows import corpora, embed
from evalstore.workflows.jobs import Work
from evalstore.workflows.recipes import Recipe
from evalstore.workflows.workers import Place

LEARNED = "learned:"


@dataclass(frozen=True)
class Theta:
    """Higher is better. `needs` names what it reads of a topic."""

    name: str
    function: Scorer
    needs: tuple[str, ...]
    inputs: list[Input]
    settings: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    place: Place = "anywhere"


def is_fitted_here(name: str) -> bool:
    """`learned:relevance` is fitted to this dataset, `learned:relevance@other` to another."""
    return name.startswith(LEARNED) and "@" not in name


def is_embedding(name: str) -> bool:
    return name.partition(":")[0] == "embedding"


def expand(session: Session, name: str) -> list[str]:
    """The scorers that a name given by the user stands for."""
    criteria, known = catalog.criteria(session), registry.available(registry.Scorer)
    if name == "learned":
        return [LEARNED + criterion for criterion in criteria]
    if name == "rouge":
        return [other for other, scorer in known.items() if other.startswith("rouge")]
    if is_fitted_here(name) and name.removeprefix(LEARNED) not in criteria:
        homes = [dataset for scorer, dataset in catalog.learned_models(session) if scorer == name]
        if len(homes) == 1:
            return [f"{name}@{homes[0]}"]
        remedy = f"Name one, as in {name}@{homes[0]}." if homes else "Ingest such judgments first."
        raise UsageError(f'{name} has no model for the dataset "{session.dataset}". {remedy}')
    if name.startswith(LEARNED) or is_embedding(name) or name in known | catalog.scorers(session):
        return [name]
    choices = ", ".join([*known, "embedding", "learned:CRITERION"])
    raise UsageError(f'There is no scorer "{name}". Choose from {choices}.')


def load(work: Work, dataset: str, name: str, folder: Path, model: str | None = None) -> Theta:
    """`model` is a learned model's JSON, to use in place of the one that is stored now."""
    if is_embedding(name):
        return _embedding(work, dataset, name, folder)
    with work.reading(dataset) as session:
        return read(Reader(session), name, model)


def read(reader: Reader, name: str, model: str | None = None) -> Theta:
    function: Scorer
    needs: tuple[str, ...]
    if name.startswith(LEARNED):
        reader.methods(registry.LEARNED)
        function, needs = LinearModel.from_json(model or read_model(reader, name)), ("sources",)
    else:
        scorer = registry.find(registry.Scorer, name)
        reader.methods(scorer.artifact)
        function = (
            scorer.function if scorer.higher_is_better else partial(_negated, scorer.function)
        )
        needs = scorer.needs
    reader.depend(*needs)
    corpora.read_language(reader)
    return Theta(name, function, needs, reader.inputs)


def read_model(reader: Reader, name: str) -> str:
    scorer, _, home = name.partition("@")
    if model := reader.model(scorer, home or reader.dataset):
        return model
    raise TooLittleDataError(
        f'the dataset "{home or reader.dataset}" has no up-to-date {scorer}; run evalstore score'
    )


def _negated(scorer: Scorer, summary: Text, topic: Topic) -> float:
    return -scorer(summary, topic)


def embedding_recipe(session: Session, name: str) -> tuple[str, Recipe]:
    """`embedding:NAME` uses that vector set's recipe, and `embedding` the dataset's first."""
    vector_set = name.partition(":")[2] or catalog.first_recipe(session)
    made = catalog.vector_sets(session).get(vector_set or "")
    if not made or not made.recipe:
        which = f' named "{vector_set}"' if vector_set else ""
        raise TooLittleDataError(f"it needs a vector set{which} from evalstore embed")
    return made.name, Recipe.from_json(made.method, made.recipe)


def _embedding(work: Work, dataset: str, name: str, folder: Path) -> Theta:
    """No model is stored, so the recipe is fitted again. It stays in this process: it is large."""
    with work.reading(dataset) as session:
        reader, (vector_set, recipe) = Reader(session), embedding_recipe(session, name)
        embed.read_recipe(reader, vector_set, recipe)
        reader.methods(registry.EMBEDDING)
        reader.depend("sources")
        language = corpora.read_language(reader)
    corpora.renew_split(work, dataset)
    wording = recipe.wording
    reader.include(corpora.write_corpus(work, dataset, wording, folder / "corpus"))
    with work.workers.here():
        encoder = embed.fit(recipe.embedder, recipe.settings, folder / "corpus")
    tokenizer = wording.tokenizer(language)
    drop = corpora.dropper(wording, tokenizer)

    def encode(texts: Sequence[str]) -> np.ndarray:
        if wording.pos:
            texts = [drop(getattr(tokenizer.words(text), wording.pos)) for text in texts]
        return np.asarray(encoder(list(texts)))

    settings, note = {"vector_set": vector_set}, f"under {vector_set}"
    scorer = EmbeddingScorer(encode)
    return Theta(name, scorer, ("sources",), reader.inputs, settings, note, "this process")
