"""`grade`: set up an LLM judge for a criterion, and have it grade the summaries."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.inputs.criteria import (
    Scale,
    declare,
    set_trait,
    settle_direction,
    stored_rubric,
    trait,
)
from evalstore.inputs.directions import Directions
from evalstore.jobs.runner import Runner
from evalstore.makers import loop
from evalstore.makers.asking import USAGE
from evalstore.makers.methods import record_methods
from evalstore.makers.scorers import catalogue, judge
from evalstore.makers.scorers.requests import Judge
from evalstore.notes import from_stored, worded
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.spool import to_json
from evalstore.store.states import DUE, State
from evalstore.summaries import prompts, rubrics
from evalstore.summaries.rubrics import Rubric
from evalstore.workflows.prompt_files import read_prompt


@dataclass(frozen=True)
class GradeOptions:
    """Those of `evalstore grade`."""

    model: str
    name: str | None = None
    prompt: Path | None = None
    scale: str | None = None
    max_tokens: int | None = None
    limit: int | None = None
    directions: Directions = field(default_factory=Directions)

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise UsageError("--model is the name that the endpoint knows the model by.")
        if any(count is not None and count < 1 for count in (self.limit, self.max_tokens)):
            raise UsageError("--limit and --max-tokens are 1 or more.")


def grade(runner: Runner, dataset: str, criterion: str, options: GradeOptions) -> pa.Table:
    assert runner.endpoint
    criterion = fold_name(criterion)
    options.directions.check_among([criterion])
    record_methods(runner, dataset)
    grader = _judge(runner, dataset, criterion, options)
    name = grader.scorer.name
    if runner.endpoint.dry_run:
        bill = loop.bills(runner, [judge.Grading(runner, dataset, grader, options.limit)])[name]
        return pa.Table.from_pylist([{"scorer": name} | asdict(bill)])
    _ = runner.endpoint.client  # A missing key or library is refused before anything is stored.
    with runner.reading(dataset) as session:
        earlier = session.table(
            session.select(tables.graders, *tables.graders.arrow.names, scorer=name)
        )
    _record(runner, dataset, grader, options)
    # It asks with the rubric as that is stored, so that later runs make the very same requests.
    stored = judge.as_stored(runner, dataset, grader.scorer)
    grading = judge.Grading(runner, dataset, stored, options.limit)
    grading.ends_the_command = True
    try:
        loop.make(runner, [grading])
    except EvalstoreError:
        if not grading.counts["calls"]:
            _take_back(runner, dataset, name, earlier)
        raise

    with runner.reading(dataset) as session:
        states = Counter(session.counts("score_states", "state", scorer=name))
        why = session.first("score_states", "notes", scorer=name, state=State.SKIPPED)
    if why:
        missing = f"{name} has no value for {states[State.SKIPPED]:,}"
        runner.progress.notify(f"{missing}, such as: {worded(from_stored(why))}.")
    row = {
        "scorer": name,
        "graded": states[State.DONE],
        "missing": states[State.SKIPPED],
        "due": sum(states[state] for state in DUE),
    }
    used = {what: grading.counts[what] for what in USAGE}
    return pa.Table.from_pylist([row | used])


def _judge(runner: Runner, dataset: str, criterion: str, options: GradeOptions) -> Judge:
    assert runner.endpoint
    template = None
    if options.prompt:
        template = read_prompt(options.prompt, prompts.OF_A_JUDGE, needed=["summary"])
    name = options.name or f"{options.model}:{criterion}"
    with runner.reading(dataset) as session:
        has = catalog.contents(session)
        taken = catalogue.read(session).get(name)
        rubric = asked_rubric(session, criterion, options, has.language, template)
    if registry.is_reserved_scorer(name) or (taken and taken.kind != judge.KIND):
        raise UsageError(f'"{name}" is the name of another scorer. Pick another --name.')
    recipe = {
        "model": options.model,
        "prompt": template,
        "max_tokens": options.max_tokens,
        "host": runner.endpoint.fingerprint,
        "language": has.language,
        "needs": needs(has, criterion, template),
    }
    scorer = judge.as_scorer(name, recipe)
    if lacking := scorer.lacks(has):
        raise UsageError(f"There is nothing to grade: {lacking}.")
    return Judge(scorer, criterion, rubric)


def _record(runner: Runner, dataset: str, grader: Judge, options: GradeOptions) -> None:
    """Store the judge, and its criterion's rubric if that is new."""
    name, criterion, rubric = grader.scorer.name, grader.criterion, grader.rubric
    notify = runner.progress.notify
    row = {"scorer": name, "criterion": criterion, "recipe": to_json(grader.recipe)}
    with runner.writing(dataset) as session:
        earlier_recipe = session.first(tables.graders, "recipe", scorer=name)
        if earlier_recipe and json.loads(earlier_recipe) != grader.recipe:
            notify(f"This replaces {name}. Grading as before restores it at no cost.")
        is_declared = session.first(tables.criteria, criterion=criterion)
        is_new = not is_declared or rubric != stored_rubric(session, criterion)
        settle_direction(session, criterion, options.directions, notify)
        if is_new:
            declare(session, criterion, rubric)
            if options.scale and (rubric.low, rubric.high) == (0, 1):
                set_trait(session, criterion, "pass_fail", rubric.pass_fail)
            notify(f"{criterion} is graded from {Scale(rubric.low, rubric.high)}. {rubric.text}")
        if not session.first(tables.graders, "scorer", **row):
            session.put(tables.graders, pa.Table.from_pylist([row]))


def _take_back(runner: Runner, dataset: str, name: str, earlier: pa.Table) -> None:
    """A mistyped model should neither stay on the boards, nor take the place of a judge."""
    with runner.writing(dataset) as session:
        if len(earlier):
            session.put(tables.graders, earlier)
        has_grades = "value not null or explanation not null"
        if not session.first(tables.scores, scorer=name, where=has_grades):
            for table in (tables.graders, tables.scorers, tables.scores):
                session.delete(table, scorer=name)


def needs(has: catalog.Contents, criterion: str, template: str | None) -> list[str]:
    """What a judge reads besides summaries: what its prompt names; else the sources, or failing
    those the references. Some criteria are of the summary alone."""
    if template:
        return [f"{text}s" for text in ("source", "reference") if text in prompts.fields(template)]
    if rubrics.built_in_name(criterion) in ("fluency", "coherence"):
        return []
    return ["references" if has.references and not has.sources else "sources"]


def asked_rubric(
    session: Session, criterion: str, options: GradeOptions, language: str, template: str | None
) -> Rubric:
    """The stored one as the options change it, with the built-in words if it has none."""
    stored = stored_rubric(session, criterion)
    rubric = stored or Rubric(1, 5)
    if options.scale:
        given = Scale.parse(options.scale)
        rated = Scale(rubric.low, rubric.high)
        is_fixed = session.first(tables.criteria, criterion=criterion) or not rated.fits(given)
        if stored and given != rated and is_fixed:
            raise UsageError(
                f"{criterion} is rated from {rated}. Leave --scale out, or name another criterion."
            )
        pass_fail = Scale.is_pass_fail(options.scale)
        rubric = replace(rubric, low=given.low, high=given.high, pass_fail=pass_fail)
    known = trait(session, criterion, "lower_is_better")
    lower_is_better = bool(options.directions.lower_is_better(criterion, known))
    rubric = replace(rubric, lower_is_better=lower_is_better)
    if not rubric.question and (usual := rubrics.built_in(criterion, rubric, language)):
        rubric = replace(usual, labels=rubric.labels or usual.labels)
    if rubric.pass_fail and lower_is_better and not rubric.labels:
        rubric = replace(rubric, labels=rubrics.no_and_yes(language))
    if not rubric.question and (template is None or "question" in prompts.fields(template)):
        raise UsageError(
            f'The criterion "{criterion}" has no question. Give one with ingest criteria, pass '
            "--prompt, or choose faithfulness, relevance, coherence or fluency."
        )
    return rubric
