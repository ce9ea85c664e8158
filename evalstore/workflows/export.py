"""`export`: write inputs as files that `ingest` reads back, and views as tables for people."""

import re
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.writing.files import write
from evalstore.inputs import KINDS
from evalstore.rating import journal
from evalstore.store import catalog, entrants, schema, tables
from evalstore.store.arrow_files import ROWS_PER_BATCH
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.workspace import file_name

_LISTING = pa.schema({"path": pa.string(), "holds": pa.string(), "name": pa.string()})
# Upper case is unsafe too: some file systems would take two such names for one.
_SAFE_NAME = re.compile(r"[a-z0-9_.-]{1,100}")


class File(NamedTuple):
    path: Path
    holds: str
    """A kind of input, or a view."""
    name: str | None
    """The entrant, if it holds one's vectors, results or model."""


def export(
    database: Database,
    dataset: str | None,
    what: str,
    path: Path,
    *,
    name: str | None,
    format: str,
    force: bool,
) -> list[File]:
    """Returns the files that were written. With `what="inputs"`, `path` is a folder."""
    journal.drain(database)
    files = [File(path, what, name)]
    with database.reading() as session:
        if what == "inputs":
            session = session.on(catalog.one_dataset(session, dataset))
            files = _prepare_folder(session, path, format)
            _write_inputs(database, session, files, force)
            database.notify("In a new store, run `ingest KIND FILE` for each, in this order.")
            _tell_of_judges(database, session)
            _tell_of_leftovers(database, path, files)
        elif what in KINDS:
            session = session.on(catalog.one_dataset(session, dataset))
            _write_inputs(database, session, files, force)
        else:
            rows = _view(session, what, catalog.datasets(session, dataset))
            check_free(files, force)
            write(rows, path)
    return files


def check_path(database: Database, path: Path) -> None:
    if path.resolve() == database.path:
        raise UsageError(f"{path} is the store itself. Name another file.")


def listed(files: list[File]) -> pa.Table:
    rows = [file._asdict() | {"path": str(file.path)} for file in files]
    return pa.Table.from_pylist(rows, _LISTING)


def _view(session: Session, name: str, datasets: list[str]) -> pa.Table:
    views = sorted(d.name for d in schema.definitions() if d.kind == "view" and not d.internal)
    if name not in views:
        choices = ", ".join(dict.fromkeys(["inputs", *KINDS, "model", *views]))
        raise UsageError(f'Cannot export "{name}". Choose from {choices}.')
    return session.table(session.select(name, dataset=datasets))


def _prepare_folder(session: Session, folder: Path, format: str) -> list[File]:
    """Make the folder, and list the files in it that will hold all of the dataset's inputs."""
    if format not in ("parquet", "jsonl"):
        raise UsageError("--format is parquet or jsonl.")
    folder.mkdir(parents=True, exist_ok=True)
    files = []
    for kind in KINDS.values():
        for name in kind.parts(session):
            path = folder / f"{_stem(kind.name, name)}.{format}"
            files.append(File(path, kind.name, name))
    return files


def _stem(kind: str, name: str | None) -> str:
    if name is None:
        return kind
    if _SAFE_NAME.fullmatch(name):
        return f"{kind}-{name}"
    return f"{kind}-{file_name(name)}"


def check_free(files: list[File], force: bool) -> None:
    for file in files:
        if file.path.exists() and not force:
            raise UsageError(
                f"{file.path} exists, and may hold rows that the store lacks. Pass --force."
            )


def _write_inputs(database: Database, session: Session, files: list[File], force: bool) -> None:
    """Write inputs even if they have gaps, since this may be their only other copy."""
    check_free(files, force)
    for file in files:
        query = KINDS[file.holds].exported(session, file.name)
        with session.batches(query, ROWS_PER_BATCH) as batches:
            write(batches, file.path)
    for file in files:
        if file.holds == "vectors":
            _tell_of_missing_vectors(database, session, file.name)
        elif file.holds == "summaries":
            _tell_of_due_systems(database, session)


def _tell_of_missing_vectors(database: Database, session: Session, name: str | None) -> None:
    articles = session.count(tables.articles)
    vectors = session.count(tables.vectors, vector_set=name)
    if vectors < articles:
        database.notify(f"{name} has vectors for {vectors:,} of the {articles:,} articles.")


def _tell_of_due_systems(database: Database, session: Session) -> None:
    for system in entrants.generated_systems(session).values():
        if system.state.due:
            database.notify(f'The summaries of "{system.name}" are not up to date: {system.note}.')


def _tell_of_judges(database: Database, session: Session) -> None:
    if judges := session.counts(tables.scorers, "scorer", kind="graded"):
        database.notify(
            f"Then run grade as before for {', '.join(judges)}. Their replies are in the export, "
            "so that sends nothing."
        )


def _tell_of_leftovers(database: Database, folder: Path, files: list[File]) -> None:
    """Name the folder's other files that could be taken for a part of this export."""
    written = {file.path for file in files}
    for kind in KINDS:
        for path in sorted(folder.glob(f"{kind}*")):
            if path not in written:
                database.notify(f"{path} was there before, and is no part of this export.")
