"""What a command's jobs share: the store, the workers and the saving of outcomes."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from evalstore import registry
from evalstore.endpoints import Endpoint
from evalstore.errors import StoreBusyError, StoreError
from evalstore.jobs.job import Job, Outcome, attempt
from evalstore.jobs.progress import Progress
from evalstore.jobs.workers import Workers
from evalstore.notes import worded
from evalstore.store import digests, spool
from evalstore.store.database import Database
from evalstore.store.reader import Reader
from evalstore.store.states import State

T = TypeVar("T")
_SECONDS_BETWEEN_WRITES = 5
_SECONDS_BETWEEN_PAID_WRITES = 1


class Runner:
    def __init__(self, database: Database, progress: Progress, workers: Workers) -> None:
        self.database = database
        self.progress = progress
        self.workers = workers
        self.reading = database.reading
        self.writing = database.writing
        self.temporary = database.workspace.temporary
        self.endpoint: Endpoint | None = None
        """Set only when the user has asked for text to be sent away."""
        self.device: str | None = None
        """Where neural models run, if the user has said."""
        self.open_logs: set[Path] = set()
        """The entries of the spool that workers are still writing."""
        self._write_at = time.monotonic() + _SECONDS_BETWEEN_WRITES
        self._paid_write_at = 0.0

    @contextmanager
    def reader(self, job: Job) -> Iterator[Reader]:
        with self.reading(job.dataset) as session:
            yield Reader(session, job.inputs)

    def computing(self) -> AbstractContextManager[None]:
        """Wrap code that may be a plugin's, which may deny the GIL to the thread that closes an
        idle connection."""
        return self.database.lingering(allowed=not registry.plugins())

    def record(self, dataset: str, present: Mapping[str, str | None]) -> None:
        """Note the digests of methods, tokenizers or files. A change outdates their runs."""
        with self.reading(dataset) as session:
            known = digests.recorded(session)
        if any(known.get(name) != digest for name, digest in present.items()):
            with self.writing(dataset) as session:
                digests.record(session, present)

    def prepare(self, job: Job, step: Callable[[], T]) -> T | None:
        """Take a step that a job needs first, in this process. If it fails, the job is finished."""
        with self.computing():
            tried = attempt(step)
        if tried.state != State.DONE:
            self.finish(job, Outcome.of(tried))
        return tried.value

    def finish(self, job: Job, outcome: Outcome) -> None:
        """Put a job's outcome in the spool, from where `store` takes it."""
        rows: dict[str, Any] = job.owes | outcome.rows
        message = f"{job.dataset}: {job.name} {outcome.state}: {worded(outcome.notes)}"
        if outcome.state == State.DONE:
            rows |= job.files
        elif outcome.state == State.FAILED:
            self.progress.fail(message)
        else:
            self.progress.notify(message)
        spool.add(self.database, job.run(outcome), rows, job.clears)

    def store(self, wait: float | None = None) -> None:
        """Move what is in the spool into the store."""
        started = time.monotonic()
        spool.drain(self.database, busy=self.open_logs, wait=wait)
        # A write costs more as the store grows. This keeps all of them to a tenth of the time.
        self._write_at = started + _SECONDS_BETWEEN_WRITES + 10 * (time.monotonic() - started)

    def store_now_and_then(self) -> None:
        """Call this often during long work. It never waits for the file."""
        if time.monotonic() > self._write_at:
            with suppress(StoreBusyError):
                self.store(wait=0)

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
