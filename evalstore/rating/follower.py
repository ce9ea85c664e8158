"""Keeping a task's work up to date with the store and the journal.

Nothing is remembered that is in neither, so a restart or a second server sees the same.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evalstore.errors import StoreBusyError, StoreError
from evalstore.rating import journal
from evalstore.rating.records import Step
from evalstore.rating.stored_questions import Quota
from evalstore.rating.storing import Entries
from evalstore.rating.task import Task
from evalstore.rating.work import Work
from evalstore.stats.sequential import Standing
from evalstore.store import catalog
from evalstore.store.database import Database


class Follower:
    """No answer waits for the store: while that is busy, the work goes on from the journal."""

    def __init__(self, database: Database, task: Task, quota: Quota) -> None:
        self.database = database
        self.task = task
        self._quota = quota
        self._using_work = threading.RLock()
        self._using_store = threading.RLock()
        self._stamp = self._present_stamp()
        self._work = self._read(wait=None)

    @contextmanager
    def current(self) -> Iterator[Work]:
        """The work as it is now. No other thread or server answers until the block ends."""
        with self._using_work, journal.lock(self.database, "answering"):
            # The journal comes first, so that what leaves it meanwhile is found in the store.
            waiting = journal.read(self.database)
            if self._using_store.acquire(blocking=False):
                try:
                    self._follow_store()
                except StoreBusyError:
                    pass  # While another process holds the store, it is as it was.
                finally:
                    self._using_store.release()
            self._take_in(waiting)
            yield self._work

    def store(self) -> None:
        """Move the waiting ratings into the store. StoreBusyError if it is held."""
        with self._using_store:
            with self._using_work:
                self._take_in(journal.read(self.database))
            journal.drain(self.database, wait=0, quiet=True)
            self._follow_store()

    def standings(self) -> dict[str, Standing]:
        """The standings on every answer so far. StoreBusyError if the store is held."""
        with self._using_store:
            self.store()
            with self.database.reading(self.task.dataset, wait=0) as session:
                return self.task.standings(session)

    def _follow_store(self) -> None:
        """Read the store again if its files have changed. Raters go on meanwhile."""
        stamp = self._present_stamp()
        if stamp == self._stamp:
            return
        work = self._read(wait=0)
        for rater in self._work.raters:
            work.share(rater)
        with self._using_work:
            waiting = journal.read(self.database)
            # If it has changed again, it may have taken answers that `work` does not have.
            if stamp == self._present_stamp():
                self._work, self._stamp = work, stamp
            self._take_in(waiting)

    def _read(self, wait: float | None) -> Work:
        dataset = self.task.dataset
        with self.database.reading(dataset, wait=wait) as session:
            if dataset not in catalog.datasets(session):
                raise StoreError(f'The dataset "{dataset}" was removed.')
            return Work(session, self.task, self._quota)

    def _take_in(self, waiting: Entries) -> None:
        for records in waiting.values():
            match records:
                case [Step(dataset=self.task.dataset, task=self.task.name) as step, *written]:
                    self._work.add(step, written)

    def _present_stamp(self) -> list[tuple[int, int]]:
        """What changes whenever the store's files do."""
        stamp = []
        for path in (self.database.path, Path(f"{self.database.path}.wal")):
            with suppress(FileNotFoundError):
                stat = path.stat()
                stamp.append((stat.st_mtime_ns, stat.st_size))
        return stamp
