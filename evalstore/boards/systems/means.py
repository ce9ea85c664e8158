"""The evidence of the system board: all systems' values from one source."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from evalstore.boards.evidence import Evidence, Items, Pair, Rows, Solo
from evalstore.boards.systems import samples
from evalstore.boards.systems.alone import widened
from evalstore.boards.systems.gaps import Gaps
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import Source
from evalstore.boards.systems.traces import Traces
from evalstore.errors import UsageError
from evalstore.notes import Note, Notes, joined
from evalstore.stats.estimate import DIGITS, INAPPLICABLE, Estimate
from evalstore.stats.observations import Observations, Preferences
from evalstore.stats.significance import Difference, Versus
from evalstore.stats.systems import Group, groups, rank, versus
from evalstore.store.results import Key


@dataclass(kw_only=True)
class Means(Evidence):
    outputs: Outputs
    source: Source
    is_strict: bool = False
    """Whether what the first of a pair lacks counts against it, as it does for a gate."""
    traces: Traces | None = None
    """For a strict test on people's ranking."""
    _fits: dict[bytes | None, tuple[Observations, list[Group]]] = field(default_factory=dict)
    """The board's values and groups in each slice, so that many pairs share one fit."""

    @classmethod
    def of(cls, outputs: Outputs, source: Source) -> Self:
        return cls(
            inputs=outputs.inputs | source.inputs,
            ids=outputs.grid.topics,
            lower_is_better=[] if source.higher_is_better else [source.name],
            outputs=outputs,
            source=source,
        )

    @cached_property
    def observations(self) -> Observations:
        """The values of the systems that can be ranked. An empty output has the worst."""
        outputs = self.outputs
        observed = self.source.observed(outputs)
        partly_empty = np.where(outputs.empty, 0, outputs.empty_share)
        if partly_empty.any() and not self.source.is_cost:
            observed = observed.with_failed_samples(partly_empty, self.source.higher_is_better)
        if outputs.empty.any() and not self.source.is_cost:
            if isinstance(observed, Preferences):
                observed = observed.with_unasked(outputs.empty, outputs.has_text)
            observed = outputs.with_failures(observed, outputs.empty, self.source.higher_is_better)
        is_present = [name not in self._absent for name in outputs.names]
        return observed.among(np.flatnonzero(outputs.grid.named & is_present))

    @cached_property
    def _unscored(self) -> np.ndarray:
        return samples.unscored(self.outputs, self.source)

    def in_units(self, observations: Observations, rows: Rows = None) -> Observations:
        """What is tested: a slice's values, with topics that share a source as one."""
        return observations.on(rows).in_units(self.outputs.units)

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        outputs = self.outputs
        observations = self.in_units(self.observations, rows)
        higher_is_better = self.source.higher_is_better
        ranked = rank(observations, higher_is_better=higher_is_better, guests=outputs.guests)
        is_named = outputs.grid.named
        estimates = {}
        for key in keys:
            place = outputs.places[key.entrant]
            if rows is not None and not outputs.written[place, rows].any():
                estimates[key] = INAPPLICABLE
                continue
            estimate = self._absent.get(key.entrant) or ranked.get(place)
            if estimate is None:
                nameless = Note("unranked"), Note("nameless")
                why = observations.obstacle if is_named[place] else nameless
                estimate = Estimate(None, notes=why, unranked="incomplete", coverage=0)
            estimates[key] = self._entered(key.entrant, estimate, rows)
        return estimates

    def ranked(self) -> list[str]:
        """The systems that the board would rank."""
        if not len(self.observations.values):
            return []
        keys = [Key("systems", self.source.name, name) for name in self.outputs.names]
        estimates = self.estimates(keys, None)
        return [
            k.entrant for k in keys if estimates[k].value is not None and not estimates[k].unranked
        ]

    def has(self, name: str) -> bool:
        """Whether a system has any value that counts."""
        return name in self.outputs.places and bool(
            self._has_values[self.outputs.places[name]].any()
        )

    def on_its_own(self, name: str) -> Estimate:
        """A system's value on all the topics that it has, whatever other systems there are."""
        if absent := self._absent.get(name):
            return absent
        if name not in self.outputs.places:
            return Estimate.undefined(Note("not_written"))
        place = self.outputs.places[name]
        alone = rank(self.in_units(self.observations.among([place]))).get(place)
        return alone or Estimate.undefined(self.source.notes or self.observations.obstacle)

    def between(self, first: str, second: str) -> Versus:
        """Two systems on their own values, whatever other systems there are."""
        a, b = self._places((first, second))
        return self._tested(self.observations.among([a, b]), a, b, None)

    def items(self, key: Key) -> Items:
        topics, by_system = self._by_topic
        present = Items.present(by_system[self.outputs.places[key.entrant]])
        return Items(topics[present.rows], present.values)

    def versus(self, key: Key, rival: str, rows: Rows) -> Pair | None:
        names = key.entrant, rival
        a, b = self._places(names)
        if absent := self._absent.get(key.entrant) or self._absent.get(rival):
            return Pair(key, Versus(absent, absent, Difference())) if rows is None else None
        if rows is not None and not self._has_values[[a, b]][:, rows].any():
            return None
        if self.is_strict:
            pair = self._strictly(key, a, b, rows)
        else:
            pair = Pair(key, self._tested(self.observations, a, b, rows))
        pair = replace(pair, higher_is_better=self.source.higher_is_better)
        if not self.outputs.has_intervals:
            untested = replace(pair.versus, gap=Difference(pair.versus.gap.value))
            pair = replace(pair, versus=untested, at_worst=None, remarks=(Note("no_resamples"),))
        for name in names:
            if remark := self._remark(name):
                pair = pair.remarked(Note("about", name=name), remark)
        return pair.remarked([note for note in self.source.notes if note.code == "negated"])

    def alone(self, key: Key, baseline: str | None) -> Solo:
        """One system, for a bar. It owes the baseline's topics or, with none, those of all."""
        (system,) = self._places((key.entrant,))
        if baseline:
            rivals = self._places((baseline,))
            owed = self.outputs.owed(system, rivals)
        else:
            rivals, owed = self._peers(system)
        own = self.estimates([key], None)[key]
        if own.value is None and self._has_values[system].any() and self.observations.complete:
            (own,) = self.in_units(self.observations.among([system])).contest().estimates
        if self.source.scored and self.source.scored.is_rule and self._has_values[system].any():
            own = self._counted(own, system)
        unknown = (self._unscored + self.outputs.missing_share)[system].clip(max=1).sum()
        solo = widened(
            Solo.of(key, own),
            self.outputs,
            self.source,
            self.observations,
            self.traces,
            rivals,
            owed,
            unknown,
        )
        is_negated = any(note.code == "negated" for note in self.source.notes)
        return solo.negated() if is_negated else solo

    def _peers(self, system: int) -> tuple[list[int], np.ndarray]:
        """The systems whose topics it owes, and those topics: all of the systems on the board, and
        those that it has missed of an earlier version's."""
        outputs = self.outputs
        peers = [place for name, place in outputs.places.items() if name not in outputs.earlier]
        owed = outputs.owed(system, peers)
        for name, place in outputs.places.items():
            if name in outputs.earlier and outputs.share_a_topic(system, place):
                peers.append(place)
                owed |= outputs.missed(system, place)
        return peers, owed

    def _counted(self, estimate: Estimate, system: int) -> Estimate:
        """The share of a system's summaries that pass a rule. It is a count, so it has no error."""
        by_topic = self.observations.judged(system, len(self.ids))
        passed = by_topic[~np.isnan(by_topic)]
        share = round(float(passed.sum()), DIGITS) / len(passed)
        return replace(estimate, value=share, low=share, high=share, n=len(passed))

    def _places(self, names: tuple[str, ...]) -> list[int]:
        places = [self.outputs.places[name] for name in names]
        if not self.outputs.grid.named[places].all():
            raise UsageError("These systems have no names: each is another system in each topic.")
        return places

    def _strictly(self, key: Key, a: int, b: int, rows: Rows) -> Pair:
        lacking = Gaps(self.outputs, self.source, self.traces, self.observations, a, b)
        tested = self._tested(lacking.observations, a, b, rows)
        if not self.outputs.share_a_topic(a, b):
            return Pair(key, replace(tested, caveat=tested.caveat or Note("unpaired")))
        pair = Pair(key, tested, self.source.higher_is_better)
        pair = replace(pair, at_worst=pair.as_seen)
        if rows is not None:
            return pair
        if pair.at_worst and lacking.lacks_samples:
            pair = replace(pair, at_worst=self._tested(lacking.at_worst, a, b, None).gap.test)
        return lacking.counted(pair)

    def _tested(self, observations: Observations, a: int, b: int, rows: Rows) -> Versus:
        members = None if rows is None else rows.tobytes()
        fits = self._fits if observations is self.observations else {}
        if members not in fits:
            in_units = self.in_units(observations, rows)
            fits[members] = in_units, list(groups(in_units, self.outputs.guests))
        in_units, grouped = fits[members]
        return versus(in_units, a, b, grouped)

    @cached_property
    def _has_values(self) -> np.ndarray:
        """Systems × topics."""
        return self.outputs.having(self.observations)

    @cached_property
    def _by_topic(self) -> tuple[np.ndarray, np.ndarray]:
        return self.observations.items()

    @cached_property
    def _absent(self) -> dict[str, Estimate]:
        """The systems that `score` owes summaries or scores, which it could not make."""
        scored = self.source.scored
        reasons: dict[str, Notes] = {}
        for series in scored.untried if scored else ():
            name = self.outputs.entrant_of[series]
            remedy = Note("run_score_for", name=name) if name in self.outputs.earlier else None
            unranked = Note("unranked"), Note("not_scored_in_full")
            reasons[name] = joined(unranked, remedy or self.source.notes)
        for name, why in self.outputs.unwritten.items():
            reasons[name] = (Note("summaries_due"), *why)
        return {name: Estimate.undefined(why, unranked="absent") for name, why in reasons.items()}

    def _entered(self, system: str, estimate: Estimate, rows: Rows) -> Estimate:
        """The estimate as it enters the board, with its notes."""
        source = self.source
        if system in self._absent:
            return estimate
        if not self.outputs.has_intervals:
            estimate = replace(estimate, low=None, high=None, tier=None)
        if estimate.unranked == "incomplete" and source.scored and source.scored.is_due:
            estimate = replace(estimate, unranked="absent")
        if estimate.value is not None:
            estimate = estimate.noted(self._how_counted(system, rows))
        return estimate.noted(source.notes, self._remark(system))

    def _how_counted(self, system: str, rows: Rows) -> list[Note]:
        """Notes on a system's samples and empty outputs, and on its topics that share a source."""
        place = self.outputs.places[system]
        topics = np.flatnonzero(self._has_values[place])
        if rows is not None:
            topics = np.intersect1d(topics, rows)
        notes = []
        counts = self.outputs.samples[place, topics]
        if (counts > 1).any() and self.observations.complete:
            notes.append(Note("samples", count=counts.sum()))
        sound = counts - self.outputs.empty_samples[place, topics]
        if unscored := round(self._unscored[place, topics] @ sound):
            notes.append(Note("samples_unscored", count=unscored))
        empty = self.outputs.empty_samples[place, topics].sum()
        if empty and not self.source.is_cost:
            notes.append(Note("empty_as_worst", count=empty))
        units = len(np.unique(self.outputs.units[topics]))
        if units < len(topics):
            notes.append(Note("shared_sources", topics=len(topics), count=units))
        return notes

    def _remark(self, system: str) -> Note | None:
        source = self.source
        theta = self.outputs.thetas.get(system)
        needs = source.scored.needs if source.scored and not source.by_people else ()
        if system in self.outputs.have_read_references and "references" in needs:
            return Note("read_references", theta=theta)
        if theta == source.name:
            return Note("own_theta")
        return source.remarks.get(system)
