"""What the loop, `compare` and `gate` ask of a board. Only the first three methods are a must."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar

import pyarrow as pa

from evalstore.boards import item_pairs
from evalstore.boards.evidence import Evidence, Pair, Solo
from evalstore.boards.item_pairs import Texts
from evalstore.boards.requests import Asked, Request
from evalstore.boards.slices import Of
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import Place
from evalstore.stats.estimate import Estimate
from evalstore.store import results
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.states import State

# A result takes about as long as reading this many items does, however few it has.
_ITEMS_PER_RESULT = 2000
# So much work is done sooner than a worker can start.
_LITTLE_WORK = 3_000_000


class Board(ABC):
    """One is made for each use. It may keep what it reads, but not the session."""

    name: ClassVar[str]
    method: ClassVar[str | None] = None
    """What its runs are called. By default, the metrics that each measures."""
    is_joint: ClassVar[bool] = False
    """Whether a ranking's entrants are measured together. If not, each is measured alone, on draws
    that they share, and their tiers are tested afterwards."""
    has_many_draws: ClassVar[bool] = False
    """If so, they are stored in a coarser form."""
    size = 0
    """About how many items a result is taken from."""

    def __init__(self, session: Session) -> None:
        self.dataset = session.dataset

    # Filling it

    @abstractmethod
    def places(self, session: Session, request: Request) -> list[Key]:
        """Every result of the whole dataset that the request should leave."""

    @abstractmethod
    def gather(self, runner: Runner, tasks: list[list[Key]], folder: Path) -> Iterator[Evidence]:
        """Yield the evidence for each task's keys in turn. `folder` is for its files."""

    @abstractmethod
    def can_have(self, session: Session) -> Callable[[Key], bool]:
        """A test of whether all that a result is about is still there. If not, it is deleted."""

    def task(self, key: Key) -> str:
        """Results for which this is the same are taken from the same evidence."""
        return key.metric

    def slices_of(self, key: Key) -> Of | None:
        """What a ranking's slices are made of: its evidence's `ids`. None if it has no slices."""
        return None

    def keeps_slices(self, key: Key) -> bool:
        """Whether `score` ranks its slices too. If not, only `compare` and `gate` do."""
        return True

    def is_unversioned(self, key: Key) -> bool:
        """Whether its method may have changed unseen, so that it is always due."""
        return False

    def where(self, keys: list[Key], due: int) -> Place:
        """Where a task runs, when so many results are `due` in all."""
        work = due * (self.size + _ITEMS_PER_RESULT)
        return Place.HERE if work <= _LITTLE_WORK else Place.ANYWHERE

    def leaves_out(self, key: Key, request: Request) -> bool:
        """Whether the request worked on a ranking without this entrant, so that none awaits it."""
        return False

    # Setting two entrants against each other

    def stand_in(self, name: str) -> str:
        """The entrant whose results say which rankings this one is in. It is another only for an
        earlier version, which has none of its own."""
        return name

    def is_shared(self, key: Key, state: State) -> bool:
        """Whether the second entrant, whose place and state these are, is in that ranking."""
        return True

    def usual(self, session: Session, asked: Asked, keys: list[Key]) -> list[Key]:
        """The rankings to compare on, in order, of those that the options leave."""
        return sorted(keys)

    def deciding(self, session: Session, keys: list[Key]) -> list[Key]:
        """The direct headlines among an entrant's places. A gate and a verdict rest on these."""
        return sorted(keys)

    def lacks_a_headline(self, session: Session, keys: list[Key]) -> bool:
        """Whether `score` would add a direct headline to these, which a gate must not skip."""
        return False

    def predecessor(self, session: Session, name: str) -> str | None:
        """The version before an entrant, if it has one that can be set against it."""
        return None

    def is_proxy(self, key: Key) -> bool:
        """Whether a ranking only stands in for people's judgment or real use."""
        return False

    def is_cost(self, key: Key) -> bool:
        return False

    def rules(self) -> list[Key]:
        """A rule can stand in an entrant's way, but keeping to it does not make one good."""
        return []

    def is_rule(self, key: Key) -> bool:
        return any(key.metric == rule.metric for rule in self.rules())

    def is_of_quality(self, key: Key) -> bool:
        return not (self.is_cost(key) or self.is_rule(key))

    def maybe_shuffled(self, session: Session) -> set[Key]:
        """The places at which a result at chance suggests that ids are out of order."""
        return set()

    def doubts(self, session: Session, asked: Asked) -> Callable[[Pair, str], Pair]:
        """Gives a pair, against the named rival, what the board's other results say of it."""
        return lambda pair, rival: pair

    def needs_evidence(self, key: Key, a: Estimate | None, b: Estimate | None) -> bool:
        """Whether two stored results are not enough for a test. None is one that is not stored."""
        return a is None or b is None or a.draws is None or b.draws is None

    def gather_pair(
        self, runner: Runner, tasks: list[list[Key]], folder: Path, asked: Asked
    ) -> Iterator[Evidence]:
        """`gather`, for tasks that hold the keys of both entrants."""
        return self.gather(runner, tasks, folder)

    def alone(self, runner: Runner, key: Key, asked: Asked) -> Solo:
        """One entrant's result, to hold against a bar."""
        with runner.reading(self.dataset) as session:
            stored = results.read(session, **key._asdict())
        return Solo.of(key, stored[key])

    def items_of(self, session: Session, key: Key, rival: str) -> pa.Table:
        """item, a, b and loss: what two entrants' values are made of, with how far a trails."""
        return item_pairs.stored(session, key, rival)

    def texts_of(self, session: Session, key: Key, rival: str, items: pa.Array) -> Texts:
        """What a person should read beside those items, by the columns of `compare --items`."""
        return {}

    def outputs_of(self, runner: Runner, key: Key, rival: str, items: pa.Array) -> Texts:
        """More such columns, which are not stored and have to be made."""
        return {}

    def wants_only_asides(self, asked: Asked) -> bool:
        """Whether all that was asked for is a row which `with_asides` gives."""
        return False

    def with_asides(self, runner: Runner, asked: Asked, pairs: list[Pair]) -> list[Pair]:
        """The pairs, with whatever else helps to read a comparison. A gate gets none of it."""
        return pairs

    def lead(self, key: Key, higher_is_better: bool) -> str:
        """The words that follow the name of the entrant which is ahead of another."""
        return "is better"
