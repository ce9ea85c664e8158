"""Ratings from the page wait in files beside the store, until the store is free to take them.

A rating says what its rater's value now is, so storing it twice changes nothing. That makes a
crash between the commit and the deletion of the files harmless.
"""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import pyarrow as pa

from evalstore.errors import StoreBusyError
from evalstore.inputs.judgments import HOLDERS
from evalstore.store import tables
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.tables import Table

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class Similarity:
    """A rating of a query `a` and one of its neighbours. A value of None takes it back."""

    kind: ClassVar[str] = "similarities"
    dataset: str
    a: str
    b: str
    text_digest: str
    pool: str
    rater: str
    value: float | None = None


@dataclass(frozen=True)
class Judgment:
    """A blind rating of a text, whichever systems wrote it. A value of None takes it back."""

    kind: ClassVar[str] = "judgments"
    dataset: str
    topic: str
    text_digest: str
    criterion: str
    rater: str
    value: float | None = None


Rating = Similarity | Judgment


# For each kind of rating: its table, SQL for its key, and the rows for the ratings in `given`.
# A rating whose subject is gone has none.
_STORED: dict[str, tuple[Table, str, str]] = {
    Similarity.kind: (
        tables.similarities,
        "[least(a, b), greatest(a, b), text_digest, rater]",
        """
        with known as (select id from articles where dataset = :dataset)
        select *, 'pooled' as chosen from given where a in (from known) and b in (from known)
        """,
    ),
    Judgment.kind: (
        tables.judgments,
        "[topic, text_digest, criterion, rater]",
        f"""
        select given.*, holder as system, true as blind
        from given join {HOLDERS} using (topic, text_digest)
        """,
    ),
}
Entries = dict[Path, list[Rating]]


def record(database: Database, ratings: Sequence[Rating]) -> None:
    """Return only when the ratings, which share a kind and a subject, are on the disk."""
    folder = database.workspace.folder("ratings")
    with _lock(database, "files"):
        number = max((int(path.stem) for path in _files(database)), default=0) + 1
        unfinished = folder / "unfinished"
        with unfinished.open("w", encoding="utf-8") as file:
            json.dump([asdict(rating) for rating in ratings], file, ensure_ascii=False)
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
    from filelock import Timeout

    try:
        # Another drain that has the store needs a moment, even if we would not wait for the store.
        with _lock(database, "draining").acquire(max(database.wait if wait is None else wait, 5)):
            left = _drain(database, wait)
    except Timeout:
        raise StoreBusyError(
            f"Another command is waiting to store ratings in {database.name}. Try again."
        ) from None
    if left and not quiet:
        database.notify(
            f"Ratings that cannot be stored, as what they rate is gone or their file is damaged: "
            f"{len(left):,}, the first in {left[0]}. Ingest what they rate, or delete their files."
        )


def _drain(database: Database, wait: float | None) -> list[Path]:
    entries = _read(database)
    with database.reading(wait=wait) as session:
        storable = _storable(session, entries)
    if storable:
        with database.writing(wait=wait) as session:
            storable = _storable(session, entries)
            _store(session, storable)
        with _lock(database, "files"):
            # Oldest first: whatever a crash leaves still ends in each rater's last word.
            for path in storable:
                path.unlink()
            _flush_names(database.workspace.folder("ratings"))
    return [path for path in entries if path not in storable]


def _files(database: Database) -> list[Path]:
    return sorted((database.workspace.root / "ratings").glob("[0-9]" * 9 + ".json"))


def _lock(database: Database, name: str) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(database.workspace.folder("ratings") / f"{name}.lock")


def _flush_names(*folders: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        for folder in folders:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _read(database: Database) -> Entries:
    if not _files(database):
        return {}
    with _lock(database, "files"):
        return {path: _parse(path) for path in _files(database)}


def _parse(path: Path) -> list[Rating]:
    """A damaged file holds no ratings, which keeps it from being stored or deleted."""
    try:
        rows = json.loads(path.read_bytes())
        ratings = [Similarity(**row) if "a" in row else Judgment(**row) for row in rows]
        for rating in ratings:
            pa.array([asdict(rating)], pa.struct(_schema(rating)))
        whole = all(None not in asdict(replace(r, value=0)).values() for r in ratings)
        return ratings if whole and all(math.isfinite(r.value or 0) for r in ratings) else []
    except (OSError, ValueError, TypeError, OverflowError):
        return []


def _schema(rating: Rating) -> pa.Schema:
    return pa.schema(dict.fromkeys(asdict(rating), pa.string()) | {"value": pa.float64()})


def _given(session: Session, entries: Entries) -> Iterator[tuple[Session, Table, str, str]]:
    """For each dataset and kind, while its ratings are `given`: a session, and how they are stored.

    Their `entry` is the place of each one's file.
    """
    groups = defaultdict[tuple[str, str], list[tuple[int, Rating]]](list)
    for entry, ratings in enumerate(entries.values()):
        for rating in ratings:
            groups[rating.dataset, rating.kind].append((entry, rating))
    for (dataset, kind), some in groups.items():
        schema = _schema(some[0][1]).append(pa.field("entry", pa.int64()))
        rows = pa.Table.from_pylist([asdict(r) | {"entry": entry} for entry, r in some], schema)
        with session.viewing("given", rows.drop_columns("dataset")):
            yield session.on(dataset), *_STORED[kind]


def _storable(session: Session, entries: Entries) -> Entries:
    found = set()
    for dataset, _, _, rows in _given(session, entries):
        found.update(dataset.column(f"select entry from ({rows})"))
    return {path: entries[path] for entry, path in enumerate(entries) if entry in found}


def _store(session: Session, entries: Entries) -> None:
    for dataset, table, key, rows in _given(session, entries):
        dataset.hold(
            "said",
            f"select *, entry < max(entry) over (partition by {key}) as superseded from ({rows})",
        )
        changed = f"""{key} in (select {key} from said) and ({key}, value) not in (
            select {key}, value from said where not superseded and value is not null
        )"""
        dataset.update(table, {"superseded": True}, changed, superseded=False)
        dataset.insert(
            table,
            f"""
            select distinct * exclude (entry) from said
            where value is not null and ({key}, value, superseded) not in (
                select {key}, value, superseded from {table.name}
                where dataset = :dataset and rater in (select rater from said)
            )
            """,
        )
