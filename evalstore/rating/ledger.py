"""The ratings and steps of a task so far: those in the store, and those that wait to join them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from evalstore.formats.reading.problems import plain_spelling
from evalstore.inputs.raters import stored_raters
from evalstore.rating.items import Item
from evalstore.rating.records import Cell, Pool, Rating, Record, Step
from evalstore.store import tables
from evalstore.store.session import Session


class Ledger:
    def __init__(self, session: Session, task: str, stored: Sequence[Rating | Pool]) -> None:
        self.steps: dict[str, Step] = {}
        self.pools: set[Pool] = set()
        self.skipped_parts: set[str] = set()
        """The parts in which anybody has skipped something."""
        self.last_position = 0
        self._raters = set(stored_raters(session))
        self._steps_by_rater = defaultdict[str, list[Step]](list)
        self._ratings = defaultdict[Cell, dict[str | int, Rating]](dict)
        """Each cell's ratings, by rater. A rating with no rater is under a number."""
        for record in stored:
            self._put(record)
        for row in session.find(tables.rating_steps, task=task, order_by="position, step"):
            self._put(Step(**row._asdict()))

    def add(self, step: Step, records: Sequence[Record]) -> None:
        """Take in a step and what it wrote."""
        for record in (step, *records):
            self._put(record)

    def _put(self, record: Record) -> None:
        if isinstance(record, Step):
            self.steps[record.step] = record
            self.last_position = max(self.last_position, record.position)
            self._steps_by_rater[record.rater].append(record)
            self._raters.add(record.rater)
            if record.action == "skip":
                self.skipped_parts.add(record.part)
        elif isinstance(record, Pool):
            self.pools.add(record)
        elif record.value is None:
            self._ratings[record.cell].pop(record.rater, None)
        else:
            ratings = self._ratings[record.cell]
            ratings[record.rater or len(ratings)] = record

    def spelling(self, rater: str) -> str:
        """A rater's name as it is stored, so that `aiko` does not become a second `Aiko`."""
        if rater in self._raters:
            return rater
        alike = [name for name in self._raters if plain_spelling(name) == plain_spelling(rater)]
        return min(alike, default=rater)

    def history(self, rater: str) -> list[Step]:
        """The rater's answers and skips that were not undone, oldest first."""
        steps = self._steps_by_rater[rater]
        undone = {step.item for step in steps if step.action == "undo"}
        return [step for step in steps if step.action != "undo" and step.step not in undone]

    def of_cell(self, cell: Cell) -> Collection[Rating]:
        """Everybody's ratings of one thing."""
        return self._ratings[cell].values()

    def own(self, item: Item, rater: str) -> dict[str, Rating]:
        """The rater's ratings of an item, by criterion."""
        by_criterion = {name: self._ratings[blank.cell] for name, blank in item.blanks.items()}
        return {name: ratings[rater] for name, ratings in by_criterion.items() if rater in ratings}

    def values(self, item: Item, rater: str) -> dict[str, float]:
        """The rater's values for an item, by criterion."""
        ratings = self.own(item, rater).items()
        return {name: rating.value for name, rating in ratings if rating.value is not None}

    def open(self, item: Item, rater: str, overlap: int, others: Collection[str] = ()) -> list[str]:
        """The criteria that the rater has not answered, and that would have fewer than `overlap`
        ratings even if the `others` gave theirs."""
        if not item.is_asked:
            return []
        criteria = []
        for name, blank in item.blanks.items():
            raters = self._ratings[blank.cell]
            if rater not in raters and len({*raters, *others}) < overlap:
                criteria.append(name)
        return criteria

    def is_rated(self, item: Item) -> bool:
        """Whether anybody has answered each of an item's criteria."""
        return all(self._ratings[blank.cell] for blank in item.blanks.values())
