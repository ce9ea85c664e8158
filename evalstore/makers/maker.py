"""What the loop asks of a maker."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from evalstore.endpoints import Bill
from evalstore.jobs.job import Attempt, Job, Outcome, attempted, ended
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.notes import Notes

_NO_RUN = pa.nulls(1, pa.string())


class Weight(Enum):
    LIGHT = auto()
    """Its batches run side by side, each on one core."""
    HEAVY = auto()
    """It holds a large model. Its batches run in turn, in this process, on all cores."""
    REMOTE = auto()
    """Its batches are requests to an endpoint, which threads of this process make."""


@dataclass(frozen=True)
class Batch:
    size: int
    """Its part of the progress bar."""
    call: partial[Any]
    then: Callable[[Future[Any]], object] = Future.result
    """Is given the call's end, in this process. By default an error stops the maker."""


@dataclass(frozen=True)
class Stage:
    """Batches that can run in any order."""

    label: str
    size: int
    batches: Iterable[Batch]
    weight: Weight = Weight.LIGHT
    place: Place = Place.ANYWHERE
    """Where light batches run."""


class Maker(ABC):
    """Makes the items that one entrant lacks, or that several lack which share their work."""

    def __init__(self, runner: Runner, dataset: str) -> None:
        self.runner = runner
        self.dataset = dataset

    @abstractmethod
    def load(self, folder: Path) -> bool:
        """Find what is due and get ready to make it. Returns False if there is nothing to do.

        `folder` is for temporary files.
        """

    @abstractmethod
    def stages(self) -> Iterator[Stage]:
        """The work. Each stage has ended before the next is asked for."""

    def conclude(self) -> None:  # noqa: B027
        """Record how it went, once all stages have ended."""

    def stop(self, error: BaseException) -> None:
        """Deal with an error from any of the above. By default it ends the command."""
        raise error

    def bills(self, folder: Path) -> dict[str, Bill]:
        """What it would send to an endpoint, by entrant. This stores and sends nothing."""
        return {}

    def whole_job(self, job: Job, call: partial[Outcome]) -> Batch:
        """A batch that is all of a job. If the call fails, so does that job alone."""

        def finish(future: Future[Attempt[Outcome]]) -> None:
            self.runner.finish(job, Outcome.of(ended(future)))

        return Batch(1, attempted(call), finish)

    def begin(self, job: Job, notes: Notes = ()) -> None:
        """Put a job's run in the spool before its items, which belong to it."""
        # It has begun, so no earlier failure stands in the way of those items.
        rows = {name: row.append_column("run_id", _NO_RUN) for name, row in job.owes.items()}
        self.runner.finish(replace(job, owes=rows), Outcome(notes=notes))
