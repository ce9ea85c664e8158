"""`demo`: ingest and score the bundled examples."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import evalstore
from evalstore.errors import UsageError
from evalstore.inputs import KINDS, input_digests
from evalstore.inputs.kind import StoreOptions
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.workflows.ingest import ingest_together
from evalstore.workflows.judging import journal
from evalstore.workflows.methods import record_methods
from evalstore.workflows.score import ScoreOptions, score
from evalstore.workflows.vectors import building, items
from evalstore.workflows.vectors.recipes import default_grid

EXAMPLES = Path(evalstore.__file__).parent / "examples"
_NEWS = "news-ja"
_ORIGIN = "A bundled example: its text is model-written and its ratings are model-labelled."


def demo(database: Database, progress: Progress, workers: Workers, only: str | None) -> None:
    """The news example comes first, so that workers train it while the others are scored."""
    names = sorted(folder.name for folder in EXAMPLES.glob("*/"))
    if only is not None and only not in names:
        raise UsageError(f'There is no example "{only}". Choose from {", ".join(names)}.')
    database.check_usable()
    _refuse_other_data(database, names)
    first, *others = [only] if only else [_NEWS, *(n for n in reversed(names) if n != _NEWS)]
    if first == _NEWS:
        building.prepare_workers(workers)
    _ingest(database, first)
    with running(database, progress, workers) as runner:
        journal.drain(database)
        with _training(runner) if first == _NEWS else nullcontext():
            for name in others:
                _ingest(database, name)
                score(runner, name, ScoreOptions())
        score(runner, first, ScoreOptions())


def _training(runner: Runner) -> AbstractContextManager[None]:
    """`score` alone would train no grid: the example comes with a vector set of its own."""
    record_methods(runner, _NEWS)
    with runner.reading(_NEWS) as session:
        grid = default_grid(catalog.contents(session))
    building.record(runner, _NEWS, grid)
    with runner.reading(_NEWS) as session:
        needs = {metric.needs for metric in items.wanted_metrics(session)}
    return building.under_way(runner, _NEWS, needs)


def _refuse_other_data(database: Database, names: list[str]) -> None:
    if not database.exists():
        return
    held = _digests(database)
    with database.workspace.temporary() as scratch:
        examples = Database(scratch / "examples.duckdb", wait=0, notify=database.notify)
        with examples.lingering():
            for name in names:
                _ingest(examples, name)
            if not held <= _digests(examples):
                raise UsageError(
                    f"{database.name} holds data other than the examples, so the demo leaves it "
                    "alone. Name a new file with --db."
                )


def _ingest(database: Database, name: str) -> None:
    files = {kind: path for kind in KINDS if (path := EXAMPLES / name / f"{kind}.csv").exists()}
    ingest_together(database, files, StoreOptions(name, name="keyword-counts"))
    with database.writing(name) as session:
        session.update(tables.datasets, {"note": _ORIGIN})


def _digests(database: Database) -> set[tuple[str, str, str]]:
    with database.reading() as session:
        names = catalog.datasets(session)
        return {(name, *d) for name in names for d in input_digests(session.on(name)).items()}
