"""How well each scorer agrees with people, and how well the people agree with each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore import registry
from evalstore.stats.agreement import LEVELS, MEASURES, agreement
from evalstore.stats.estimate import Estimate
from evalstore.stats.raters import krippendorff_alpha, rater_agreement
from evalstore.store import catalog
from evalstore.store.boards import Key, result_rows
from evalstore.store.reader import Reader
from evalstore.vectors.metrics.validity import joined
from evalstore.workflows import thetas
from evalstore.workflows.evaluation import read_resampling
from evalstore.workflows.jobs import Job, Made, Work, measuring
from evalstore.workflows.matrices import Grid, of_criterion

_RATER_MEASURES = ("pearson", "spearman", "kendall")


@dataclass(frozen=True)
class Judged:
    """What every scorer is measured against."""

    judgments: pa.Table
    grid: Grid
    lengths: np.ndarray
    settings: dict[str, Any]

    @classmethod
    def read(cls, reader: Reader) -> "Judged":
        judgments = reader.judgments()
        grid, settings = Grid.of(judgments), read_resampling(reader)
        settings["global_intervals"] = reader.setting("global_intervals")
        return cls(judgments, grid, grid.matrix(reader.scores("length")), settings)

    def values(self, scorer: str, scores: pa.Table, level: str) -> np.ndarray:
        """Systems are ranked fairly only by a model that never saw them."""
        held_out = level == "system" and thetas.is_fitted_here(scorer)
        return self.grid.matrix(scores, "held_out" if held_out else "value")

    def agreement(
        self, values: np.ndarray, human: np.ndarray, level: str, measures: Sequence[str]
    ) -> dict[str, Estimate]:
        judged, settings = ~np.isnan(human), self.settings
        if level != "summary" and judged[~self.grid.named].any():
            note = "the systems have no names, so only the summary level applies"
            return dict.fromkeys(measures, Estimate(None, note=note))
        return agreement(
            values,
            human,
            level=level,
            measures=measures,
            lengths=None if np.isnan(self.lengths[judged]).any() else self.lengths,
            resamples=settings["resamples"]
            if level != "global" or settings["global_intervals"]
            else 0,
            seed=settings["seed"],
        )


def rank_scorers(
    work: Work, dataset: str, names: Sequence[str], levels: Sequence[str], measures: Sequence[str]
) -> None:
    with work.reading(dataset) as session:
        standing, stored = catalog.results(session, "scorers"), catalog.scorers(session)
        measures = list(dict.fromkeys([*MEASURES, *measures, *(key.metric for key in standing)]))
        cells = [
            (criterion, level, measure)
            for criterion, level, measure in product(
                catalog.criteria(session), levels or LEVELS, measures
            )
            if level != "global" or not measure.startswith("ndcg")
        ]
        due = {}
        for name in filter(stored.__contains__, names):
            keys = (Key("scorers", measure, name, c, level) for c, level, measure in cells)
            if missing := [key for key in keys if not standing.get(key)]:
                due[name] = missing
        if not due:
            return
        shared = Reader(session)
        judged = Judged.read(shared)

    def plan(reader: Reader, name: str) -> Job:
        reader.include(shared)
        scores, note = read_scores(reader, stored[name])
        run = measuring(reader, name, "agreement", judged.settings)
        return Job(run, (_agreements, due[name], scores, note, judged), results=due[name])

    work.run(f"{dataset}: ranking scorers", work.planned(dataset, list(due), plan), len(due))


def read_scores(reader: Reader, scorer: catalog.Product) -> tuple[pa.Table, str | None]:
    """A scorer's values, and what a board should say of them."""
    scores = reader.scores(scorer.name)
    if not scorer.usable:
        unfinished = reader.unfinished([scorer.name])
        return scores, f"{scorer.status}: {scorer.note}" if unfinished else None
    return scores, "negated: lower was better" if reader.is_negated(scorer.name) else scorer.note


def _agreements(keys: list[Key], scores: pa.Table, note: str | None, judged: Judged) -> Made:
    found = {}
    for (criterion, level), group in groupby(keys, key=lambda key: (key.criterion, key.level)):
        by_measure = {key.metric: key for key in group}
        human = judged.grid.human(judged.judgments, criterion)
        values = judged.values(keys[0].entrant, scores, level)
        if reason := _unranked(values, human, judged.grid.matrix(scores)):
            estimates = dict.fromkeys(by_measure, Estimate(None, note=reason))
        else:
            estimates = judged.agreement(values, human, level, list(by_measure))
        for measure, key in by_measure.items():
            found[key] = replace(estimates[measure], note=joined(estimates[measure].note, note))
    return Made({"results": result_rows(found)})


def _unranked(values: np.ndarray, human: np.ndarray, plain: np.ndarray) -> str | None:
    judged = ~np.isnan(human)
    if not judged.any():
        return "no judgment of this criterion counts: the rated texts were replaced"
    if (scored := np.isfinite(plain[judged]).sum()) < judged.sum():
        return f"unranked: it scores {scored:,} of the {judged.sum():,} judged summaries"
    if np.isnan(values[judged]).any():
        return "unranked: there are too few systems to hold whole ones out of its fitting"
    return None


def rank_raters(work: Work, dataset: str) -> None:
    with work.reading(dataset) as session:
        standing = catalog.results(session, "raters")
        criteria = {*catalog.criteria(session, rated_twice=True), *(k.criterion for k in standing)}
        due = {
            c: _rater_keys(c)
            for c in sorted(criteria)
            if not all(map(standing.get, _rater_keys(c)))
        }
        if not due:
            return
        reader = Reader(session)
        reader.methods(registry.STATISTICS)
        judgments = reader.judgments()
    jobs = (
        Job(
            measuring(reader, f"raters of {criterion}", "rater_agreement", {}),
            (_raters, keys, of_criterion(judgments, criterion)),
            results=keys,
        )
        for criterion, keys in due.items()
    )
    work.run(f"{dataset}: agreement of raters", jobs, len(due))


def _rater_keys(criterion: str) -> list[Key]:
    keys = [
        Key("raters", m, "raters", criterion, level) for level in LEVELS for m in _RATER_MEASURES
    ]
    return [Key("raters", "krippendorff_alpha", "raters", criterion), *keys]


def _raters(keys: list[Key], ratings: pa.Table) -> Made:
    grid, values = Grid.of(ratings), np.asarray(ratings["value"], float)
    systems, topics = grid.places(ratings)
    units = systems * len(grid.topics) + topics
    raters = _rater_numbers(ratings["rater"].to_pylist(), units)
    found = {keys[0]: krippendorff_alpha(units, values)}
    for key in keys[1:]:
        found[key] = rater_agreement(
            systems, topics, raters, values, level=key.level, measure=key.metric
        )
    return Made({"results": result_rows(found)})


def _rater_numbers(names: list[str | None], units: np.ndarray) -> np.ndarray:
    """A number for each rater. The anonymous ratings of a summary get different ones.

    They arrive sorted by value, so they are dealt out in a seeded order: otherwise one "rater"
    would always be the harshest, and would agree with the rest too well.
    """
    numbers: dict[object, int] = {}
    seen, raters = Counter[int](), np.zeros(len(names), np.int64)
    for row in np.random.default_rng(0).permutation(len(names)):
        seen[units[row]] += names[row] is None
        raters[row] = numbers.setdefault(names[row] or seen[units[row]], len(numbers))
    return raters
