"""Bringing earlier versions of systems back into the work of `score`, and letting them go again."""

from collections.abc import Sequence

from evalstore.jobs.runner import Runner
from evalstore.store import tables, versions


def wake(runner: Runner, dataset: str, names: Sequence[str]) -> None:
    """Have the next `score` bring these versions up to date too. They are `versions.known`."""
    with runner.reading(dataset) as session:
        has_versions = session.first(tables.series, entrant=names)
    if has_versions:
        with runner.writing(dataset) as session:
            versions.wake(session, names)
            versions.follow(session)


def mark_scored(runner: Runner, dataset: str) -> None:
    """Let the earlier versions rest again, once a new one arrives."""
    with runner.reading(dataset) as session:
        awaiting = list(session.counts(tables.series, "system", awaits_score=True))
    if awaiting:
        with runner.writing(dataset) as session:
            session.update(tables.series, {"awaits_score": False}, system=awaiting)
