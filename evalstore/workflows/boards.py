"""What all leaderboards share: the job that gives results, and deciding ranks and tiers after."""

from collections.abc import Callable, Sequence

from evalstore.jobs.job import Job
from evalstore.jobs.runner import Runner
from evalstore.stats.estimate import Estimate
from evalstore.store import results, tables
from evalstore.store.results import Key, result_rows


def board_job(
    dataset: str, name: str, method: str, keys: Sequence[Key], lower_is_better: Sequence[str] = ()
) -> Job:
    """If it fails, its places on the board say why."""
    blank = result_rows(dict.fromkeys(keys, Estimate(None)), lower_is_better)
    return Job(dataset, "measure", name, method, owes={"results": blank})


def settle(runner: Runner, dataset: str, left_out: Callable[[Key], bool]) -> None:
    """End a `score`. Rankings wait no longer for the entrants that it `left_out`."""
    with runner.reading(dataset) as session:
        due, excused = results.absentees(session)
        absent = {key for key in due if left_out(key) or key in excused}
        if absent == excused and not results.untiered(session):
            return
    with runner.writing(dataset) as session:
        session.delete(tables.absentees)
        session.insert(tables.absentees, [key._asdict() for key in absent])
        with runner.progress.bar(f"{dataset}: testing for tiers"):
            results.set_tiers(session)
