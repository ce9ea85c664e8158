"""`status`: what each dataset holds, and what is outdated."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from evalstore.inputs import KINDS
from evalstore.jobs.progress import Progress
from evalstore.rating import journal
from evalstore.store import catalog, entrants, spool, tables, versions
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


class _Line(NamedTuple):
    """A row without its dataset."""

    kind: str
    name: str | None
    size: int | None
    state: str
    note: str | None = None


def status(database: Database, progress: Progress, dataset: str | None) -> pa.Table:
    journal.drain_for_reading(database)
    rows = []
    with database.reading() as session:
        for name in catalog.datasets(session, dataset):
            for line in _lines(session.on(name)):
                rows.append(dict(zip(_COLUMNS, (name, *line), strict=True)))
    if jobs := len(spool.waiting(database)):
        progress.notify(f"Finished jobs that the next evalstore score will store: {jobs:,}.")
    return pa.Table.from_pylist(rows, _SCHEMA)


def _lines(session: Session) -> Iterator[_Line]:
    for code in catalog.languages(session):
        yield _Line("language", code, None, "set")
    for kind in KINDS.values():
        for name, count, note in kind.status(session):
            yield _Line(kind.name, name, count, State.IMPORTED, note)
    for fusion in session.find(tables.searchers, method=entrants.FUSE, order_by="searcher"):
        yield _Line("fusion", fusion.searcher, None, "set", f"of {', '.join(fusion.parents)}")
    if last_split := catalog.last_run(session, "split"):
        yield _Line("split", None, None, last_split.state, last_split.note)
    for entrant_kind in entrants.KINDS:
        yield from _entrant_lines(session, entrant_kind)
    for board, ranked, due in session.rows(_BOARDS):
        if due:
            note = f"{due:,} await evalstore score"
            yield _Line("leaderboard", board, ranked, State.OUTDATED, note)
        else:
            yield _Line("leaderboard", board, ranked, State.DONE)


def _entrant_lines(session: Session, kind: entrants.Kind) -> Iterator[_Line]:
    sizes = entrants.sizes(session, kind)
    imported = {}
    if kind is entrants.SCORER:
        imported = session.counts(tables.imported_scores, "scorer", where=f"not {versions.RESTING}")
    for name, entrant in entrants.read(session, kind).items():
        size = sizes.get(name, 0)
        lapsed = imported.get(name, 0) - size
        note = entrant.note
        if lapsed > 0:
            note = f"{lapsed:,} for a text or source that was replaced, not counted"
        yield _Line(kind.name, name, size, entrant.state, note)
