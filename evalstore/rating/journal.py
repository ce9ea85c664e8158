"""Ratings from the page wait in files beside the store, until the store is free to take them.

A rating says what its rater's value now is, so storing it twice changes nothing. That makes a
crash between the commit and the deletion of the files harmless.
"""

import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
from filelock import BaseFileLock, FileLock, Timeout

from evalstore.errors import StoreBusyError
from evalstore.rating.records import (
    Judgment,
    Preference,
    Record,
    Similarity,
    Step,
    as_rows,
    of_row,
)
from evalstore.store import sources, tables
from evalstore.store.catalog import HOLDERS
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.tables import Table

# For each kind of record: its table, SQL for its key, and the rows for the records in `given`.
# One whose subject is gone has none.
_STORED: dict[type, tuple[Table, str, str]] = {
    Similarity: (
        tables.similarities,
        "[least(a, b), greatest(a, b), text_digest, rater]",
        """
        with known as (select id from articles where dataset = :dataset)
        select *, 'pooled' as chosen from given where a in (from known) and b in (from known)
        """,
    ),
    Judgment: (
        tables.judgments,
        "[topic, text_digest, criterion, rater]",
        f"""
        select given.*, holder as system, true as blind
        from given join {HOLDERS} using (topic, text_digest)
        """,
    ),
    Preference: (
        tables.preferences,
        "[topic, a, b, text_digest, criterion, rater]",
        """
        with known as (select distinct system from summaries where dataset = :dataset)
        from given where a in (from known) and b in (from known)
        """,
    ),
    Step: (
        tables.rating_steps,
        "step",
        "from given where :dataset in (select dataset from datasets)",
    ),
}
_NEWLY_RATED = """
    select criterion, low, high from rating_tasks
    semi join said using (criterion) anti join stored_criteria using (dataset, criterion)
    where dataset = :dataset and task = 'summaries'
"""
_NUMBERS = {"value": pa.float64(), "position": pa.int64(), "entry": pa.int64()}
Entries = dict[Path, list[Record]]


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
    try:
        # Another drain that has the store needs a moment, even if we would not wait for the store.
        with lock(database, "draining").acquire(max(database.wait if wait is None else wait, 5)):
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
    entries = read(database)
    with database.reading(wait=wait) as session:
        storable = _storable(session, entries)
    if storable:
        with database.writing(wait=wait) as session:
            storable = _storable(session, entries)
            _store(session, storable)
        with lock(database, "files"):
            # Oldest first: whatever a crash leaves still ends in each rater's last word.
            for path in storable:
                path.unlink()
            _flush_names(database.workspace.folder("ratings"))
    return [path for path in entries if path not in storable]


def _files(database: Database) -> list[Path]:
    return sorted(database.workspace.ratings.glob("[0-9]" * 9 + ".json"))


def lock(database: Database, name: str) -> BaseFileLock:
    return FileLock(database.workspace.folder("ratings") / f"{name}.lock")


def _flush_names(*folders: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder.
        for folder in folders:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def read(database: Database) -> Entries:
    if not _files(database):
        return {}
    with lock(database, "files"):
        return {path: _parse(path) for path in _files(database)}


def _parse(path: Path) -> list[Record]:
    """A damaged file holds no records, which keeps it from being stored or deleted."""
    try:
        records = list(map(of_row, json.loads(path.read_bytes())))
        for row in as_rows(records):
            pa.array([row], pa.struct(_schema(row)))
            if not math.isfinite(row.pop("value", 0) or 0) or None in row.values():
                return []
        return records
    except (OSError, ValueError, TypeError, OverflowError):
        return []


def _schema(row: dict[str, object]) -> pa.Schema:
    return pa.schema({name: _NUMBERS.get(name, pa.string()) for name in row})


def _given(session: Session, entries: Entries) -> Iterator[tuple[Session, Table, str, str]]:
    """For each dataset and kind, while its records are `given`: a session, and how they are stored.

    Their `entry` is the place of each one's file.
    """
    groups = defaultdict[tuple[str, type], list[dict[str, object]]](list)
    for entry, records in enumerate(entries.values()):
        for record in records:
            groups[record.dataset, type(record)].append(asdict(record) | {"entry": entry})
    for (dataset, kind), alike in groups.items():
        rows = pa.Table.from_pylist(alike, _schema(alike[0]))
        with session.viewing("given", rows.drop_columns("dataset")):
            yield session.on(dataset), *_STORED[kind]


def _storable(session: Session, entries: Entries) -> Entries:
    found = Counter[int]()
    for dataset, _, _, rows in _given(session, entries):
        found.update(dataset.column(f"select entry from ({rows})"))
    return {
        path: records
        for entry, (path, records) in enumerate(entries.items())
        if 0 < len(records) == found[entry]
    }


def _store(session: Session, entries: Entries) -> None:
    for dataset, table, key, rows in _given(session, entries):
        if table is tables.rating_steps:
            new = f"{key} not in (select {key} from {table.name} where dataset = :dataset)"
            dataset.insert(
                table, f"select distinct on ({key}) * exclude (entry) from given where {new}"
            )
            continue
        dataset.hold(
            "said",
            f"select *, entry < max(entry) over (partition by {key}) as superseded from ({rows})",
        )
        changed = f"""{key} in (select {key} from said) and ({key}, value) not in (
            select {key}, value from said where not superseded and value is not null
        )"""
        # A rating that was given against other sources is neither replaced nor repeated.
        current = "not lapsed" if table in sources.GIVEN_AGAINST else "true"
        dataset.update(table, {"superseded": True}, f"{current} and {changed}", superseded=False)
        dataset.insert(
            table,
            f"""
            select distinct * exclude (entry) from said
            where value is not null and ({key}, value, superseded) not in (
                select {key}, value, superseded from {table.name}
                where dataset = :dataset and {current} and rater in (select rater from said)
            )
            """,
        )
        sources.follow(dataset)
        # A criterion's first rating fixes its scale.
        if table is tables.judgments and dataset.value(_NEWLY_RATED):
            dataset.insert(tables.criteria, _NEWLY_RATED)
