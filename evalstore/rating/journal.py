"""Ratings from the page wait in files beside the store, until the store is free to take them.

A rating says what its rater's value now is, so storing it twice changes nothing. That makes a
crash between the commit and the deletion of the files harmless.
"""

import json
import math
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import BaseFileLock, FileLock, Timeout

from evalstore.errors import StoreBusyError
from evalstore.rating import storing
from evalstore.rating.records import Record, as_rows, of_row
from evalstore.rating.storing import Entries
from evalstore.store.database import Database

# Another drain that has the store needs a moment, even if we would not wait for the store.
_LEAST_WAIT = 5


def record(database: Database, records: Sequence[Record]) -> None:
    """Return only when the records are on the disk. They reach the store together."""
    folder = database.workspace.folder("ratings")
    with lock(database, "files"):
        number = max((int(path.stem) for path in _files(database)), default=0) + 1
        unfinished = folder / "unfinished"
        with unfinished.open("w", encoding="utf-8") as file:
            json.dump(as_rows(records), file, ensure_ascii=False)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(folder / f"{number:09}.json")
        _flush_names(folder, folder.parent, folder.parent.parent)


def waiting(database: Database) -> int:
    """How many answers have yet to reach the store."""
    return len(_files(database))


def drain(database: Database, *, wait: float | None = None, quiet: bool = False) -> None:
    """Move waiting ratings into the store. StoreBusyError if it stays held for `wait` seconds.

    A rating that cannot be stored stays where it is, and is tried again next time. Unless
    `quiet`, it is told of.
    """
    if not _files(database) or not database.exists() or not database.workspace.writable:
        return
    seconds = database.wait if wait is None else wait
    try:
        with lock(database, "draining").acquire(max(seconds, _LEAST_WAIT)):
            unstored = _drain(database, wait)
    except Timeout:
        raise StoreBusyError(
            f"Another command is waiting to store ratings in {database.name}. Try again."
        ) from None
    if unstored and not quiet:
        database.notify(
            "Ratings that cannot be stored, as what they rate is gone or their file is damaged: "
            f"{len(unstored):,}, the first in {unstored[0]}. "
            "Ingest what they rate, or delete their files."
        )


def drain_for_reading(database: Database) -> None:
    """Store the waiting ratings before a command reads, or say that they are left out."""
    try:
        drain(database, wait=min(database.wait, _LEAST_WAIT))
    except StoreBusyError:
        database.notify(
            f"Answers from the rating page that are not counted here: {waiting(database):,}. They "
            f"reach {database.name} once no other program has it open."
        )


def _drain(database: Database, wait: float | None) -> list[Path]:
    """Store what can be stored, and delete its files. Returns the files that stay."""
    entries = read(database)
    with database.reading(wait=wait) as session:
        storable = storing.storable(session, entries)
    if storable:
        with database.writing(wait=wait) as session:
            storable = storing.storable(session, entries)
            storing.store(session, storable)
        with lock(database, "files"):
            # Oldest first: whatever a crash leaves still ends in each rater's last word.
            for path in storable:
                path.unlink()
            _flush_names(database.workspace.folder("ratings"))
    return [path for path in entries if path not in storable]


def _files(database: Database) -> list[Path]:
    return sorted(database.workspace.ratings.glob("[0-9]" * 9 + ".json"))


def lock(database: Database, name: str) -> BaseFileLock:
    """A lock of that name, shared by every process on this store."""
    return FileLock(database.workspace.folder("ratings") / f"{name}.lock")


def _flush_names(*folders: Path) -> None:
    """Return only when the names of the folders' files are on the disk."""
    if os.name == "posix":  # Windows cannot open a folder.
        for folder in folders:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def read(database: Database) -> Entries:
    """The records that wait, by file, oldest first."""
    if not _files(database):
        return {}
    with lock(database, "files"):
        return {path: _records_in(path) for path in _files(database)}


def _records_in(path: Path) -> list[Record]:
    """A damaged file has no records, which keeps it from being stored or deleted."""
    try:
        return _parse(path.read_bytes())
    except (OSError, ValueError, TypeError, OverflowError):
        return []


@lru_cache(maxsize=10_000)
def _parse(content: bytes) -> list[Record]:
    """Cached, since the page reads all that waits at each keystroke."""
    records = [of_row(row) for row in json.loads(content)]
    for row in as_rows(records):
        _check(row)
    return records


def _check(row: dict[str, Any]) -> None:
    """Raise if a field has the wrong type or is missing. Only `value` may be None."""
    pa.array([row], pa.struct(storing.schema_of(row)))
    for name, field in row.items():
        if name != "value" and field is None:
            raise ValueError(f"no {name}")
    if row.get("value") is not None and not math.isfinite(row["value"]):
        raise ValueError("the value is not finite")
