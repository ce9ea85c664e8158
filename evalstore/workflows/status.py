"""`status`: what each dataset holds, and what is outdated."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore.inputs import KINDS
from evalstore.jobs.progress import Progress
from evalstore.rating import journal
from evalstore.store import catalog, entrants, spool, tables
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.states import State

_COLUMNS = ("dataset", "kind", "name", "count", "state", "note")
_SCHEMA = pa.schema(dict.fromkeys(_COLUMNS, pa.string()) | {"count": pa.int64()})
_BOARDS = """
    select board, count(rank), count(*) filter (state in ('pending', 'outdated')) from standings
    where dataset = :dataset and board not in ('metrics', 'raters') group by board
    order by board != 'vectors', board
"""
_Line = tuple[str, str | None, int | None, str, str | None]
"""A row without its dataset."""


def status(database: Database, progress: Progress, dataset: str | None) -> pa.Table:
    with database.reading() as session:
        names = catalog.datasets(session, dataset)
        rows = [(name, *line) for name in names for line in _lines(session.on(name))]
    if waiting := len(spool.waiting(database)):
        progress.notify(f"Finished jobs that the next evalstore score will store: {waiting:,}.")
    if waiting := journal.waiting(database):
        progress.notify(f"Ratings that have yet to reach the store: {waiting:,}.")
    return pa.Table.from_pylist([dict(zip(_COLUMNS, row, strict=True)) for row in rows], _SCHEMA)


def _lines(session: Session) -> Iterator[_Line]:
    for code in catalog.languages(session):
        yield "language", code, None, "set", None
    for kind in KINDS.values():
        for name, count, note in kind.status(session):
            yield kind.name, name, count, State.IMPORTED, note
    if last_split := catalog.last_run(session, "split"):
        yield "split", None, None, last_split.state, last_split.note
    for entrant_kind in entrants.KINDS:
        yield from _entrants(session, entrant_kind)
    for board, ranked, due in session.rows(_BOARDS):
        if due:
            yield "leaderboard", board, ranked, State.OUTDATED, f"{due:,} await evalstore score"
        else:
            yield "leaderboard", board, ranked, State.DONE, None


def _entrants(session: Session, kind: entrants.Kind) -> Iterator[_Line]:
    sizes = entrants.sizes(session, kind)
    given = session.counts(tables.imported_scores, "scorer") if kind is entrants.SCORER else {}
    for name, entrant in entrants.read(session, kind).items():
        size = sizes.get(name, 0)
        note = entrant.note
        if given.get(name, 0) > size:
            note = f"{given[name] - size:,} for a text or source that was replaced, not counted"
        yield kind.name, name, size, entrant.state, note
