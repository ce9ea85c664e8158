"""Handing items to a rater, and recording what they do. Every action can be repeated."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalstore.errors import UsageError
from evalstore.rating import journal, renaming
from evalstore.rating.claims import Claims
from evalstore.rating.items import Item, shuffled
from evalstore.rating.records import Record, Step, as_rows, of_row
from evalstore.rating.work import Share, Work
from evalstore.store.database import Database


class ChangedError(UsageError):
    """The page shows what is no longer asked."""


class AnsweredError(UsageError):
    """The rater has given another answer than the page shows, as in another tab."""

    def __init__(self, point: float) -> None:
        super().__init__("The rater has answered this since the page was drawn.")
        self.point = point


class Place(NamedTuple):
    """An item, by id, and one of its questions. Either may be left open."""

    item: str = ""
    criterion: str = ""


@dataclass(frozen=True)
class Answer:
    place: Place
    point: int
    shown: float | None
    """The rater's earlier point, as the page showed it."""
    asking: str
    """`Work.asking`, as the page had it."""


@dataclass(frozen=True)
class Turn:
    """What a rater is to do next."""

    share: Share
    item: Item | None
    """None if nothing is due, or if others are reading all that is."""
    criteria: Sequence[str] = ()
    """What to ask about the item."""
    criterion: str = ""
    """The one to ask now."""


@dataclass(frozen=True)
class Dispatcher:
    """One request of one rater. `page` names their tab, and begins the keys of its steps."""

    database: Database
    work: Work
    rater: str
    page: str = ""

    def turn(self, wanted: Place) -> Turn:
        """The item that is `wanted`, due or not; or else the next. The page claims its part."""
        share = self.share()
        task = self.work.task
        claims = Claims(self.database.workspace, task.dataset, task.name)
        item = self.work.items.get(wanted.item) or self._next_free(share, claims)
        claims.put(self.page, self.rater, item.part if item else None)
        if item is None:
            return Turn(share, None)
        unanswered = self.work.ledger.open(item, self.rater, self.work.quota.overlap)
        answered = self.work.ledger.own(item, self.rater)
        criteria = [name for name in item.blanks if name in unanswered or name in answered]
        criteria = criteria or list(item.blanks)
        if wanted.criterion in criteria and item.id == wanted.item:
            return Turn(share, item, criteria, wanted.criterion)
        return Turn(share, item, criteria, (unanswered or criteria)[0])

    def share(self) -> Share:
        """The rater's share, after recording what is implied for the parts that they have finished.

        Recorded any sooner, the ties of all topics would outweigh the answers on the first few.
        """
        share = self.work.share(self.rater)
        implied: list[Record] = []
        for part, items in share.due.items():
            if items:
                break
            if not share.states[part].open:
                implied += share.states[part].implied
        if not implied:
            return share
        self.imply(implied)
        return self.work.share(self.rater)

    def _next_free(self, share: Share, claims: Claims) -> Item | None:
        """The next item of the part that the rater is reading; or else the first that is due, and
        that those who are reading its part will not complete."""
        present = claims.read()
        own = [claim.part for claim in present if claim.page == self.page]
        own += [claim.part for claim in present if claim.rater == self.rater]
        for part in own:
            if share.due.get(part):
                return shuffled(share.due[part], self.rater)[0]
        for part, items in share.due.items():
            if not items:
                continue
            readers = [claim.rater for claim in present if claim.part == part]
            for item in shuffled(items, self.rater):
                if self.work.ledger.open(item, self.rater, self.work.quota.overlap, readers):
                    return item
        return None

    def rate(self, key: str, answer: Answer) -> None:
        """Record an answer. Of a rating that the rater has given, only the value changes."""
        if key in self.work.ledger.steps:
            return
        item = self._item(answer.place.item)
        criterion = answer.place.criterion
        question = self.work.questions.get(criterion)
        if answer.asking != self.work.asking or not question or answer.point not in question.points:
            raise ChangedError("This is not the item's question, or not one of its points.")
        earlier = self.work.ledger.own(item, self.rater).get(criterion)
        earlier = earlier or item.blank(criterion, self.rater)
        if earlier.value is not None:
            point = item.point(earlier.value, self.rater)
            if point not in (answer.shown, answer.point):
                raise AnsweredError(point)
        given = replace(earlier, value=item.value(answer.point, self.rater))
        step = self._step(key, "rate", item.part, item.id, {item.id: {criterion: given.value}})
        self._record(replace(step, earlier=json.dumps(as_rows([earlier]))), [given])

    def skip(self, key: str, item_id: str) -> None:
        """Pass over an item or, where a part counts only as a whole, all that is open in it."""
        if key in self.work.ledger.steps:
            return
        item = self._item(item_id)
        state = self.work.share(self.rater).states[item.part]
        ids = [other.id for other in state.open if self.work.task.together or other is item]
        if ids:
            skipped = item.id if item.id in ids else ids[0]
            self._record(self._step(key, "skip", item.part, skipped, {id_: {} for id_ in ids}), [])

    def undo(self, key: str, of: str) -> Place:
        """Take back the step `of`, if it is the rater's last. Returns where it was taken."""
        undone = self.work.ledger.steps.get(of)
        if undone is None:
            return Place()
        if undone in self.work.ledger.history(self.rater):
            if undone != self.work.last_step(self.rater):
                raise ChangedError("Something has come after that step.")
            earlier = [of_row(row) for row in json.loads(undone.earlier)]
            self._record(self._step(key, "undo", undone.part, of, {}), earlier)
        criteria = json.loads(undone.answers).get(undone.item, ())
        return Place(undone.item, *criteria)

    def take_over(self, wrong_name: str) -> None:
        """Make what this tab has answered under a mistyped name the rater's."""
        if self.page and wrong_name != self.rater:
            self.imply(list(renaming.moved(self.work, self.page, wrong_name, self.rater)))

    def imply(self, records: Sequence[Record]) -> None:
        """Record what takes no rater."""
        step = self._step(uuid.uuid4().hex, "imply", "", "", {})
        self._record(replace(step, rater=""), records)

    def _step(
        self, key: str, action: str, part: str, item: str, answers: Mapping[str, object]
    ) -> Step:
        return Step(
            dataset=self.work.task.dataset,
            task=self.work.task.name,
            rater=self.rater,
            step=key,
            position=self.work.ledger.last_position + 1,
            action=action,
            part=part,
            item=item,
            answers=json.dumps(answers),
        )

    def _record(self, step: Step, records: Sequence[Record]) -> None:
        journal.record(self.database, [step, *records])
        self.work.add(step, records)

    def _item(self, item_id: str) -> Item:
        if item_id not in self.work.items:
            raise ChangedError("This item is no longer asked for.")
        return self.work.items[item_id]
