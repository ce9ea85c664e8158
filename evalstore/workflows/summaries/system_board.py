"""The system board: each system's value under each scorer, and by people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import place_for
from evalstore.registry import BY_PEOPLE
from evalstore.stats.estimate import Estimate
from evalstore.stats.evidence import Evidence
from evalstore.stats.systems import rank
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key, result_rows
from evalstore.workflows import slices
from evalstore.workflows.boards import INAPPLICABLE, board_job
from evalstore.workflows.slices import WHOLE
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.grid import Grid, Parts
from evalstore.workflows.summaries.values import Scored

_UNWRITTEN = """
    select system, min(note) from writing_states left join summaries using (dataset, system, topic)
    where dataset = :dataset
        and (state in ('pending', 'outdated') or state != 'done' and text not null)
    group by system
"""


@dataclass(frozen=True)
class Systems:
    grid: Grid
    written: np.ndarray
    """Systems × topics: which summaries there are."""
    intervals: bool
    thetas: dict[str, str]
    """The θ that each generated system was optimised for."""
    read_references: Sequence[str]
    unwritten: dict[str, str]
    """The generated systems whose summaries are out of date, and why."""

    @classmethod
    def read(cls, reader: Reader) -> "Systems":
        session = reader.session
        thetas = dict(session.find(tables.summarizers, "system", "theta"))
        bounds = list(
            session.counts(tables.written_topics, "system", where="references_digest not null")
        )
        reader.depend("written topics", *["sources"] * bool(thetas), *["references"] * bool(bounds))
        if thetas:
            reader.languages()
        written_by = (
            f"select run_id from {t} where dataset = :dataset"
            for t in ("written_topics", "summarizers")
        )
        reader.follow(reader.read_by(" union ".join(written_by)))
        grid = Grid.of(summaries := reader.summaries())
        written = np.zeros(grid.shape, bool)
        written[grid.places(summaries)] = True
        reader.depend("statistics")
        intervals = bool(reader.setting("resamples"))
        return cls(grid, written, intervals, thetas, bounds, dict(session.rows(_UNWRITTEN)))

    def remark(self, system: str, scored: Scored) -> str | None:
        theta = self.thetas.get(system)
        if system in self.read_references and "references" in scored.needs:
            return f"optimised for {theta}, so it has read the references: a bound, not a system"
        if theta == scored.name:
            return "ranked by its own θ, which it was optimised for"
        return scored.remarks.get(system)

    def absent(self, scored: Scored) -> dict[str, Estimate]:
        """The systems that `score` owes summaries or scores, which it could not make."""
        notes = dict.fromkeys(scored.owed, "unranked: it is not scored in full")
        notes |= {name: f"not written again: {why}" for name, why in self.unwritten.items()}
        return {name: Estimate(None, note=note, unranked="absent") for name, note in notes.items()}

    def evidence(self, scored: Scored) -> Evidence:
        """Of the systems that can be ranked."""
        absent = self.absent(scored)
        present = [name not in absent for name in self.grid.systems.to_pylist()]
        return scored.evidence(self.grid).among(np.flatnonzero(self.grid.named & present))

    def shown(self, estimate: Estimate) -> Estimate:
        return estimate if self.intervals else replace(estimate, low=None, high=None, tier=None)

    def estimates(
        self, scored: Scored, evidence: Evidence, topics: np.ndarray | None
    ) -> dict[str, Estimate]:
        """The board's statistic, on some topics or on all."""
        names, absent = self.grid.systems.to_pylist(), self.absent(scored)
        guests = [row for row, name in enumerate(names) if name in self.thetas]
        evidence = evidence.on(topics)
        ranked, obstacle = (
            rank(evidence, higher_is_better=scored.higher_is_better, guests=guests),
            evidence.obstacle,
        )
        found = {}
        for row, name in enumerate(names):
            note = obstacle
            if not self.grid.named[row]:
                note = "unranked: without a name, it is another system in each topic"
            lacking = Estimate(None, note=note, unranked="incomplete", coverage=0)
            estimate = self.shown(absent.get(name) or ranked.get(row, lacking))
            # Only people's rankings of the whole dataset lead to a choice.
            decides = self.intervals and topics is None and scored.name.startswith(BY_PEOPLE)
            estimate = replace(estimate, behind=tuple(names[n] for n in estimate.behind if decides))
            if scored.due and estimate.unranked == "incomplete":
                estimate = replace(estimate, unranked="absent")
            found[name] = estimate.noted(scored.note, self.remark(name, scored))
            if topics is not None and not self.written[row, topics].any():
                found[name] = INAPPLICABLE
        return found


def rank_systems(runner: Runner, dataset: str, scorers: Sequence[str]) -> None:
    with runner.reading(dataset) as session:
        states, names = results.states(session, "systems"), list(catalog.systems(session))
        columns = {WHOLE: [WHOLE]} | slices.stored(session, "topic")
        # Results of format 1 have no coverage, and intervals that may leave the scale.
        old = session.counts(tables.results, "metric", board="systems", state="done", coverage=None)
        due: dict[str, dict[str, list[Key]]] = {}
        for metric in [
            *values.people(session),
            *session.counts(tables.scorers, "scorer", scorer=scorers),
        ]:
            for by, some in columns.items():
                keys = [
                    Key("systems", metric, n, sliced_by=by, slice=s) for s in some for n in names
                ]
                if metric in old or any(states[key].due for key in keys):
                    due.setdefault(metric, {})[by] = keys
        if not due:
            return
        systems = Systems.read(shared := Reader(session))
        rated = values.by_people(shared, list(due))
        parts = {by: systems.grid.parts(shared, by) for by in columns}

    def jobs() -> Iterator[tuple[Job, partial[Outcome]]]:
        for scored in chain(rated, values.each(runner, dataset, list(due)[len(rated) :])):
            for by, keys in due[scored.name].items():
                job = board_job(dataset, scored.name, "mean", keys, _lower_is_better(scored))
                job.inputs = shared.inputs | scored.inputs | parts[by].inputs
                yield job, partial(_ranked, systems, scored, parts[by])

    place = place_for(int(systems.written.sum()))
    runner.run(f"{dataset}: ranking systems", jobs(), sum(map(len, due.values())), place)


def _ranked(systems: Systems, scored: Scored, parts: Parts) -> Outcome:
    evidence = systems.evidence(scored)
    found = {
        Key("systems", scored.name, system, sliced_by=parts.by, slice=name): estimate
        for name, topics in parts.topics.items()
        for system, estimate in systems.estimates(scored, evidence, topics).items()
    }
    return Outcome({"results": result_rows(found, _lower_is_better(scored))})


def _lower_is_better(scored: Scored) -> list[str]:
    return [] if scored.higher_is_better else [scored.name]
