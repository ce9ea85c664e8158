"""Makers that go through the topics, such as scorers. Each item is saved, and fails, alone."""

import uuid
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from evalstore.jobs.items import ItemLog, Tally, batched, logged
from evalstore.jobs.job import Job, Outcome, cause
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.makers import topics
from evalstore.makers.maker import Batch, Maker, Stage, Weight
from evalstore.notes import Notes, joined
from evalstore.store import spool
from evalstore.store.reader import Reader
from evalstore.store.states import DUE, State

Chunk = list[topics.TopicTexts]


class TopicMaker(Maker):
    """`load` must add the `jobs`: one for each entrant."""

    label: str
    weight = Weight.LIGHT
    place = Place.ANYWHERE
    is_careful = True
    """Whether each item reaches the disk by itself. Quick ones do only once a worker has died."""

    def __init__(self, runner: Runner, dataset: str) -> None:
        super().__init__(runner, dataset)
        self.jobs: list[tuple[Job, Notes]] = []
        """Each with what its run should say."""
        self._tallies = defaultdict[str, Tally](Tally)
        self._lost_a_worker = False

    @abstractmethod
    def due_topics(self, reader: Reader, states: list[str]) -> Path:
        """Write the texts of the topics that have an item in one of those states."""

    @abstractmethod
    def call(self, chunk: Chunk) -> Callable[[ItemLog], None]:
        """What makes the items of some topics and puts them in a log. It may go to a worker."""

    def stages(self) -> Iterator[Stage]:
        for job, notes in self.jobs:
            self.begin(job, notes)
        states = DUE
        earlier_count = None
        while True:
            self.runner.store()
            with self.runner.reading(self.dataset) as session:
                path = self.due_topics(Reader(session), states)
            count = topics.count(path)
            self._lost_a_worker = False
            batches = map(self._batch, topics.chunks(path))
            yield Stage(self.label, count, batches, self.weight, self.place)
            if not self._lost_a_worker or count == earlier_count:
                return
            if not self.is_careful:
                self.is_careful = True
                continue
            # The worker took the rest of its batch with it. The item that it died of has failed.
            states = [state for state in DUE if state != State.FAILED]
            earlier_count = count

    def conclude(self) -> None:
        for job, notes in self.jobs:
            run = replace(job, owes={})
            tally = self._tallies[job.run_id]
            counts = {str(state): count for state, count in tally.states.items()}
            self.runner.finish(run, Outcome({}, counts, notes, seconds=tally.seconds))
            if failed := tally.states[State.FAILED]:
                # The failures are a run of their own, since the other items stand.
                why = f"on {failed:,} of {tally.states.total():,} items, such as {tally.failure}"
                failure = Outcome(notes=joined(why), state=State.FAILED)
                self.runner.finish(replace(run, run_id=uuid.uuid4().hex), failure)

    def _batch(self, chunk: Chunk) -> Batch:
        log = spool.new_entry(self.runner.database, ".jsonl" if self.is_careful else ".rows")
        self.runner.open_logs.add(log)
        call = partial(logged if self.is_careful else batched, self.call(chunk), log)
        return Batch(len(chunk), call, partial(self._count, log))

    def _count(self, log: Path, future: Future[dict[str, Tally]]) -> None:
        self.runner.open_logs.remove(log)
        if error := future.exception():
            self.runner.progress.fail(f"{self.label}: {cause(error)}")
            self._lost_a_worker = True
            return
        for run_id, tally in future.result().items():
            self._tallies[run_id].add(tally)
