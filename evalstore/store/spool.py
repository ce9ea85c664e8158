"""Finished work waits on disk until the store is free, so that a block or a kill loses nothing.

The outcome of a job is a folder: its run, and a file of rows for each table. Work that is done
item by item, such as scoring, appends each item's rows to a log as they come, or saves a batch of
quick ones together.
"""

import errno
import json
import os
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from evalstore import __version__
from evalstore.notes import Note, as_stored, joined
from evalstore.store import catalog, digests, results, tables
from evalstore.store.arrow_files import read_arrow, write_arrow
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.table import Table
from evalstore.store.tables import TABLES
from evalstore.store.workspace import flush

Rows = Mapping[str, pa.Table | Path]
"""By the name of their table. Rows too many for memory are the path of an Arrow file."""
Clears = dict[str, dict[str, Any]]
"""By the name of their table, stored rows that go whether or not new ones take their places."""
_LOGGED = TABLES | {"summaries": tables.summaries}
"""The table of each name in a log."""
_CURRENT_RUNS = """
    select dataset, list(run_id) from runs join run_states using (run_id)
    where state = 'done' group by dataset
"""
_Gathered = defaultdict[tuple[str, Table], list[pa.Table]]


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def add(database: Database, run: dict[str, Any], rows: Rows, clears: Clears) -> None:
    with database.workspace.draft() as draft, _naming(draft):
        (draft / "run.json").write_text(to_json([run, clears]), encoding="utf-8")
        for name, some in rows.items():
            if isinstance(some, Path):
                some.rename(draft / f"{name}.arrow")
            else:
                write_arrow(some, draft / f"{name}.arrow")
        for file in draft.iterdir():
            flush(file)
        draft.rename(new_entry(database, ""))


def new_entry(database: Database, suffix: str) -> Path:
    folder = database.workspace.folder(database.workspace.outcomes.name)
    return folder / f"{time.time_ns()}-{uuid.uuid4().hex}{suffix}"


def log(file: TextIO, run_id: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    """Add an item's row of each table. A later line wins, and a row that is `gone` is deleted."""
    file.write(json.dumps([run_id, rows]) + "\n")
    file.flush()


def write_rows(path: Path, rows: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Save many items at once, by the name of their table. Each row has its `run_id`."""
    with _naming(path), path.open("wb") as file:
        for name, some in rows.items():
            schema = TABLES[name].arrow.with_metadata({"table": name})
            with pa.ipc.new_stream(file, schema) as stream:
                stream.write_table(pa.Table.from_pylist(list(some), schema))


def add_items(
    database: Database, run_id: str, items: Iterable[Mapping[str, Mapping[str, Any]]]
) -> None:
    """Save some items as a whole log of their own, which can be stored at once."""
    entry = new_entry(database, ".jsonl")
    draft = entry.with_name(f"draft-{entry.name}")
    with _naming(draft), draft.open("w", encoding="utf-8") as file:
        for rows in items:
            log(file, run_id, rows)
    draft.rename(entry)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """A write that fails, as on a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, os.strerror(error.errno or errno.EIO), str(path)) from None


def add_vectors(outcomes: Path, dataset: str, table: str, rows: pa.Table) -> None:
    """Save one batch of a vector set at once. `outcomes` is the spool's folder."""
    name = f"{time.time_ns()}-{uuid.uuid4().hex}.arrow"
    draft = outcomes / f"draft-{name}"
    with _naming(draft):
        write_arrow(rows.replace_schema_metadata({"of": to_json([dataset, table])}), draft)
        flush(draft)
    draft.rename(outcomes / name)


def waiting(database: Database) -> list[Path]:
    return sorted(database.workspace.outcomes.glob("[0-9]*"))


def drain(database: Database, *, busy: Iterable[Path] = (), wait: float | None = None) -> None:
    """Store all that waits, but for `busy` logs. Only the holder of the turn may call this."""
    entries = sorted(set(waiting(database)) - set(busy))
    if not entries:
        return
    with database.writing(wait=wait) as session:
        _store_batches(session, [entry for entry in entries if entry.suffix == ".arrow"])
        _store_outcomes(session, [entry for entry in entries if entry.is_dir()])
        _store_written(session, [entry for entry in entries if entry.suffix == ".rows"])
        _store_logs(session, [entry for entry in entries if entry.suffix == ".jsonl"])
    with database.workspace.temporary() as bin_:
        for entry in entries:
            shutil.move(entry, bin_)  # A rename: an entry is never seen half deleted.


def _store_outcomes(session: Session, entries: Sequence[Path]) -> None:
    """A run may come twice, to conclude its items or after a crash. Its rows are stored once."""
    present = {name: digests.recorded(session.on(name)) for name in catalog.datasets(session)}
    stored_runs = session.counts(tables.runs, "run_id")
    gathered: _Gathered = defaultdict(list)
    for entry in entries:
        run, clears = json.loads((entry / "run.json").read_bytes())
        if run["dataset"] not in present:
            continue
        if why := _overtaken(run, present):
            run |= {"status": "overtaken", "note": why.worded(), "notes": as_stored((why,))}
        elif run["run_id"] not in stored_runs:
            _store_rows(session.on(run["dataset"]), entry, run["run_id"], clears, gathered)
        run.setdefault("notes", as_stored(joined(run["note"])))
        run["started_at"] = pa.scalar(run["started_at"]).cast(pa.timestamp("us"))
        gathered[run["dataset"], tables.runs].append(pa.Table.from_pylist([run], tables.runs.arrow))

    for (dataset, table), parts in gathered.items():
        rows = pa.concat_tables(parts, promote_options="permissive")
        keys = zip(*(rows[column].to_pylist() for column in table.identity), strict=True)
        latest = sorted({key: number for number, key in enumerate(keys)}.values())
        session.on(dataset).put(table, rows if len(latest) == len(rows) else rows.take(latest))
        if table is tables.results:
            results.drop_loose_details(session.on(dataset))


def _overtaken(run: dict[str, Any], present: dict[str, dict[str, str]]) -> Note | None:
    """Why a run's rows cannot be stored, given the `present` digests of each dataset."""
    for read in run["inputs"]:
        if present.get(read["dataset"], {}).get(read["name"]) != read["digest"]:
            return Note("overtaken")
    # An upgrade corrects the results that are stored, and cannot reach these.
    if run["kind"] == "measure" and json.loads(run["versions"])["evalstore"] != __version__:
        return Note("other_release")
    return None


def _store_rows(
    session: Session, entry: Path, run_id: str, clears: Clears, gathered: _Gathered
) -> None:
    """Rows that take the place of others are only `gathered`, to be put together."""
    for name, picked in clears.items():
        session.delete(TABLES[name], **picked)
    for path in entry.glob("*.arrow"):
        table = TABLES[path.stem]
        rows = read_arrow(path)
        stamp: dict[str, Any] = {"run_id": run_id} if "run_id" in table.columns else {}
        if table in (tables.vectors, tables.probes):
            _put_vectors(session, table, [path])
        elif table.name in clears or not table.identity:
            session.insert(table, rows, **stamp)
        else:
            gathered[session.dataset, table].append(_stamped(rows.read_all(), stamp))


def _store_batches(session: Session, entries: Sequence[Path]) -> None:
    """Each row says what it was made from, so it is safe to keep whatever has changed since."""
    files = defaultdict[bytes, list[Path]](list)
    for entry in entries:
        files[read_arrow(entry).schema.metadata[b"of"]].append(entry)
    for place, paths in files.items():
        dataset, table = json.loads(place)
        if session.on(dataset).first(tables.datasets):
            _put_vectors(session.on(dataset), TABLES[table], paths)


def _put_vectors(session: Session, table: Table, paths: Sequence[Path]) -> None:
    """`Session.put`, for rows that are too many for memory."""
    identity, schema = list(table.identity), read_arrow(paths[0]).schema
    # Taking the rows copies them, so that the vectors beside them are not held too.
    keys = [
        batch.select(identity).take(pa.arange(0, len(batch)))
        for path in paths
        for batch in read_arrow(path)
    ]
    if keys:
        session.put(table, table.arrow.empty_table(), gone := pa.Table.from_batches(keys))
        batches = (batch for path in paths for batch in read_arrow(path))
        session.insert(
            table,
            pa.RecordBatchReader.from_batches(schema, batches),
            gone["vector_set"].unique().to_pylist(),
        )


def _stamped(rows: pa.Table, stamp: dict[str, str]) -> pa.Table:
    """A run is the maker of its rows, unless they have that column already."""
    for name in stamp.keys() - set(rows.column_names):
        rows = rows.append_column(name, pa.repeat(stamp[name], len(rows)))
    return rows


def _store_written(session: Session, entries: Sequence[Path]) -> None:
    """Store what `write_rows` saved, but for the items whose run is outdated."""
    if not entries:
        return
    digests.refresh(session)
    by_table = defaultdict[str, list[pa.Table]](list)
    for entry in entries:
        # A kill may have cut the file short.
        with entry.open("rb") as file, suppress(pa.ArrowInvalid, OSError):
            while file.peek(1):
                rows = pa.ipc.open_stream(file).read_all()
                by_table[rows.schema.metadata[b"table"].decode()].append(rows)
    for dataset, run_ids in session.rows(_CURRENT_RUNS):
        for name, parts in by_table.items():
            rows = pa.concat_tables(parts).filter(pc.field("run_id").isin(run_ids))
            if len(rows):
                session.on(dataset).put(TABLES[name], rows.combine_chunks())


def _store_logs(session: Session, entries: Sequence[Path]) -> None:
    """Items whose run is outdated are dropped: they could overwrite what a user has since given.

    A reply was paid for, and stays true of its request.
    """
    if not entries:
        return
    digests.refresh(session)
    datasets = dict(session.find(tables.runs, "run_id", "dataset"))
    current = set(session.column("select run_id from run_states where state = 'done'"))
    latest = defaultdict[tuple[str, Table], dict[tuple[str, ...], dict[str, Any]]](dict)
    for entry in entries:
        for run_id, rows in _logged(entry):
            for name, row in rows.items():
                if run_id in current or (run_id in datasets and name == tables.replies.name):
                    table = _LOGGED[name]
                    row["run_id"] = run_id
                    latest[datasets[run_id], table][tuple(map(row.get, table.identity))] = row
    for (dataset, table), by_key in latest.items():
        kept = [row for row in by_key.values() if "gone" not in row]
        gone = [row for row in by_key.values() if "gone" in row]
        kept_rows, gone_rows = (pa.Table.from_pylist(rows, table.arrow) for rows in (kept, gone))
        session.on(dataset).put(table, kept_rows, gone_rows)


def _logged(entry: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """A log's lines. A kill may have cut the last one short."""
    for line in entry.read_bytes().splitlines():
        try:
            yield json.loads(line)
        except ValueError:
            continue
