"""`grade --pairs`: have an LLM judge choose between the summaries of two systems."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.inputs.choices import DEFAULT_CRITERION
from evalstore.inputs.criteria import stored_rubric
from evalstore.jobs.runner import Runner
from evalstore.makers import loop, waking
from evalstore.makers.asking import USAGE
from evalstore.makers.methods import record_methods
from evalstore.makers.scorers import catalogue
from evalstore.makers.scorers.chooser import Choosing
from evalstore.store import catalog, tables, versions
from evalstore.store.session import Session
from evalstore.summaries import choices
from evalstore.workflows.grade import GradeOptions, asked_rubric, needs
from evalstore.workflows.prompt_files import read_prompt

_SHARED_TOPICS = """
    select count(*) from (
        select topic from outputs
        where dataset = :dataset and list_contains(:pair, entrant) and text is not null
            and not has_lapsed
        group by topic having count(distinct entrant) = 2
    )
"""


def grade_pairs(
    runner: Runner, dataset: str, criterion: str, names: Sequence[str], options: GradeOptions
) -> pa.Table:
    assert runner.endpoint
    criterion = fold_name(criterion)
    options.directions.check_among([criterion])
    if options.scale:
        raise UsageError("A choice between two summaries has no --scale. Leave it out.")
    name = options.name or f"{options.model}:{criterion}:pairs"
    record_methods(runner, dataset)
    with runner.reading(dataset) as session:
        pair = _pair(session, names)
        _check_name(session, name)
        recipe = _recipe(session, criterion, options) | {"host": runner.endpoint.fingerprint}
    choosing = Choosing(runner, dataset, name, recipe, pair, options.limit)
    if runner.endpoint.dry_run:
        bill = loop.bills(runner, [choosing])[name]
        return pa.Table.from_pylist([{"scorer": name} | asdict(bill)])

    _ = runner.endpoint.client  # A missing key or library is refused before anything is stored.
    waking.wake(runner, dataset, pair)
    choosing.ends_the_command = True
    loop.make(runner, [choosing])
    return _outcome(choosing, pair)


def _pair(session: Session, names: Sequence[str]) -> tuple[str, str]:
    resolved = versions.known(session, names)
    if len(resolved) != 2 or resolved[0] == resolved[1]:
        raise UsageError("--pairs names two systems, as in --pairs new,old.")
    a, b = resolved
    if not session.value(_SHARED_TOPICS, pair=resolved):
        raise UsageError(f'"{a}" and "{b}" have no topic on which both have a text.')
    return a, b


def _check_name(session: Session, name: str) -> None:
    is_own = session.first(tables.graders, scorer=name) and session.first(
        tables.model_preferences, scorer=name
    )
    if registry.is_reserved_scorer(name) or (name in catalogue.read(session) and not is_own):
        raise UsageError(
            f'"{name}" is the name of another scorer. Pick another --name, or remove it.'
        )


def _recipe(session: Session, criterion: str, options: GradeOptions) -> dict[str, Any]:
    has = catalog.contents(session)
    template = None
    if options.prompt:
        template = read_prompt(options.prompt, choices.FIELDS, needed=["summary_a", "summary_b"])
    question = choices.question(None, has.language, is_fault=False)
    stored = stored_rubric(session, criterion)
    if criterion != DEFAULT_CRITERION or (stored and stored.question):
        rubric = asked_rubric(session, criterion, options, has.language, template)
        question = choices.question(rubric.question, has.language, is_fault=rubric.lower_is_better)
    needed = needs(has, criterion, template)
    for need in needed:
        if not getattr(has, need):
            raise UsageError(f"There is nothing to grade: no summary has {need}.")
    return {
        "model": options.model,
        "criterion": criterion,
        "question": question,
        "prompt": template,
        "max_tokens": options.max_tokens,
        "language": has.language,
        "needs": needed,
    }


def _outcome(choosing: Choosing, pair: tuple[str, str]) -> pa.Table:
    name, outcomes = choosing.job.name, choosing.outcomes
    notify = choosing.runner.progress.notify
    if outcomes["missing"]:
        notify(
            f"{name} has no choice for {outcomes['missing']:,}, such as: {choosing.why_missing}."
        )
    a, b = pair
    decided = outcomes["chosen"] + outcomes["flipped"]
    row = {
        "scorer": name,
        "a": a,
        "b": b,
        "a_wins": choosing.wins[a],
        "b_wins": choosing.wins[b],
        "ties": decided - choosing.wins.total(),
        "flipped": outcomes["flipped"],
        "missing": outcomes["missing"],
        "due": outcomes["due"],
    }
    return pa.Table.from_pylist([row | {what: choosing.counts[what] for what in USAGE}])
