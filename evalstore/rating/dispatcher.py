"""Handing items to raters, and recording what they do.

It remembers nothing that is not in the store or the journal, so a restart or a second server sees
the same. Every action can be repeated.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
    part: list[Item]
    """All the items of its query or topic, in the rater's order."""
    place: tuple[int, int]
    """That query's or topic's number, and how many there are."""
    left: int
    """With no item, these are in other raters' hands."""


class Dispatcher:
    """Call its other methods only within `current`."""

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
        self._stamp: object = None
        self._follow(wait=None)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Be up to date, and alone among all servers. While the store is held, it cannot change."""
        with self._lock, journal.lock(self._database, "answering"):
            self._follow(wait=0)
            yield

    def store(self) -> None:
        with self._lock:
            journal.drain(self._database, wait=0, quiet=True)

    def standings(self) -> dict[str, Standing]:
        self.store()
        with self.current(), self._database.reading(self.task.dataset, wait=0) as session:
            return self.task.standings(session)

    def name(self, typed: str) -> str:
        return self.ledger.spelling(rater_name(typed))

    def parts(self, rater: str) -> list[str]:
        """A rater's parts: as many as the limit, and any more that are begun.

        One that they have skipped is replaced.
        """
        skipped = self.skipped(rater).values()
        lost = {item.part for item in skipped if self.ledger.open(item, rater, self.overlap)}
        parts = []
        count = 0
        for part, is_begun in self._drawn.items():
            if not self.task.parts[part] or not (is_begun or count < self._limit):
                continue
            if part not in lost:
                count += 1
            if part not in lost or not self.task.together:
                parts.append(part)
        return parts

    def skipped(self, rater: str) -> dict[str, Item]:
        """The items that a rater has skipped and not answered since, by id."""
        together = self.task.together
        last = {step.part if together else step.item: step for step in self.ledger.history(rater)}
        items = {}
        for step in last.values():
            if step.action != "skip":
                continue
            for item in self.task.parts.get(step.part, ()):
                is_answered = len(self.ledger.own(item, rater)) == len(item.blanks)
                if (together or item.id == step.item) and not is_answered:
                    items[item.id] = item
        return items

    def due(self, rater: str) -> dict[str, list[Item]]:
        skipped = self.skipped(rater)
        return {
            part: [
                item
                for item in self.task.parts[part]
                if item.id not in skipped and self.ledger.open(item, rater, self.overlap)
            ]
            for part in self.parts(rater)
        }

    def turn(self, rater: str, wanted: str | None = None) -> Turn:
        """`wanted` is an item to show, be it due or not."""
        claims = self._claims.read()
        due = self.due(rater)
        readers = defaultdict[str, list[str]](list)
        for other, part in claims.items():
            if other != rater:
                readers[part].append(other)
        free = (
            item
            for part in sorted(due, key=lambda part: part != claims.get(rater))
            for item in shuffled(due[part], rater)
            if self.ledger.open(item, rater, self.overlap, readers[part])
        )
        item = self.items.get(wanted or "") or next(free, None)
        self._claims.put(rater, item.part if item else None)
        left = len({other.first_blank.cell for items in due.values() for other in items})
        if item is None:
            return Turn(None, [], [], (len(due), len(due)), left)
        asked = {*self.ledger.open(item, rater, self.overlap), *self.ledger.own(item, rater)}
        done = [part for part, items in due.items() if not items]
        number = done.index(item.part) if item.part in done else len(done)
        return Turn(
            item,
            [name for name in item.blanks if name in asked or not asked],
            shuffled(self.task.parts[item.part], rater),
            (number + 1, max(len(due), number + 1)),
            left,
        )

    def rate(
        self, rater: str, step: str, item_id: str, points: Mapping[str, int], seen: str
    ) -> None:
        """A later answer replaces an earlier one. `seen` is `Task.asking` as it was shown."""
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
            blank = replace(item.blanks[name], rater=rater)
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
        if undone in history[:-1]:
            raise ChangedError("The rater has done more since, on another page.")
        if undone and undone in history and step not in self.ledger.steps:
            earlier = list(map(of_row, json.loads(undone.earlier)))
            self._record(rater, step, "undo", undone.part, of, earlier)
        return undone.item if undone else None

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
        position = 1 + max((step.position for step in self.ledger.steps.values()), default=0)
        what = action, part, item, json.dumps(as_rows(earlier))
        step = Step(self.task.dataset, self.task.name, rater, key, position, *what)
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
        task = self.task
        for step, *ratings in filter(None, waiting.values()):
            if isinstance(step, Step) and (step.dataset, step.task) == (task.dataset, task.name):
                self.ledger.add(step, ratings)

    def _read_store(self, wait: float | None) -> None:
        task = self.task
        with self._database.reading(task.dataset, wait=wait) as session:
            if task.dataset not in catalog.datasets(session):
                raise StoreError(f'The dataset "{task.dataset}" was removed.')
            skips = session.counts(tables.rating_steps, "part", task=task.name, action="skip")
            self._drawn = task.follow(session, self._limit + len(skips) + _SPARE, _SPARE)
            self.items = {item.id: item for items in task.parts.values() for item in items}
            self.ledger = Ledger.read(session, task)


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        stat = path.stat()
        return stat.st_mtime_ns, stat.st_size
    return None
