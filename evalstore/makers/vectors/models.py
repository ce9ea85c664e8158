"""A vector set's model: what identifies it, where a trained one is kept, and loading it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from evalstore import registry
from evalstore.endpoints import Endpoint
from evalstore.errors import UsageError
from evalstore.makers.vectors.recipes import Recipe
from evalstore.store import tables
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.spool import to_json
from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Encoder


def depend_on(reader: Reader, name: str, recipe: Recipe) -> None:
    reader.depend(f"recipe:{name}", *(f"file:{file}" for file in recipe.files))
    reader.depend(*recipe.embedder.digests)


def digest(reader: Reader, recipe: Recipe) -> str:
    """The digest of all that decides the vector of a text. Ready-made sets may share it."""
    embedder = recipe.embedder
    sources = reader.into(set())
    sources.depend(*embedder.digests, *(f"file:{file}" for file in recipe.files))
    # The key of a query's input holds its prefix.
    settings = {k: v for k, v in recipe.settings.items() if k not in ("batch_size", "query_prefix")}
    parts: list[Any] = [recipe.method, settings, sorted(sources.inputs, key=repr)]
    if recipe.wording.pos:
        tokenizers = recipe.wording.tokenizers(reader.languages())
        parts.append([tokenizer.signature for tokenizer in tokenizers.values()])
    if embedder.trained:
        parts += [asdict(recipe.wording), reader.training_digest()]
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:20]


def of_run(digest: str, run_id: str) -> str:
    """A model's name where its digest is not enough: training again gives other vectors, and so
    does another model behind an endpoint's old name."""
    return f"{digest} {run_id}"


class Kept(NamedTuple):
    name: str
    encoder: Encoder


def kept(database: Database, reader: Reader, name: str, recipe: Recipe) -> Kept | None:
    """A trained set's model, unless it is lost or its training articles have changed."""
    embedder = recipe.embedder
    model = reader.session.first(tables.vector_sets, "model", vector_set=name)
    if embedder.load and embedder.version and model and model.startswith(digest(reader, recipe)):
        with suppress(OSError, ValueError, KeyError):
            return Kept(model, embedder.load(database.workspace.model(reader.dataset, model)))
    return None


def fit(
    embedder: registry.Embedder,
    settings: Mapping[str, Any],
    corpus: Path | None,
    endpoint: Endpoint | None = None,
    device: str | None = None,
) -> Encoder:
    if embedder.remote and endpoint is None:
        raise UsageError("This would send text to an endpoint. Pass --remote, or remote=True.")
    if embedder.remote and endpoint:
        endpoint.check_is(settings["host"])
    given = [corpus and Corpus(corpus), embedder.settings(**settings)]
    if embedder.remote:
        given.append(endpoint)
    options = {"device": device} if embedder.takes_device else {}
    encoder: Encoder = embedder.function(*given, **options)
    return encoder


def forget_unused(database: Database, dataset: str) -> None:
    with database.reading(dataset) as session:
        names = filter(None, session.counts(tables.vector_sets, "model"))
    used = {database.workspace.model(dataset, name) for name in names}
    for path in set(database.workspace.model(dataset, "").parent.iterdir()) - used:
        with suppress(PermissionError):  # Windows keeps a file that is mapped.
            path.unlink()
