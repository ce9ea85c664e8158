"""What is asked and what has been answered, at one moment.

A rater's next item, their progress and their list of ratings are all read from here.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.rating import stored_questions
from evalstore.rating.items import Item, lot
from evalstore.rating.ledger import Ledger
from evalstore.rating.records import Cell, Pool, Rating, Record, Step
from evalstore.rating.stored_questions import Quota
from evalstore.rating.task import Task
from evalstore.store import catalog, tables
from evalstore.store.session import Session

# Parts that stand ready to replace skipped ones.
_SPARE = 10


class PartState(NamedTuple):
    """How far one rater has come with one query or topic."""

    open: list[Item]
    """The items that need their answer, skipped or not."""
    answered: list[Item]
    """The items that they answered when this part asked for them."""
    done: int
    """How many of those need no more answers."""
    implied: Sequence[Rating | Pool]
    """What is yet to be recorded for it, that takes no rater."""
    is_complete: bool
    """Whether it is rated in full, by whomever."""


class Share(NamedTuple):
    """One rater's share of the work."""

    states: dict[str, PartState]
    """The state of each part that is drawn, within the limit or not."""
    due: dict[str, list[Item]]
    """For each part within the limit, the items that they have yet to answer or skip."""
    skipped: dict[str, Item]
    """By id, the items that they have skipped and that still need their answer."""


class Work:
    def __init__(self, session: Session, task: Task, quota: Quota) -> None:
        self.task = task
        self.quota = quota
        self.questions = stored_questions.read(session, task.name, task.criteria)
        self.asking = lot(task.name, [asked.worded("en") for asked in self.questions.values()])
        """A word that changes with anything that gives a point another meaning."""
        self.language = catalog.contents(session).language

        skips = session.counts(tables.rating_steps, "part", task=task.name, action="skip")
        self._is_begun = task.draw(session, quota.limit + len(skips) + _SPARE)
        asked = task.asked(session, list(self._is_begun))
        stored = task.stored(session, list(asked))
        self.parts = _with_earlier_items(session, task, asked, stored)
        self.items = {item.id: item for items in self.parts.values() for item in items}
        self.ledger = Ledger(session, task.name, stored)
        self._states = defaultdict[str, dict[str, PartState]](dict)
        """Each rater's state of each part, until a rating changes it."""

    @property
    def raters(self) -> list[str]:
        """The raters whose share has been asked for."""
        return [rater for rater in self._states if rater]

    def add(self, step: Step, records: Sequence[Record]) -> None:
        """Take in a step and what it wrote, unless the step is known already."""
        if step.step in self.ledger.steps:
            return
        self.ledger.add(step, records)
        parts = {part for r in records if not isinstance(r, Step) for part in r.parts}
        for rater, states in self._states.items():
            for part in parts & states.keys():
                states[part] = self._state(part, rater)

    def share(self, rater: str) -> Share:
        """As many parts as the limit, and any more that are begun. One that the rater has skipped
        is replaced. For the others it is begun, since a verdict may wait for it."""
        states = self._states[rater]
        if not states:
            states |= {part: self._state(part, rater) for part in self.parts}
        skipped = self._skipped(rater, states)
        skipped_parts = {item.part for item in skipped.values()}
        due = {}
        counted = 0
        for part, state in states.items():
            is_begun = self._is_begun[part] or part in self.ledger.skipped_parts
            if counted >= self.quota.limit and not is_begun:
                continue
            if part not in skipped_parts:
                counted += 1
                due[part] = state.open
            elif not self.task.together:
                due[part] = [item for item in state.open if item.id not in skipped]
        return Share(states, due, skipped)

    def last_step(self, rater: str) -> Step | None:
        """The rater's latest step whose effect is still as they left it. Only it can be undone."""
        overtaken = set[Cell]()
        for step in reversed(self.ledger.history(rater)):
            item = self.items.get(step.item)
            answers = json.loads(step.answers).get(step.item)
            if item is None or answers is None:
                continue
            cells = {item.blanks[name].cell for name in answers if name in item.blanks}
            if answers.items() <= self.ledger.values(item, rater).items() and not cells & overtaken:
                return step
            overtaken |= cells
        return None

    def _state(self, part: str, rater: str) -> PartState:
        ledger, items = self.ledger, self.parts[part]
        answered = []
        for item in items:
            if any(rating.parts[0] == part for rating in ledger.own(item, rater).values()):
                answered.append(item)
        implied = self.task.implied(items, ledger)
        is_rated = all(ledger.is_rated(item) for item in items if item.is_asked)
        open_items = [item for item in items if ledger.open(item, rater, self.quota.overlap)]
        return PartState(
            open=open_items,
            answered=answered,
            done=sum(item not in open_items for item in answered),
            implied=implied,
            is_complete=is_rated and not implied,
        )

    def _skipped(self, rater: str, states: dict[str, PartState]) -> dict[str, Item]:
        """A skip holds for the items that it was given to, until the rater comes back to them."""
        last_steps = {}
        for step in self.ledger.history(rater):
            last_steps[step.part if self.task.together else step.item] = step
        skipped: dict[str, Item] = {}
        for step in last_steps.values():
            if step.action == "skip" and step.part in states:
                ids = {step.item, *json.loads(step.answers)}
                skipped |= {item.id: item for item in states[step.part].open if item.id in ids}
        return skipped


def _with_earlier_items(
    session: Session, task: Task, asked: dict[str, list[Item]], stored: Sequence[Rating | Pool]
) -> dict[str, list[Item]]:
    """The parts that have items. An answer stays on the page when its item is no longer asked."""
    cells = set[tuple[str, Cell]]()
    for part, items in asked.items():
        cells.update((part, blank.cell) for item in items for blank in item.blanks.values())
    unasked = [
        rating
        for rating in stored
        if not isinstance(rating, Pool)
        and rating.rater
        and rating.parts[0] in asked
        and (rating.parts[0], rating.cell) not in cells
    ]
    parts = {part: list(items) for part, items in asked.items()}
    earlier = task.no_longer_asked(session, unasked) if unasked else []
    for item in {item.id: item for item in earlier}.values():
        parts[item.part].append(item)
    return {part: items for part, items in parts.items() if items}
