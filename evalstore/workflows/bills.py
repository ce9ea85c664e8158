"""`score --dry-run`: what would be sent to endpoints."""

from dataclasses import asdict

import pyarrow as pa

from evalstore.boards.vectors import yardsticks
from evalstore.jobs.runner import Runner
from evalstore.makers import loop, writing
from evalstore.makers.maker import Maker
from evalstore.makers.methods import record_methods
from evalstore.makers.scorers import catalogue
from evalstore.makers.vectors import building
from evalstore.store import catalog, tables
from evalstore.workflows.score import ScoreOptions


def bills(runner: Runner, only: str | None, options: ScoreOptions) -> pa.Table:
    """What `score --remote` would send, by dataset and entrant."""
    with runner.reading() as session:
        datasets = catalog.datasets(session, only)
    rows = []
    for dataset in datasets:
        for entrant, bill in loop.bills(runner, _makers(runner, dataset, options)).items():
            if bill.calls:
                rows.append({"dataset": dataset, "entrant": entrant} | asdict(bill))
    return pa.Table.from_pylist(rows)


def _makers(runner: Runner, dataset: str, options: ScoreOptions) -> list[Maker]:
    record_methods(runner, dataset)
    with runner.reading(dataset) as session:
        needs = yardsticks.wanted_needs(session, options.metrics)
        has_sets = session.first(tables.vector_sets)
        scorers = catalogue.wanted(session, options.scorers).renewed if options.of_summaries else []
    makers = list(catalogue.makers(runner, dataset, scorers))
    if options.of_summaries:
        makers = [*writing.makers(runner, dataset), *makers]
    if options.of_vectors and has_sets:
        return building.makers(runner, dataset, needs) + makers
    return makers
