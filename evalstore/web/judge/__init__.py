"""`judge`: serve the rating page, or write its tasks as a sheet."""

import shlex
from pathlib import Path

from evalstore.errors import UsageError
from evalstore.formats.reading.problems import plural
from evalstore.inputs.raters import rater_name
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner
from evalstore.rating import journal, sheet
from evalstore.rating.dispatcher import Dispatcher
from evalstore.rating.follower import Follower
from evalstore.rating.planning import plan, settle_quota
from evalstore.web.judge.options import JudgeOptions
from evalstore.web.judge.serving import serve

__all__ = ["JudgeOptions", "export", "prepare", "serve"]

_WHY_NOTHING = {
    "similarity": "none of the queries has a neighbour under a vector set",
    "relevance": "each of their first ten results has a label",
    "summaries": "none of the topics has enough summaries",
    "preferences": "none of the topics has enough summaries",
}
_SHEETS = {
    "similarity": "similarities",
    "relevance": "relevance",
    "summaries": "judgments",
    "preferences": "preferences",
}
"""The kind of input that each task's sheet is."""


def prepare(runner: Runner, dataset: str, options: JudgeOptions) -> Follower:
    task = plan(
        runner,
        dataset,
        options.task,
        criteria=options.criteria,
        scale=options.scale,
        vector_sets=options.vector_sets,
        systems=options.systems,
        directions=options.directions,
    )
    quota = settle_quota(runner, task, options.limit, options.overlap)
    follower = Follower(runner.database, task, quota)
    with follower.current() as work:
        if not work.parts:
            raise UsageError(f"There is nothing to rate: {_WHY_NOTHING[task.name]}.")
    return follower


def export(follower: Follower, options: JudgeOptions, progress: Progress) -> None:
    task = follower.task
    paths = sheet.paths(Path(str(options.export)), options.deal)
    with follower.current() as work:
        names = options.deal or [options.rater or ""]
        raters = [name and work.ledger.spelling(rater_name(name)) for name in names]
        dealt, implied = sheet.deal(work, raters)
        if implied:
            Dispatcher(follower.database, work, rater="").imply(implied)
    journal.drain_for_reading(follower.database)
    if not any(dealt.values()):
        progress.notify("All is rated, so no sheet was written. --limit or --overlap asks more.")
    for path, (rater, rows) in zip(paths, dealt.items(), strict=True):
        if not rows:
            continue
        if cut := sheet.write_sheet(rows, path):
            progress.notify(
                f"{path}: a text was cut to fit in {plural(cut, 'row')}. The page shows all."
            )
        command = ["evalstore", "ingest", _SHEETS[task.name], str(path), "--dataset", task.dataset]
        if not rater:
            command += ["--rater", "NAME"]
        progress.notify(
            f"{path}: {plural(len(rows), 'row')} to rate. Read it back with:\n"
            f"  {shlex.join(command)}"
        )
