"""What is missing from the evidence on a gate's candidate, and how that counts against it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalstore.boards.evidence import Pair
from evalstore.boards.systems import samples
from evalstore.boards.systems.outputs import Outputs
from evalstore.boards.systems.sources import Source
from evalstore.boards.systems.traces import Traces
from evalstore.notes import Note
from evalstore.stats.observations import MAY_LACK, Observations, Preferences
from evalstore.stats.unknown import missed_by_sample, with_unknown


@dataclass(frozen=True)
class Gaps:
    """A candidate beside its baseline. Systems are places in the grid, and topics are flags."""

    outputs: Outputs
    source: Source
    traces: Traces | None
    """For people's rankings."""
    given: Observations
    """The board's values."""
    candidate: int
    baseline: int

    @cached_property
    def observations(self) -> Observations:
        """What the gate tests. It is `given` itself where the board's own test will do."""
        both = [self.candidate, self.baseline]
        observations = self.given
        if isinstance(observations, Preferences):
            # Where the two have met, others stay out: beating weak ones would narrow the gap.
            meetings = observations.among(both)
            return meetings if len(meetings.values) else observations
        if self._failed.any():
            failed = np.zeros_like(self.outputs.written)
            failed[self.candidate] = self._failed
            is_higher = self.source.higher_is_better
            observations = self.outputs.with_failures(observations, failed, is_higher)
        # What other systems score must not stand in for a gap of the baseline's.
        return observations.among(both) if observations.complete else observations

    @property
    def lacks_samples(self) -> bool:
        """Whether some samples are missing or have no score, on topics where others have one."""
        both = [self.candidate, self.baseline]
        return bool(self._unscored[both].any() or self._missing_samples.any())

    @cached_property
    def at_worst(self) -> Observations:
        """The `observations`, if such samples of the candidate's are the worst and, where many of
        the baseline's have no score, if those are the best."""
        is_higher = self.source.higher_is_better
        as_worst, as_best = np.zeros((2, *self._unscored.shape))
        is_known = (1 - self._unscored[self.candidate]) * (1 - self._missing_samples)
        as_worst[self.candidate] = 1 - is_known
        if self._unscored[self.baseline].sum() > MAY_LACK * self._owed.sum():
            as_best[self.baseline] = self._unscored[self.baseline]
        if isinstance(self.observations, Preferences):
            # The baseline's wins are the candidate's losses.
            as_worst[self.candidate] = np.maximum(as_worst[self.candidate], as_best[self.baseline])
            return self.observations.with_failed_samples(as_worst, is_higher)
        observations = self.observations.with_failed_samples(as_worst, is_higher)
        return observations.with_failed_samples(as_best, not is_higher)

    def counted(self, pair: Pair) -> Pair:
        """The pair of the whole dataset, with its test `at_worst` and what blocks a pass."""
        pair = self._with_missing_samples(self._with_failures(pair))
        if self.traces is None:
            return self._with_unscored(pair)
        pair = self._with_unrated_failures(self._with_unrated(pair, self.traces))
        a, b = self._values
        systems = [self.candidate, self.baseline]
        topics = np.asarray(self.outputs.sound[systems].all(axis=0))
        blocks = self.traces.blocks(self.outputs, systems, topics, ~np.isnan(a + b))
        return pair.blocked(blocks) if blocks else pair

    @cached_property
    def _owed(self) -> np.ndarray:
        return self.outputs.owed(self.candidate, [self.baseline])

    @cached_property
    def _unscored(self) -> np.ndarray:
        return samples.unscored(self.outputs, self.source, (self.candidate, self.baseline))

    @cached_property
    def _missing_samples(self) -> np.ndarray:
        """For each topic, the share of its samples that the candidate lacks."""
        return np.asarray(self.outputs.missing_share[self.candidate] * self._owed)

    @cached_property
    def _failed(self) -> np.ndarray:
        """Where the candidate's output is missing. Other topics that it lacks are unknown."""
        if self.source.is_cost:
            return np.zeros(len(self._owed), bool)
        return self.outputs.missed(self.candidate, self.baseline)

    @cached_property
    def _values(self) -> tuple[np.ndarray, np.ndarray]:
        """The candidate's and the baseline's value on each topic, or NaN."""
        size = len(self._owed)
        return (
            self.observations.judged(self.candidate, size),
            self.observations.judged(self.baseline, size),
        )

    @property
    def _name(self) -> str:
        return self.outputs.names[self.candidate]

    def _with_failures(self, pair: Pair) -> Pair:
        """Say that failed outputs were counted as the worst. Many need a scale that has a worst."""
        a, _ = self._values
        shares = np.maximum(self._failed, self.outputs.empty_share[self.candidate])
        failed = shares[~np.isnan(a)].sum()
        if not failed:
            return pair
        total = (~np.isnan(a)).sum()
        are_many = failed > MAY_LACK * total
        if self.source.is_cost:
            count = self.outputs.empty_samples[self.candidate, ~np.isnan(a)].sum()
            note = Note("empty_cost_little", name=self._name, count=count)
            return pair.blocked(note) if are_many else pair
        topics = np.count_nonzero(shares[~np.isnan(a)])
        note = Note("failed_outputs", name=self._name, some=topics, all=total)
        if not are_many:
            return pair.remarked(note)
        if not self.given.bounds.has_a_worst(pair.higher_is_better):
            return pair.blocked(note)
        if self._failed.sum() > MAY_LACK * total:
            return pair.doubted(note)
        return pair.remarked(note)

    def _with_missing_samples(self, pair: Pair) -> Pair:
        """They may have failed, or never have been asked for, so they forbid only a pass."""
        missing = self._missing_samples
        if not missing.any():
            return pair
        total = self._owed.sum()
        note = Note("missing_samples", name=self._name, some=np.count_nonzero(missing), all=total)
        if missing.sum() <= MAY_LACK * total:
            return pair.remarked(note)
        if self.given.bounds.has_a_worst(pair.higher_is_better):
            return pair.doubted(note)
        return pair.blocked(note)

    def _with_unscored(self, pair: Pair) -> Pair:
        """A pass must hold if the candidate's missing scores are the worst and, where a scorer
        lacks many, if the baseline's are the best."""
        a, b = (self._owed & np.isnan(values) for values in self._values)
        # How many topics each side's missing scores add up to.
        own = a.sum() + self._unscored[self.candidate].sum()
        rivals = b.sum() + self._unscored[self.baseline].sum()
        total = self._owed.sum()
        few = MAY_LACK * total
        if max(own, rivals) <= few:
            pair = self._at_worst(pair, a & ~b)
            remark = Note("few_unscored", name=self._name, some=(a & ~b).sum(), all=total)
            return pair.remarked(remark) if (a & ~b).any() else pair
        lacking = a | b | self._unscored[[self.candidate, self.baseline]].any(axis=0)
        note = Note("many_unscored", scorer=self.source.name, some=lacking.sum(), all=total)
        has_a_worst = self.given.bounds.has_a_worst(pair.higher_is_better)
        has_a_best = self.given.bounds.has_a_worst(not pair.higher_is_better)
        if (own > few and not has_a_worst) or (rivals > few and not has_a_best):
            return pair.blocked(note)
        return self._at_worst(pair, a | b).doubted(note)

    def _with_unrated(self, pair: Pair, traces: Traces) -> Pair:
        """A pass must hold if the candidate is the worst wherever its rating is wanting."""
        a, b = self._values
        wanting = (traces.lapsed | traces.skipped)[self.candidate]
        if not isinstance(self.given, Preferences):
            wanting = wanting | ~np.isnan(b)
        unrated = wanting & np.isnan(a) & self._owed
        if not unrated.any():
            return pair
        pair = self._at_worst(pair, unrated)
        total = (unrated | ~np.isnan(b)).sum()
        note = Note("rate_candidate", name=self._name, some=unrated.sum(), all=total)
        if unrated.sum() <= MAY_LACK * total:
            return pair.remarked(note)
        return pair.doubted(note)

    def _with_unrated_failures(self, pair: Pair) -> Pair:
        """Failed outputs tend to go unrated. A pass must hold with the losses that the rated topics
        would need to hold their share of the candidate's failures, net of the baseline's."""
        outputs = self.outputs
        # Choices without texts may come from an arena, where no system has most of the topics.
        is_preferred = isinstance(self.given, Preferences)
        produced = outputs.has_text if is_preferred else outputs.sound
        a, b = produced[self.candidate], produced[self.baseline] & self._owed
        is_rated = ~np.isnan(self._values[1])
        if is_preferred:
            is_rated &= ~np.isnan(self._values[0])
        is_rated = is_rated[a | b]
        missed = missed_by_sample(~a[a | b], is_rated) - missed_by_sample(~b[a | b], is_rated)
        if missed <= 0 or pair.at_worst is None:
            return pair
        worst, best = self._ends(pair)
        weight = np.array([missed * self._weight(pair)])
        pair = replace(pair, at_worst=with_unknown(pair.at_worst, np.array([worst - best]), weight))
        note = Note("unrated_failures", name=self._name, some=(b & ~a).sum(), all=b.sum())
        if missed <= MAY_LACK * is_rated.sum():
            return pair.remarked(note)
        return pair.doubted(note)

    def _at_worst(self, pair: Pair, topics: np.ndarray) -> Pair:
        """Add these topics to the test, with the candidate as the worst and the baseline as the
        best wherever it has no value."""
        if pair.at_worst is None:
            return pair
        worst, best = self._ends(pair)
        a, b = (values[topics] for values in self._values)
        gaps = np.nan_to_num(a, nan=worst) - np.nan_to_num(b, nan=best)
        weights = np.full(len(gaps), self._weight(pair))
        return replace(pair, at_worst=with_unknown(pair.at_worst, gaps, weights))

    def _ends(self, pair: Pair) -> tuple[float, float]:
        """The worst value and the best."""
        bounds = self.given.bounds
        return bounds.worst(pair.higher_is_better), bounds.worst(not pair.higher_is_better)

    def _weight(self, pair: Pair) -> float:
        """How many of the test's items one topic is. Topics that share a source are one."""
        topics = max(1, int((~np.isnan(self._values[0])).sum()))
        return min(1.0, pair.versus.a.n / topics)
