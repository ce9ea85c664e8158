"""Extractive systems: a θ, an optimiser and a budget."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, TooLittleDataError, UsageError
from evalstore.store import catalog
from evalstore.store.artifacts import text_digest
from evalstore.store.reader import Reader
from evalstore.store.runs import Run
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.optimizers import BASELINES, Budget, can_serve
from evalstore.summaries.topic import Theta as Scorer
from evalstore.workflows import corpora, learning, thetas
from evalstore.workflows.jobs import Job, Made, Work, attempt
from evalstore.workflows.thetas import Theta
from evalstore.workflows.topics import TopicTexts, over_topics


@dataclass(frozen=True)
class Summarizer:
    theta: str | None
    optimizer: str
    budget: int
    unit: Literal["words", "chars"]
    seed: int
    time_limit: float
    model: str | None = None
    """A learned θ as it was. It is fitted anew whenever a summary is added, as these will be."""


def summarize(work: Work, dataset: str, recipe: Summarizer, name: str | None) -> pa.Table:
    Budget(recipe.budget, recipe.unit)
    registry.find(registry.Optimizer, recipe.optimizer)
    if not recipe.time_limit > 0 or recipe.seed < 0:
        raise UsageError("--time-limit is a number of seconds above 0, and --seed 0 or more.")
    corpora.record_externals(work, dataset)
    with work.reading(dataset) as session:
        if not catalog.contents(session).articles:
            raise UsageError(f'The dataset "{dataset}" has no articles to summarise.')
        names = thetas.expand(session, recipe.theta) if recipe.theta else [None]
    if len(names) != 1:
        raise UsageError(f"--theta names one scorer, such as {next(iter(names), 'icsi')}.")
    recipe = _checked(work, dataset, replace(recipe, theta=names[0]))
    name = name or "-".join(filter(None, [recipe.theta, recipe.optimizer]))
    _record(work, dataset, name, recipe)
    write_systems(work, dataset, only=[name])
    with work.reading(dataset) as session:
        made, sizes = catalog.summarizers(session)[name], catalog.system_sizes(session)
    row = {
        "system": name,
        "summaries": sizes.get(name, 0),
        "status": made.status,
        "note": made.note,
    }
    return pa.Table.from_pylist([row])


def _checked(work: Work, dataset: str, recipe: Summarizer) -> Summarizer:
    """Refuse a pair that cannot work. Returns the recipe with any learned model in it."""
    name = recipe.theta
    function: Any = None
    if name and name.startswith(thetas.LEARNED):
        learning.fit_criteria(work, dataset, [name])
    with work.reading(dataset) as session:
        try:
            if name and thetas.is_embedding(name):
                thetas.embedding_recipe(session, name)
                # Its kind is all that matters here, so nothing is fitted.
                function = EmbeddingScorer
            elif name:
                theta = thetas.read(Reader(session), name)
                function = theta.function
                if "references" in theta.needs and not catalog.contents(session).references:
                    raise TooLittleDataError("the dataset has no references")
                if name.startswith(thetas.LEARNED):
                    recipe = replace(recipe, model=thetas.read_model(Reader(session), name))
        except TooLittleDataError as error:
            raise UsageError(f"{name} cannot be θ here: {error}.") from None
    if not can_serve(recipe.optimizer, function):
        raise UsageError(_impossible(recipe, function))
    return recipe


def _impossible(recipe: Summarizer, function: Scorer | None) -> str:
    if recipe.optimizer in BASELINES:
        return f"{recipe.optimizer} is a baseline that uses no θ. Leave --theta out."
    scorers = registry.available(registry.Scorer).values()
    served = ", ".join(s.name for s in scorers if can_serve(recipe.optimizer, s.function))
    if function is None:
        return f"{recipe.optimizer} needs --theta, one of: {served}."
    able = " or ".join(o for o in registry.available(registry.Optimizer) if can_serve(o, function))
    return (
        f"{recipe.optimizer} cannot optimise {recipe.theta}. Use --optimizer {able}, or give "
        f"{recipe.optimizer} one of: {served}."
    )


def _record(work: Work, dataset: str, name: str, recipe: Summarizer) -> None:
    with work.writing(dataset) as session:
        taken = catalog.summarizers(session).get(name)
        if taken and taken.recipe and taken.recipe | {"model": recipe.model} == asdict(recipe):
            return
        if taken or name in catalog.system_sizes(session):
            raise UsageError(
                f'The system "{name}" exists, made in another way. Pick another --name, or '
                "remove it first."
            )
        catalog.add_summarizer(session, name, asdict(recipe))


def write_systems(work: Work, dataset: str, only: Collection[str] | None = None) -> None:
    """Write the summaries of each generated system that is missing or outdated."""
    with work.reading(dataset) as session:
        made = catalog.summarizers(session).values()
    for system in made:
        if system.recipe and system.due and (only is None or system.name in only):
            recipe = Summarizer(**system.recipe)
            settings = {k: v for k, v in system.recipe.items() if k not in ("seed", "model")}
            run = Run(
                dataset, "summarize", system.name, recipe.optimizer, [], settings, recipe.seed
            )
            with work.database.workspace.temporary() as folder:
                work.finish(Job(run, ()), attempt(_write, work, run, recipe, folder))
    work.store()


def _write(work: Work, run: Run, recipe: Summarizer, folder: Path) -> Made:
    """Fills in what the run has read."""
    dataset, optimizer = run.dataset, registry.find(registry.Optimizer, recipe.optimizer)
    theta = thetas.load(work, dataset, recipe.theta, folder, recipe.model) if recipe.theta else None
    with work.reading(dataset) as session:
        reader = Reader(session, theta.inputs if theta else ())
        reader.depend("sources", f"summarizer:{run.name}")
        reader.methods(optimizer.artifact)
        language, path = (
            corpora.read_language(reader),
            reader.topics(folder / "topics", scored_by=None),
        )
    run.inputs = reader.inputs
    label, place = f"{dataset}: writing {run.name}", theta.place if theta else "anywhere"
    parts = over_topics(work, label, path, place, _summarize, theta, optimizer, recipe, language)
    found = sorted(row for part in parts for row in part)
    written = [(topic, text) for topic, text, _ in found if text is not None]
    remarks = {topic: note for topic, _, note in found if note}
    if not written:
        raise TooLittleDataError(next(iter(remarks.values()), "there are no articles"))
    rows = [{"topic": t, "text": text, "text_digest": text_digest(text)} for t, text in written]
    note = None
    if remarks:
        topic, first = next(iter(remarks.items()))
        note = (
            f'{len(remarks):,} of {len(found):,} topics have a remark, such as "{topic}": {first}'
        )
    return Made({"summaries": pa.Table.from_pylist(rows)}, {"remarks": remarks}, note)


def _summarize(
    chunk: list[TopicTexts],
    theta: Theta | None,
    optimizer: registry.Optimizer,
    recipe: Summarizer,
    language: str,
) -> list[tuple[str, str | None, str | None]]:
    """Each topic with its summary, if it can have one, and any remark."""
    budget, found = Budget(recipe.budget, recipe.unit), list[tuple[str, str | None, str | None]]()
    for texts in chunk:
        topic = texts.topic(["sources", *(theta.needs if theta else ())], language)
        try:
            chosen = optimizer.function(
                theta and theta.function,
                topic,
                budget,
                seed=recipe.seed,
                time_limit=recipe.time_limit,
            )
        except TooLittleDataError as error:
            found.append((texts.name, None, str(error)))
            continue
        if (
            not registry.is_built_in(optimizer)
            and budget.measure(chosen.text, language) > budget.size
        ):
            raise EvalstoreError(f'its summary of topic "{texts.name}" exceeds the budget')
        found.append((texts.name, chosen.text, chosen.note))
    return found
