"""What a rater is shown at one time, and in which order."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from evalstore.rating.records import Judgment, Preference, Rating


class Passage(NamedTuple):
    title: str | None
    body: str | None

    def __str__(self) -> str:
        return "\n".join(filter(None, self))


def lot(*of: object) -> str:
    """A word that looks random, and is always the same for the same arguments."""
    return hashlib.sha256(repr(of).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Item:
    """One text to rate, or two to choose between."""

    part: str
    context: Sequence[Passage]
    subjects: Sequence[Passage]
    blanks: Mapping[str, Rating]
    """For each criterion, a rating with no rater and no value yet."""
    against: str = "article"
    """What the context is."""
    is_asked: bool = True
    """False for one that needs no rater, or that is kept only so that its rater can change it."""

    @property
    def first_blank(self) -> Rating:
        return next(iter(self.blanks.values()))

    @cached_property
    def subject(self) -> str:
        """What is rated. It is the same under each query that shares a pair."""
        return "\n".join(self.first_blank.cell)

    @cached_property
    def id(self) -> str:
        """An id that outlasts a restart or a change of criteria, but not a change of text."""
        blank = self.first_blank
        cell = blank.cell
        if isinstance(blank, Judgment | Preference):
            cell = cell[:-1]  # Without the criterion.
        return lot(self.part, cell, self.context)

    def blank(self, criterion: str, rater: str) -> Rating:
        """The rater's rating with no value yet. A choice says which summary they see first."""
        blank = replace(self.blanks[criterion], rater=rater)
        if isinstance(blank, Preference):
            return replace(blank, shown_first=blank.b if self._is_swapped(rater) else blank.a)
        return blank

    def shown(self, rater: str) -> Sequence[Passage]:
        """The subjects in the order in which the rater sees them."""
        return self.subjects[::-1] if self._is_swapped(rater) else self.subjects

    def value(self, point: int, rater: str) -> float:
        """The value to store for a point that the rater gave.

        A choice is made as 1, 2 or 3, and stored as the first subject's share of the win.
        """
        if len(self.subjects) == 1:
            return float(point)
        if self._is_swapped(rater):
            return (point - 1) / 2
        return (3 - point) / 2

    def point(self, value: float, rater: str) -> float:
        """The point that the rater gave, for a stored value."""
        if len(self.subjects) == 1:
            return value
        if self._is_swapped(rater):
            return 1 + 2 * value
        return 3 - 2 * value

    def _is_swapped(self, rater: str) -> bool:
        """True for half of a rater's items, as half of the hexadecimal digits are below 8."""
        return lot("sides", rater, self.id) < "8"


def shuffled(items: Iterable[Item], rater: str) -> list[Item]:
    """The items in a random order that is always the same for one rater."""
    return sorted(items, key=lambda item: lot(rater, item.id))
