"""The rater board: how well the people agree with each other."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa

from evalstore.jobs.job import Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import place_for
from evalstore.stats.agreement import LEVELS
from evalstore.stats.raters import krippendorff_alpha, rater_agreement
from evalstore.store import results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key, result_rows
from evalstore.store.session import Session
from evalstore.workflows.boards import INAPPLICABLE, board_job
from evalstore.workflows.summaries.grid import Grid, of_criterion

_RATED_TWICE = """
    select distinct criterion from judgments where dataset = :dataset
    group by criterion, topic, system having count(*) > 1 order by 1
"""
_PAIRS = """
    select dense_rank() over (order by least(a, b), greatest(a, b)) as unit, value
    from similarities where dataset = :dataset
    qualify count(*) over (partition by least(a, b), greatest(a, b)) > 1 order by all
"""
# No criterion has a space in its name.
_OF_PAIRS = "article similarity"
_ALPHAS = ("krippendorff_alpha", "krippendorff_alpha_ordinal")


def rated_twice(session: Session) -> list[str]:
    """The criteria that the board has."""
    pairs = session.first(tables.similarities) and session.value(_PAIRS)
    return [*session.column(_RATED_TWICE), *[_OF_PAIRS] * bool(pairs)]


def rank_raters(runner: Runner, dataset: str) -> None:
    jobs = []
    with runner.reading(dataset) as session:
        states = results.states(session, "raters")
        due = [c for c in rated_twice(session) if any(states[key].due for key in _keys(c))]
        (reader := Reader(session)).depend("statistics")
        (of_pairs := reader.into(set(reader.inputs))).depend("similarities")
        judgments = reader.judgments() if due else None
        for criterion, keys in zip(due, map(_keys, due), strict=True):
            job = board_job(dataset, f"raters of {criterion}", "rater_agreement", keys)
            if criterion == _OF_PAIRS:
                job.inputs, call = of_pairs.inputs, partial(_on_pairs, keys, session.table(_PAIRS))
            else:
                job.inputs, call = (
                    reader.inputs,
                    partial(_agreement, keys, of_criterion(judgments, criterion)),
                )
            jobs.append((job, call))
    if jobs:
        runner.run(
            f"{dataset}: agreement of raters", jobs, len(jobs), place_for(len(judgments or ()))
        )


def _on_pairs(keys: list[Key], ratings: pa.Table) -> Outcome:
    units, values = np.asarray(ratings["unit"]), np.asarray(ratings["value"], float)
    found = {key: krippendorff_alpha(units, values, ordinal=key is keys[1]) for key in keys}
    return Outcome({"results": result_rows(found)})


def _keys(criterion: str) -> list[Key]:
    measures = ("pearson", "spearman", "kendall")
    keys = [Key("raters", m, "raters", criterion, level) for level in LEVELS for m in measures]
    alphas = [Key("raters", alpha, "raters", criterion) for alpha in _ALPHAS]
    return alphas if criterion == _OF_PAIRS else alphas + keys


def _agreement(keys: list[Key], ratings: pa.Table) -> Outcome:
    grid, values = Grid.of(ratings), np.asarray(ratings["value"], float)
    systems, topics = grid.places(ratings)
    units = systems * len(grid.topics) + topics
    raters = _rater_numbers(ratings["rater"].to_pylist(), units)
    found = {key: krippendorff_alpha(units, values, ordinal=key is keys[1]) for key in keys[:2]}
    if len(np.unique(values)) <= 2:
        found = {keys[0]: found[keys[0]].noted("nominal"), keys[1]: INAPPLICABLE}
    for key in keys[2:]:
        found[key] = rater_agreement(
            systems, topics, raters, values, level=key.level, measure=key.metric
        )
    return Outcome({"results": result_rows(found)})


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
