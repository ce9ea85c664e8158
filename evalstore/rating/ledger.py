"""The ratings and steps of a task so far: those in the store, and those that wait to join them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

from evalstore.formats.reading.problems import plain_spelling
from evalstore.inputs.raters import stored_raters
from evalstore.rating.records import Cell, Record, Step
from evalstore.rating.task import Item, Task
from evalstore.store import tables
from evalstore.store.session import Session


@dataclass
class Ledger:
    values: dict[Cell, dict[str | int, float]] = field(default_factory=lambda: defaultdict(dict))
    """Each cell's values, by rater. A rating with no rater is under a number."""
    steps: dict[str, Step] = field(default_factory=dict)
    raters: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, session: Session, task: Task) -> Self:
        ledger = cls(raters=stored_raters(session))
        for number, (cell, rater, value) in enumerate(task.stored(session)):
            ledger.values[tuple(cell)][rater or number] = value
        for row in session.find(tables.rating_steps, task=task.name):
            ledger.steps[row.step] = Step(**row._asdict())
        return ledger

    def add(self, step: Step, ratings: Sequence[Record]) -> None:
        """Take in a step and its ratings, unless the step is known already."""
        if step.step in self.steps:
            return
        self.steps[step.step] = step
        for rating in ratings:
            if isinstance(rating, Step):
                continue
            self.values[rating.cell].pop(rating.rater, None)
            if rating.value is not None:
                self.values[rating.cell][rating.rater] = rating.value

    def spelling(self, rater: str) -> str:
        """A rater's name as it is stored, so that `aiko` does not become a second `Aiko`."""
        known = {*self.raters, *(step.rater for step in self.steps.values())}
        if rater in known:
            return rater
        alike = [name for name in known if plain_spelling(name) == plain_spelling(rater)]
        return min(alike, default=rater)

    def history(self, rater: str) -> list[Step]:
        """The rater's answers and skips that stand, oldest first."""
        steps = [step for step in self.steps.values() if step.rater == rater]
        undone = {step.item for step in steps if step.action == "undo"}
        standing = [step for step in steps if step.action != "undo" and step.step not in undone]
        return sorted(standing, key=lambda step: (step.position, step.step))

    def own(self, item: Item, rater: str) -> dict[str, float]:
        """The rater's values for an item, by criterion."""
        given = {name: self.values[blank.cell] for name, blank in item.blanks.items()}
        return {name: values[rater] for name, values in given.items() if rater in values}

    def open(self, item: Item, rater: str, overlap: int, others: Collection[str] = ()) -> list[str]:
        """The criteria that the rater has not answered, and that would have fewer than `overlap`
        ratings even if the `others` gave theirs."""
        criteria = []
        for name, blank in item.blanks.items():
            raters = self.values[blank.cell]
            if rater not in raters and len({*raters, *others}) < overlap:
                criteria.append(name)
        return criteria
