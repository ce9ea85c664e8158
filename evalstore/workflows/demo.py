"""`demo`: fill a store from the bundled examples, through the ordinary ingest."""

from pathlib import Path

import evalstore
from evalstore.errors import UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.inputs import KINDS, input_digests
from evalstore.inputs.kind import StoreOptions
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.workflows.ingest import ingest
from evalstore.workflows.score import ScoreOptions, score
from evalstore.workflows.vectors import building
from evalstore.workflows.vectors.recipes import default_grid

EXAMPLES = Path(evalstore.__file__).parent / "examples"
_ORIGIN = "A bundled example: its text is model-written and its ratings are model-labelled."


def ingest_examples(database: Database, only: str | None) -> None:
    """Refuses a store that holds any input which is not one of the examples'."""
    folders = {folder.name: folder for folder in sorted(EXAMPLES.glob("*/"))}
    if only is not None and only not in folders:
        raise UsageError(f'There is no example "{only}". Choose from {", ".join(folders)}.')
    if database.exists():
        held = _digests(database)
        with database.workspace.temporary() as scratch:
            examples = Database(scratch / "examples.duckdb", wait=0, notify=database.notify)
            _ingest(examples, list(folders.values()))
            if not held <= _digests(examples):
                raise UsageError(
                    f"{database.name} holds data other than the examples, so the demo leaves it "
                    "alone. Name a new file with --db."
                )
    names = [only] if only else list(folders)
    _ingest(database, [folders[name] for name in names])
    with database.writing() as session:
        for name in names:
            session.on(name).update(tables.datasets, {"note": _ORIGIN})


def score_examples(runner: Runner, only: str | None) -> None:
    """`score` alone would train no grid: the news example comes with a vector set of its own."""
    with runner.reading() as session:
        contents = {name: catalog.contents(session.on(name)) for name in catalog.datasets(session)}
    for dataset, has in contents.items():
        if has.categories:
            building.prepare_workers(runner)
            building.record(runner, dataset, default_grid(has))
    score(runner, only, ScoreOptions())


def _ingest(database: Database, folders: list[Path]) -> None:
    for folder in folders:
        for kind in KINDS:
            if (path := folder / f"{kind}.csv").exists():
                options = StoreOptions(
                    folder.name, name="keyword-counts" if kind.endswith("vectors") else None
                )
                ingest(database, Progress(quiet=True), kind, [path], ReadOptions(), options)


def _digests(database: Database) -> set[tuple[str, str, str]]:
    with database.reading() as session:
        names = catalog.datasets(session)
        return {(name, *d) for name in names for d in input_digests(session.on(name)).items()}
