"""`export`: write inputs as files that `ingest` reads back, and views as tables for people."""

import re
from pathlib import Path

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

Files = dict[Path, tuple[str, str | None]]
"""What each file holds, and the name of its vector set."""


def export(
    database: Database,
    dataset: str | None,
    what: str,
    path: Path,
    *,
    name: str | None,
    format: str,
    force: bool,
) -> pa.Table:
    if path.resolve() == database.path:
        raise UsageError(f"{path} is the store itself. Name another file.")
    journal.drain(database)
    files: Files = {path: (what, name)}
    with database.reading() as session:
        if what not in ("inputs", *KINDS):
            rows = _view(session, what, catalog.datasets(session, dataset))
            _check_free(files, force)
            write(rows, path)
        else:
            session = session.on(catalog.one_dataset(session, dataset))
            files = _folder(session, path, format) if what == "inputs" else files
            _check_free(files, force)
            for file, (kind, part) in files.items():
                with session.batches(
                    KINDS[kind].exported(session, part), ROWS_PER_BATCH
                ) as batches:
                    write(batches, file)
            _tell_of_gaps(database, session, files)
            if what == "inputs":
                _tell_what_differs(database, session, path, files)
    listed = [
        {"path": str(file), "holds": kind, "name": part} for file, (kind, part) in files.items()
    ]
    return pa.Table.from_pylist(
        listed, pa.schema(dict.fromkeys(("path", "holds", "name"), pa.string()))
    )


def _view(session: Session, name: str, datasets: list[str]) -> pa.Table:
    views = sorted(d.name for d in schema.definitions() if d.kind == "view" and not d.internal)
    if name not in views:
        choices = ", ".join(dict.fromkeys(["inputs", *KINDS, *views]))
        raise UsageError(f'Cannot export "{name}". Choose from {choices}.')
    return session.table(session.select(name, dataset=datasets))


def _folder(session: Session, folder: Path, format: str) -> Files:
    if format not in ("parquet", "jsonl"):
        raise UsageError("--format is parquet or jsonl.")
    folder.mkdir(parents=True, exist_ok=True)
    files: Files = {}
    for kind in KINDS.values():
        for name in kind.parts(session):
            # Upper case is unsafe too: some file systems would take two such names for one.
            safe = name is None or re.fullmatch(r"[a-z0-9_.-]{1,100}", name)
            stem = "-".join(filter(None, [kind.name, name if safe else file_name(str(name))]))
            files[folder / f"{stem}.{format}"] = kind.name, name
    return files


def _check_free(files: Files, force: bool) -> None:
    for path in files:
        if path.exists() and not force:
            raise UsageError(
                f"{path} exists, and may hold rows that the store lacks. Pass --force."
            )


def _tell_of_gaps(database: Database, session: Session, files: Files) -> None:
    """What users gave is exported as it is, since this may be its only other copy."""
    articles = session.count(tables.articles)
    for kind, name in files.values():
        if (
            kind == "vectors"
            and (count := session.count(tables.vectors, vector_set=name)) < articles
        ):
            database.notify(f"{name} has vectors for {count:,} of the {articles:,} articles.")
        for system in entrants.generated_systems(session).values() if kind == "summaries" else ():
            if system.state.due:
                database.notify(
                    f'The summaries of "{system.name}" are not up to date: {system.note}.'
                )


def _tell_what_differs(database: Database, session: Session, folder: Path, files: Files) -> None:
    """What would keep a store that is filled from the folder from having the same boards."""
    settings = catalog.settings(session)
    options = f"--seed {settings['seed']} --resamples {settings['resamples']}"
    if (last := catalog.last_run(session, "split")) and last.method == "split_in_time":
        options += f" --split-at {settings['split_at'].isoformat()}"
    database.notify(
        f"In a new store, run `ingest KIND FILE` for each in this order, and score with {options}."
    )
    for kind in KINDS:
        for path in sorted(set(folder.glob(f"{kind}*")) - files.keys()):
            database.notify(f"{path} was there before, and is no part of this export.")
