"""`score --dry-run`: what would be sent to endpoints."""

from dataclasses import asdict

import pyarrow as pa

from evalstore import registry
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.workflows.methods import record_methods
from evalstore.workflows.score import ScoreOptions
from evalstore.workflows.summaries import (
    grading,
    scoring,
)
from evalstore.workflows.summaries.scorers import Graded
from evalstore.workflows.vectors import building, items
from evalstore.workflows.vectors.recipes import Recipe


def bills(runner: Runner, only: str | None, options: ScoreOptions) -> pa.Table:
    """What `score --remote` would send, by dataset and entrant."""
    found = []
    with runner.reading() as session:
        datasets = catalog.datasets(session, only)
    for dataset in datasets if options.of_vectors else ():
        record_methods(runner, dataset)
        with runner.reading(dataset) as session:
            sets, metrics = (
                catalog.vector_sets(session),
                items.wanted_metrics(session, options.metrics),
            )
        for name, each in sets.items():
            if getattr(registry.available(registry.Embedder).get(each.method), "remote", False):
                recipe, needs = (
                    Recipe.from_json(each.method, each.recipe),
                    {m.needs for m in metrics},
                )
                bill = building.bill(runner, dataset, name, recipe, needs)
                found.append({"dataset": dataset, "entrant": name} | asdict(bill))
    for dataset in datasets if options.of_summaries else ():
        with runner.reading(dataset) as session:
            _, kinds = scoring.wanted_scorers(session, options.scorers, lambda _: None)
            judges = [grading.judge_of(Reader(session), k) for k in kinds if isinstance(k, Graded)]
        for judge in judges:
            bill = grading.bill(runner, dataset, judge)
            found.append({"dataset": dataset, "entrant": judge.kind.name} | asdict(bill))
    return pa.Table.from_pylist([row for row in found if row["calls"]])
