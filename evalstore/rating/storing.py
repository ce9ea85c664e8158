"""How the journal's records become rows of the store. Storing one twice changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from evalstore.rating.records import Judgment, Label, Preference, Record, Similarity, Step
from evalstore.store import sources, tables, versions
from evalstore.store.catalog import HOLDERS
from evalstore.store.session import Session
from evalstore.store.tables import Table

Entries = dict[Path, list[Record]]
"""The records in each of the journal's files, oldest first."""


class _Destination(NamedTuple):
    """Where one kind of record is stored."""

    table: Table
    key: str
    """SQL for what tells one record from another."""
    rows: str
    """SQL for the rows of the records in `given`. One whose subject is gone has none."""


_DESTINATIONS: dict[type, _Destination] = {
    Similarity: _Destination(
        tables.similarities,
        key=f"[{Similarity.CELL_SQL}, rater]",
        rows="""
        with known as (select id from articles where dataset = :dataset)
        select *, 'pooled' as chosen from given where a in (from known) and b in (from known)
        """,
    ),
    Label: _Destination(
        tables.relevance,
        key=f"[{Label.CELL_SQL}, rater]",
        rows="from given where :dataset in (select dataset from datasets)",
    ),
    Judgment: _Destination(
        tables.judgments,
        key=f"[{Judgment.CELL_SQL}, rater]",
        rows=f"""
        select given.*, holder as system, true as blind
        from given join {HOLDERS} using (topic, text_digest)
        """,
    ),
    Preference: _Destination(
        tables.preferences,
        key=f"[{Preference.CELL_SQL}, rater]",
        rows="""
        with known as (select distinct system from stored_summaries where dataset = :dataset)
        select * replace (nullif(shown_first, '') as shown_first) from given
        where a in (from known) and b in (from known)
        """,
    ),
    Step: _Destination(
        tables.rating_steps,
        key="step",
        rows="from given where :dataset in (select dataset from datasets)",
    ),
}
_NEWLY_RATED = """
    select criterion, low, high from rating_tasks
    semi join said using (criterion) anti join stored_criteria using (dataset, criterion)
    where dataset = :dataset and task = 'summaries'
"""
_NUMBERS = {"value": pa.float64(), "position": pa.int64(), "entry": pa.int64()}


def schema_of(fields: Iterable[str]) -> pa.Schema:
    """The types of a record's fields."""
    return pa.schema({name: _NUMBERS.get(name, pa.string()) for name in fields})


def storable(session: Session, entries: Entries) -> Entries:
    """The entries that have records, all of them about things that the store has."""
    rows_by_entry = Counter[int]()
    for on_dataset, destination in _given(session, entries):
        rows_by_entry.update(on_dataset.column(f"select entry from ({destination.rows})"))
    return {
        path: records
        for entry, (path, records) in enumerate(entries.items())
        if records and len(records) == rows_by_entry[entry]
    }


def store(session: Session, entries: Entries) -> None:
    """Store entries that are `storable`."""
    for on_dataset, destination in _given(session, entries):
        if destination.table is tables.rating_steps:
            _store_steps(on_dataset, destination)
        else:
            _store_ratings(on_dataset, destination)


def _given(session: Session, entries: Entries) -> Iterator[tuple[Session, _Destination]]:
    """A session and a destination for each dataset and kind of record.

    Until the next is asked for, SQL can read those records as `given`. Their `entry` is the place
    of each one's file.
    """
    groups = defaultdict[tuple[str, type], list[dict[str, object]]](list)
    for entry, records in enumerate(entries.values()):
        for record in records:
            groups[record.dataset, type(record)].append(asdict(record) | {"entry": entry})
    for (dataset, kind), rows in groups.items():
        given = pa.Table.from_pylist(rows, schema_of(rows[0]))
        with session.viewing("given", given.drop_columns("dataset")):
            yield session.on(dataset), _DESTINATIONS[kind]


def _store_steps(session: Session, destination: _Destination) -> None:
    table, key, _ = destination
    is_new = f"{key} not in (select {key} from {table.name} where dataset = :dataset)"
    session.insert(table, f"select distinct on ({key}) * exclude (entry) from given where {is_new}")


def _store_ratings(session: Session, destination: _Destination) -> None:
    """Each rater's last word on a cell counts. Their earlier ones are kept as superseded."""
    table, key, rows = destination
    session.hold(
        "said",
        f"select *, entry < max(entry) over (partition by {key}) as superseded from ({rows})",
    )
    # A rating that was given against other sources is neither replaced nor repeated.
    is_current = "not lapsed" if table in sources.GIVEN_AGAINST else "true"
    is_changed = f"""{key} in (select {key} from said) and ({key}, value) not in (
        select {key}, value from said where not superseded and value is not null
    )"""
    session.update(table, {"superseded": True}, f"{is_current} and {is_changed}", superseded=False)
    session.insert(
        table,
        f"""
        select distinct * exclude (entry) from said
        where value is not null and ({key}, value, superseded) not in (
            select {key}, value, superseded from {table.name}
            where dataset = :dataset and {is_current} and rater in (select rater from said)
        )
        """,
    )
    sources.number_arrivals(session, table)
    sources.follow(session)
    versions.follow(session)
    # A criterion's first rating fixes its scale.
    if table is tables.judgments and session.value(_NEWLY_RATED):
        session.insert(tables.criteria, _NEWLY_RATED)
