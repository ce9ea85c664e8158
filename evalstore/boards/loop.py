"""The one loop that fills boards: it finds the results that are due, has each task's evidence
measured in the right place, and saves the results with their items."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.boards import slices, unchanged
from evalstore.boards.board import Board
from evalstore.boards.catalogue import BOARDS
from evalstore.boards.evidence import Evidence, Rows
from evalstore.boards.requests import Request
from evalstore.boards.slices import WHOLE, Of, Slices
from evalstore.boards.unchanged import Unchanged
from evalstore.jobs.job import Attempt, Job, Outcome, attempted, ended
from evalstore.jobs.progress import Advance
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place, one_core
from evalstore.stats.estimate import Estimate
from evalstore.store import results, tables, tiers
from evalstore.store.reader import Input
from evalstore.store.results import Key, result_rows
from evalstore.store.session import Session


@dataclass(frozen=True)
class _Task:
    """The due results that one piece of evidence gives."""

    name: str
    keys: list[Key]
    """Their places in the whole dataset."""
    due: dict[str, list[Key]]
    """By the column that they are sliced by. Each column is a run of its own, so that a changed
    label outdates nothing else."""


_Cut = tuple[list[Key], Rows]
"""The keys of one slice or of the whole, and its members."""


def fill_all(runner: Runner, dataset: str, request: Request) -> bool:
    """Bring every board up to date. Returns whether all of their places are filled."""
    boards = {name: fill(runner, dataset, kind, request) for name, kind in BOARDS.items()}
    with runner.reading(dataset) as session:
        due, excused, lacks_tiers = tiers.unsettled(session)
    absent = due & excused
    for key in due:
        if key.board in boards and boards[key.board].leaves_out(key, request):
            absent.add(key)
    if absent != excused or lacks_tiers:
        with runner.writing(dataset) as session:
            if absent != excused:
                session.delete(tables.absentees)
                session.insert(tables.absentees, [key._asdict() for key in absent])
            with runner.progress.bar(f"{dataset}: testing for tiers"), one_core():
                tiers.renew(session)
    return not due


def fill(runner: Runner, dataset: str, kind: type[Board], request: Request) -> Board:
    with runner.reading(dataset) as session:
        board = kind(session)
        tasks = _due_tasks(session, board, board.places(session, request))
        if not tasks:
            return board
        stored = Unchanged(session, board.name)
    due = sum(len(keys) for task in tasks for keys in task.due.values())
    by_place = defaultdict[Place, list[_Task]](list)
    for task in tasks:
        by_place[board.where(task.keys, due)].append(task)
    label = f"{dataset}: ranking {board.name}"
    with runner.computing(), runner.progress.bar(label, len(tasks)) as advance:
        for place, tasks_there in by_place.items():
            _run(runner, board, tasks_there, place, advance, stored)
        runner.store()
    if stored.has_kept:
        with runner.writing(dataset) as session:
            stored.confirm(session)
    return board


def _due_tasks(session: Session, board: Board, places: list[Key]) -> list[_Task]:
    if not places:
        return []
    states = results.states(session, board.name)
    earlier = results.from_earlier_formats(session, board.name)
    kept_slices = cache(partial(slices.kept, session))

    def is_due(key: Key) -> bool:
        return states[key].due or key in earlier or board.is_unversioned(key)

    by_task = defaultdict[tuple[str, str], list[Key]](list)
    for key in places:
        task = board.task(key)
        name = task if board.is_joint else key.entrant
        by_task[name, task].append(key)

    tasks = []
    for (name, _), keys in by_task.items():
        due = {}
        for by, column_keys in _by_column(board, keys, kept_slices).items():
            due_keys = list(filter(is_due, column_keys))
            if due_keys:
                # On a joint board, one entrant's change moves the others' results.
                due[by] = column_keys if board.is_joint else due_keys
        if due:
            wholes = {key.within(WHOLE, WHOLE) for key in chain.from_iterable(due.values())}
            tasks.append(_Task(name, [key for key in keys if key in wholes], due))
    return tasks


def _by_column(
    board: Board, keys: list[Key], kept_slices: Callable[[Of], dict[str, list[str]]]
) -> dict[str, list[Key]]:
    """The keys themselves, and their places in the slices of each kept column."""
    columns = {WHOLE: keys}
    for key in keys:
        of = board.slices_of(key)
        if of and board.keeps_slices(key):
            for by, names in kept_slices(of).items():
                columns.setdefault(by, []).extend(key.within(by, name) for name in names)
    return columns


def _run(
    runner: Runner,
    board: Board,
    tasks: list[_Task],
    place: Place,
    advance: Advance,
    stored: Unchanged,
) -> None:
    with runner.temporary() as folder:
        calls = _calls(runner, board, tasks, folder, stored)
        with closing(runner.workers.completed(calls, place)) as ends:
            for (jobs, files), future in ends:
                tried = ended(future)
                outcomes = tried.value or [Outcome.of(tried)] * len(jobs)
                for (job, details), outcome in zip(jobs, outcomes, strict=True):
                    runner.finish(job, replace(outcome, details=details))
                for file in files:
                    file.unlink(missing_ok=True)
                advance(1)
                runner.store_now_and_then()


def _calls(
    runner: Runner, board: Board, tasks: list[_Task], folder: Path, stored: Unchanged
) -> Iterator[tuple[Any, partial[Attempt[list[Outcome]]]]]:
    """For each task: its jobs with its files, and the call that gives those jobs' outcomes."""
    read_slices = cache(partial(Slices.read, runner.database, board.dataset))
    gathered = board.gather(runner, [task.keys for task in tasks], folder)
    for task, evidence in zip(tasks, gathered, strict=True):
        jobs = []
        cuts = []
        digest = evidence.digest()
        for by, keys in task.due.items():
            column = read_slices(board.slices_of(keys[0]), by)
            rows = column.rows(evidence.ids)
            job = _job(board, task.name, keys, evidence, column.inputs)
            details = unchanged.details(digest, job, rows)
            if not stored.keeps(job, keys, details):
                jobs.append((job, details))
                cuts.append(_cuts(keys, rows))
        if not jobs:
            continue
        without_files = replace(evidence, files=())
        call = partial(_measure, without_files, cuts, board.has_many_draws, *evidence.files)
        yield (jobs, evidence.files), attempted(call)


def _job(board: Board, name: str, keys: list[Key], evidence: Evidence, inputs: set[Input]) -> Job:
    """If it fails, its places on the board say why."""
    method = board.method or ",".join(dict.fromkeys(key.metric for key in keys))
    job = Job(board.dataset, "measure", name, method, evidence.settings, evidence.inputs | inputs)
    blanks = dict.fromkeys(keys, Estimate(None))
    job.owes = {tables.results.name: result_rows(blanks, evidence.lower_is_better)}
    return job


def _cuts(keys: list[Key], rows: Mapping[str, Rows]) -> list[_Cut]:
    by_slice = defaultdict[str, list[Key]](list)
    for key in keys:
        by_slice[key.slice].append(key)
    return [(slice_keys, rows[name]) for name, slice_keys in by_slice.items()]


def _measure(
    evidence: Evidence, jobs: list[list[_Cut]], coarse: bool, *files: Path
) -> list[Outcome]:
    """What a worker runs: it takes the statistic of each job's cuts."""
    evidence.files = files
    outcomes = []
    for cuts in jobs:
        started = time.perf_counter()
        estimates: dict[Key, Estimate] = {}
        for keys, rows in cuts:
            estimates |= evidence.estimates(keys, rows)
        tables_rows = {
            tables.results.name: result_rows(estimates, evidence.lower_is_better, coarse)
        }
        if wholes := [key for key in estimates if not key.sliced_by]:
            with_values = [key for key in wholes if estimates[key].value is not None]
            tables_rows |= evidence.details(wholes) | _item_rows(evidence, with_values)
        outcomes.append(Outcome(tables_rows, seconds=time.perf_counter() - started))
    return outcomes


def _item_rows(evidence: Evidence, keys: list[Key]) -> dict[str, pa.Table]:
    """The rows of `items`, by the name of that table."""
    by_key = {key: items for key in keys if (items := evidence.items(key))}
    if not by_key:
        return {}
    counts = [len(items.rows) for items in by_key.values()]
    owners = np.repeat(np.arange(len(by_key), dtype=np.int32), counts)
    columns = {
        part: pa.DictionaryArray.from_arrays(owners, [getattr(key, part) for key in by_key])
        for part in ("board", "metric", "criterion", "entrant")
    }
    columns["item"] = evidence.ids.take(np.concatenate([items.rows for items in by_key.values()]))
    columns["value"] = np.concatenate([items.values for items in by_key.values()], dtype=float)
    columns["is_query"] = pa.repeat(evidence.ids_are_queries, len(owners))
    return {tables.items.name: pa.table(columns)}
