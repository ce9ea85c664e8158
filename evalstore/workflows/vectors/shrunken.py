"""Building a set from the stored vectors of another. It has a vector wherever its parent has."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.errors import TooLittleDataError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.store import tables
from evalstore.store.arrow_files import ROWS_PER_BATCH
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.workspace import file_name
from evalstore.vectors.shrinking import Settings, Shrinker
from evalstore.vectors.similarity import COSINE
from evalstore.workflows.vectors import encoding
from evalstore.workflows.vectors.due import TRAINING_SAMPLE

_ROWS = """(
    select * exclude (article_id), 'article' as role, article_id as id from vectors
    union all by name from probes
)"""
_OF = "(from " + _ROWS + " where dataset = :dataset and vector_set = :{})"
# A shrunken vector keeps its parent's checksum as the key of its input.
_NEW = f"""
    from {_OF.format("parent")} as whole
    anti join (select role, id, made_from, input_key from {_OF.format("name")}) as own
        on own.role = whole.role and own.id = whole.id and own.input_key = whole.checksum
        and own.made_from is not distinct from whole.made_from
"""
_ORPHANED = f"""
    select count(*) from {_OF.format("name")} anti join {_OF.format("parent")} using (role, id)
"""


def lags(session: Session, name: str, parent: str) -> bool:
    return bool(session.value(f"select count(*) {_NEW}", name=name, parent=parent))


def shrinker(reader: Reader, settings: Settings, folder: Path) -> tuple[Shrinker, str]:
    """Fitted to the parent's vectors of training articles, and a digest of those."""
    ids = reader.session.table(TRAINING_SAMPLE)["id"].combine_chunks()[
        : None if settings.trained else 0
    ]
    reader.depend(*["split"] * settings.trained)
    matrix, found = reader.vectors(settings.parent, ids, folder / "training")
    training = matrix[:][found] if len(ids) else np.empty(matrix.shape)
    lazy = reader.session.first(tables.vector_sets, "lazy", vector_set=settings.parent)
    if lazy and (lacking := len(ids) - len(training)):
        raise TooLittleDataError(
            f"it awaits {lacking:,} training vectors of {settings.parent}; run score --remote"
        )
    similarity = reader.session.first(tables.vector_sets, "similarity", vector_set=settings.parent)
    keeps_length = similarity not in (None, COSINE)
    fitted_to = f"{training.shape}{hashlib.sha256(training.tobytes()).hexdigest()}"
    model = file_name(fitted_to + similarity if keeps_length else fitted_to)
    return Shrinker(settings, training, keeps_length), model


def build(
    runner: Runner, job: Job, settings: Settings, row: dict[str, Any], folder: Path
) -> Outcome:
    names = {"name": job.name, "parent": settings.parent}
    with runner.reader(job) as reader, runner.workers.here():
        session = reader.session
        reader.follow_set(settings.parent)
        shrink, model = shrinker(reader, settings, folder)
        (parent,) = session.find(tables.vector_sets, vector_set=settings.parent)
        if model != row["model"] or session.value(_ORPHANED, **names):
            job.clears = {table.name: {"vector_set": job.name} for table in encoding.TABLES}
            names["name"] = ""
        columns = "role, id, made_from, checksum as input_key, seconds, tokens, cut, vector"
        with (
            encoding.Files(*job.files.values()) as files,
            session.batches(f"select {columns} {_NEW}", ROWS_PER_BATCH, **names) as batches,
        ):
            for batch in map(pa.table, batches):
                small = encoding.as_lists(shrink(encoding.as_matrix(batch["vector"])))
                files.write(job.name, batch.drop_columns("vector"), pa.table({"vector": small}))
    dim = settings.dim or parent.dim
    row = row | {"dim": dim, "model": model, "lazy": parent.lazy, "similarity": parent.similarity}
    return Outcome(encoding.as_stored(row), {"dim": dim})
