"""What all leaderboards share: the job that gives results, and deciding ranks and tiers after."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalstore.jobs.job import Job
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import one_core
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import difference
from evalstore.stats.student import Student
from evalstore.stats.systems import Versus
from evalstore.store import results, tables
from evalstore.store.results import Key, result_rows

INAPPLICABLE = Estimate(None, unranked="inapplicable")


@dataclass(frozen=True)
class Asked:
    """Which two entrants to measure against each other, and on what. Empty means the usual."""

    names: tuple[str, str]
    dataset: str
    board: str | None = None
    metrics: Sequence[str] = ()
    """Vector metrics, measures of agreement, or the scorers that rank systems."""
    criteria: Sequence[str] = ()
    level: str | None = None
    by: Sequence[str] = ()
    strict: bool = False
    """Whether what the first entrant lacks counts against it."""


@dataclass(frozen=True)
class Pair:
    """Two entrants in one ranking, for `compare` and `gate`."""

    key: Key
    found: Versus
    higher_is_better: bool = True
    remark: str | None = None
    at_worst: Student | None = None
    """The test of the gap if the first entrant is at its worst on all that is unknown of it."""
    finding: str | None = None
    """In place of a verdict, where the row is about both entrants at once."""
    caveat: str | None = None
    """What holds for the whole ranking."""

    @classmethod
    def of_draws(cls, key: Key, a: Estimate, b: Estimate, higher_is_better: bool = True) -> "Pair":
        gap = difference(a, b)
        return cls(key, Versus(a, b, gap), higher_is_better, at_worst=gap.test)


def board_job(
    dataset: str, name: str, method: str, keys: Sequence[Key], lower_is_better: Sequence[str] = ()
) -> Job:
    """If it fails, its places on the board say why."""
    blank = result_rows(dict.fromkeys(keys, Estimate(None)), lower_is_better)
    return Job(dataset, "measure", name, method, owes={"results": blank})


def settle(runner: Runner, dataset: str, left_out: Callable[[Key], bool]) -> bool:
    """End a `score`, and say whether every place is filled. Rankings wait no longer for the
    entrants that it `left_out`."""
    with runner.reading(dataset) as session:
        due, excused, lacks_tiers = results.unsettled(session)
    absent = {key for key in due if left_out(key) or key in excused}
    if absent != excused or lacks_tiers:
        with runner.writing(dataset) as session:
            if absent != excused:
                session.delete(tables.absentees)
                session.insert(tables.absentees, [key._asdict() for key in absent])
            with runner.progress.bar(f"{dataset}: testing for tiers"), one_core():
                results.set_tiers(session)
    return not due
