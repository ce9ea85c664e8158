"""Choosing what people are asked to rate, for the page and for rating sheets."""

from collections.abc import Sequence

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.workflows.judging.pairs import PairTask
from evalstore.workflows.judging.summaries import SummaryTask
from evalstore.workflows.judging.task import Task

TASKS = ("similarity", "summaries")


def plan(
    runner: Runner,
    dataset: str,
    task: str | None,
    *,
    limit: int,
    criteria: Sequence[str] = (),
    scale: str | None = None,
) -> Task:
    """With no `task`, the one that the dataset's contents call for."""
    with runner.reading(dataset) as session:
        has, any_set = catalog.contents(session), catalog.vector_sets(session)
    if task is None and has.summaries and any_set and not criteria:
        raise UsageError(
            f'The dataset "{dataset}" has both vector sets and summaries. Choose with '
            "`evalstore judge similarity` or `evalstore judge summaries`."
        )
    task = task or ("summaries" if has.summaries or criteria else "similarity")
    if task not in TASKS:
        raise UsageError(f'There is no task "{task}". Choose from {", ".join(TASKS)}.')
    if not (has.texts if task == "summaries" else has.articles):
        what = "summaries with texts" if task == "summaries" else "articles"
        raise UsageError(f'The dataset "{dataset}" has no {what} to rate. Ingest them first.')
    if task == "summaries":
        return SummaryTask.read(runner, dataset, limit, criteria, scale)
    if criteria:
        raise UsageError("--criteria is for summaries. Similarity has one question.")
    return PairTask.read(runner, dataset, limit, scale)
