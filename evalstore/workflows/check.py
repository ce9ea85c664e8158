"""`check`: find edits that were made behind evalstore's back, and take them on."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.inputs import KINDS
from evalstore.inputs.kind import InputKind
from evalstore.jobs.progress import Progress
from evalstore.store import catalog, digests, sources, tables, versions
from evalstore.store.arrow_files import ROWS_PER_BATCH
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.tables import TABLES

# What a column may name, and the table that must hold it. The store has no foreign keys.
_PARENTS = {
    "article": tables.articles,
    "vector_set": tables.vector_sets,
    "scorer": tables.scorers,
    "run_id": tables.runs,
}
_SCHEMA = pa.schema(dict.fromkeys(("dataset", "where", "problem"), pa.string()))


def check(database: Database, progress: Progress, dataset: str | None, *, repair: bool) -> pa.Table:
    """The problems that remain."""

    def problems() -> list[dict[str, str]]:
        with database.reading() as session, progress.bar("Checking"):
            return [
                {"dataset": name, "where": where, "problem": problem}
                for name in catalog.datasets(session, dataset)
                for where, problem in _problems(session.on(name))
            ]

    if (found := problems()) and repair:
        with database.workspace.turn(progress.notify), database.writing() as session:
            for name in sorted({row["dataset"] for row in found}):
                _accept_edits(session.on(name))
                progress.notify(f"{name}: its inputs are taken as they stand. Run evalstore score.")
        found = problems()
    return pa.Table.from_pylist(found, _SCHEMA)


def _problems(session: Session) -> Iterator[tuple[str, str]]:
    for kind in KINDS.values():
        if edited := _edited_rows(session, kind):
            first = ", ".join(str(edited[0][column]) for column in kind.table.identity)
            yield kind.table.name, f"{len(edited):,} rows were edited, such as {first}"
    yield from (
        (name, "the rows do not match their digest") for name in digests.mismatches(session)
    )
    for table in TABLES.values():
        for what, parent in _PARENTS.items():
            # A rule names a scorer that the next `score` will make.
            for column in table.naming(what) if table not in (parent, tables.rules) else ():
                if count := session.count(table, where=_dangling(column, what)):
                    yield (
                        table.name,
                        f"{count:,} rows have a {column} that is not in {parent.name}",
                    )
        distinct = (
            f"select count(*) - count(distinct ({', '.join(table.identity)})) from {table.name}"
        )
        if table.identity and (count := session.value(f"{distinct} where dataset = :dataset")):
            yield table.name, f"{count:,} rows repeat a key"


def _dangling(column: str, what: str) -> str:
    known = f"select {_PARENTS[what].naming(what)[0]} from {_PARENTS[what].name}"
    return f"{column} is not null and {column} not in ({known} where dataset = :dataset)"


def _accept_edits(session: Session) -> None:
    """Take the inputs as they now stand, and forget all that was computed from them."""
    for kind in KINDS.values():
        for row in _edited_rows(session, kind):
            key = {name: row.pop(name) for name in kind.table.identity}
            session.update(kind.table, row, **key)
    for table in TABLES.values():
        if table.computed:
            session.retire(table)
    for table in (tables.vector_sets, tables.scorers):
        session.update(table, {"run_id": None})
    built = list(session.counts(tables.vector_sets, "vector_set", where="recipe is not null"))
    for table in (tables.vectors, tables.probes):
        session.delete(table, vector_set=built)
    for table, column in ((tables.splits, "article_id"), (tables.earlier_articles, "id")):
        session.delete(table, _dangling(column, "article"))
    sources.follow(session)
    versions.follow(session)
    digests.record(session, digests.mismatches(session))


def _edited_rows(session: Session, kind: InputKind) -> list[dict[str, Any]]:
    """The key and the right digests of each row whose stored digests are wrong."""
    if not kind.digests:
        return []
    edited = []
    with session.batches(session.select(kind.table), ROWS_PER_BATCH) as batches:
        for stored in batches:
            right = kind.digested(stored)
            wrong = pc.not_equal(right[kind.digests[0]], stored[kind.digests[0]])
            columns = {name: stored[name] for name in kind.table.identity} | right
            edited += pa.table(columns).filter(wrong).to_pylist()
    return edited
