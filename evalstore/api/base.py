"""What every verb of a `Store` has to work with: its file, its dataset and its workers."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import pyarrow as pa

from evalstore import devices, registry, workflows
from evalstore.api.arguments import checked
from evalstore.endpoints.endpoint import Endpoint
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner, running
from evalstore.jobs.workers import Workers
from evalstore.rating import journal
from evalstore.store import catalog
from evalstore.store.database import Database

Rows = TypeVar("Rows")
StrPath = str | os.PathLike[str]
Names = str | Sequence[str] | None
Numbers = Mapping[str, float] | Names
Plugin = registry.Method | Callable[..., Any]


class Base(Generic[Rows]):
    """A store holds its file only during a call, so other programs can use it in between."""

    @checked()
    def __init__(
        self,
        path: StrPath = "evalstore.duckdb",
        *,
        dataset: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        wait: float = 60,
        quiet: bool = False,
    ) -> None:
        """`dataset` is the default for every call. `jobs` is the number of cores to use, and
        `scheduler` a Dask address to use in their place. `wait` is how many seconds to wait for
        another process to release the file. `quiet` drops notices and progress bars."""
        self.name = str(path)
        self.dataset = dataset
        self.jobs = jobs
        self.scheduler = scheduler
        self.progress = Progress(quiet=quiet)
        self._database = Database(Path(path), wait=wait, notify=self.progress.notify)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        """There is nothing to close."""

    def on_commit(self, callback: Callable[[], None]) -> None:
        """Call back just before `ingest` or `remove` makes its change for good."""
        self._database.committing = callback

    def lingering(self) -> AbstractContextManager[None]:
        """Within the block, calls that follow each other closely open the file only once."""
        return self._database.lingering()

    def _rows(self, table: pa.Table) -> Rows:
        raise NotImplementedError

    def _named(self, dataset: str | None) -> str | None:
        return self.dataset if dataset is None else dataset

    def _one(self, dataset: str | None) -> str:
        with self._database.reading() as session:
            return catalog.one_dataset(session, self._named(dataset))

    def _complete(self, dataset: str, sets: list[str], endpoint: Endpoint | None) -> None:
        """Have costly models encode the articles that no result has needed."""
        names = workflows.encode.partial_sets(self._database, dataset, sets)
        if names and self._database.workspace.writable:
            with self._running(endpoint) as runner:
                workflows.encode.complete(runner, dataset, names)

    def _reading_runner(self) -> Runner:
        """For a verb that stores nothing, and so need not wait for another command's turn."""
        return Runner(self._database, self.progress, Workers(1, None))

    @contextmanager
    def _running(
        self, endpoint: Endpoint | None = None, device: str | None = None
    ) -> Iterator[Runner]:
        if device:
            devices.chosen(device)
        if endpoint:
            endpoint.notify = self.progress.notify
        with running(self._database, self.progress, Workers(self.jobs, self.scheduler)) as runner:
            journal.drain(self._database)
            runner.endpoint = endpoint
            runner.device = device
            yield runner
