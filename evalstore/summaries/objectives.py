"""A scorer as a function of which source sentences are chosen: what an optimiser maximises.

Any scorer has one, by scoring each trial summary. A scorer that knows a faster form offers it by
being a `CoverageScorer` or a `VectorizedScorer`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np

from evalstore.errors import UsageError
from evalstore.summaries.counts import Counts, Floats, Ints
from evalstore.summaries.topic import Theta, Topic


class Objective(ABC):
    """Sentences are given as ascending indices into `topic.source.sentences`."""

    fills_budget = False
    """Whether θ prefers short summaries as such, so that only full ones may compete."""

    @abstractmethod
    def value(self, chosen: Sequence[int]) -> float:
        """θ of the extract."""

    def extended(self, chosen: Sequence[int], candidates: Ints) -> Iterable[float]:
        """θ of the extract with each candidate added: an array, or lazily if each takes time."""
        return (self.value(sorted([*chosen, candidate])) for candidate in candidates.tolist())


@dataclass(frozen=True, eq=False)
class Coverage(Objective):
    """θ = Σ over concepts c of payoff[c, how often the extract holds c].

    Each row of `payoff` starts at 0 and rises by steps that never grow; a count past its end earns
    the last value. `joins` names the concept that two sentences form when they are adjacent.
    """

    holds: Counts
    payoff: Floats
    joins: Mapping[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def weighted(cls, holds: Counts, weights: Floats) -> "Coverage":
        """Each concept pays its weight once."""
        return cls(holds, np.column_stack([np.zeros(len(weights)), weights]))

    @classmethod
    def additive(cls, weights: Floats, same_as: Ints | None = None) -> "Coverage":
        """Each sentence pays its weight; those that are the `same_as` one pay once together."""
        each = np.arange(len(weights))
        concepts = each if same_as is None else same_as
        holds = Counts(each, concepts, np.ones_like(each), (len(each), len(each)))
        return cls.weighted(holds, weights)

    def value(self, chosen: Sequence[int]) -> float:
        held = self.holds.totals(chosen)
        for pair in pairwise(chosen):
            if pair in self.joins:
                held[self.joins[pair]] += 1
        return self._total(held)

    def extended(self, chosen: Sequence[int], candidates: Ints) -> Iterable[float]:
        if self.joins:
            return super().extended(chosen, candidates)
        held = self.holds.totals(chosen)
        concepts = self.holds.columns
        if self.payoff.shape[1] == 2:
            # Most scorers pay a concept once, which takes fewer array operations.
            weights = self.payoff[:, 1]
            unpaid = weights * (held == 0)
            paid = float((weights - unpaid).sum())
            return paid + self.holds.row_sums(unpaid[concepts])[candidates]
        before = held[concepts]
        gains = self._pay(concepts, before + self.holds.counts) - self._pay(concepts, before)
        return self._total(held) + self.holds.row_sums(gains)[candidates]

    def _total(self, held: Ints) -> float:
        concepts = held.nonzero()[0]
        return float(self._pay(concepts, held[concepts]).sum())

    def _pay(self, concepts: Ints, counts: Ints) -> Floats:
        paid: Floats = self.payoff[concepts, np.minimum(counts, self.payoff.shape[1] - 1)]
        return paid


@runtime_checkable
class CoverageScorer(Protocol):
    """A scorer that `ilp` can maximise exactly."""

    def coverage(self, topic: Topic) -> Coverage: ...


@runtime_checkable
class VectorizedScorer(Protocol):
    """A scorer that can try all candidate sentences at once."""

    def objective(self, topic: Topic) -> Objective: ...


class _Trials(Objective):
    def __init__(self, theta: Theta, topic: Topic) -> None:
        self._theta = theta
        self._topic = topic
        self._values: dict[tuple[int, ...], float] = {}

    def value(self, chosen: Sequence[int]) -> float:
        key = tuple(chosen)
        if key not in self._values:
            value = float(self._theta(self._topic.extract(chosen), self._topic))
            if not math.isfinite(value):
                raise UsageError(f"θ gave {value} for a summary. Make it return a finite number.")
            self._values[key] = value
        return self._values[key]


def objective_of(theta: Theta | None, topic: Topic) -> Objective:
    """The fastest form of θ on a topic."""
    if theta is None:
        raise UsageError("This optimiser needs a θ to maximise. Name one with --theta.")
    if isinstance(theta, CoverageScorer):
        return theta.coverage(topic)
    if isinstance(theta, VectorizedScorer):
        return theta.objective(topic)
    return _Trials(theta, topic)
