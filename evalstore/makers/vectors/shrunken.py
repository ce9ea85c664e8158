"""The maker of a set that is shrunk from another. It has a vector wherever its parent has."""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.errors import TooLittleDataError
from evalstore.jobs.job import Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers.maker import Maker, Stage
from evalstore.makers.vectors import encoding, plans, texts_due
from evalstore.makers.vectors.recipes import Recipe
from evalstore.store import entrants, tables
from evalstore.store.arrow_files import ROWS_PER_BATCH
from evalstore.store.reader import Reader
from evalstore.store.states import State
from evalstore.store.workspace import file_name
from evalstore.vectors.shrinking import Settings, Shrinker
from evalstore.vectors.similarity import COSINE

_SETS = """
    with encoded as not materialized (
        select * exclude (article_id), 'article' as role, article_id as id from vectors
        union all by name from probes
    ),
    whole as (from encoded where dataset = :dataset and vector_set = :parent),
    shrunken as (
        select role, id, made_from, input_key from encoded
        where dataset = :dataset and vector_set = :name
    )
"""
# A shrunken vector keeps its parent's checksum as the key of its input.
_NOT_YET_SHRUNK = """
    from whole anti join shrunken
        on shrunken.role = whole.role and shrunken.id = whole.id
        and shrunken.input_key = whole.checksum
        and shrunken.made_from is not distinct from whole.made_from
"""
_COUNT_NEW = f"{_SETS} select count(*) {_NOT_YET_SHRUNK}"
_NEW_ROWS = f"""
    {_SETS} select role, id, made_from, checksum as input_key, seconds, tokens, cut, vector
    {_NOT_YET_SHRUNK}
"""
_COUNT_ORPHANED = f"{_SETS} select count(*) from shrunken anti join whole using (role, id)"


class Shrinking(Maker):
    def __init__(self, runner: Runner, dataset: str, name: str, recipe: Recipe) -> None:
        super().__init__(runner, dataset)
        self._name = name
        self._recipe = recipe
        self._settings = Settings(**recipe.settings)

    def load(self, folder: Path) -> bool:
        name, parent = self._name, self._settings.parent
        with self.runner.reading(self.dataset) as session:
            sets = entrants.vector_sets(session)
            state = sets[name].state
            lags = state == State.DONE and session.value(_COUNT_NEW, name=name, parent=parent)
            if not (sets[parent].state.usable and (state.due or lags)):
                return False
            self._row = plans.stored_row(session, name, self._recipe)
            self._job = plans.job_for(Reader(session), name, self._recipe, self._row)
        self._job.files = encoding.files_in(folder, self._job.run_id)
        self._folder = folder
        return True

    def stages(self) -> Iterator[Stage]:
        batch = self.whole_job(self._job, partial(self._shrink))
        yield Stage(f"{self.dataset}: shrinking to {self._name}", 1, [batch], place=Place.HERE)

    def _shrink(self) -> Outcome:
        job, settings = self._job, self._settings
        names = {"name": job.name, "parent": settings.parent}
        with self.runner.reader(job) as reader:
            session = reader.session
            reader.follow_set(settings.parent)
            shrink, model = shrinker(reader, settings, self._folder)
            (parent,) = session.find(tables.vector_sets, vector_set=settings.parent)
            if model != self._row["model"] or session.value(_COUNT_ORPHANED, **names):
                job.clears = {table.name: {"vector_set": job.name} for table in encoding.TABLES}
                names["name"] = ""  # No set has that name, so every vector is new.
            with (
                encoding.Files(*job.files.values()) as files,
                session.batches(_NEW_ROWS, ROWS_PER_BATCH, **names) as batches,
            ):
                for batch in map(pa.table, batches):
                    small = encoding.as_lists(shrink(encoding.as_matrix(batch["vector"])))
                    files.write(job.name, batch.drop_columns("vector"), pa.table({"vector": small}))
        dim = settings.dim or parent.dim
        changes = {"dim": dim, "model": model, "lazy": parent.lazy, "similarity": parent.similarity}
        return Outcome(encoding.as_stored(self._row | changes), {"dim": dim})


def shrinker(reader: Reader, settings: Settings, folder: Path) -> tuple[Shrinker, str]:
    """A shrinker that is fitted to the parent's vectors of training articles, and their digest."""
    ids = pa.array([], pa.string())
    if settings.trained:
        reader.depend("split")
        ids = reader.session.table(texts_due.TRAINING_SAMPLE)["id"].combine_chunks()
    matrix, has_vector = reader.vectors(settings.parent, ids, folder / "training")
    training = matrix[:][has_vector] if len(ids) else np.empty(matrix.shape)
    (parent,) = reader.session.find(tables.vector_sets, vector_set=settings.parent)
    lacking = len(ids) - len(training)
    if parent.lazy and lacking:
        raise TooLittleDataError(
            f"it awaits {lacking:,} training vectors of {settings.parent}; run score --remote"
        )
    keeps_length = parent.similarity not in (None, COSINE)
    fitted_to = f"{training.shape}{hashlib.sha256(training.tobytes()).hexdigest()}"
    if keeps_length:
        fitted_to += parent.similarity
    return Shrinker.fit(settings, training, keeps_length), file_name(fitted_to)
