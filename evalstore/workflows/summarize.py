"""`summarize`: record an extractive system, which is a θ, an optimiser and a budget, and run it."""

from dataclasses import asdict, replace
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.makers import extractive
from evalstore.makers.extractive import Summarizer
from evalstore.makers.loop import make
from evalstore.makers.methods import record_methods
from evalstore.makers.scorers import catalogue, learned
from evalstore.store import catalog, entrants, spool, tables
from evalstore.store.reader import Reader
from evalstore.store.versions import Series
from evalstore.summaries.optimizers import BASELINES, Budget, can_serve
from evalstore.workflows import generated


def summarize(
    runner: Runner, dataset: str, name: str | None, version: str | None, **options: Any
) -> pa.Table:
    """`options` are the fields of a `Summarizer`."""
    recipe = Summarizer(**options)
    Budget(recipe.budget, recipe.unit)
    registry.find(registry.Optimizer, recipe.optimizer)
    if not recipe.time_limit > 0 or recipe.seed < 0:
        raise UsageError("--time-limit is a number of seconds above 0, and --seed 0 or more.")
    record_methods(runner, dataset)
    recipe = _checked(runner, dataset, recipe)
    series = generated.named(
        name or "-".join(filter(None, [recipe.theta, recipe.optimizer])), version
    )
    name = series.name
    _record(runner, dataset, series, recipe)
    make(runner, extractive.makers(runner, dataset, only=[name]))

    with runner.reading(dataset) as session:
        system = entrants.generated_systems(session)[name]
        count = session.count(tables.summaries, system=name)
        remarks = session.find(
            tables.written_topics, "topic", "note", system=name, where="note not null"
        )
    note = system.note if system.state.due else None
    if remarks and not note:
        topic, remark = min(remarks)
        note = f'{len(remarks):,} topics have a remark, such as "{topic}": {remark}'
    row = {"system": name, "summaries": count, "status": str(system.state), "note": note}
    return pa.Table.from_pylist([row])


def _checked(runner: Runner, dataset: str, recipe: Summarizer) -> Summarizer:
    """Refuse a pair that cannot work. Returns the recipe with any learned model in it."""
    with runner.reading(dataset) as session:
        has = catalog.contents(session)
        known = catalogue.read(session)
    if not has.articles:
        raise UsageError(f'The dataset "{dataset}" has no articles to summarise.')
    theta = None
    if recipe.theta:
        scorers = catalogue.named(known, recipe.theta, dataset)
        if len(scorers) != 1 or scorers[0].as_theta is None:
            raise UsageError(
                "--theta names one quick scorer that evalstore computes, such as icsi."
            )
        (scorer,) = scorers
        theta = scorer.as_theta
        recipe = replace(recipe, theta=scorer.name)
        if reason := recipe.lacks(known, has) or scorer.obstacle:
            raise UsageError(f"{scorer.name} cannot be θ here: {reason}.")
        if scorer.kind == tables.FITTED and has.sources:
            make(runner, catalogue.makers(runner, dataset, [scorer]))
        if scorer.learned_in:
            recipe = replace(recipe, model=_model(runner, dataset, scorer.name, *scorer.learned_in))
    if not can_serve(recipe.optimizer, theta):
        raise UsageError(_impossible(recipe, theta))
    return recipe


def _model(runner: Runner, dataset: str, theta: str, scorer: str, home: str) -> str:
    with runner.reading(dataset) as session:
        model = Reader(session).model(scorer, home)
    if model is None:
        raise UsageError(f"{theta} cannot be θ here: {learned.not_fitted(scorer, home)}.")
    return model


def _impossible(recipe: Summarizer, theta: Any) -> str:
    optimizer = recipe.optimizer
    if optimizer in BASELINES:
        return f"{optimizer} is a baseline that uses no θ. Leave --theta out."
    quick = [scorer for scorer in registry.available(registry.Scorer).values() if not scorer.heavy]
    served = ", ".join(scorer.name for scorer in quick if can_serve(optimizer, scorer.function))
    if theta is None:
        return f"{optimizer} needs --theta, one of: {served}."
    able = [name for name in registry.available(registry.Optimizer) if can_serve(name, theta)]
    return (
        f"{optimizer} cannot optimise {recipe.theta}. Use --optimizer {' or '.join(able)}, or give "
        f"{optimizer} one of: {served}."
    )


def _record(runner: Runner, dataset: str, series: Series, recipe: Summarizer) -> None:
    name = series.name
    with runner.writing(dataset) as session:
        taken = extractive.recipes(session).get(name)
        is_alike = taken is not None and replace(taken, model=recipe.model) == recipe
        generated.make_room(session, [series], unlike=None if is_alike else generated.ANOTHER_WAY)
        if is_alike:
            # A method with no version writes again only here, and not in `score`: new texts would
            # cost the old ones their ratings.
            theta = recipe.scorer(catalogue.read(session))
            methods = [registry.find(registry.Optimizer, recipe.optimizer), theta and theta.method]
            if any(method and not method.version for method in methods):
                session.delete(tables.written_topics, system=name)
            return
        row = {"system": name, "theta": recipe.theta, "recipe": spool.to_json(asdict(recipe))}
        session.insert(tables.summarizers, [row])
