"""What the rating tasks have in common: items, in a part for each query or topic."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from evalstore.rating import stored_questions
from evalstore.rating.questions import Question
from evalstore.rating.records import Judgment, Preference, Rating
from evalstore.stats.sequential import Standing
from evalstore.store import catalog, digests, tables
from evalstore.store.session import Session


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
    sources_digest: str = ""
    """Lets a sheet say which sources it showed."""

    @property
    def first_blank(self) -> Rating:
        return next(iter(self.blanks.values()))

    @cached_property
    def id(self) -> str:
        """An id that outlasts a restart or a change of criteria, but not a change of text."""
        blank = self.first_blank
        subject = blank.cell
        if isinstance(blank, Judgment | Preference):
            subject = subject[:-1]  # Without the criterion.
        return lot(self.part, subject, self.context)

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


@dataclass
class Task(ABC):
    """What raters are asked to do. Its items come in parts, one for each query or topic."""

    dataset: str
    criteria: Sequence[str]
    entrants: Sequence[str]
    """The vector sets or systems to ask about. With none, all."""
    notify: Callable[[str], None]
    parts: dict[str, list[Item]] = field(default_factory=dict)
    questions: dict[str, Question] = field(default_factory=dict)
    language: str = "en"
    _basis: object = None
    """What `parts` were made from."""

    name: ClassVar[str]
    called: ClassVar[str]
    """What a message calls its parts."""
    together: ClassVar[bool] = False
    """Whether a part counts only as a whole, and so is shown and skipped as one."""
    usual_limit: ClassVar[int] = 50
    """How many parts are asked, unless `--limit` says."""
    reads: ClassVar[tuple[str, ...]]
    """Its items depend on the digests whose names start with one of these."""

    def follow(self, session: Session, count: int, spare: int) -> dict[str, bool]:
        """Bring the items up to date with the store, and have `spare` more parts ready.

        Returns `count` parts and any others that are begun, each with whether it is begun.
        """
        self.questions = stored_questions.read(session, self.name, self.criteria)
        recorded = digests.recorded(session)
        inputs = {name: digest for name, digest in recorded.items() if name.startswith(self.reads)}
        imported_ratings = session.count(tables.similarities, where="chosen != 'pooled'")
        basis = inputs, imported_ratings
        drawn = self.draw(session, count)
        has_new_parts = any(part not in self.parts for part in drawn)
        if basis != self._basis or has_new_parts:
            self.language = catalog.contents(session).language
            self.parts = self.items(session, list(self.draw(session, count + spare)))
            self._basis = basis
        parts = [part for part in (*drawn, *self.counted) if part in self.parts]
        return {part: drawn.get(part, True) for part in parts}

    @property
    def asking(self) -> str:
        """A word that changes with anything that gives a point another meaning."""
        return lot(self.name, [question.worded("en") for question in self.questions.values()])

    @property
    def counted(self) -> Sequence[str]:
        """Parts that are begun, though `draw` cannot tell."""
        return ()

    @abstractmethod
    def draw(self, session: Session, count: int) -> dict[str, bool]:
        """The parts in a seeded order, and whether each is begun."""

    @abstractmethod
    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        """The items of each of those parts."""

    @abstractmethod
    def stored(self, session: Session) -> list[Any]:
        """The cell, the rater and the value of each stored rating in its parts."""

    @abstractmethod
    def standings(self, session: Session) -> dict[str, Standing]:
        """Who leads on each criterion, by the board's own statistic on the stored ratings."""
