"""The system board: each system's mean under each scorer, and under people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.stats.estimate import Estimate, joined
from evalstore.stats.systems import is_patchwork, shared_topics, system_means
from evalstore.store import catalog, results, tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key, result_rows
from evalstore.store.session import Session
from evalstore.workflows.boards import board_job
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.grid import Grid, of_criterion
from evalstore.workflows.summaries.values import Scored

_UNWRITTEN = """
    select system, min(note) from writing_states left join summaries using (dataset, system, topic)
    where dataset = :dataset
        and (state in ('pending', 'outdated') or state != 'done' and text not null)
    group by system
"""


def people(session: Session) -> dict[str, str]:
    """The criterion of each ranking by people, by its name on the board."""
    return {f"human:{criterion}": criterion for criterion in catalog.criteria(session)}


def by_people(reader: Reader, names: Sequence[str]) -> list[Scored]:
    """Those of the rankings that are by people, with the ratings as their values."""
    own, criteria = reader.into(set()), people(reader.session)
    judgments = own.judgments() if criteria.keys() & set(names) else None
    return [
        Scored(n, of_criterion(judgments, criteria[n]), own.inputs) for n in names if n in criteria
    ]


@dataclass(frozen=True)
class Systems:
    grid: Grid
    settings: dict[str, Any]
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
        return cls(
            Grid.of(reader.summaries()),
            reader.resampling(),
            thetas,
            bounds,
            dict(session.rows(_UNWRITTEN)),
        )

    def remark(self, system: str, scored: Scored) -> str | None:
        theta = self.thetas.get(system)
        if system in self.read_references and "references" in scored.needs:
            return f"optimised for {theta}, so it has read the references: a bound, not a system"
        return "ranked by its own θ, which it was optimised for" if theta == scored.name else None

    def estimates(self, scored: Scored, only: Sequence[str] | None = None) -> dict[str, Estimate]:
        """The board's statistic, on the topics that the systems, or `only` some, share."""
        names, matrix = self.grid.systems.to_pylist(), self.grid.matrix(scored.rows)
        absent = dict.fromkeys(scored.owed, "unranked: it is not scored in full")
        absent |= {name: f"not written again: {why}" for name, why in self.unwritten.items()}
        entered = [name not in absent and (only is None or name in only) for name in names]
        present = ~np.isnan(matrix) & (self.grid.named & entered)[:, None]
        ranked, topics = shared_topics(present)
        if only is not None:
            ranked, topics = np.array(entered), present[entered].all(axis=0)
        elif is_patchwork(present, ranked, topics):
            note = "unranked: the systems cover different topics. Use compare, or fill the gaps"
            return dict.fromkeys(names, Estimate(None, note=note))
        means = iter(
            system_means(matrix[np.ix_(ranked, topics)], **self.settings) if ranked.any() else []
        )
        found = {}
        for row, name in enumerate(names):
            if ranked[row]:
                found[name] = next(means)
            elif name in absent:
                found[name] = Estimate(None, note=absent[name], unranked="absent")
            else:
                note = _why_unranked(scored, self.grid.named[row], present[row], topics)
                found[name] = Estimate(
                    None, note=note, unranked="absent" if scored.due else "incomplete"
                )
        return found


def _why_unranked(scored: Scored, named: bool, has: np.ndarray, shared: np.ndarray) -> str:
    if not named:
        return "unranked: without a name, it is another system in each topic"
    if not has.any():
        return "not rated yet" if "rater" in scored.rows.column_names else "it has no scores"
    return f"unranked: it covers {(has & shared).sum():,} of the {shared.sum():,} shared topics"


def rank_systems(runner: Runner, dataset: str, scorers: Sequence[str]) -> None:
    with runner.reading(dataset) as session:
        states, names = results.states(session, "systems"), list(catalog.systems(session))
        rankings = [*people(session), *session.counts(tables.scorers, "scorer", scorer=scorers)]
        due = [r for r in rankings if any(states[Key("systems", r, name)].due for name in names)]
        if not due:
            return
        systems, rated = Systems.read(shared := Reader(session)), by_people(shared, due)

    def jobs() -> Iterator[tuple[Job, partial[Outcome]]]:
        for scored in chain(rated, values.each(runner, dataset, due[len(rated) :])):
            keys = [Key("systems", scored.name, name) for name in names]
            job = board_job(dataset, scored.name, "mean", keys, [scored.name] * scored.is_cost)
            job.inputs, job.settings = shared.inputs | scored.inputs, systems.settings
            yield job, partial(_means, systems, scored)

    runner.run(f"{dataset}: ranking systems", jobs(), len(due))


def _means(systems: Systems, scored: Scored) -> Outcome:
    found = {
        Key("systems", scored.name, name): replace(
            e, note=joined(e.note, scored.note, systems.remark(name, scored))
        )
        for name, e in systems.estimates(scored).items()
    }
    return Outcome({"results": result_rows(found, [scored.name] * scored.is_cost)})
