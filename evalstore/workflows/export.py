"""Writing inputs as files that `ingest` reads back, and views as tables for people."""

import re
from pathlib import Path

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.writing import write
from evalstore.store import boards, catalog, inputs, journal, schema, split
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.workspace import file_name

_INTERNAL_VIEWS = ("outdated_runs", "ranked_results")
Files = dict[Path, tuple[str, str | None]]
"""The kind of input that each file holds, and the name of its vector set."""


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
    with database.reading() as session:
        if what in ("inputs", *inputs.KINDS):
            session = session.on(catalog.one_dataset(session, dataset))
            files = (
                _folder(session, path, format)
                if what == "inputs"
                else _one(session, what, name, path)
            )
            written = _write_inputs(session, files, force)
            if what == "inputs":
                _tell_what_differs(database, session, path, files)
            return written
        rows = _view(session, what, catalog.datasets(session, dataset))
    _check_free(path, force)
    write(rows, path)
    return _written({path: (what, None)})


def _written(files: Files) -> pa.Table:
    rows = [
        {"path": str(path), "holds": kind, "name": name} for path, (kind, name) in files.items()
    ]
    return pa.Table.from_pylist(
        rows, pa.schema(dict.fromkeys(("path", "holds", "name"), pa.string()))
    )


def _view(session: Session, name: str, datasets: list[str]) -> pa.Table:
    views = sorted({d.name for d in schema.definitions() if d.kind == "view"} - {*_INTERNAL_VIEWS})
    if name not in views:
        choices = ", ".join(dict.fromkeys(["inputs", *inputs.KINDS, *views]))
        raise UsageError(f'Cannot export "{name}". Choose from {choices}.')
    return boards.view(session, name, {"dataset": datasets})


def _one(session: Session, kind: str, name: str | None, path: Path) -> Files:
    if kind == "vectors" and name not in (sets := catalog.vector_sets(session)):
        raise UsageError(f"Name a vector set with --name: {', '.join(sets) or 'there are none'}.")
    return {path: (kind, name)}


def _folder(session: Session, folder: Path, format: str) -> Files:
    if format not in ("parquet", "jsonl"):
        raise UsageError("--format is parquet or jsonl.")
    folder.mkdir(parents=True, exist_ok=True)
    files: Files = {}
    for kind, name in inputs.present(session):
        # Upper case is unsafe too: some file systems would take two such names for one.
        safe = name is None or re.fullmatch(r"[a-z0-9_.-]{1,100}", name)
        stem = "-".join(filter(None, [kind, name if safe else file_name(str(name))]))
        files[folder / f"{stem}.{format}"] = kind, name
    return files


def _check_free(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise UsageError(f"{path} exists, and may hold rows that the store lacks. Pass --force.")


def _tell_what_differs(database: Database, session: Session, folder: Path, files: Files) -> None:
    """What would keep a store that is filled from the folder from having the same boards."""
    settings = catalog.settings(session)
    options = f"--seed {settings['seed']} --resamples {settings['resamples']}"
    if (last := split.latest(session)) and last.method == "split_in_time":
        options += f" --split-at {settings['split_at'].isoformat()}"
    database.notify(
        f"In a new store, ingest these with --language {settings['language']}, and score them "
        f"with {options}."
    )
    for kind in inputs.KINDS:
        for path in sorted(set(folder.glob(f"{kind}*")) - files.keys()):
            database.notify(f"{path} was there before, and is no part of this export.")


def _write_inputs(session: Session, files: Files, force: bool) -> pa.Table:
    for path in files:
        _check_free(path, force)
    for path, (kind, name) in files.items():
        with inputs.rows(session, kind, name) as rows:
            write(rows, path)
    return _written(files)
