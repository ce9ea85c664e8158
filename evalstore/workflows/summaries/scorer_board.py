"""The scorer board: how well each scorer agrees with people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, product
from typing import Any

import numpy as np

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.stats.agreement import LEVELS, MEASURES, agreement
from evalstore.stats.estimate import Estimate, joined
from evalstore.stats.measures import DISCOUNTS
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key, result_rows
from evalstore.workflows.boards import board_job
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.grid import Grid
from evalstore.workflows.summaries.values import Scored


@dataclass(frozen=True)
class Judged:
    """What every scorer is measured against, as matrices of systems × topics."""

    grid: Grid
    human: dict[str, np.ndarray]
    lengths: np.ndarray
    settings: dict[str, Any]

    @classmethod
    def read(cls, reader: Reader) -> "Judged":
        judgments, settings = reader.judgments(), reader.resampling()
        settings["global_intervals"] = reader.setting("global_intervals")
        grid, lengths = Grid.of(judgments), values.read(reader, ["length"])
        human = {name: grid.human(judgments, name) for name in catalog.criteria(reader.session)}
        reader.inputs.update(*(each.inputs for each in lengths))
        return cls(
            grid,
            human,
            grid.matrix(lengths[0].rows) if lengths else np.full(grid.shape, np.nan),
            settings,
        )

    def scores(self, scored: Scored, level: str) -> np.ndarray:
        """Systems are ranked fairly only by a model that never saw them."""
        return self.grid.matrix(
            scored.rows, "held_out" if level == "system" and scored.fitted else "value"
        )

    def estimates(
        self, scores: np.ndarray, human: np.ndarray, level: str, measures: Sequence[str]
    ) -> dict[str, Estimate]:
        """The board's statistic, on the cells where `human` has a value."""
        judged, settings = ~np.isnan(human), self.settings
        if level != "summary" and judged[~self.grid.named].any():
            note = "the systems have no names, so only the summary level applies"
            return dict.fromkeys(measures, Estimate(None, note=note))
        return agreement(
            scores,
            human,
            level=level,
            measures=measures,
            lengths=None if np.isnan(self.lengths[judged]).any() else self.lengths,
            resamples=settings["resamples"] * (level != "global" or settings["global_intervals"]),
            seed=settings["seed"],
        )


def rank_scorers(
    runner: Runner,
    dataset: str,
    names: Sequence[str],
    levels: Sequence[str],
    measures: Sequence[str],
) -> None:
    with runner.reading(dataset) as session:
        states = results.states(session, "scorers")
        measures = list(dict.fromkeys([*MEASURES, *measures, *(key.metric for key in states)]))
        cells = [
            (criterion, level, measure)
            for criterion, level, measure in product(
                catalog.criteria(session), levels or LEVELS, measures
            )
            if level != "global" or measure not in DISCOUNTS
        ]
        due = {}
        for name in session.counts(tables.scorers, "scorer", scorer=names, is_cost=False):
            keys = (Key("scorers", measure, name, c, level) for c, level, measure in cells)
            if missing := [key for key in keys if states[key].due]:
                due[name] = missing
        if not due:
            return
        judged = Judged.read(shared := Reader(session))

    def jobs() -> Iterator[tuple[Job, partial[Outcome]]]:
        for scored in values.each(runner, dataset, list(due)):
            job = board_job(dataset, scored.name, "agreement", due[scored.name])
            job.inputs, job.settings = shared.inputs | scored.inputs, judged.settings
            yield job, partial(_agreements, due[scored.name], scored, judged)

    runner.run(f"{dataset}: ranking scorers", jobs(), len(due))


def _agreements(keys: list[Key], scored: Scored, judged: Judged) -> Outcome:
    found, scores = {}, {level: judged.scores(scored, level) for level in LEVELS}
    for (criterion, level), group in groupby(keys, key=lambda key: (key.criterion, key.level)):
        by_measure, human = {key.metric: key for key in group}, judged.human[criterion]
        if note := _unranked(scores[level], human, scores["summary"]):
            lacking = Estimate(None, note=note, unranked="absent" if scored.due else "incomplete")
            estimates = dict.fromkeys(by_measure, lacking)
        else:
            estimates = judged.estimates(scores[level], human, level, list(by_measure))
        for measure, key in by_measure.items():
            found[key] = replace(
                estimates[measure], note=joined(estimates[measure].note, scored.note)
            )
    return Outcome({"results": result_rows(found)})


def _unranked(scores: np.ndarray, human: np.ndarray, plain: np.ndarray) -> str | None:
    judged = ~np.isnan(human)
    if not judged.any():
        return "no judgment of this criterion counts: the rated texts were replaced"
    if (scored := np.isfinite(plain[judged]).sum()) < judged.sum():
        return f"unranked: it scores {scored:,} of the {judged.sum():,} judged summaries"
    if np.isnan(scores[judged]).any():
        return "unranked: there are too few systems to hold whole ones out of its fitting"
    return None
