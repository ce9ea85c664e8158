"""`grade`: set up an LLM judge for a criterion, and have it grade the summaries."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.formats.reading.streams import display_name, explained, open_text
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
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.spool import to_json
from evalstore.store.states import DUE, State
from evalstore.summaries import prompts, rubrics
from evalstore.summaries.rubrics import Rubric
from evalstore.workflows.methods import record_methods
from evalstore.workflows.summaries import grading, scorers
from evalstore.workflows.summaries.requests import Judge
from evalstore.workflows.summaries.scorers import Graded


@dataclass(frozen=True)
class GradeOptions:
    """Those of `evalstore grade`."""

    model: str
    name: str | None = None
    prompt: str | Path | None = None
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
    criterion, template = fold_name(criterion), _template(options.prompt)
    name = options.name or f"{options.model}:{criterion}"
    options.directions.check_among([criterion])
    record_methods(runner, dataset)
    with runner.reading(dataset) as session:
        has, taken = catalog.contents(session), scorers.catalogue(session).get(name)
        rubric = _rubric(session, criterion, options, has.language, template)
        declared = session.first(tables.criteria, criterion=criterion)
        is_new = not declared or rubric != stored_rubric(session, criterion)
    if registry.is_reserved_scorer(name) or (taken and not isinstance(taken, Graded)):
        raise UsageError(f'"{name}" is the name of another scorer. Pick another --name.')
    read = prompts.fields(template) if template else _usual_texts(has, criterion)
    recipe: dict[str, Any] = {
        "model": options.model,
        "prompt": template,
        "max_tokens": options.max_tokens,
    }
    recipe |= {"host": runner.endpoint.fingerprint, "language": has.language}
    recipe["needs"] = [f"{text}s" for text in ("source", "reference") if text in read]
    kind = Graded.of(name, criterion, recipe)
    if lacking := kind.lacks(has):
        raise UsageError(f"There is nothing to grade: {lacking}.")
    if runner.endpoint.dry_run:
        bill = grading.bill(runner, dataset, Judge(kind, rubric), options.limit)
        return pa.Table.from_pylist([{"scorer": name} | asdict(bill)])
    _ = runner.endpoint.client  # A missing key or library is refused before anything is stored.
    if isinstance(taken, Graded) and taken.recipe != recipe:
        runner.progress.notify(f"This replaces {name}. Grading as before restores it at no cost.")
    with runner.writing(dataset) as session:
        settle_direction(session, criterion, options.directions, runner.progress.notify)
        if is_new:
            declare(session, criterion, rubric)
            if options.scale and (rubric.low, rubric.high) == (0, 1):
                set_trait(session, criterion, "pass_fail", rubric.pass_fail)
            runner.progress.notify(
                f"{criterion} is graded from {Scale(rubric.low, rubric.high)}. {rubric.text}"
            )
        grader = {"scorer": name, "criterion": criterion, "recipe": to_json(recipe)}
        if not session.first(tables.graders, "scorer", **grader):
            session.put(tables.graders, pa.Table.from_pylist([grader]))
    try:
        used = grading.grade(runner, dataset, kind, options.limit)
    except EvalstoreError:
        _forget_if_unanswered(runner, dataset, name)
        raise
    with runner.reading(dataset) as session:
        states = session.counts("score_states", "state", scorer=name)
        reason = session.first("score_states", "note", scorer=name, state=State.SKIPPED)
    row: dict[str, Any] = {
        "scorer": name,
        "graded": states.get(State.DONE, 0),
        "missing": states.get(State.SKIPPED, 0),
    }
    if reason:
        runner.progress.notify(f"{name} has no value for {row['missing']:,}, such as: {reason}.")
    row["due"] = sum(states.get(state, 0) for state in DUE)
    return pa.Table.from_pylist(
        [row | {n: used[n] for n in ("calls", "prompt_tokens", "completion_tokens")}]
    )


def _forget_if_unanswered(runner: Runner, dataset: str, name: str) -> None:
    """A mistyped model should not stay on the boards."""
    with runner.writing(dataset) as session:
        if not session.first(
            tables.scores, scorer=name, where="value not null or explanation not null"
        ):
            for table in (tables.graders, tables.scorers, tables.scores):
                session.delete(table, scorer=name)


def _template(file: str | Path | None) -> str | None:
    if file is None:
        return None
    with explained(name := display_name(Path(file))), open_text(Path(file), "utf-8-sig") as text:
        template = text.read()
    prompts.check_fields(template, name)
    if "summary" not in prompts.fields(template):
        raise UsageError(f"{name} has no {{summary}}, so the judge would never see one.")
    return template


def _usual_texts(has: catalog.Contents, criterion: str) -> set[str]:
    """The source, or failing that the references. Some criteria are of the summary alone."""
    if rubrics.built_in_name(criterion) in ("fluency", "coherence"):
        return set()
    return {"reference" if has.references and not has.sources else "source"}


def _rubric(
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
