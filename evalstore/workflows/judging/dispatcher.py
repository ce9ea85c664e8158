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
from evalstore.stats.sequential import Standing
from evalstore.store import catalog, tables
from evalstore.store.database import Database
from evalstore.workflows.judging import journal
from evalstore.workflows.judging.claims import Claims
from evalstore.workflows.judging.ledger import Ledger
from evalstore.workflows.judging.records import Record, Step, as_rows, of_row
from evalstore.workflows.judging.task import Item, Task, shuffled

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
        self.task, self.overlap, self.ledger = task, overlap, Ledger()
        self.items: dict[str, Item] = {}
        self._database, self._limit, self._lock = database, limit, threading.RLock()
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
        """As many as the limit, and any more that are begun. One that is skipped is replaced."""
        skipped, parts, count = self.skipped(rater).values(), [], 0
        lost = {item.part for item in skipped if self.ledger.open(item, rater, self.overlap)}
        for part, begun in self._drawn.items():
            if self.task.parts[part] and (begun or count < self._limit):
                parts += [] if self.task.together and part in lost else [part]
                count += part not in lost
        return parts

    def skipped(self, rater: str) -> dict[str, Item]:
        whole = self.task.together
        last = {step.part if whole else step.item: step for step in self.ledger.history(rater)}
        return {
            item.id: item
            for step in last.values()
            for item in (self.task.parts.get(step.part, ()) if step.action == "skip" else ())
            if (whole or item.id == step.item)
            and len(self.ledger.own(item, rater)) < len(item.blanks)
        }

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
        claims, readers, due = (
            self._claims.read(),
            defaultdict[str, list[str]](list),
            self.due(rater),
        )
        for other, part in claims.items():
            readers[part] += [other] * (other != rater)
        free = (
            item
            for part in sorted(due, key=lambda part: part != claims.get(rater))
            for item in shuffled(due[part], rater)
            if self.ledger.open(item, rater, self.overlap, readers[part])
        )
        item = self.items.get(wanted or "") or next(free, None)
        self._claims.put(rater, item.part if item else None)
        left = len(
            {next(iter(each.blanks.values())).cell for some in due.values() for each in some}
        )
        if item is None:
            return Turn(None, [], [], (len(due), len(due)), left)
        asked = {*self.ledger.open(item, rater, self.overlap), *self.ledger.own(item, rater)}
        done = [part for part, some in due.items() if not some]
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
        item, questions = self._item(item_id), self.task.questions
        if (
            seen != self.task.asking
            or not points
            or any(
                name not in questions
                or type(point) is not int
                or point not in questions[name].points
                for name, point in points.items()
            )
        ):
            raise ChangedError("These are not the item's questions, or not their points.")
        own = self.ledger.own(item, rater)
        earlier = [replace(item.blanks[n], rater=rater, value=own.get(n)) for n in points]
        given = [
            replace(e, value=item.value(p, rater))
            for e, p in zip(earlier, points.values(), strict=True)
        ]
        self._record(rater, step, "rate", item.part, item.id, given, earlier)

    def skip(self, rater: str, step: str, item_id: str) -> None:
        if step not in self.ledger.steps:
            self._record(rater, step, "skip", self._item(item_id).part, item_id)

    def undo(self, rater: str, step: str, of: str) -> str | None:
        """Take back the step `of`, if it is the rater's last. Returns its item."""
        history, undone = self.ledger.history(rater), self.ledger.steps.get(of)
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

    def _item(self, item_id: str) -> Item:
        if item_id not in self.items:
            raise ChangedError("This item is no longer asked for.")
        return self.items[item_id]

    def _follow(self, wait: float | None) -> None:
        # The journal comes first, so that what leaves it meanwhile is found in the store.
        waiting, path, task = journal.read(self._database), self._database.path, self.task
        stamp = [_stamp(file) for file in (path, Path(f"{path}.wal"))]
        if stamp != self._stamp:
            with (
                suppress(*[StoreBusyError] * (wait == 0)),
                self._database.reading(task.dataset, wait=wait) as session,
            ):
                if task.dataset not in catalog.datasets(session):
                    raise StoreError(f'The dataset "{task.dataset}" was removed.')
                skips = session.counts(tables.rating_steps, "part", task=task.name, action="skip")
                self._drawn = task.follow(session, self._limit + len(skips) + _SPARE, _SPARE)
                self.items = {item.id: item for some in task.parts.values() for item in some}
                self.ledger, self._stamp = Ledger.read(session, task), stamp
        for step, *ratings in filter(None, waiting.values()):
            if isinstance(step, Step) and (step.dataset, step.task) == (task.dataset, task.name):
                self.ledger.add(step, ratings)


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        return (stat := path.stat()).st_mtime_ns, stat.st_size
    return None
