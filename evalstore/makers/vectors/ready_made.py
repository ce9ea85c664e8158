"""The maker of a vector set with a ready-made model, whose every text costs money or time.

It encodes only the texts that a result needs, each distinct one once, and saves every batch as it
ends. A vector that any set has from the same model and text is copied.
"""

import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from evalstore.endpoints import Bill
from evalstore.errors import EvalstoreError
from evalstore.jobs.job import Outcome, failure
from evalstore.jobs.runner import Runner
from evalstore.makers.maker import Batch, Maker, Stage, Weight
from evalstore.makers.vectors import corpora, encoding, models, same_model, texts_due
from evalstore.makers.vectors.backlog import EMPTY, Backlog
from evalstore.makers.vectors.batches import Encoding
from evalstore.makers.vectors.plans import Plan
from evalstore.notes import Note, as_stored, from_stored, joined
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.similarity import COSINE

_OF_THE_MODEL = ("dim", "similarity", "answered_by")
"""The columns of `vector_sets` that all sets of one model share."""


class ReadyMade(Maker):
    def __init__(self, runner: Runner, dataset: str, plan: Plan) -> None:
        super().__init__(runner, dataset)
        self._plan = plan
        self._job = plan.job
        self._is_remote = plan.recipe.embedder.remote
        self._encoding: Encoding | None = None
        self._encoder: Encoder | None = None

    def bills(self, folder: Path) -> dict[str, Bill]:
        return {self._job.name: self._read_backlog(folder).bill} if self._is_remote else {}

    def load(self, folder: Path) -> bool:
        self._started = time.perf_counter()
        self._backlog = self._read_backlog(folder)
        if self._is_remote and self.runner.endpoint and self._model_has_moved():
            digest = self._plan.row["model"].split()[0]
            self._plan.row["model"] = models.of_run(digest, self._job.run_id)
            self._plan.afresh = True
            self._backlog = self._read_backlog(folder)
        if self._is_remote and not self.runner.endpoint and self._backlog.bill.texts:
            self._await_remote()
            return False
        self._make_room()
        return True

    def stages(self) -> Iterator[Stage]:
        recipe, row = self._plan.recipe, self._plan.row
        self._encoding = work = Encoding(self.runner.database, self._plan, self._backlog)
        with self.runner.reading(self.dataset) as session:
            for keys, vectors in self._backlog.known_vectors(session, row["model"]):
                work.save(keys, vectors)
        # A local model is loaded even with no text to encode, to learn its similarity.
        if self._backlog.bill.texts or not (row["similarity"] or self._is_remote):
            self._encoder = encoder = models.fit(
                recipe.embedder, recipe.settings, None, self.runner.endpoint, self.runner.device
            )
            row["similarity"] = getattr(encoder, "similarity", COSINE)
            batches = (
                Batch(len(texts.keys), partial(work.encode, encoder, texts))
                for texts in self._backlog.batches()
            )
            label = f"{self.dataset}: encoding for {self._job.name}"
            weight = Weight.REMOTE if self._is_remote else Weight.HEAVY
            yield Stage(label, self._backlog.bill.texts, batches, weight)
        work.save_blanks()

    def conclude(self) -> None:
        assert self._encoding
        row, name = self._plan.row, self._job.name
        self.runner.store()
        with self.runner.reading(self.dataset) as session:
            details = _earlier_details(session, name)
            faults = _faults(session, name)
        if self._encoder:
            details |= getattr(self._encoder, "details", {})
            details["remark"] = as_stored(joined(getattr(self._encoder, "note", None)))
        details |= {"dim": row["dim"], "texts": self._backlog.bill.texts}
        if failures := self._encoding.failures:
            failed = Note("failed_texts", count=len(failures), example=failures[0])
            if not row["dim"]:
                raise EvalstoreError(failed.worded())
            self.runner.progress.fail(f"{self.dataset}: {name}: {failed.worded()}")
            faults.append(failed)
        notes = joined(from_stored(details.get("remark")), faults)
        seconds = time.perf_counter() - self._started
        outcome = Outcome(encoding.as_stored(row), details, notes, seconds=seconds)
        self.runner.finish(self._job, outcome)

    def stop(self, error: BaseException) -> None:
        """The set fails, and the others go on. Whatever was encoded is kept."""
        if self._encoding:
            self._job.owes = encoding.as_stored(self._plan.row)
        seconds = time.perf_counter() - self._started
        self.runner.finish(self._job, Outcome.of(failure(error, seconds)))

    def _read_backlog(self, folder: Path) -> Backlog:
        plan = self._plan
        path = folder / "texts"
        corpora.write_texts(self.runner, self.dataset, plan.recipe.wording, plan.texts, path)
        backlog = Backlog(plan.recipe, path)
        with self.runner.reading(self.dataset) as session:
            backlog.look_up(session, plan.row["model"])
        return backlog

    def _model_has_moved(self) -> bool:
        """Whether another model has taken the name. That stops a set which already has vectors."""
        name = self._job.name
        with self.runner.reading(self.dataset) as session:
            has_vectors = any(session.first(table, vector_set=name) for table in encoding.TABLES)
        is_begun = has_vectors and not self._plan.afresh
        if is_begun and not self._backlog.bill.texts:
            return False
        has_moved = same_model.has_changed(self.runner, self.dataset, self._plan.row["model"])
        if has_moved and is_begun:
            raise EvalstoreError(same_model.refusal(name, self._plan.recipe))
        return has_moved

    def _await_remote(self) -> None:
        stored = self._plan.stored
        note = Note("awaits_remote", bill=self._backlog.bill)
        reminder = f"{self.dataset}: {self._job.name}: {note.worded()}."
        # What it has may still serve, or its run may say this already.
        if stored and (stored.state == State.DONE or note in stored.notes):
            self.runner.progress.remind(reminder)
        else:
            self.runner.progress.remind(reminder, now=False)
            self.runner.finish(self._job, Outcome(notes=(note,), state=State.SKIPPED))

    def _make_room(self) -> None:
        """Put away the vectors that no longer hold, and read what is known of the model."""
        row, name = self._plan.row, self._job.name
        with self.runner.writing(self.dataset) as session:
            if self._plan.afresh:
                for table in (*encoding.TABLES, tables.earlier_vectors):
                    session.delete(table, vector_set=name)
                changes = dict.fromkeys(["run_id", *_OF_THE_MODEL])
                changes |= {"model": row["model"], "lazy": True}
                session.update(tables.vector_sets, changes, vector_set=name)
            texts_due.set_aside_outdated(session, name)
            for column in _OF_THE_MODEL:
                where = f"{column} is not null"
                row[column] = session.first(
                    tables.vector_sets, column, where=where, model=row["model"]
                )


def _faults(session: Session, name: str) -> list[Note]:
    """What the board should say of the articles that the model did not read in full."""
    total = session.count(tables.vectors, vector_set=name)
    cut = session.count(tables.vectors, vector_set=name, cut=True)
    refused = session.count(tables.vectors, f"input_key != {EMPTY}", vector_set=name, tokens=0)
    notes = []
    if cut:
        notes.append(Note("cut_articles", some=cut, all=total, share=f"{cut / total:.1%}"))
    if refused:
        notes.append(Note("filtered_articles", some=refused, all=total))
    return notes


def _earlier_details(session: Session, name: str) -> dict[str, Any]:
    """What the model said of itself when it was last loaded."""
    details = session.first(
        tables.runs, "details", kind="embed", name=name, status="done", order_by="started_at desc"
    )
    return dict(json.loads(details or "{}"))
