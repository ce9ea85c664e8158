"""Extractive systems: writing the summary of each topic that is new, changed or failed."""

import json
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from evalstore import registry
from evalstore.errors import EvalstoreError
from evalstore.jobs.items import ItemLog
from evalstore.jobs.job import Attempt, Job, storable
from evalstore.jobs.runner import Runner
from evalstore.makers.by_topic import Chunk, TopicMaker
from evalstore.makers.maker import Maker, Weight
from evalstore.makers.scorers import catalogue, learned
from evalstore.makers.scorers.scorer import Loaded, Scorer
from evalstore.store import catalog, tables, versions
from evalstore.store.digests import text_digest
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.states import DUE
from evalstore.summaries.optimizers import Budget, Selection
from evalstore.summaries.topic import Topic


@dataclass(frozen=True)
class Summarizer:
    """The recipe of a generated system."""

    theta: str | None
    optimizer: str
    budget: int
    unit: Literal["words", "chars"]
    seed: int
    time_limit: float
    model: str | None = None
    """A learned θ as it was. It is fitted anew whenever a summary is added, as these will be."""

    def scorer(self, known: dict[str, Scorer]) -> Scorer | None:
        """Its θ, if it has one."""
        if not self.theta:
            return None
        if self.model:
            return learned.frozen(self.theta, self.model)
        scorer = known.get(self.theta)
        if scorer and scorer.kind != tables.IMPORTED:
            return scorer
        gone = f"its θ, {self.theta}, is not available"
        return Scorer(name=self.theta, kind="", needs=(), obstacle=gone)

    def lacks(self, known: dict[str, Scorer], has: catalog.Contents) -> str | None:
        """What its θ cannot do without. All articles are its sources, though no summary has any."""
        scorer = self.scorer(known)
        if scorer is None:
            return None
        return scorer.lacks(replace(has, sources=has.articles, texts=has.articles))


def recipes(session: Session) -> dict[str, Summarizer]:
    rows = session.find(tables.summarizers, "system", "recipe", llm=None, order_by="system")
    return {system: Summarizer(**json.loads(recipe)) for system, recipe in rows}


def makers(runner: Runner, dataset: str, only: Collection[str] | None = None) -> list[Maker]:
    """An earlier version stays as it was written, unless `only` names it."""
    with runner.reading(dataset) as session:
        stored = recipes(session)
        earlier = versions.latest_of(session)
    names = [name for name in stored if (name not in earlier if only is None else name in only)]
    return [Extraction(runner, dataset, name, stored[name]) for name in names]


class Extraction(TopicMaker):
    def __init__(self, runner: Runner, dataset: str, system: str, recipe: Summarizer) -> None:
        super().__init__(runner, dataset)
        self.label = f"{dataset}: writing {system}"
        self._system = system
        self._recipe = recipe

    def load(self, folder: Path) -> bool:
        system, recipe = self._system, self._recipe
        self._path = folder / "topics"
        with self.runner.reading(self.dataset) as session:
            if not session.first("writing_states", system=system, state=DUE):
                return False
            known = catalogue.read(session)
            obstacle = recipe.lacks(known, catalog.contents(session))
            columns = ("system", "theta", "recipe")
            row = session.table(session.select(tables.summarizers, *columns, system=system))
        scorer = recipe.scorer(known)
        optimizer = registry.available(registry.Optimizer).get(recipe.optimizer)
        if scorer and not obstacle:
            obstacle = scorer.obstacle
        if obstacle or not optimizer:
            why = obstacle or "its plugin is not installed"
            self.runner.progress.remind(f"{self.dataset}: skipped {system}: {why}.")
            return False

        settings = asdict(replace(recipe, model=None)) | optimizer.described
        job = Job(self.dataset, "summarize", system, recipe.optimizer, settings)
        job.owes = {tables.summarizers.name: row}
        with self.runner.reader(job) as reader:
            reader.depend(f"summarizer:{system}", *optimizer.digests)
        theta = None
        if scorer and scorer.load:
            theta = self.runner.prepare(job, partial(scorer.load, self.runner, job, folder))
            if theta is None:
                return False
            if scorer.is_heavy:
                self.weight = Weight.HEAVY
        self._writer = _Writer(job.run_id, system, recipe, optimizer, theta)
        self.jobs.append((job, ()))
        return True

    def due_topics(self, reader: Reader, states: list[str]) -> Path:
        return reader.topics(self._path, "summaries", [self._system], states)

    def call(self, chunk: Chunk) -> Callable[[ItemLog], None]:
        return partial(self._writer.write, chunk)


@dataclass(frozen=True)
class _Writer:
    """What goes to a worker."""

    run_id: str
    system: str
    recipe: Summarizer
    optimizer: registry.Optimizer
    theta: Loaded | None

    def write(self, chunk: Chunk, log: ItemLog) -> None:
        needs = sorted({"sources", *(self.theta.needs if self.theta else ())})
        for texts in chunk:
            key = texts.read(needs) | {"system": self.system}
            call = partial(self._select, texts.topic(needs))
            log.compute(self.run_id, f'"{texts.name}"', call, partial(_rows, key))

    def _select(self, topic: Topic) -> Selection:
        recipe = self.recipe
        budget = Budget(recipe.budget, recipe.unit)
        theta = self.theta.theta if self.theta else None
        chosen: Selection = self.optimizer.bound(
            theta, topic, budget, seed=recipe.seed, time_limit=recipe.time_limit
        )
        is_plugin = not registry.is_built_in(self.optimizer)
        if is_plugin and budget.measure(chosen.text, topic.language) > budget.size:
            raise EvalstoreError("its summary exceeds the budget")
        return chosen


def _rows(key: dict[str, str], tried: Attempt[Selection]) -> dict[str, dict[str, Any]]:
    """A topic that cannot be summarised loses the summary that it had."""
    summary: dict[str, Any] = {"gone": True}
    note = tried.note
    if chosen := tried.value:
        text = storable(chosen.text)
        summary = {"text": text, "text_digest": text_digest(text)}
        note = chosen.note and storable(chosen.note)
    return {
        "written_topics": key | {"state": tried.state, "note": note},
        "summaries": key | summary,
    }
