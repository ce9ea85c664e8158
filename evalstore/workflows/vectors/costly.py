"""Building a set with a ready-made model, whose every text costs money or time.

Each distinct text is encoded once, and every batch is saved as it ends. A vector that any set has
from the same model and text is copied. A text that cannot be encoded fails alone.
"""

import json
import threading
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from evalstore.endpoints.failures import FilteredError, ItemError, TooLargeError
from evalstore.errors import EvalstoreError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.progress import Advance
from evalstore.jobs.runner import Runner
from evalstore.stats.estimate import joined
from evalstore.store import spool, tables
from evalstore.store.session import Session
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.similarity import COSINE
from evalstore.workflows.vectors import due, encoding, models, same_model
from evalstore.workflows.vectors.backlog import EMPTY, Backlog, Batch
from evalstore.workflows.vectors.recipes import Recipe

_HARMLESS_TEXT = "hello"
OF_THE_MODEL = ("dim", "similarity", "answered_by")
"""The columns of `vector_sets` that all sets of one model share."""


def build(
    runner: Runner, job: Job, recipe: Recipe, backlog: Backlog, row: dict[str, Any]
) -> Outcome:
    """Whatever was encoded is stored, however it ends. `row` is the set's own."""
    with runner.writing(job.dataset) as session:
        due.set_aside_outdated(session, job.name)
        for column in OF_THE_MODEL:
            where = f"{column} is not null"
            known = session.first(tables.vector_sets, column, where=where, model=row["model"])
            row = row | {column: known}
    work = _Encoding(runner, job, recipe, backlog, row)
    try:
        encoder = work.run()
    finally:
        job.owes = encoding.as_stored(row)
    runner.store()
    with runner.reading(job.dataset) as session:
        details = _earlier_details(session, job.name)
        faults = _faults(session, job.name)
    details |= getattr(encoder, "details", {}) | {"dim": row["dim"], "texts": backlog.bill.texts}
    if encoder:
        details["remark"] = getattr(encoder, "note", None)
    failed = None
    if work.failures:
        failed = f"it failed on {len(work.failures):,} of its texts, such as {work.failures[0]}"
        if not row["dim"]:
            raise EvalstoreError(failed)
        runner.progress.fail(f"{job.dataset}: {job.name}: {failed}")
    return Outcome(job.owes, details, joined(details.get("remark"), *faults, failed))


class _Encoding:
    """One run of a model. It fills in the set's `row` with what the model turns out to be."""

    def __init__(
        self, runner: Runner, job: Job, recipe: Recipe, backlog: Backlog, row: dict[str, Any]
    ) -> None:
        self._runner = runner
        self._job = job
        self._recipe = recipe
        self._backlog = backlog
        self._row = row
        self._lock = threading.Lock()
        self._has_answered = False
        self._blank = [EMPTY]
        """The keys that get a zero vector."""
        self.failures: list[str] = []

    def run(self) -> Encoder | None:
        """Copy what is known and encode the rest. Returns the model, if it had to be loaded."""
        runner, recipe, row = self._runner, self._recipe, self._row
        with runner.reading(self._job.dataset) as session:
            for keys, found in self._backlog.known_vectors(session, row["model"]):
                self._save(keys, found)
        encoder = None
        if self._backlog.bill.texts or not (row["similarity"] or recipe.embedder.remote):
            encoder = models.fit(
                recipe.embedder, recipe.settings, None, runner.endpoint, runner.device
            )
            row["similarity"] = getattr(encoder, "similarity", COSINE)
            self._encode_all(encoder)
        # A model gives all empty texts one vector, which would make them each other's neighbours.
        if row["dim"]:
            zeros = np.zeros((len(self._blank), row["dim"]), np.float32)
            tokens = np.zeros(len(self._blank))
            self._save(
                self._blank, pa.table({"vector": encoding.as_lists(zeros), "tokens": tokens})
            )
        return encoder

    def _encode_all(self, encoder: Encoder) -> None:
        runner, label = self._runner, f"{self._job.dataset}: encoding for {self._job.name}"
        with runner.progress.bar(label, self._backlog.bill.texts) as advance:
            batches = self._backlog.batches()
            calls = (partial(self._encode, encoder, batch, advance) for batch in batches)
            if runner.endpoint and self._recipe.embedder.remote:
                runner.endpoint.run(calls, runner.store_paid_work)
                return
            with threadpool_limits(runner.workers.cores):
                for call in calls:
                    call()

    def _encode(self, encoder: Encoder, batch: Batch, advance: Advance) -> None:
        """A batch that fails is halved, until the text at fault stands alone."""
        try:
            found = encoding.at_once(encoder, batch.texts, queries=batch.are_queries)
        except ItemError as error:
            is_alone = len(batch.texts) == 1
            is_explained = isinstance(error, TooLargeError | FilteredError)
            if not is_explained and (is_alone or not self._has_answered):
                self._check_answers(encoder)
            if not is_alone:
                for half in batch.halves():
                    self._encode(encoder, half, advance)
                return
            if isinstance(error, FilteredError):
                self._blank += batch.keys
            else:
                self._fail(batch.texts[0], str(error))
        else:
            self._take(batch, found)
        advance(len(batch.texts))

    def _check_answers(self, encoder: Encoder) -> None:
        """Raise if even a harmless text fails, since the fault is then not in the texts."""
        encoding.at_once(encoder, [_HARMLESS_TEXT], queries=False)
        self._has_answered = True

    def _take(self, batch: Batch, found: pa.Table) -> None:
        self._has_answered = True
        vectors = encoding.as_matrix(found["vector"])
        with self._lock:
            for column, now in (
                ("dim", vectors.shape[1]),
                ("answered_by", found["model"][0].as_py()),
            ):
                self._row[column] = self._row[column] or now
                if now and now != self._row[column]:
                    raise EvalstoreError(same_model.refusal(self._job.name, self._recipe))
        finite = np.isfinite(vectors).all(axis=1)
        for place in np.flatnonzero(~finite):
            self._fail(batch.texts[place], "its vector is not finite")
        if finite.any():
            self._save(np.array(batch.keys)[finite].tolist(), found.filter(finite))

    def _fail(self, text: str, cause: str) -> None:
        self.failures.append(f'"{" ".join(text[:40].split())}": {cause}')

    def _save(self, keys: list[int], found: pa.Table) -> None:
        workspace = self._runner.database.workspace
        folder = workspace.folder(workspace.outcomes.name)
        for table, rows in self._backlog.rows(self._job.name, keys, found).items():
            if len(rows):
                spool.add_vectors(folder, self._job.dataset, table.name, rows)


def _faults(session: Session, name: str) -> list[str]:
    """What the board should say of the articles that the model did not read in full."""
    total = session.count(tables.vectors, vector_set=name)
    cut = session.count(tables.vectors, vector_set=name, cut=True)
    refused = session.count(
        tables.vectors, where=f"input_key != {EMPTY}", vector_set=name, tokens=0
    )
    notes = []
    if cut:
        notes.append(f"{cut:,} of {total:,} articles ({cut / total:.1%}) were too long, and cut")
    if refused:
        notes.append(f"a content filter refused {refused:,} of {total:,} articles")
    return notes


def _earlier_details(session: Session, name: str) -> dict[str, Any]:
    """What the model said of itself when it was last loaded."""
    details = session.first(
        tables.runs, "details", kind="embed", name=name, status="done", order_by="started_at desc"
    )
    return dict(json.loads(details or "{}"))
