"""Each system's mean under each scorer, and under people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.stats.estimate import Estimate
from evalstore.stats.systems import is_patchwork, shared_topics, system_means
from evalstore.store import catalog
from evalstore.store.boards import Key, result_rows
from evalstore.store.reader import Reader
from evalstore.vectors.metrics.validity import joined
from evalstore.workflows.evaluation import read_resampling
from evalstore.workflows.jobs import Job, Made, Work, measuring
from evalstore.workflows.matrices import Grid, of_criterion
from evalstore.workflows.scorer_board import read_scores

HUMAN = "human:"


def rank_systems(work: Work, dataset: str, scorers: Sequence[str]) -> None:
    with work.reading(dataset) as session:
        standing, stored = catalog.results(session, "systems"), catalog.scorers(session)
        systems = catalog.system_sizes(session)
        people = [HUMAN + criterion for criterion in catalog.criteria(session)]
        due = [
            name
            for name in [*people, *filter(stored.__contains__, scorers)]
            if not all(standing.get(Key("systems", name, system)) for system in systems)
        ]
        if not due:
            return
        shared = Reader(session)
        grid, thetas = Grid.of(shared.summaries()), shared.thetas()
        settings = read_resampling(shared)

    def plan(reader: Reader, name: str) -> Job:
        reader.include(shared)
        values, note = read_values(reader, name, stored)
        keys = [Key("systems", name, system) for system in grid.systems.to_pylist()]
        notes = [joined(note, own_theta(name, thetas.get(key.entrant, ""))) for key in keys]
        call = (_means, keys, grid, values, notes, settings)
        return Job(measuring(reader, name, "mean", settings), call, results=keys)

    work.run(f"{dataset}: ranking systems", work.planned(dataset, due, plan), len(due))


def read_values(
    reader: Reader, name: str, scorers: Mapping[str, catalog.Product]
) -> tuple[pa.Table, str | None]:
    if name.startswith(HUMAN):
        return of_criterion(reader.judgments(), name.removeprefix(HUMAN)), None
    return read_scores(reader, scorers[name])


def own_theta(scorer: str, theta: str) -> str | None:
    if theta.startswith("rouge") and scorer.startswith("rouge"):
        return f"optimised for {theta}, so it has read the references: a bound, not a system"
    return "ranked by its own θ, which it was optimised for" if theta == scorer else None


def _means(
    keys: list[Key], grid: Grid, rows: pa.Table, notes: list[str | None], settings: dict[str, Any]
) -> Made:
    values = grid.matrix(rows)
    present = ~np.isnan(values) & grid.named[:, None]
    ranked, topics = shared_topics(present)
    if is_patchwork(present, ranked, topics):
        note = "unranked: the systems cover different topics. Use compare, or fill the gaps"
        return Made({"results": result_rows(dict.fromkeys(keys, Estimate(None, note=note)))})
    means = iter(system_means(values[np.ix_(ranked, topics)], **settings) if ranked.any() else [])
    found = {}
    for row, key in enumerate(keys):
        if ranked[row]:
            estimate = next(means)
        else:
            estimate = Estimate(
                None, note=_why_unranked(key, grid.named[row], present[row], topics)
            )
        found[key] = replace(estimate, note=joined(estimate.note, notes[row]))
    return Made({"results": result_rows(found)})


def _why_unranked(key: Key, named: bool, has: np.ndarray, shared: np.ndarray) -> str:
    if not named:
        return "unranked: without a name, it is another system in each topic"
    if not has.any():
        return "not rated yet" if key.metric.startswith(HUMAN) else "it has no scores"
    return f"unranked: it covers {(has & shared).sum():,} of the {shared.sum():,} shared topics"
