"""The scorer board: how well each scorer agrees with people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

import numpy as np

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import place_for
from evalstore.stats.agreement import LEVELS, MEASURES, MEASURES_AT, OF_POINTS
from evalstore.stats.estimate import Estimate
from evalstore.stats.measures import DISCOUNTS
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key, result_rows
from evalstore.store.session import Session
from evalstore.workflows import slices
from evalstore.workflows.boards import INAPPLICABLE, board_job
from evalstore.workflows.slices import WHOLE
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.grid import Parts
from evalstore.workflows.summaries.judged import PAIRWISE, Judged, gaps
from evalstore.workflows.summaries.values import Scored

# A slice gets only what can be a headline.
_IN_SLICES = {"summary": ["spearman"], "within": ["spearman"], "global": OF_POINTS}
_FEW_JOBS = 4


def rank_scorers(
    runner: Runner,
    dataset: str,
    names: Sequence[str],
    levels: Sequence[str],
    measures: Sequence[str],
) -> None:
    with runner.reading(dataset) as session:
        states = results.states(session, "scorers")
        measures = [*MEASURES, PAIRWISE, *measures, *{key.metric for key in states}]
        columns = {WHOLE: [WHOLE]} | slices.stored(session, "topic")
        places = _places(session, levels or LEVELS, measures, columns)
        due: dict[str, dict[str, list[Key]]] = {}
        for name in session.counts(tables.scorers, "scorer", scorer=names, is_cost=False):
            for by, some in places.items():
                keys = [key._replace(entrant=name) for key in some]
                if any(states[key].due for key in keys):
                    due.setdefault(name, {})[by] = keys
        if not due:
            return
        judged = Judged.read(shared := Reader(session))
        parts = {by: judged.grid.parts(shared, by) for by in columns}
        place = place_for(session.count(tables.summaries))

    def jobs() -> Iterator[tuple[Job, partial[Outcome]]]:
        for scored in values.each(runner, dataset, list(due)):
            for by, keys in due[scored.name].items():
                job = board_job(dataset, scored.name, "agreement", keys)
                job.inputs = shared.inputs | scored.inputs | parts[by].inputs
                job.settings = judged.settings
                yield job, partial(_agreements, keys, scored, judged, parts[by])

    total = sum(map(len, due.values()))
    place = "threads" if place == "nearby" and total <= _FEW_JOBS else place
    runner.run(f"{dataset}: ranking scorers", jobs(), total, place)


def _places(
    session: Session, levels: Sequence[str], measures: Sequence[str], columns: dict[str, list[str]]
) -> dict[str, list[Key]]:
    """The rankings of each column's slices. Those that are measured together are adjacent."""
    whole = {level: [m for m in some if m in measures] for level, some in MEASURES_AT.items()}
    whole["global"] += OF_POINTS
    rated, compared, found = catalog.criteria(session), catalog.preferred(session), {}
    for by, names in columns.items():
        at = whole if by == WHOLE else _IN_SLICES
        cells = {(c, level, m) for c in rated for level in levels for m in at.get(level, ())}
        cells |= {(c, "summary", PAIRWISE) for c in compared if "summary" in levels}
        found[by] = [
            Key("scorers", measure, "", criterion, level, by, name)
            for name in names
            for criterion, level, measure in sorted(cells)
        ]
    return found


def _agreements(keys: list[Key], scored: Scored, judged: Judged, parts: Parts) -> Outcome:
    found, at = {}, cache(partial(judged.scores, scored))
    for (name, criterion, level), group in groupby(keys, lambda k: (k.slice, k.criterion, k.level)):
        by_measure, topics = {key.metric: key for key in group}, parts.topics[name]
        scores, columns = at(level), slice(None) if topics is None else topics
        for measure, estimate in judged.estimates(
            scores, criterion, level, list(by_measure), topics
        ).items():
            needed = judged.criteria[criterion].needed(measure)[:, columns]
            if estimate is INAPPLICABLE or (topics is not None and not needed.any()):
                found[by_measure[measure]] = INAPPLICABLE
            else:
                if scored.name == "length" and measure in DISCOUNTS:
                    backwards = judged.estimates(-scores, criterion, level, [measure], topics)
                    estimate = replace(estimate, reversed=backwards[measure])
                entered = _entered(estimate, scored, criterion, scores[:, columns], needed)
                found[by_measure[measure]] = entered.noted(scored.note)
        if scored.judges == criterion and topics is None and (key := by_measure.get("spearman")):
            human = judged.criteria[criterion].human
            found[key] = found[key].noted(
                *values.bias_notes(scores, human, judged.lengths, judged.grid).values()
            )
    return Outcome({"results": result_rows(found)})


def _entered(
    estimate: Estimate, scored: Scored, criterion: str, scores: np.ndarray, needed: np.ndarray
) -> Estimate:
    """The estimate as it enters the board, if it may."""
    note, too_many = gaps(scores, needed)
    if not needed.any():
        note = "no judgment of this criterion counts: the rated texts were replaced"
    elif scored.fitted and len(scored.rows) and np.isnan(scores).all():
        note = "unranked: there are too few systems to hold whole ones out of its fitting"
    elif too_many or (note and scored.owed):
        note = f"unranked: {note}"
    elif scored.fitted and scored.name != f"learned:{criterion}":
        apart = replace(estimate, draws=None, unranked="apart")
        return apart.noted(note, "unranked: it was fitted to another criterion")
    else:
        return estimate.noted(note)
    return Estimate(None, note=note, unranked="absent" if scored.due else "incomplete")
