"""Running jobs and keeping their outcomes. One that fails is a failed run, and the rest go on."""

import errno
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import pyarrow as pa

from evalstore import registry
from evalstore.errors import EvalstoreError, StoreBusyError, TooLittleDataError
from evalstore.stats.estimate import Estimate
from evalstore.store import artifacts, journal, outcomes
from evalstore.store.boards import Key, result_rows
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.runs import Outcome, Run
from evalstore.store.session import Session
from evalstore.workflows.progress import Progress
from evalstore.workflows.workers import Call, Place, Workers

T = TypeVar("T")
_SECONDS_BETWEEN_WRITES = 5
_SECONDS_OF_READING = 0.5


@dataclass
class Made:
    """What a job's function returns."""

    tables: dict[str, pa.Table] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    status: Literal["done", "skipped", "failed"] = "done"
    seconds: float = 0.0


@dataclass
class Job:
    run: Run
    call: Call
    files: Mapping[str, Path] = field(default_factory=dict)
    """The tables that the call writes as Arrow files."""
    results: Sequence[Key] = ()
    """The leaderboard rows that it owes. If it fails, they say why."""
    scratch: Path | None = None
    """An input file that can go when it ends."""


def measuring(reader: Reader, name: str, method: str, settings: Mapping[str, Any]) -> Run:
    """The run of a job that gives leaderboard rows, once `reader` has read all of its inputs."""
    others = {key: value for key, value in settings.items() if key != "seed"}
    return Run(reader.dataset, "measure", name, method, reader.inputs, others, settings.get("seed"))


def attempt(function: Callable[..., Made], *arguments: Any) -> Made:
    started = time.perf_counter()
    try:
        made = function(*arguments)
    except TooLittleDataError as error:
        made = Made(note=str(error), status="skipped")
    except (Exception, SystemExit) as error:
        made = Made(note=cause(error), status="failed")
    made.seconds = time.perf_counter() - started
    return made


def cause(error: BaseException) -> str:
    """Why a job failed. A full disk is no fault of the job's, and stops the command."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise error
    return str(error) if isinstance(error, EvalstoreError) else f"{type(error).__name__}: {error}"


@dataclass
class Work:
    """One command's turn at computing for a store."""

    database: Database
    progress: Progress
    workers: Workers
    _written_at: float = field(default_factory=time.monotonic)

    @contextmanager
    def reading(self, dataset: str) -> Iterator[Session]:
        with self.database.reading() as session:
            yield session.on(dataset)

    @contextmanager
    def writing(self, dataset: str) -> Iterator[Session]:
        with self.database.writing() as session:
            yield session.on(dataset)

    def planned(
        self, dataset: str, items: Sequence[T], plan: Callable[[Reader, T], Job]
    ) -> Iterator[Job]:
        """A job for each item, each with a reader of its own.

        Opening the file costs more than reading a small job's inputs, so as many are read at
        once as fit in a moment. That also bounds their memory.
        """
        left = deque(items)
        while left:
            with self.reading(dataset) as session:
                started, jobs = time.monotonic(), []
                while left and time.monotonic() - started < _SECONDS_OF_READING:
                    jobs.append(plan(Reader(session), left.popleft()))
            yield from jobs

    def run(self, label: str, jobs: Iterable[Job], total: int, place: Place = "anywhere") -> None:
        """Run jobs, and return once all their outcomes are in the store."""
        if not total:
            return
        calls = ((job, (attempt, *job.call)) for job in jobs)
        with self.progress.bar(label, total) as advance:
            for job, future in self.workers.completed(calls, place):
                self.finish(job, _made(future))
                advance(1)
        self.store()

    def finish(self, job: Job, made: Made) -> None:
        """Spool an outcome, and store what has gathered if the file is free."""
        run, tables = job.run, dict[str, pa.Table | Path](made.tables)
        run.status, run.note, run.seconds = made.status, made.note, made.seconds
        run.details |= made.details
        if made.status == "done":
            tables |= job.files
        else:
            tell = self.progress.fail if made.status == "failed" else self.progress.notify
            tell(f"{run.dataset}: {run.name} {made.status}: {made.note}")
            if job.results:
                missing = Estimate(None, note=f"{made.status}: {made.note}")
                tables["results"] = result_rows(dict.fromkeys(job.results, missing))
        if job.scratch:
            job.scratch.unlink(missing_ok=True)
        outcomes.spool(self.database, Outcome(run, tables))
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            with suppress(StoreBusyError):
                self.store(wait=0)

    def store(self, wait: float | None = None) -> None:
        outcomes.drain(self.database, wait=wait)
        self._written_at = time.monotonic()

    def record_shared(self, digests: Mapping[str, str]) -> None:
        """Note the digests of methods, tokenizers or files. A change outdates their runs."""
        with self.reading(artifacts.SHARED) as session:
            known = artifacts.recorded(session)
        if changed := {name: now for name, now in digests.items() if known.get(name) != now}:
            with self.writing(artifacts.SHARED) as session:
                artifacts.record(session, changed)


def _made(future: Future[Made]) -> Made:
    try:
        return future.result()
    except Exception as error:
        return Made(note=cause(error), status="failed")


@contextmanager
def working(
    database: Database, progress: Progress, jobs: int | None, scheduler: str | None
) -> Iterator[Work]:
    """Take the turn, and first store what an interrupted or blocked command left."""
    with database.reading():
        pass  # A wrong --db is refused before anything is made beside it.
    with closing(Workers(jobs, scheduler)) as workers, database.workspace.turn(progress.notify):
        _ = workers.cluster  # So is a wrong --scheduler, before any job could fail for it.
        work = Work(database, progress, workers)
        work.store()
        journal.drain(database)
        work.record_shared(registry.versions())
        yield work
