"""`status`: what each dataset holds, and what is outdated."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore.inputs import KINDS
from evalstore.jobs.progress import Progress
from evalstore.store import catalog, spool, tables
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.store.states import State
from evalstore.workflows.judging import journal

_COLUMNS = ("dataset", "kind", "name", "count", "state", "note")
_SCHEMA = pa.schema(dict.fromkeys(_COLUMNS, pa.string()) | {"count": pa.int64()})


def status(database: Database, progress: Progress, dataset: str | None) -> pa.Table:
    with database.reading() as session:
        names = catalog.datasets(session, dataset)
        rows = [(name, *line) for name in names for line in _lines(session.on(name))]
    if waiting := len(spool.waiting(database)):
        progress.notify(f"Finished jobs that the next evalstore score will store: {waiting:,}.")
    if waiting := journal.waiting(database):
        progress.notify(f"Ratings that have yet to reach the store: {waiting:,}.")
    return pa.Table.from_pylist([dict(zip(_COLUMNS, row, strict=True)) for row in rows], _SCHEMA)


def _lines(session: Session) -> Iterator[tuple[str, str | None, int | None, str, str | None]]:
    yield from (("language", code, None, "set", None) for code in catalog.languages(session))
    for kind in KINDS.values():
        yield from (
            (kind.name, name, n, State.IMPORTED, note) for name, n, note in kind.status(session)
        )
    if last := catalog.last_run(session, "split"):
        yield "split", None, None, last.state, last.note
    sizes = session.counts(tables.vectors, "vector_set")
    for name, vector_set in catalog.vector_sets(session).items():
        yield "vector set", name, sizes.get(name, 0), vector_set.state, vector_set.note
    generated, sizes = catalog.summarizers(session), catalog.systems(session)
    for name in sorted(sizes.keys() - generated.keys()):
        yield "system", name, sizes[name], State.IMPORTED, None
    for name, system in generated.items():
        yield "system", name, sizes.get(name, 0), system.state, system.note
    sizes = session.counts("score_states", "scorer", where="value is not null")
    given = session.counts(tables.imported_scores, "scorer")
    for name, scorer in catalog.scorers(session).items():
        note, detached = scorer.note, given.get(name, 0) - sizes.get(name, 0)
        if detached > 0:
            note = f"{detached:,} for a text or source that was replaced, not counted"
        yield "scorer", name, sizes.get(name, 0), scorer.state, note
    for board, ranked, due in session.rows(
        """
        select board, count(rank), count(*) filter (state in ('pending', 'outdated')) from standings
        where dataset = :dataset and board in ('vectors', 'scorers', 'systems') group by board
        order by board != 'vectors', board
        """
    ):
        note = f"{due:,} await evalstore score" if due else None
        yield "leaderboard", board, ranked, State.OUTDATED if due else State.DONE, note
