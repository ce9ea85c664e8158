"""Running a command's jobs and saving their outcomes. If one fails, the rest go on."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, as_completed
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from evalstore import registry
from evalstore.endpoints import Endpoint
from evalstore.errors import StoreBusyError, StoreError
from evalstore.jobs.items import ItemLog, Tally, logged
from evalstore.jobs.job import Attempt, Job, Outcome, attempt, cause
from evalstore.jobs.progress import Progress
from evalstore.jobs.workers import Place, Workers
from evalstore.store import digests, spool
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.states import DUE, State

T = TypeVar("T")
ItemCalls = Iterable[tuple[int, Callable[[ItemLog], None]]]
ItemPlan = Callable[[list[str]], tuple[int, ItemCalls]]
"""For the items that are in some states: how many steps there are, and calls with their steps."""
_SECONDS_BETWEEN_WRITES = 5
_SECONDS_BETWEEN_PAID_WRITES = 1
_NULL = pa.nulls(1, pa.string())


class Runner:
    def __init__(self, database: Database, progress: Progress, workers: Workers) -> None:
        self.database, self.progress, self.workers = database, progress, workers
        self.reading, self.writing = database.reading, database.writing
        self.temporary = database.workspace.temporary
        self.endpoint: Endpoint | None = None
        """Set only when the user has asked for text to be sent away."""
        self.device: str | None = None
        """Where neural models run, if the user has said."""
        self._paid_write_at = 0.0
        self._open_logs: set[Path] = set()
        self._write_at = time.monotonic() + _SECONDS_BETWEEN_WRITES

    @contextmanager
    def reader(self, job: Job) -> Iterator[Reader]:
        with self.reading(job.dataset) as session:
            yield Reader(session, job.inputs)

    def computing(self) -> AbstractContextManager[None]:
        """Around code that may be a plugin's, and may deny the GIL to the thread that closes an
        idle connection."""
        return self.database.lingering(allowed=not registry.plugins())

    def record(self, dataset: str, found: Mapping[str, str | None]) -> None:
        """Note the digests of methods, tokenizers or files. A change outdates their runs."""
        with self.reading(dataset) as session:
            known = digests.recorded(session)
        if any(known.get(name) != digest for name, digest in found.items()):
            with self.writing(dataset) as session:
                digests.record(session, found)

    def run(
        self,
        label: str,
        jobs: Iterable[tuple[Job, partial[Outcome]]],
        total: int,
        place: Place = "anywhere",
    ) -> None:
        """Run each job's call, and return once all the outcomes are in the store."""
        if not total:
            return
        with (
            self.computing(),
            self.progress.bar(label, total) as advance,
            closing(self.workers.completed(_attempts(jobs), place)) as ended,
        ):
            for job, future in ended:
                self.finish(job, _ended(future))
                advance(1)
            self.store()

    @contextmanager
    def beside(
        self,
        label: str,
        jobs: Iterable[tuple[Job, partial[Outcome]]],
        total: int,
        place: Place = "anywhere",
    ) -> Iterator[None]:
        """`run`, for jobs that are few and small. Workers take them all while the block runs, or
        if they cannot, the jobs come first."""
        if not (total and self.workers.can_begin(place)):
            self.run(label, jobs, total, place)
            yield
            return
        begun = self.workers.begin(_attempts(jobs), lambda job, a: self._spool(job, _outcome(a)))
        yield
        with self.progress.bar(label, total) as advance:
            for future in as_completed(begun):
                if future.exception():
                    self.finish(begun[future], _ended(future))
                advance(1)
            self.store()

    def run_here(self, job: Job, call: partial[Outcome]) -> None:
        """One job in this process, which may itself use the store and the workers."""
        with self.computing():
            found = attempt(call)
        self.finish(job, _outcome(found))
        self.store()

    def prepare(self, job: Job, function: Callable[[], T]) -> T | None:
        """A step that a job needs first, in this process. If it fails, the job is finished."""
        with self.computing():
            found = attempt(function)
        if found.state != State.DONE:
            self.finish(job, _outcome(found))
        return found.value

    def run_items(
        self, label: str, jobs: Sequence[tuple[Job, Outcome]], plan: ItemPlan, place: Place
    ) -> None:
        """Run jobs item by item. Each job's outcome is stored first, for its items to belong to."""
        self.start(jobs)
        tallies, states, left = defaultdict[str, Tally](Tally), DUE, None
        while True:
            total, calls = plan(states)
            if not self._run_calls(label, total, calls, place, tallies) or total == left:
                break
            # A worker died, and took the rest of its call with it. The item it died of has failed.
            states, left = [state for state in DUE if state != State.FAILED], total
            self.store()
        for job, outcome in jobs:
            self._conclude(job, outcome, tallies[job.run_id])
        self.store()

    def start(self, jobs: Sequence[tuple[Job, Outcome]]) -> None:
        for job, outcome in jobs:
            # It has started, so no earlier run of it stands in the way of its items.
            cleared = {name: rows.append_column("run_id", _NULL) for name, rows in job.owes.items()}
            self.finish(replace(job, owes=cleared), outcome)
        self.store()

    def _run_calls(
        self, label: str, total: int, calls: ItemCalls, place: Place, tallies: dict[str, Tally]
    ) -> bool:
        """Returns whether a worker died."""
        died = False

        def logging() -> Iterator[tuple[tuple[int, Path], partial[dict[str, Tally]]]]:
            for steps, call in calls:
                self._open_logs.add(path := spool.new_entry(self.database, ".jsonl"))
                yield (steps, path), partial(logged, call, path)

        with self.computing(), self.progress.bar(label, total) as advance:
            for (steps, path), future in self.workers.completed(logging(), place):
                self._open_logs.remove(path)
                if error := future.exception():
                    self.progress.fail(f"{label}: {cause(error)}")
                    died = True
                for run_id, tally in ({} if error else future.result()).items():
                    tallies[run_id].add(tally)
                advance(steps)
                self._store_if_free()
        return died

    def _conclude(self, job: Job, outcome: Outcome, tally: Tally) -> None:
        job = replace(job, owes={})
        self.finish(
            job,
            Outcome(
                {},
                {str(s): n for s, n in tally.states.items()},
                outcome.note,
                seconds=tally.seconds,
            ),
        )
        if failed := tally.states[State.FAILED]:
            # A run of its own, since the other items stand.
            note = f"on {failed:,} of {tally.states.total():,} items, such as {tally.failure}"
            self.finish(
                replace(job, run_id=uuid.uuid4().hex), Outcome(note=note, state=State.FAILED)
            )

    def finish(self, job: Job, outcome: Outcome) -> None:
        """Spool an outcome, and store what has gathered if the file is free."""
        self._spool(job, outcome)
        self._store_if_free()

    def store(self, wait: float | None = None) -> None:
        started = time.monotonic()
        spool.drain(self.database, busy=self._open_logs, wait=wait)
        # A write costs more as the store grows. This keeps all of them to a tenth of the time.
        self._write_at = started + _SECONDS_BETWEEN_WRITES + 10 * (time.monotonic() - started)

    def store_paid_work(self) -> None:
        """Call this often while an endpoint answers. A CI cache may keep the store's file alone,
        so answers reach that every second or so, unless writing is slow."""
        started = time.monotonic()
        if started < self._paid_write_at:
            return
        # Only closing the file moves DuckDB's log into it.
        with suppress(StoreBusyError), self.database.lingering(allowed=False):
            self.store(wait=0)
        ended = time.monotonic()
        self._paid_write_at = ended + max(_SECONDS_BETWEEN_PAID_WRITES, 4 * (ended - started))

    def _spool(self, job: Job, outcome: Outcome) -> None:
        """Any thread may call this."""
        rows: dict[str, Any] = job.owes | outcome.rows
        if outcome.state == State.DONE:
            rows |= job.files
        else:
            tell = self.progress.fail if outcome.state == State.FAILED else self.progress.notify
            tell(f"{job.dataset}: {job.name} {outcome.state}: {outcome.note}")
        if job.scratch:
            job.scratch.unlink(missing_ok=True)
        spool.add(self.database, job.run(outcome), rows, job.clears)

    def _store_if_free(self) -> None:
        if time.monotonic() > self._write_at:
            with suppress(StoreBusyError):
                self.store(wait=0)


def _attempts(
    jobs: Iterable[tuple[Job, partial[Outcome]]],
) -> Iterator[tuple[Job, partial[Attempt[Outcome]]]]:
    return ((job, partial(attempt, call)) for job, call in jobs)


def _outcome(found: Attempt[Any]) -> Outcome:
    outcome = found.value or Outcome(note=found.note, state=found.state)
    return replace(outcome, seconds=found.seconds)


def _ended(future: Future[Any]) -> Outcome:
    if error := future.exception():
        return Outcome(note=cause(error), state=State.FAILED)
    return _outcome(future.result())


@contextmanager
def running(database: Database, progress: Progress, workers: Workers) -> Iterator[Runner]:
    """Wait for any other command's jobs, and first store what an interrupted one left. The workers
    end with the block."""
    with database.reading():
        pass  # A wrong --db is refused before anything is made beside it.
    with database.workspace.turn(progress.notify), database.lingering():
        try:
            with closing(workers):
                _ = workers.cluster  # So is a wrong --scheduler, before any job could fail for it.
                if database.workspace.writable:
                    spool.drain(database)
                yield Runner(database, progress, workers)
        except KeyboardInterrupt:
            with suppress(StoreError):
                spool.drain(database, wait=0)
            raise
