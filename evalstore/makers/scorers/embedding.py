"""`embedding:<set>`, which scores by that vector set's model, and `embedding`, by the first's."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evalstore import registry
from evalstore.jobs.job import Job
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import one_core
from evalstore.makers.scorers import scoring
from evalstore.makers.scorers.scorer import Loaded, Scorer
from evalstore.makers.vectors import corpora, encoding, models, split
from evalstore.makers.vectors.recipes import Recipe
from evalstore.notes import Note
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.topic import Text

# A scorer runs unasked, so it never uses a set that would send the summaries away.
_HAS_LOCAL_MODEL = "recipe is not null and method not in ('openai', 'shrink')"


def offered(session: Session) -> Iterator[Scorer]:
    rows = session.find(tables.vector_sets, where=_HAS_LOCAL_MODEL, order_by="position")
    sets = {row.vector_set: Recipe.from_json(row.method, json.loads(row.recipe)) for row in rows}
    if not sets:
        missing = "it needs a vector set from evalstore embed"
        yield replace(_SCORER, missing=missing)
    for position, (vector_set, recipe) in enumerate(sets.items()):
        embedder = registry.available(registry.Embedder).get(recipe.method)
        scorer = replace(_SCORER, method=embedder, load=partial(_load, vector_set, recipe))
        is_neural = embedder is not None and (embedder.multithreaded or not embedder.trained)
        if position == 0:
            yield replace(scorer, runs_unasked=not is_neural)
        yield replace(scorer, name=f"embedding:{vector_set}")


_SCORER = Scorer(
    name="embedding",
    kind="embedding",
    makers=scoring.makers,
    is_heavy=True,
    as_theta=EmbeddingScorer,
)


def _load(vector_set: str, recipe: Recipe, runner: Runner, job: Job, folder: Path) -> Loaded:
    embedder = recipe.embedder
    split.renew_if_due(runner, job.dataset)
    with runner.reader(job) as reader:
        models.depend_on(reader, vector_set, recipe)
        reader.depend("scorer:embedding")
        if embedder.trained:
            reader.depend("training texts")
        read = corpora.reading(recipe.wording, reader.languages())
        kept = models.kept(runner.database, reader.into(set()), vector_set, recipe)
    if kept:
        encoder = kept.encoder
    else:
        corpus = None
        if embedder.trained:
            corpus = corpora.write_corpus(runner, job.dataset, recipe.wording, folder / "corpus")
        with one_core():
            encoder = models.fit(embedder, recipe.settings, corpus, device=runner.device)

    def encode(texts: list[str]) -> Any:
        vectors = encoding.as_matrix(encoding.encoded(encoder, texts, queries=False)["vector"])
        return vectors * [[bool(text.strip())] for text in texts]

    def as_read(text: Text) -> str:
        return read(text.text, text.language)

    job.settings = {**job.settings, "vector_set": vector_set}
    return Loaded(EmbeddingScorer(encode, as_read), notes=(Note("under_set", name=vector_set),))
