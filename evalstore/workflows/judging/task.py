"""What the two rating tasks have in common: items, a scale, and the ratings so far."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from evalstore.errors import UsageError
from evalstore.stats.sequential import Standing
from evalstore.workflows.judging.journal import Rating


class Passage(NamedTuple):
    title: str | None
    body: str | None

    def __str__(self) -> str:
        return "\n".join(filter(None, self))


@dataclass(frozen=True)
class Item:
    """One screen, or one row of a sheet. Nothing in it names a vector set or a system."""

    group: str
    """The query or topic. Its items are asked together, so that it is read only once."""
    context: list[Passage]
    subject: Passage
    questions: Mapping[str, Rating]
    """Each question's rating, with no rater and no value yet."""
    cell: Hashable
    """What is rated. `Task.ratings` is keyed by this and the question."""

    @property
    def id(self) -> str:
        """The same after a restart, so that a page left open cannot rate another item."""
        return hashlib.sha256(repr((self.cell, self.context, self.subject)).encode()).hexdigest()


@dataclass(frozen=True)
class Scale:
    low: int
    high: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(\d\d?)\s*(?:[-–~]|\.\.|to)\s*(\d\d?)\s*", text)
        low, high = map(int, match.groups()) if match else (0, 0)
        if not low < high <= min(low + 9, 10):
            raise UsageError(
                f'--scale cannot be "{text}". Give up to ten points from 0 to 10, such as 1-5.'
            )
        return cls(low, high)

    @property
    def points(self) -> range:
        return range(self.low, self.high + 1)

    def check(self, what: str, values: Collection[float]) -> None:
        """Ratings on two scales would be averaged into nonsense."""
        if not values:
            return
        least, most = min(values), max(values)
        finer = any(value % 1 for value in values) and 2 * (most - least) < self.high - self.low
        if least < self.low or most > self.high or finer:
            raise UsageError(
                f"The stored ratings of {what} run from {least:g} to {most:g}, which does not fit "
                f"the scale {self.low}-{self.high}. Pass their --scale, so that the new ones agree."
            )


class Task(ABC):
    name: ClassVar[str]
    ends: ClassVar[tuple[str, str]]
    """What the lowest and the highest point mean."""

    def __init__(self, language: str, scale: Scale, raters: list[str]) -> None:
        self.language, self.scale, self.raters = language, scale, raters
        self.items: list[Item] = []
        self.ratings = defaultdict[tuple[Hashable, str], list[tuple[str | None, float]]](list)
        """The rater and value of each rating that counts, by cell and question."""

    def mean(self, cell: Hashable, question: str) -> float | None:
        given = self.ratings.get((cell, question))
        return sum(value for _, value in given) / len(given) if given else None

    def open_questions(self, item: Item, rater: str | None, overlap: int) -> list[str]:
        """Those that have fewer than `overlap` ratings, and none by this rater."""
        return [
            question
            for question in item.questions
            if len(given := self.ratings.get((item.cell, question), ())) < overlap
            and (rater is None or all(name != rater for name, _ in given))
        ]

    def spelling(self, rater: str) -> str:
        """A rater's name as it is stored, so that `aiko` does not become a second `Aiko`."""
        known = (name for name in self.raters if name.casefold() == rater.casefold())
        return next(known, rater)

    @abstractmethod
    def standings(self) -> dict[str, Standing]:
        """Who leads on each question, by the ratings so far."""

    @abstractmethod
    def row(self, item: Item) -> dict[str, object]:
        """The item's texts and keys, under the column names that `ingest` reads."""
