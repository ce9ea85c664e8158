"""`status`, `remove` and `check`."""

import shutil

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.header import fold_name
from evalstore.store import catalog, integrity, journal, outcomes, removal
from evalstore.store import status as statuses
from evalstore.store.database import Database
from evalstore.workflows.progress import Progress


def _table(rows: list[tuple[object, ...]], *names: str) -> pa.Table:
    schema = pa.schema({name: pa.int64() if name == "count" else pa.string() for name in names})
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], schema)


def status(database: Database, progress: Progress, dataset: str | None) -> pa.Table:
    with database.reading() as session:
        rows: list[tuple[object, ...]] = [
            (name, *line)
            for name in catalog.datasets(session, dataset)
            for line in statuses.lines(session.on(name))
        ]
    if waiting := len(outcomes.waiting(database)):
        progress.notify(f"Finished jobs that the next evalstore score will store: {waiting:,}.")
    if waiting := journal.waiting(database):
        progress.notify(f"Ratings that have yet to reach the store: {waiting:,}.")
    return _table(rows, "dataset", "kind", "name", "count", "state", "note")


def remove(
    database: Database,
    progress: Progress,
    dataset: str | None,
    target: str,
    name: str | None,
    *,
    yes: bool,
    dry_run: bool,
) -> pa.Table:
    """Returns how many rows of each kind go. Ratings go only with `yes`."""
    if target not in removal.TARGETS:
        raise UsageError(f'Cannot remove "{target}". Choose from {", ".join(removal.TARGETS)}.')
    if (name is None) != (target in removal.UNNAMED_TARGETS):
        raise UsageError(f"remove {target} takes {'a name' if name is None else 'no name'}.")
    if name and target == "criterion":
        name = fold_name(name)
    journal.drain(database)
    with database.reading() as session:
        dataset = catalog.one_dataset(session, name if target == "dataset" else dataset)
        counts = removal.affected(session.on(dataset), target, name)
    if not dry_run:
        with database.workspace.turn(progress.notify):
            outcomes.drain(database)
            with database.writing() as session:
                counts = removal.affected(session.on(dataset), target, name)
                if not yes and (ratings := counts.keys() & removal.RATINGS):
                    lost = " and ".join(f"{counts[rows]:,} {rows}" for rows in sorted(ratings))
                    raise UsageError(
                        f"This would delete {lost}, and the store may be their only copy. "
                        "Export them first, then pass --yes."
                    )
                removal.remove(session.on(dataset), target, name)
            if target == "dataset":
                shutil.rmtree(database.workspace.cache(dataset), ignore_errors=True)
    return _table(list(counts.items()), "rows", "count")


def check(database: Database, progress: Progress, dataset: str | None, *, repair: bool) -> pa.Table:
    """The problems that remain."""

    def problems() -> list[tuple[object, ...]]:
        with database.reading() as session:
            names = catalog.datasets(session, dataset)
            return [
                (name, *found) for name in names for found in integrity.problems(session.on(name))
            ]

    found = problems()
    if found and repair:
        with database.workspace.turn(progress.notify), database.writing() as session:
            for name in sorted({str(row[0]) for row in found}):
                integrity.accept_edits(session.on(name))
                progress.notify(f"{name}: its inputs are taken as they stand. Run evalstore score.")
        found = problems()
    return _table(found, "dataset", "where", "problem")
