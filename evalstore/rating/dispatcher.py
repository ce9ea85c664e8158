"""Handing items to raters, and recording what they do.

It remembers nothing that is not in the store or the journal, so a restart or a second server sees
the same. Every action can be repeated.
"""

import json
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from evalstore.errors import StoreBusyError, StoreError, UsageError
from evalstore.inputs.raters import rater_name
from evalstore.rating import journal
from evalstore.rating.claims import Claims
from evalstore.rating.ledger import Ledger
from evalstore.rating.records import Record, Step, as_rows, of_row
from evalstore.rating.task import Item, Task, shuffled
from evalstore.stats.sequential import Standing
from evalstore.store import catalog, tables
from evalstore.store.database import Database

# Parts that stand ready to replace skipped ones.
_SPARE = 10


class ChangedError(UsageError):
    """The page shows what is no longer asked."""


@dataclass(frozen=True)
class Turn:
    """What a rater is to do next, and how far they have come."""

    item: Item | None
    criteria: list[str]
    """What to ask about the item."""
    part: list[Item]
    """All the items of its query or topic, in the rater's order."""
    place: tuple[int, int]
    """That query's or topic's number, and how many there are."""
    left: int
    """How many items are still due. With no `item`, they are in other raters' hands."""


class Dispatcher:
    """Hands out one task's items. Only `store` and `standings` work outside `current`."""

    def __init__(self, database: Database, task: Task, limit: int, overlap: int) -> None:
        self.task = task
        self.overlap = overlap
        self.ledger = Ledger()
        self.items: dict[str, Item] = {}
        self._database = database
        self._limit = limit
        self._lock = threading.RLock()
        self._claims = Claims(database.workspace, task.dataset, task.name)
        self._drawn: dict[str, bool] = {}
        """The parts in order, and whether each is begun."""
        self._stamp: object = None
        self._follow(wait=None)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Be up to date, and alone among all servers. While the store is held, it cannot change."""
        with self._lock, journal.lock(self._database, "answering"):
            self._follow(wait=0)
            yield

    def store(self) -> None:
        """Move the waiting ratings into the store. StoreBusyError if it is held."""
        with self._lock:
            journal.drain(self._database, wait=0, quiet=True)

    def standings(self) -> dict[str, Standing]:
        self.store()
        with self.current(), self._database.reading(self.task.dataset, wait=0) as session:
            return self.task.standings(session)

    def name(self, typed: str) -> str:
        """A rater's name as it is stored."""
        return self.ledger.spelling(rater_name(typed))

    def parts(self, rater: str) -> list[str]:
        """A rater's parts: as many as the limit, and any more that are begun.

        One that they have skipped is replaced.
        """
        skipped = self.skipped(rater).values()
        skipped_parts = {item.part for item in skipped if self._is_open(item, rater)}
        parts = []
        counted = 0
        for part, is_begun in self._drawn.items():
            if not self.task.parts[part]:
                continue
            if counted >= self._limit and not is_begun:
                continue
            if part not in skipped_parts:
                counted += 1
                parts.append(part)
            elif not self.task.together:
                parts.append(part)  # Its other items are still asked.
        return parts

    def skipped(self, rater: str) -> dict[str, Item]:
        """The items that a rater has skipped and not answered since, by id."""
        together = self.task.together
        last_steps = {}
        for step in self.ledger.history(rater):
            last_steps[step.part if together else step.item] = step
        items = {}
        for step in last_steps.values():
            if step.action != "skip":
                continue
            for item in self.task.parts.get(step.part, ()):
                is_answered = len(self.ledger.own(item, rater)) == len(item.blanks)
                if (together or item.id == step.item) and not is_answered:
                    items[item.id] = item
        return items

    def due(self, rater: str) -> dict[str, list[Item]]:
        """For each of a rater's parts, the items that they have yet to answer or skip."""
        skipped = self.skipped(rater)
        return {
            part: [
                item
                for item in self.task.parts[part]
                if item.id not in skipped and self._is_open(item, rater)
            ]
            for part in self.parts(rater)
        }

    def turn(self, rater: str, wanted: str | None = None) -> Turn:
        """The rater's next item, whose part they claim. `wanted` is one to show, due or not."""
        due = self.due(rater)
        item = self.items.get(wanted or "") or self._next_free(rater, due)
        self._claims.put(rater, item.part if item else None)
        left = len({other.first_blank.cell for items in due.values() for other in items})
        if item is None:
            return Turn(item=None, criteria=[], part=[], place=(len(due), len(due)), left=left)
        return Turn(
            item=item,
            criteria=self._criteria_to_show(item, rater),
            part=shuffled(self.task.parts[item.part], rater),
            place=_place(item.part, due),
            left=left,
        )

    def _is_open(self, item: Item, rater: str, others: Collection[str] = ()) -> bool:
        """Whether the item needs the rater's answer, even if the `others` give theirs."""
        return bool(self.ledger.open(item, rater, self.overlap, others))

    def _next_free(self, rater: str, due: dict[str, list[Item]]) -> Item | None:
        """The first due item that the others who are reading its part will not complete."""
        claims = self._claims.read()
        claimed = claims.pop(rater, None)
        claimed_first = sorted(due, key=lambda part: part != claimed)
        for part in claimed_first:
            readers = [other for other, reading in claims.items() if reading == part]
            for item in shuffled(due[part], rater):
                if self._is_open(item, rater, readers):
                    return item
        return None

    def _criteria_to_show(self, item: Item, rater: str) -> list[str]:
        """The criteria that are open or that the rater has answered. If there are none, all."""
        unanswered = self.ledger.open(item, rater, self.overlap)
        answered = self.ledger.own(item, rater)
        criteria = [name for name in item.blanks if name in unanswered or name in answered]
        return criteria or list(item.blanks)

    def rate(
        self, rater: str, step: str, item_id: str, points: Mapping[str, int], seen: str
    ) -> None:
        """Record an answer, in place of any earlier one. `seen` is `Task.asking` as shown."""
        if step in self.ledger.steps:
            return
        item = self._item(item_id)
        are_valid = all(self._is_point(name, point) for name, point in points.items())
        if seen != self.task.asking or not points or not are_valid:
            raise ChangedError("These are not the item's questions, or not their points.")
        answers = self.ledger.own(item, rater)
        earlier = []
        given = []
        for name, point in points.items():
            blank = item.blank(name, rater)
            earlier.append(replace(blank, value=answers.get(name)))
            given.append(replace(blank, value=item.value(point, rater)))
        self._record(rater, step, "rate", item.part, item.id, given, earlier)

    def skip(self, rater: str, step: str, item_id: str) -> None:
        if step not in self.ledger.steps:
            self._record(rater, step, "skip", self._item(item_id).part, item_id)

    def undo(self, rater: str, step: str, of: str) -> str | None:
        """Take back the step `of`, if it is the rater's last. Returns its item."""
        history = self.ledger.history(rater)
        undone = self.ledger.steps.get(of)
        if undone is None:
            return None
        if undone in history[:-1]:
            raise ChangedError("The rater has done more since, on another page.")
        if undone in history and step not in self.ledger.steps:
            earlier = [of_row(row) for row in json.loads(undone.earlier)]
            self._record(rater, step, "undo", undone.part, of, earlier)
        return undone.item

    def _record(
        self,
        rater: str,
        key: str,
        action: str,
        part: str,
        item: str,
        given: Sequence[Record] = (),
        earlier: Sequence[Record] = (),
    ) -> None:
        """Write a step and its `given` ratings. `earlier` are those that would take it back."""
        last_position = max((step.position for step in self.ledger.steps.values()), default=0)
        step = Step(
            dataset=self.task.dataset,
            task=self.task.name,
            rater=rater,
            step=key,
            position=last_position + 1,
            action=action,
            part=part,
            item=item,
            earlier=json.dumps(as_rows(earlier)),
        )
        journal.record(self._database, [step, *given])
        self.ledger.add(step, given)

    def _is_point(self, criterion: str, point: object) -> bool:
        question = self.task.questions.get(criterion)
        return question is not None and type(point) is int and point in question.points

    def _item(self, item_id: str) -> Item:
        if item_id not in self.items:
            raise ChangedError("This item is no longer asked for.")
        return self.items[item_id]

    def _follow(self, wait: float | None) -> None:
        """Catch up with the journal, and with the store if its files have changed."""
        # The journal comes first, so that what leaves it meanwhile is found in the store.
        waiting = journal.read(self._database)
        path = self._database.path
        stamp = [_stamp(file) for file in (path, Path(f"{path}.wal"))]
        if stamp != self._stamp:
            try:
                self._read_store(wait)
                self._stamp = stamp
            except StoreBusyError:
                if wait != 0:
                    raise
        for records in waiting.values():
            if records and isinstance(records[0], Step) and self._is_of_this_task(records[0]):
                self.ledger.add(records[0], records[1:])

    def _is_of_this_task(self, step: Step) -> bool:
        return step.dataset == self.task.dataset and step.task == self.task.name

    def _read_store(self, wait: float | None) -> None:
        task = self.task
        with self._database.reading(task.dataset, wait=wait) as session:
            if task.dataset not in catalog.datasets(session):
                raise StoreError(f'The dataset "{task.dataset}" was removed.')
            skips = session.counts(tables.rating_steps, "part", task=task.name, action="skip")
            self._drawn = task.follow(session, self._limit + len(skips) + _SPARE, _SPARE)
            self.items = {item.id: item for items in task.parts.values() for item in items}
            self.ledger = Ledger.read(session, task)


def _place(part: str, due: dict[str, list[Item]]) -> tuple[int, int]:
    """A part's number, with the finished parts first, and how many parts there are."""
    finished = [name for name, items in due.items() if not items]
    before = finished.index(part) if part in finished else len(finished)
    number = before + 1
    return number, max(len(due), number)


def _stamp(path: Path) -> tuple[int, int] | None:
    """What changes whenever the file does. None if there is no such file."""
    with suppress(FileNotFoundError):
        stat = path.stat()
        return stat.st_mtime_ns, stat.st_size
    return None
