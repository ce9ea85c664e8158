"""`summarize`: record an extractive system, which is a θ, an optimiser and a budget, and run it."""

from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.spool import to_json
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.optimizers import BASELINES, Budget, can_serve
from evalstore.workflows.methods import record_methods
from evalstore.workflows.summaries import learning, scorers, writing
from evalstore.workflows.summaries.scorers import (
    Borrowed,
    Fitted,
    Function,
    Graded,
    Imported,
    Neural,
)
from evalstore.workflows.summaries.writing import Summarizer


def summarize(runner: Runner, dataset: str, recipe: Summarizer, name: str | None) -> pa.Table:
    Budget(recipe.budget, recipe.unit)
    registry.find(registry.Optimizer, recipe.optimizer)
    if not recipe.time_limit > 0 or recipe.seed < 0:
        raise UsageError("--time-limit is a number of seconds above 0, and --seed 0 or more.")
    record_methods(runner, dataset)
    recipe = _checked(runner, dataset, recipe)
    name = name or "-".join(filter(None, [recipe.theta, recipe.optimizer]))
    _record(runner, dataset, name, recipe)
    writing.write_systems(runner, dataset, only=[name])
    with runner.reading(dataset) as session:
        system, count = (
            catalog.summarizers(session)[name],
            session.count(tables.summaries, system=name),
        )
        remarks = session.find(
            tables.written_topics, "topic", "note", system=name, where="note not null"
        )
    note = system.note if system.state.due else None
    if remarks and not note:
        note = '{:,} topics have a remark, such as "{}": {}'.format(len(remarks), *min(remarks))
    return pa.Table.from_pylist(
        [{"system": name, "summaries": count, "status": str(system.state), "note": note}]
    )


def _checked(runner: Runner, dataset: str, recipe: Summarizer) -> Summarizer:
    """Refuse a pair that cannot work. Returns the recipe with any learned model in it."""
    with runner.reading(dataset) as session:
        has, known = catalog.contents(session), scorers.catalogue(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles to summarise.')
    function: Any = None
    if recipe.theta:
        kinds = scorers.named(known, recipe.theta, dataset)
        if len(kinds) != 1 or isinstance(kind := kinds[0], Imported | Graded | Neural):
            raise UsageError(
                "--theta names one quick scorer that evalstore computes, such as icsi."
            )
        learning.fit_criteria(runner, dataset, [kind] if has.sources else [])
        if isinstance(kind, Fitted):
            kind = Borrowed(kind.name, kind.needs, kind.name, dataset)
        recipe = replace(recipe, theta=kind.name)
        with runner.reading(dataset) as session:
            if reason := recipe.lacks(known, has) or kind.obstacle(session):
                raise UsageError(f"{kind.name} cannot be θ here: {reason}.")
            if isinstance(kind, Borrowed):
                recipe = replace(recipe, model=Reader(session).model(kind.scorer, kind.home))
            # Only its type matters here, so no embedding is fitted.
            function = (
                kind.read(Reader(session)).theta if isinstance(kind, Function) else EmbeddingScorer
            )
    if not can_serve(recipe.optimizer, function):
        raise UsageError(_impossible(recipe, function))
    return recipe


def _impossible(recipe: Summarizer, function: Any) -> str:
    if recipe.optimizer in BASELINES:
        return f"{recipe.optimizer} is a baseline that uses no θ. Leave --theta out."
    known = registry.available(registry.Scorer).values()
    served = ", ".join(s.name for s in known if can_serve(recipe.optimizer, s.function))
    if function is None:
        return f"{recipe.optimizer} needs --theta, one of: {served}."
    able = " or ".join(o for o in registry.available(registry.Optimizer) if can_serve(o, function))
    return (
        f"{recipe.optimizer} cannot optimise {recipe.theta}. Use --optimizer {able}, or give "
        f"{recipe.optimizer} one of: {served}."
    )


def _record(runner: Runner, dataset: str, name: str, recipe: Summarizer) -> None:
    with runner.writing(dataset) as session:
        taken = writing.recipes(session).get(name)
        if taken and replace(taken, model=recipe.model) == recipe:
            # Only here, and not in `score`: new texts would cost the old ones their ratings.
            theta = recipe.scorer(scorers.catalogue(session))
            methods = [registry.find(registry.Optimizer, recipe.optimizer), theta and theta.method]
            if any(method and not method.version for method in methods):
                session.delete(tables.written_topics, system=name)
            return
        if taken or name in catalog.systems(session):
            raise UsageError(
                f'The system "{name}" exists, made in another way. Pick another --name, or '
                "remove it first."
            )
        row = {"system": name, "theta": recipe.theta, "recipe": to_json(asdict(recipe))}
        session.insert(tables.summarizers, [row])
