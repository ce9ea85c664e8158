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
    """A worker's end of the spool.

    With a file, each item reaches the disk by itself, and one that kills its process is known.
    With none, the items are kept in `rows`, to be saved together.
    """

    def __init__(self, file: TextIO | None) -> None:
        self._file = file
        self.rows = defaultdict[str, list[Mapping[str, Any]]](list)
        """By the name of their table."""
        self.tallies = defaultdict[str, Tally](Tally)

    def compute(
        self,
        run_id: str,
        item: str,
        function: Callable[[], T],
        rows: Callable[[Attempt[T]], Mapping[str, Mapping[str, Any]]],
    ) -> None:
        """Save the `rows` of what the function gives. `item` names it in a message."""
        if self._file:
            # Should this item kill its process, the others need not wait behind it.
            self.add(run_id, rows(_CUT_SHORT))
        tried = attempt(function)
        self.add(run_id, rows(tried))
        tally = self.tallies[run_id]
        tally.states[tried.state] += 1
        tally.seconds += tried.seconds
        if tried.state == State.FAILED and not tally.failure:
            tally.failure = f"{item}: {tried.note}"

    def add(self, run_id: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
        if self._file:
            spool.log(self._file, run_id, rows)
            return
        for name, row in rows.items():
            self.rows[name].append({**row, "run_id": run_id})


def logged(function: Callable[[ItemLog], None], path: Path) -> dict[str, Tally]:
    """What a worker runs: the function, with a log at the path. Returns each run's tally."""
    with path.open("a", encoding="utf-8") as file:
        log = ItemLog(file)
        function(log)
    return dict(log.tallies)


def batched(function: Callable[[ItemLog], None], path: Path) -> dict[str, Tally]:
    """The same for quick items, which are saved only at the end."""
    log = ItemLog(None)
    function(log)
    spool.write_rows(path, log.rows)
    return dict(log.tallies)
