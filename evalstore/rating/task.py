"""What the rating tasks have in common: items, in a part for each query or topic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from evalstore.rating.items import Item
from evalstore.rating.ledger import Ledger
from evalstore.rating.records import Pool, Rating
from evalstore.stats.sequential import Standing
from evalstore.store import digests
from evalstore.store.session import Session


@dataclass
class Task(ABC):
    """What raters are asked to do. Its items come in parts, one for each query or topic."""

    dataset: str
    criteria: Sequence[str]
    entrants: Sequence[str]
    """The vector sets or systems to ask about. With none, all."""
    notify: Callable[[str], None]
    _parts: dict[str, list[Item]] = field(default_factory=dict)
    _basis: object = None
    """What `_parts` were made from."""

    name: ClassVar[str]
    called: ClassVar[tuple[str, str]]
    """What a message calls one of its parts, and several."""
    together: ClassVar[bool] = False
    """Whether a part counts only as a whole, and so is shown and skipped as one."""
    usual_limit: ClassVar[int] = 50
    """How many parts are asked, unless `--limit` says."""
    reads: ClassVar[tuple[str, ...]]
    """The items that it asks depend on the digests whose names start with one of these."""

    def asked(self, session: Session, parts: Sequence[str]) -> dict[str, list[Item]]:
        """`items`, which are made again only if the store has changed them."""
        recorded = digests.recorded(session)
        basis = {name: digest for name, digest in recorded.items() if name.startswith(self.reads)}
        if basis != self._basis:
            self._parts = {}
        if new_parts := [part for part in parts if part not in self._parts]:
            self._parts |= self.items(session, new_parts)
        self._basis = basis
        return {part: self._parts[part] for part in parts}

    @abstractmethod
    def draw(self, session: Session, count: int) -> dict[str, bool]:
        """The parts that are begun, and then others in a seeded order, up to `count` in all.

        Each comes with whether it is begun.
        """

    @abstractmethod
    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        """The items of each of those parts."""

    @abstractmethod
    def stored(self, session: Session, parts: Sequence[str]) -> Sequence[Rating | Pool]:
        """The stored ratings in those parts."""

    def no_longer_asked(self, session: Session, ratings: Sequence[Rating]) -> list[Item]:
        """Items for those of the ratings that still count, though none of `items` asks for them."""
        return []

    def implied(self, items: Sequence[Item], ledger: Ledger) -> Sequence[Rating | Pool]:
        """What a part lacks to count on the board, that takes no rater."""
        return []

    @abstractmethod
    def standings(self, session: Session) -> dict[str, Standing]:
        """Who leads on each criterion, by the board's own statistic on the stored ratings."""
