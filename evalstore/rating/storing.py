"""How the journal's records become rows of the store. Storing one twice changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from evalstore.inputs import criteria
from evalstore.rating.records import Judgment, Label, Pool, Preference, Record, Similarity, Step
from evalstore.store import sources, tables, versions
from evalstore.store.catalog import HOLDERS
from evalstore.store.session import Session
from evalstore.store.table import Table

Entries = dict[Path, list[Record]]
"""The records in each of the journal's files, oldest first."""


class _Destination(NamedTuple):
    """Where one kind of record is stored."""

    table: Table
    key: str
    """SQL for what tells one record from another."""
    rows: str
    """SQL for the rows of the records in `given`. One whose subject is gone has none."""


_IN_A_DATASET = "from given where :dataset in (select dataset from datasets)"
_ARTICLES = "(select id from articles where dataset = :dataset)"
_SYSTEMS = "(select system from stored_summaries where dataset = :dataset)"
# A rating that names no sources was given against the present ones.
_AGAINST_SOURCES = f"""(
    select
        given.* replace (
            coalesce(nullif(given.sources_digest, ''), present.sources_digest) as sources_digest
        ),
        coalesce(nullif(given.sources_digest, '') != present.sources_digest, false) as lapsed
    from given left join {sources.PRESENT} as present using (topic)
)"""
_ITS_SOURCES = "if(lapsed, sources_digest, '')"
_DESTINATIONS: dict[type, _Destination] = {
    Similarity: _Destination(
        tables.similarities,
        key="[least(a, b), greatest(a, b), text_digest, rater]",
        rows=f"""
        select * replace (nullif(pool, '') as pool) from given
        where a in {_ARTICLES} and b in {_ARTICLES}
        """,
    ),
    Label: _Destination(tables.relevance, key="[query, article, rater]", rows=_IN_A_DATASET),
    Judgment: _Destination(
        tables.judgments,
        key=f"[topic, text_digest, criterion, rater, {_ITS_SOURCES}]",
        rows=f"""
        select rating.*, holder as system, true as blind
        from {_AGAINST_SOURCES} as rating join {HOLDERS} using (topic, text_digest)
        """,
    ),
    Preference: _Destination(
        tables.preferences,
        key=f"[topic, a, b, text_digest, criterion, coalesce(rater, ''), {_ITS_SOURCES}]",
        rows=f"""
        select * replace (nullif(shown_first, '') as shown_first, nullif(rater, '') as rater)
        from {_AGAINST_SOURCES} where a in {_SYSTEMS} and b in {_SYSTEMS}
        """,
    ),
    Pool: _Destination(
        tables.pools,
        key="[article_id, pool]",
        rows=f"select * rename (query as article_id) from given where query in {_ARTICLES}",
    ),
    Step: _Destination(tables.rating_steps, key="step", rows=_IN_A_DATASET),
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
        if "value" in destination.table.columns:
            _store_ratings(on_dataset, destination)
        else:
            _store_once(on_dataset, destination)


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


def _store_once(session: Session, destination: _Destination) -> None:
    table, key, rows = destination
    is_new = f"{key} not in (select {key} from {table.name} where dataset = :dataset)"
    new_rows = f"select distinct on ({key}) * exclude (entry) from ({rows}) where {is_new}"
    session.insert(table, new_rows)


def _store_ratings(session: Session, destination: _Destination) -> None:
    """Each rater's last word on a cell counts. Their earlier ones are kept as superseded."""
    table, key, rows = destination
    session.hold(
        "said",
        f"select *, entry < max(entry) over (partition by {key}) as superseded from ({rows})",
    )
    # A pair that is asked again under another query is another row, even with the same value.
    content = f"{key}, value, a" if table is tables.similarities else f"{key}, value"
    is_changed = f"""{key} in (select {key} from said) and ({content}) not in (
        select {content} from said where not superseded and value is not null
    )"""
    session.update(table, {"superseded": True}, is_changed, superseded=False)
    session.insert(
        table,
        f"""
        select distinct * exclude (entry) from said
        where value is not null and ({content}, superseded) not in (
            select {content}, superseded from {table.name}
            where dataset = :dataset and {key} in (select {key} from said)
        )
        """,
    )
    sources.number_arrivals(session, table)
    sources.follow(session)
    versions.follow(session)
    if table is tables.judgments:
        _fix_scales(session)


def _fix_scales(session: Session) -> None:
    """A criterion's first rating fixes its scale, and whether it is pass or fail."""
    for row in session.records(_NEWLY_RATED):
        session.insert(tables.criteria, [row])
        if session.first("criteria", criterion=row["criterion"], pass_fail=True):
            criteria.set_trait(session, row["criterion"], "pass_fail", True)
