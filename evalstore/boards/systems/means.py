"""The evidence of the system board: all systems' values from one source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from evalstore.boards.evidence import Evidence, Items, Pair, Rows
from evalstore.boards.systems.gaps import Gaps
from evalstore.boards.systems.sources import Source
from evalstore.errors import UsageError
from evalstore.notes import Note, Notes, from_stored
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.observations import Observations
from evalstore.stats.significance import Difference, Versus
from evalstore.stats.systems import rank, versus
from evalstore.store import tables
from evalstore.store.reader import Input, Reader
from evalstore.store.results import Key
from evalstore.summaries.grid import Grid

_UNWRITTEN = """
    select system, arg_min(notes, worded(notes))
    from writing_states left join summaries using (dataset, system, topic)
    where dataset = :dataset
        and (state in ('pending', 'outdated') or state != 'done' and text not null)
    group by system
"""
_WRITERS_RUNS = """
    select run_id from written_topics where dataset = :dataset
    union select run_id from summarizers where dataset = :dataset
"""


@dataclass(frozen=True)
class Systems:
    """What all rankings of systems have in common."""

    grid: Grid
    written: np.ndarray
    """Systems × topics: which summaries there are."""
    has_intervals: bool
    thetas: dict[str, str]
    """The θ that each generated system was optimised for."""
    have_read_references: Sequence[str]
    unwritten: dict[str, Notes]
    """The generated systems whose summaries are out of date, and why."""
    inputs: set[Input]

    @classmethod
    def read(cls, reader: Reader) -> "Systems":
        session = reader.session
        reader.depend("written topics", "statistics")
        reader.follow(reader.read_by(_WRITERS_RUNS))
        thetas = dict(session.find(tables.summarizers, "system", "theta"))
        if thetas:
            reader.depend("sources")
            reader.languages()
        readers = session.counts(tables.written_topics, "system", "references_digest not null")
        if readers:
            reader.depend("references")
        summaries = reader.summaries()
        grid = Grid.of(summaries)
        written = np.zeros(grid.shape, bool)
        written[grid.places(summaries)] = True
        unwritten = {}
        if thetas:
            unwritten = {system: from_stored(why) for system, why in session.rows(_UNWRITTEN)}
        has_intervals = bool(reader.setting("resamples"))
        return cls(grid, written, has_intervals, thetas, list(readers), unwritten, reader.inputs)


@dataclass(kw_only=True)
class Means(Evidence):
    systems: Systems
    source: Source
    gaps: Gaps | None = None
    """For a gate: what the candidate lacks, which then counts against it."""

    @classmethod
    def of(cls, systems: Systems, source: Source, gaps: Gaps | None = None) -> Self:
        return cls(
            inputs=systems.inputs | source.inputs,
            ids=systems.grid.topics,
            lower_is_better=[] if source.higher_is_better else [source.name],
            systems=systems,
            source=source,
            gaps=gaps,
        )

    @cached_property
    def places(self) -> dict[str, int]:
        """The number of each system."""
        return {name: place for place, name in enumerate(self.systems.grid.systems.to_pylist())}

    @cached_property
    def observations(self) -> Observations:
        """The values of the systems that can be ranked."""
        grid = self.systems.grid
        is_present = [name not in self._absent for name in self.places]
        return self.source.observed(grid).among(np.flatnonzero(grid.named & is_present))

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        observations = self.observations.on(rows)
        higher_is_better = self.source.higher_is_better
        ranked = rank(observations, higher_is_better=higher_is_better, guests=self._guests)
        is_named = self.systems.grid.named
        estimates = {}
        for key in keys:
            place = self.places[key.entrant]
            if rows is not None and not self.systems.written[place, rows].any():
                estimates[key] = INAPPLICABLE
                continue
            estimate = self._absent.get(key.entrant) or ranked.get(place)
            if estimate is None:
                nameless = Note("unranked"), Note("nameless")
                why = observations.obstacle if is_named[place] else nameless
                estimate = Estimate(None, notes=why, unranked="incomplete", coverage=0)
            estimates[key] = self._entered(key, estimate)
        return estimates

    def ranked(self) -> list[str]:
        """The systems that the board would rank."""
        if not len(self.observations.values):
            return []
        keys = [Key("systems", self.source.name, name) for name in self.places]
        estimates = self.estimates(keys, None)
        return [
            k.entrant for k in keys if estimates[k].value is not None and not estimates[k].unranked
        ]

    def items(self, key: Key) -> Items:
        topics, by_system = self._by_topic
        present = Items.present(by_system[self.places[key.entrant]])
        return Items(topics[present.rows], present.values)

    def versus(self, key: Key, rival: str, rows: Rows) -> Pair | None:
        names = key.entrant, rival
        a, b = (self.places[name] for name in names)
        if not self.systems.grid.named[[a, b]].all():
            raise UsageError("These systems have no names: each is another system in each topic.")
        if absent := self._absent.get(key.entrant) or self._absent.get(rival):
            return Pair(key, Versus(absent, absent, Difference())) if rows is None else None
        observations = self.observations.on(rows)
        if rows is not None and not np.isin(observations.systems, [a, b]).any():
            return None

        tested = partial(versus, a=a, b=b, guests=self._guests)
        pair = Pair(key, tested(observations), self.source.higher_is_better)
        if self.gaps:
            pair = self.gaps.counted(pair, observations, tested, rows, self.source.by_people)
        if not self.systems.has_intervals:
            untested = replace(pair.versus, gap=Difference(pair.versus.gap.value))
            pair = replace(pair, versus=untested, at_worst=None, remarks=(Note("no_resamples"),))
        for name in names:
            if remark := self._remark(name):
                pair = pair.remarked(Note("about", name=name), remark)
        return pair.remarked([note for note in self.source.notes if note.code == "negated"])

    @cached_property
    def _by_topic(self) -> tuple[np.ndarray, np.ndarray]:
        return self.observations.items()

    @property
    def _guests(self) -> list[int]:
        """The generated systems, which may have topics that the others lack."""
        return [self.places[name] for name in self.systems.thetas if name in self.places]

    @cached_property
    def _absent(self) -> dict[str, Estimate]:
        """The systems that `score` owes summaries or scores, which it could not make."""
        scored = self.source.scored
        untried = scored.untried if scored else ()
        reasons: dict[str, Notes] = dict.fromkeys(
            untried, (Note("unranked"), Note("not_scored_in_full"))
        )
        for name, why in self.systems.unwritten.items():
            reasons[name] = (Note("not_written_again"), *why)
        return {name: Estimate.undefined(why, unranked="absent") for name, why in reasons.items()}

    def _entered(self, key: Key, estimate: Estimate) -> Estimate:
        """The estimate as it enters the board, with its notes."""
        source = self.source
        names = list(self.places)
        # Only people's rankings of the whole dataset lead to a choice, which reads who is ahead.
        decides = self.systems.has_intervals and source.by_people and not key.sliced_by
        ahead = tuple(names[place] for place in estimate.behind) if decides else ()
        estimate = replace(estimate, behind=ahead)
        if not self.systems.has_intervals:
            estimate = replace(estimate, low=None, high=None, tier=None)
        if estimate.unranked == "incomplete" and source.scored and source.scored.is_due:
            estimate = replace(estimate, unranked="absent")
        return estimate.noted(source.notes, self._remark(key.entrant))

    def _remark(self, system: str) -> Note | None:
        source = self.source
        theta = self.systems.thetas.get(system)
        needs = source.scored.needs if source.scored and not source.by_people else ()
        if system in self.systems.have_read_references and "references" in needs:
            return Note("read_references", theta=theta)
        if theta == source.name:
            return Note("own_theta")
        return source.remarks.get(system)
