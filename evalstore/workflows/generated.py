"""Naming a system that evalstore writes, and keeping it apart from those that are there."""

from evalstore.errors import UsageError
from evalstore.inputs import spelling
from evalstore.store import tables, versions
from evalstore.store.session import Session
from evalstore.store.versions import Series

ANOTHER_WAY = "in another way"


def named(name: str, version: str | None) -> Series:
    if not name.strip():
        raise UsageError("--name needs a name.")
    if version is not None and (problem := versions.problem_with(version)):
        raise UsageError(f'--version "{version}" {problem}')
    return Series(name.strip(), version and version.strip())


def make_room(session: Session, series: list[Series], *, unlike: str | None) -> None:
    """Register a system's series. `unlike` says how one of that name was made, if in another way:
    if it has summaries, it is not made over."""
    first = series[0]
    stored = versions.series_of(session, [first.entrant])
    if first.version is None and session.first(
        tables.series, where="version is not null", family=first.family
    ):
        raise UsageError(f'The system "{first.family}" has versions. Name this one with --version.')
    if unlike and session.first(tables.summaries, system=stored):
        raise UsageError(
            f'The system "{first.entrant}" exists, made {unlike}. Give this one a --version '
            "or a --name of its own, or remove that first."
        )
    if unlike:
        forget(session, stored)
    spelling.refuse_look_alikes("system", [first.family], session.counts("outputs", "family"))
    versions.register(session, dict.fromkeys(series))
    versions.follow(session)


def forget(session: Session, series: list[str]) -> None:
    """Drop the recipes of series that have no summaries."""
    for table in (tables.summarizers, tables.written_topics, tables.series):
        if session.first(table, system=series):
            session.delete(table, system=series)
