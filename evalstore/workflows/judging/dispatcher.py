"""Handing items to raters one at a time, and recording their answers."""

import hashlib
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from evalstore.errors import UsageError
from evalstore.workflows.judging.journal import Rating
from evalstore.workflows.judging.task import Item, Task

# For this long after a rater was shown a query or topic, others are given a different one.
_SECONDS_RESERVED = 600
_LONGEST_NAME = 100


@dataclass
class _Rater:
    items: list[Item]
    history: list[tuple[Item, list[str]]] = field(default_factory=list)
    """Each item with the questions that were answered: none if it was skipped."""
    taken_back: Item | None = None
    group: str | None = None
    seen_at: float = 0.0


@dataclass(frozen=True)
class Turn:
    """What a rater is to do next, and how far they have come."""

    item: Item | None
    questions: list[str]
    done: int
    left: int
    skipped: int


class Dispatcher:
    """`record` must not return until the ratings are safe. Calls must not overlap."""

    def __init__(
        self, task: Task, record: Callable[[Sequence[Rating]], None], overlap: int = 1
    ) -> None:
        self.task, self._record, self._overlap = task, record, overlap
        self._items = {item.id: item for item in task.items}
        self._raters: dict[str, _Rater] = {}

    def sign_in(self, name: str) -> str:
        """The rater's name as it will be stored."""
        name = self.task.spelling(rater_name(name))
        if name not in self._raters:
            self.task.raters.append(name)
            self._raters[name] = _Rater(shuffled(self.task.items, name))
        return name

    def turn(self, name: str) -> Turn:
        rater, now = self._raters[name], time.monotonic()
        skipped = {item.cell for item, answered in rater.history if not answered}
        due = [item for item in rater.items if self._open(item, name)]
        left = [item for item in due if item.cell not in skipped]
        reserved = defaultdict[str | None, int](int)
        for other in self._raters.values():
            reserved[other.group] += other is not rater and now - other.seen_at < _SECONDS_RESERVED

        def priority(item: Item) -> tuple[bool, ...]:
            taken = reserved[item.group] >= self._overlap
            return item is not rater.taken_back, item.group != rater.group, taken

        item = min(left, key=priority, default=None)
        rater.group, rater.seen_at = item.group if item else None, now
        done = sum(bool(answered) for _, answered in rater.history)
        questions = self._open(item, name) if item else []
        return Turn(item, questions, done, len(left), len(due) - len(left))

    def rate(self, name: str, item_id: str, values: Mapping[str, int]) -> None:
        """An answer that is sent twice is recorded once."""
        item = self._item(item_id)
        if not values or values.keys() - item.questions.keys():
            raise UsageError("These are not the item's questions. Reload the page.")
        if any(type(v) is not int or v not in self.task.scale.points for v in values.values()):
            raise UsageError("That rating is not on the scale. Reload the page.")
        # Another rater may have got there first. This rating is worth keeping all the same.
        unanswered = self.task.open_questions(item, name, overlap=2**31)
        if new := {
            question: float(values[question]) for question in unanswered if question in values
        }:
            self._record([replace(item.questions[q], rater=name, value=v) for q, v in new.items()])
            for question, value in new.items():
                self.task.ratings[item.cell, question].append((name, value))
            self._raters[name].history.append((item, list(new)))

    def skip(self, name: str, item_id: str) -> None:
        self._raters[name].history.append((self._item(item_id), []))

    def unskip(self, name: str) -> None:
        rater = self._raters[name]
        rater.history = [(item, answered) for item, answered in rater.history if answered]

    def undo(self, name: str) -> None:
        """Take back the rater's last answer or skip, and show its item again."""
        rater = self._raters[name]
        if not rater.history:
            return
        item, answered = rater.history[-1]
        if answered:
            self._record([replace(item.questions[question], rater=name) for question in answered])
        for question in answered:
            given = self.task.ratings[item.cell, question]
            given[:] = [(who, value) for who, value in given if who != name]
        rater.taken_back = rater.history.pop()[0]

    def _open(self, item: Item, name: str) -> list[str]:
        return self.task.open_questions(item, name, self._overlap)

    def _item(self, item_id: str) -> Item:
        if item_id not in self._items:
            raise UsageError("This item is no longer asked for. Reload the page.")
        return self._items[item_id]


def rater_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise UsageError(f"A rater's name is 1 to {_LONGEST_NAME} printable characters.")
    return name


def shuffled(items: Sequence[Item], rater: str | None) -> list[Item]:
    """Groups keep their order. Within one, each rater has an order of their own."""

    def lot(item: Item) -> bytes:
        return hashlib.sha256(repr((rater, item.cell)).encode()).digest()

    groups = groupby(items, key=lambda item: item.group)
    return [item for _, group in groups for item in sorted(group, key=lot)]
