"""`demo`: ingest and score the bundled examples."""

import shutil
from pathlib import Path

import pyarrow as pa

import evalstore
from evalstore.errors import UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.inputs import KINDS, input_digests
from evalstore.inputs.kind import StoreOptions
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.makers.methods import record_methods
from evalstore.makers.vectors import building
from evalstore.makers.vectors.grids import default_grid
from evalstore.rating import journal
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.workflows.ingest import ingest, ingest_together
from evalstore.workflows.score import ScoreOptions, score

EXAMPLES = Path(evalstore.__file__).parent / "examples"
WEEKLY = "weekly-en"
_NEWS = "news-ja"
_SETS = ("tfidf-full-raw-300", "word2vec-full-noun-300", "word2vec-full-noun-48")
_ORIGIN = "A bundled example: its text is model-written and its ratings are model-labelled."


def demo(database: Database, progress: Progress, workers: Workers, only: str | None) -> None:
    names = sorted(folder.name for folder in EXAMPLES.glob("*/"))
    if only is not None and only not in names:
        raise UsageError(f'There is no example "{only}". Choose from {", ".join(names)}.')
    database.check_usable()
    _refuse_other_data(database, names)
    chosen = [only] if only else names
    for name in chosen:
        _ingest(database, name)
    with running(database, progress, workers) as runner:
        journal.drain(database)
        for name in chosen:
            if name == _NEWS:
                _record_grid(runner)
            scorers = ("judge", "rule") if name == WEEKLY else ()
            score(runner, name, ScoreOptions(scorers=scorers))


def copy(folder: Path) -> pa.Table:
    if folder.exists():
        raise UsageError(f"{folder} exists already. Name a new folder.")
    shutil.copytree(EXAMPLES, folder, copy_function=shutil.copyfile)
    return pa.table({"file": sorted(str(path) for path in folder.rglob("*.csv"))})


def _record_grid(runner: Runner) -> None:
    """`score` alone would train no word2vec: the example comes with a vector set of its own."""
    record_methods(runner, _NEWS)
    with runner.reading(_NEWS) as session:
        grid = default_grid(catalog.contents(session))
    building.record(runner, _NEWS, {name: grid[name] for name in _SETS})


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
    if name == WEEKLY:
        how = ReadOptions(
            system="prod", source="article", score="judge", explanation="judge=reason"
        )
        runs = [EXAMPLES / name / "runs.csv"]
        ingest(database, Progress(quiet=True), "summaries", runs, how, dataset=name)
    files = {kind: path for kind in KINDS if (path := EXAMPLES / name / f"{kind}.csv").exists()}
    ingest_together(database, files, StoreOptions(name, name="keyword-counts"))
    with database.writing(name) as session:
        session.update(tables.datasets, {"note": _ORIGIN})


def _digests(database: Database) -> set[tuple[str, str, str]]:
    with database.reading() as session:
        names = catalog.datasets(session)
        return {(name, *d) for name in names for d in input_digests(session.on(name)).items()}
