"""Generated systems: writing the summary of each topic that is new, changed or failed."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError
from evalstore.jobs.items import ItemLog
from evalstore.jobs.job import Attempt, Job, Outcome, storable
from evalstore.jobs.runner import ItemCalls, Runner
from evalstore.store import catalog, tables
from evalstore.store.digests import text_digest
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.summaries.optimizers import Budget, Selection
from evalstore.summaries.topic import Topic
from evalstore.workflows.summaries import scorers, topics
from evalstore.workflows.summaries.scorers import Loaded, ScorerKind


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

    def scorer(self, known: dict[str, ScorerKind]) -> ScorerKind | None:
        if not self.theta:
            return None
        if self.model:
            return scorers.Frozen(self.theta, ("sources",), self.model)
        kind = known.get(self.theta)
        return (
            kind
            if kind and not isinstance(kind, scorers.Imported)
            else scorers.Gone(self.theta, ())
        )

    def lacks(self, known: dict[str, ScorerKind], has: catalog.Contents) -> str | None:
        """Its sources are all the articles, also while no summary has any."""
        scorer = self.scorer(known)
        return (
            scorer.lacks(replace(has, sources=has.articles, texts=has.articles)) if scorer else None
        )


def recipes(session: Session) -> dict[str, Summarizer]:
    return {
        name: Summarizer(**system.recipe) for name, system in catalog.summarizers(session).items()
    }


def write_systems(runner: Runner, dataset: str, only: Collection[str] | None = None) -> None:
    with runner.reading(dataset) as session:
        wanted = {name: r for name, r in recipes(session).items() if only is None or name in only}
        known = scorers.catalogue(session) if wanted else {}
    optimizers = registry.available(registry.Optimizer)
    for name, recipe in wanted.items():
        scorer, optimizer = recipe.scorer(known), optimizers.get(recipe.optimizer)
        with runner.reading(dataset) as session:
            due = catalog.summarizers(session)[name].state.due
            reason = recipe.lacks(known, catalog.contents(session)) or (
                scorer and scorer.obstacle(session)
            )
            row = session.table(
                session.select(tables.summarizers, "system", "theta", "recipe", system=name)
            )
        if due and (reason or not optimizer):
            runner.progress.remind(
                f"{dataset}: skipped {name}: {reason or 'its plugin is not installed'}."
            )
        elif due and optimizer:
            with runner.temporary() as folder:
                _write(runner, dataset, row, recipe, scorer, optimizer, folder)


def _write(
    runner: Runner,
    dataset: str,
    row: pa.Table,
    recipe: Summarizer,
    scorer: ScorerKind | None,
    optimizer: registry.Optimizer,
    folder: Path,
) -> None:
    name, path = row["system"][0].as_py(), folder / "topics"
    settings = asdict(replace(recipe, model=None)) | optimizer.described
    job = Job(dataset, "summarize", name, recipe.optimizer, settings, owes={"summarizers": row})
    with runner.reader(job) as reader:
        reader.depend(f"summarizer:{name}", *optimizer.digests)
    theta = scorers.load(runner, [job], [scorer], folder)[0] if scorer else None
    if scorer and not theta:
        runner.store()
        return
    write = partial(_write_topics, job.run_id, name, theta, optimizer, recipe)

    def calls(states: list[str]) -> tuple[int, ItemCalls]:
        with runner.reading(dataset) as session:
            Reader(session).topics(path, "summaries", [name], states)
        return topics.count(path), ((len(c), partial(write, c)) for c in topics.chunks(path))

    place = theta.place if theta else "anywhere"
    runner.run_items(f"{dataset}: writing {name}", [(job, Outcome())], calls, place)


def _write_topics(
    run_id: str,
    system: str,
    theta: Loaded | None,
    optimizer: registry.Optimizer,
    recipe: Summarizer,
    chunk: list[topics.TopicTexts],
    log: ItemLog,
) -> None:
    budget, needs = Budget(recipe.budget, recipe.unit), {"sources", *(theta.needs if theta else ())}

    def select(topic: Topic) -> Selection:
        limits = {"seed": recipe.seed, "time_limit": recipe.time_limit}
        chosen: Selection = optimizer.bound(theta and theta.theta, topic, budget, **limits)
        if (
            not registry.is_built_in(optimizer)
            and budget.measure(chosen.text, topic.language) > budget.size
        ):
            raise EvalstoreError("its summary exceeds the budget")
        return chosen

    for texts in chunk:
        call, key = partial(select, texts.topic(list(needs))), texts.read(list(needs))
        log.compute(run_id, f'"{texts.name}"', call, partial(_rows, key | {"system": system}))


def _rows(key: dict[str, str], found: Attempt[Selection]) -> dict[str, dict[str, Any]]:
    """A topic that cannot be summarised loses the summary that it had."""
    summary: dict[str, Any] = {"gone": True}
    if chosen := found.value:
        summary = {"text": storable(chosen.text), "text_digest": text_digest(storable(chosen.text))}
    note = chosen.note and storable(chosen.note) if chosen else found.note
    return {
        "written_topics": key | {"state": found.state, "note": note},
        "summaries": key | summary,
    }
