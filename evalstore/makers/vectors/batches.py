"""Encoding batches of texts with a ready-made model. A text that cannot be encoded fails alone."""

import threading
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.endpoints.failures import FilteredError, ItemError, TooLargeError
from evalstore.errors import EvalstoreError
from evalstore.makers.vectors import encoding, same_model
from evalstore.makers.vectors.backlog import EMPTY, Backlog, Texts
from evalstore.makers.vectors.plans import Plan
from evalstore.store import spool
from evalstore.store.database import Database
from evalstore.vectors.embedders import Encoder

_HARMLESS_TEXT = "hello"


class Encoding:
    """One run of a model. It fills in the plan's row with what the model turns out to be."""

    def __init__(self, database: Database, plan: Plan, backlog: Backlog) -> None:
        self.failures: list[str] = []
        self._workspace = database.workspace
        self._plan = plan
        self._backlog = backlog
        self._lock = threading.Lock()
        self._has_answered = False
        self._blank_keys = [EMPTY]

    def encode(self, encoder: Encoder, batch: Texts) -> None:
        """A batch that fails is halved, until the text at fault stands alone."""
        try:
            encoded = encoding.at_once(encoder, batch.texts, queries=batch.are_queries)
        except ItemError as error:
            is_alone = len(batch.texts) == 1
            is_explained = isinstance(error, TooLargeError | FilteredError)
            if not is_explained and (is_alone or not self._has_answered):
                self._check_answers(encoder)
            if not is_alone:
                for half in batch.halves():
                    self.encode(encoder, half)
            elif isinstance(error, FilteredError):
                self._blank_keys += batch.keys
            else:
                self._fail(batch.texts[0], str(error))
        else:
            self._take(batch, encoded)

    def save(self, keys: list[int], encoded: pa.Table) -> None:
        """Put a row of `encoded` in the spool for every text that has each key."""
        job = self._plan.job
        folder = self._workspace.folder(self._workspace.outcomes.name)
        for table, rows in self._backlog.rows(job.name, keys, encoded).items():
            if len(rows):
                spool.add_vectors(folder, job.dataset, table.name, rows)

    def save_blanks(self) -> None:
        """Give empty and refused texts a zero vector.

        A model gives all empty texts one vector, which would make them each other's neighbours.
        """
        if dim := self._plan.row["dim"]:
            count = len(self._blank_keys)
            zeros = encoding.as_lists(np.zeros((count, dim), np.float32))
            self.save(self._blank_keys, pa.table({"vector": zeros, "tokens": np.zeros(count)}))

    def _check_answers(self, encoder: Encoder) -> None:
        """Raise if even a harmless text fails, since the fault is then not in the texts."""
        encoding.at_once(encoder, [_HARMLESS_TEXT], queries=False)
        self._has_answered = True

    def _take(self, batch: Texts, encoded: pa.Table) -> None:
        self._has_answered = True
        vectors = encoding.as_matrix(encoded["vector"])
        self._check_same_model(
            {"dim": vectors.shape[1], "answered_by": encoded["model"][0].as_py()}
        )
        is_finite = np.isfinite(vectors).all(axis=1)
        for place in np.flatnonzero(~is_finite):
            self._fail(batch.texts[place], "its vector is not finite")
        if is_finite.any():
            self.save(np.array(batch.keys)[is_finite].tolist(), encoded.filter(is_finite))

    def _check_same_model(self, seen: dict[str, Any]) -> None:
        row = self._plan.row
        with self._lock:
            for column, value in seen.items():
                row[column] = row[column] or value
                if value and value != row[column]:
                    raise EvalstoreError(same_model.refusal(self._plan.job.name, self._plan.recipe))

    def _fail(self, text: str, cause: str) -> None:
        self.failures.append(f'"{" ".join(text[:40].split())}": {cause}')
