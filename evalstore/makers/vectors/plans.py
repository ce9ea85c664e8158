"""What it would take to bring one vector set up to date."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from evalstore.jobs.job import Job
from evalstore.makers.vectors import encoding, models, texts_due
from evalstore.makers.vectors.recipes import Recipe
from evalstore.store import spool, tables
from evalstore.store.database import Database
from evalstore.store.entrants import Entrant
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.vectors import shrinking


@dataclass
class Plan:
    job: Job
    recipe: Recipe
    row: dict[str, Any]
    """The set's own, with the model that it is to have."""
    texts: pa.Table
    """The texts that the set has yet to encode."""
    afresh: bool
    """Whether its stored vectors are from another model."""
    stored: Entrant | None

    @property
    def is_lazy(self) -> bool:
        """Whether it encodes only the texts that a result needs."""
        return bool(self.row["lazy"])


def plan(
    database: Database,
    reader: Reader,
    name: str,
    recipe: Recipe,
    stored: Entrant | None,
    needs: set[str],
) -> Plan | None:
    """None if there is nothing to do. `needs` are those of metrics, or of `texts_due`."""
    embedder = recipe.embedder
    row = stored_row(reader.session, name, recipe)
    is_lazy = not embedder.trained and bool(embedder.version)
    state = stored.state if stored and embedder.version else State.PENDING
    if not is_lazy:
        if state == State.SKIPPED:
            return None
        needs = needs | {texts_due.EVERY_ARTICLE}
    has_every_article = state == State.DONE and not row["lazy"]
    texts = texts_due.texts(reader, needs, name, articles=not has_every_article)
    if state == State.DONE and not len(texts):
        return None

    job = job_for(reader, name, recipe, row)
    reader = reader.into(job.inputs)
    reader.depend("texts")
    digest = models.digest(reader, recipe)
    if is_lazy:
        afresh = not (row["model"] or "").startswith(digest)
        model = _latest_model(reader.session, digest) if afresh else row["model"]
    else:
        kept = models.kept(database, reader, name, recipe)
        afresh = kept is None
        model = kept.name if kept else models.of_run(digest, job.run_id)
    if afresh:
        texts = texts_due.texts(reader.into(set()), needs, None)
    return Plan(job, recipe, row | {"model": model, "lazy": is_lazy}, texts, afresh, stored)


def job_for(reader: Reader, name: str, recipe: Recipe, row: Mapping[str, Any]) -> Job:
    wording = {} if recipe.parent else asdict(recipe.wording)
    job = Job(reader.dataset, "embed", name, recipe.method, wording | recipe.settings)
    job.owes = encoding.as_stored(row)
    job.libraries = recipe.embedder.libraries
    models.depend_on(reader.into(job.inputs), name, recipe)
    return job


def new_row(name: str, recipe: Recipe) -> dict[str, Any]:
    """The row of `vector_sets` for a set that is yet to be built."""
    row = dict.fromkeys(tables.vector_sets.arrow.names)
    row |= {"vector_set": name, "method": recipe.method, "recipe": spool.to_json(recipe.to_json())}
    if recipe.parent:
        return row | {"parent": recipe.parent, "bits": shrinking.BITS[recipe.settings["precision"]]}
    dim = recipe.settings.get("dim") if recipe.embedder.trained else None
    return row | {"text": recipe.wording.text, "pos": recipe.wording.pos, "dim": dim}


def stored_row(session: Session, name: str, recipe: Recipe) -> dict[str, Any]:
    rows = session.records(session.select(tables.vector_sets, vector_set=name))
    return rows[0] if rows else new_row(name, recipe)


def _latest_model(session: Session, digest: str) -> str:
    """The model that last answered to a recipe's name, whose vectors a new set may copy."""
    names = session.column(session.select(tables.vector_sets, "model", order_by="position desc"))
    return next((name for name in names if name and name.startswith(digest)), digest)
