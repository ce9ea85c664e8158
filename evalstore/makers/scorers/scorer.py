"""A scorer as a dataset has it: what it needs, whether it can run, and who makes its scores."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.errors import TooLittleDataError
from evalstore.jobs.job import Job, storable
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers.maker import Maker
from evalstore.notes import Notes
from evalstore.registry import Score
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.states import DUE
from evalstore.summaries.topic import Text, Theta, Topic

_LITTLE_WORK = 12_500
"""So many scores are made sooner than a worker can start. Reading a summary counts as two."""
_NEEDED = {"sources": "source articles", "references": "references"}


@dataclass(frozen=True)
class Loaded:
    """A scorer's function, ready to be called."""

    function: Callable[[Text, Topic], Any]
    needs: tuple[str, ...] = ("sources",)
    higher_is_better: bool = True
    notes: Notes = ()
    """What the boards should say of it."""

    @property
    def prepares(self) -> bool:
        return hasattr(self.function, "prepare")

    def prepare(self, items: list[tuple[Text, Topic]]) -> None:
        """Let a heavy function do its work for many summaries at once, before each is scored."""
        assert hasattr(self.function, "prepare")
        self.function.prepare(items)

    def score(self, summary: Text, topic: Topic) -> Score:
        """A function may explain its values apart, so that an optimiser does not wait for that."""
        score = self._measured(summary, topic)
        if score.value is not None and hasattr(self.function, "explain"):
            explanation = self.function.explain(summary, topic)
            return Score(score.value, explanation and storable(explanation))
        return score

    def _measured(self, summary: Text, topic: Topic) -> Score:
        """Whatever the function gives, as a finite value where higher is better, or a reason."""
        for need in self.needs:
            if not getattr(topic, need):
                raise TooLittleDataError(f"the topic has no {need}")
        given = self.function(summary, topic)
        score = given if isinstance(given, Score) else Score(given)
        explanation = score.explanation and storable(score.explanation)
        value = None if score.value is None else float(score.value)
        if value is None or not math.isfinite(value):
            usual = f"the scorer gave {'no value' if value is None else value}"
            return Score(None, explanation, storable(score.reason or usual))
        return Score(value if self.higher_is_better else -value, explanation)

    @property
    def theta(self) -> Theta:
        """What an optimiser is given. A function that offers it a shortcut is passed as it is."""
        has_shortcut = hasattr(self.function, "coverage") or hasattr(self.function, "objective")
        return self.function if has_shortcut and self.higher_is_better else self._value

    def _value(self, summary: Text, topic: Topic) -> float:
        score = self._measured(summary, topic)
        if score.value is None:
            raise TooLittleDataError(score.reason)
        return score.value


@dataclass(frozen=True, kw_only=True)
class Scorer:
    name: str
    kind: str
    """Its code in the table `scorers`."""
    needs: tuple[str, ...] = ("sources",)
    makers: Callable[[Runner, str, list["Scorer"]], Iterable[Maker]] | None = None
    """Gives the makers for all of a dataset's scorers that share it. None if it was imported."""
    load: Callable[[Runner, Job, Path], Loaded] | None = None
    """Set if it is a function of one summary. It notes what it reads in the job's inputs."""
    is_heavy: bool = False
    method: registry.Method | None = None
    """The method behind it, which may be a plugin."""
    recipe: dict[str, Any] = field(default_factory=dict)
    runs_unasked: bool = False
    missing: str | None = None
    """What it is made from and the dataset lacks, besides texts."""
    obstacle: str | None = None
    """Why it cannot run for now."""
    with_model: Callable[[str], "Scorer"] | None = None
    """Gives the scorer `name@model`."""
    as_theta: Any = None
    """A function like its own, for an optimiser to accept or refuse. None if it cannot be θ."""
    learned_in: tuple[str, str] | None = None
    """The scorer and the dataset whose learned model it applies."""

    def lacks(self, has: catalog.Contents) -> str | None:
        """What it cannot do without, and the dataset does not have."""
        if self.kind == tables.IMPORTED:
            return None
        if not has.texts:
            return "no summary has a text"
        for need in self.needs:
            if not getattr(has, need):
                return f"no summary has {_NEEDED[need]}"
        return self.missing

    def job(self, dataset: str, method: str, *, lower_is_better: bool = False) -> Job:
        """A job whose run is the scorer's own, until its items have theirs."""
        row = {
            "scorer": [self.name],
            "kind": [self.kind],
            "lower_is_better": [lower_is_better],
            "is_cost": [False],
            "needs": pa.array([self.needs], pa.list_(pa.string())),
        }
        return Job(dataset, "score", self.name, method, owes={"scorers": pa.table(row)})


def owed(session: Session, scorers: Sequence[Scorer]) -> dict[str, int]:
    """How many summaries each scorer has left to score. One that is new has them all."""
    stored = session.counts(tables.scorers, "scorer")
    names = [scorer.name for scorer in scorers]
    owing = session.counts("score_states", "scorer", scorer=names, state=DUE)
    if new := [name for name in names if name not in stored]:
        owing |= dict.fromkeys(new, catalog.waking_summaries(session))
    return owing


def due(session: Session, scorers: Sequence[Scorer]) -> list[Scorer]:
    """The scorers that have any summary left to score."""
    owing = owed(session, scorers)
    return [scorer for scorer in scorers if scorer.name in owing]


def place_for(summaries: int, scorers: int) -> Place:
    """Where so many built-in scorers are soonest done with so many summaries."""
    return Place.HERE if summaries * (scorers + 2) <= _LITTLE_WORK else Place.ANYWHERE
