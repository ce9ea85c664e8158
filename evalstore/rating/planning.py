"""Settling what people are asked to rate, for the page and for rating sheets."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from evalstore.boards.vectors import listing
from evalstore.errors import UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.inputs.choices import DEFAULT_CRITERION
from evalstore.inputs.criteria import settle_direction, trait
from evalstore.inputs.directions import Directions
from evalstore.inputs.judgments import Judgments
from evalstore.jobs.runner import Runner
from evalstore.makers import extractive, waking
from evalstore.makers.loop import make
from evalstore.makers.methods import record_methods
from evalstore.makers.vectors import building, texts_due
from evalstore.makers.vectors.grids import default_grid
from evalstore.rating import relevance, stored_questions
from evalstore.rating.pairs import PairTask
from evalstore.rating.questions import RELEVANCE, SEARCH_RELEVANCE, SIMILARITY
from evalstore.rating.stored_questions import Quota
from evalstore.rating.summaries import PreferenceTask, SummaryTask
from evalstore.rating.task import Task
from evalstore.store import catalog, entrants, tables, versions
from evalstore.store.session import Session

TASKS = (SIMILARITY, RELEVANCE, "summaries", "preferences")
_DEFAULT_CRITERIA = ("relevance", "coherence")


def plan(
    runner: Runner,
    dataset: str,
    task: str | None,
    *,
    criteria: Sequence[str] = (),
    scale: str | None = None,
    vector_sets: Sequence[str] = (),
    systems: Sequence[str] = (),
    directions: Directions,
) -> Task:
    """Record what is asked, and make the vectors or summaries that it needs.

    With no `task`, it is the one that the options or the dataset's contents call for.
    """
    is_about_summaries = bool(criteria or systems)
    with runner.reading(dataset) as session:
        has = catalog.contents(session)
        sets = entrants.vector_sets(session)
        if not task and vector_sets:
            task = SIMILARITY
        elif not task and is_about_summaries:
            task = "summaries"
        elif not task:
            task = _usual_task(session, has)
        _check_task(session, has, task)
        is_of_vectors = task in (SIMILARITY, RELEVANCE)
        has_other_options = is_about_summaries if is_of_vectors else bool(vector_sets)
        if has_other_options:
            raise UsageError(
                "--vector-set is for similarity and relevance, and --criteria and --system are not."
            )
        answering = listing.answering(entrants.of_vector_board(session))
        _check_among(vector_sets, answering if task == RELEVANCE else sets)
        systems = versions.known(session, systems)
        criteria = list(dict.fromkeys(map(_criterion, criteria))) or _usual_criteria(session, task)
    _record(runner, dataset, task, criteria, scale, directions)
    if task == SIMILARITY and not sets:
        building.record(runner, dataset, default_grid(has))
    record_methods(runner, dataset)
    notify = runner.progress.notify
    if task == RELEVANCE:
        return relevance.planned(runner, dataset, vector_sets)
    if task == SIMILARITY:
        make(runner, building.makers(runner, dataset, [texts_due.EVALUATED], vector_sets or None))
        return PairTask(dataset, criteria, vector_sets, notify, workspace=runner.database.workspace)
    make(runner, extractive.makers(runner, dataset))
    waking.wake(runner, dataset, systems)
    if task == "summaries":
        return SummaryTask(dataset, criteria, systems, notify)
    return PreferenceTask(dataset, criteria, systems, notify)


def settle_quota(runner: Runner, task: Task, limit: int | None, overlap: int | None) -> Quota:
    """The limit and the overlap that are given, which the dataset keeps; or else those it has."""
    usual = Quota(task.usual_limit, overlap=1)
    with runner.reading(task.dataset) as session:
        kept = stored_questions.last_quota(session, task.name) or usual
    quota = Quota(kept.limit if limit is None else limit, overlap or kept.overlap)
    if quota != kept:
        row = {"task": task.name, "parts": quota.limit, "overlap": quota.overlap}
        with runner.writing(task.dataset) as session:
            session.put(tables.rating_quotas, pa.Table.from_pylist([row]))
    elif quota != usual and (limit, overlap) == (None, None):
        runner.progress.notify(f"As before: --limit {quota.limit} --overlap {quota.overlap}.")
    return quota


def _record(
    runner: Runner,
    dataset: str,
    task: str,
    criteria: Sequence[str],
    scale: str | None,
    directions: Directions,
) -> None:
    """Store the task's criteria with their scales and directions, if there is anything new."""
    # A choice on the page is always of the better summary.
    rated = criteria if task == "summaries" else []
    with runner.reading(dataset) as session:
        changes = stored_questions.changes(session, task, criteria, scale)
        directions.check_among(rated)
        for name in rated:
            # This refuses a criterion that needs a direction and has none.
            directions.lower_is_better(name, trait(session, name, "lower_is_better"))
    if len(changes) or directions != Directions():
        with runner.writing(dataset) as session:
            session.put(tables.rating_tasks, changes)
            for name in rated:
                settle_direction(session, name, directions, runner.progress.notify)


def _usual_task(session: Session, has: catalog.Contents) -> str:
    """The only task that has been asked, or else the only one that the contents suggest."""
    asked = list(session.counts(tables.rating_tasks, "task"))
    if len(asked) == 1:
        return str(asked[0])
    if asked or (has.summaries and entrants.vector_sets(session)):
        raise UsageError(f"Say what to rate: evalstore judge {'|'.join(TASKS)}.")
    if has.searchers and not has.summaries:
        return RELEVANCE
    return "summaries" if has.summaries else SIMILARITY


def _check_task(session: Session, has: catalog.Contents, task: str) -> None:
    if task not in TASKS:
        raise UsageError(f'There is no task "{task}". Choose from {", ".join(TASKS)}.')
    if task == SIMILARITY:
        what, count = "articles", has.articles
    elif task == RELEVANCE:
        what, count = "queries", has.queries or has.relevant
    else:
        what, count = "summaries with texts", has.texts
    if not count:
        raise UsageError(
            f'The dataset "{session.dataset}" has no {what} to rate. Ingest them first.'
        )


def _check_among(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f'There is no "{name}". Choose from {", ".join(known)}.')


def _usual_criteria(session: Session, task: str) -> Sequence[str]:
    """The criteria that were last asked; or else those that the store has, or the default."""
    if task == SIMILARITY:
        return [SIMILARITY]
    if task == RELEVANCE:
        return [SEARCH_RELEVANCE]
    if asked := stored_questions.last_asked(session, task):
        return asked
    if task == "preferences":
        return catalog.preferred(session) or [DEFAULT_CRITERION]
    rated = catalog.criteria(session)
    known = session.counts("criteria", "criterion")
    return [name for name in known if name != SIMILARITY or name in rated] or _DEFAULT_CRITERIA


def _criterion(name: str) -> str:
    """A criterion's name as `ingest` would store it."""
    folded = fold_name(name)
    if not folded or not Judgments.form.is_extra(folded):
        raise UsageError(f'"{name}" cannot name a criterion: ingest reads it as something else.')
    return folded
