"""Jobs that work item by item, such as scoring summaries. Each item is saved, and fails, alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO, TypeVar

from evalstore.jobs.job import Attempt, attempt
from evalstore.store import spool
from evalstore.store.states import State

T = TypeVar("T")
_CUT_SHORT = Attempt[Any](None, State.FAILED, "the process ended while it was being computed", 0)


@dataclass
class Tally:
    """How one job's items went."""

    states: Counter[State] = field(default_factory=Counter)
    seconds: float = 0.0
    failure: str | None = None

    def add(self, other: "Tally") -> None:
        self.states += other.states
        self.seconds += other.seconds
        self.failure = self.failure or other.failure


class ItemLog:
    """A worker's end of the spool."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.tallies = defaultdict[str, Tally](Tally)

    def compute(
        self,
        run_id: str,
        item: str,
        function: Callable[[], T],
        rows: Callable[[Attempt[T]], Mapping[str, Mapping[str, Any]]],
    ) -> None:
        """Save the `rows` of what the function gives. `item` names it in a message."""
        # Should this item kill its process, the others need not wait behind it.
        spool.log(self._file, run_id, rows(_CUT_SHORT))
        found = attempt(function)
        spool.log(self._file, run_id, rows(found))
        failure = f"{item}: {found.note}" if found.state == State.FAILED else None
        self.tallies[run_id].add(Tally(Counter([found.state]), found.seconds, failure))


def logged(function: Callable[[ItemLog], None], path: Path) -> dict[str, Tally]:
    """What a worker runs: the function, with a log at the path. Returns each run's tally."""
    with path.open("a", encoding="utf-8") as file:
        function(log := ItemLog(file))
    return dict(log.tallies)
