"""Versions and samples of systems.

A series is one summary for each topic: all that a plain system has, or one sample of one version.
Tables hold its name, such as `prod@v2#3`, in their column `system`. Boards rank entrants, such as
`prod@v2`, whose value on a topic is the mean of their series'. A family, such as `prod`, is all
versions of one system. `stored_series` says which is which, and leaves plain systems out.

So that `score` does not slow down as versions pile up, earlier ones rest: their summaries and
scores stay, but only a command that names them reads them.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from evalstore.errors import EvalstoreError, UsageError, unknown
from evalstore.store import tables
from evalstore.store.session import Session

PREVIOUS = "previous"
UNVERSIONED = "unversioned"
"""What a system had before its first version goes by this, as if it were one."""
MOST_SAMPLES = 100
RESTING = "system in (select system from stored_series where dataset = :dataset and rests)"
"""SQL for whether a row is of a version that rests."""
# People's work on a summary counts towards the board of scorers, however old its version is.
_SHOULD_REST = f"""
    {RESTING}
    and (topic, text_digest) not in (
        select topic, text_digest from stored_judgments where dataset = :dataset and not superseded
    )
    and (topic, system) not in (
        select topic, unnest([a, b]) from stored_preferences where dataset = :dataset
    )
"""
_OF_A_WAKING_SUMMARY = """(topic, text_digest) in (
    select topic, text_digest from stored_summaries where dataset = :dataset and rests is not true
)"""


class Series(NamedTuple):
    family: str
    version: str | None = None
    sample: int | None = None

    @property
    def entrant(self) -> str:
        return self.family if self.version is None else f"{self.family}@{self.version}"

    @property
    def name(self) -> str:
        return self.entrant if self.sample is None else f"{self.entrant}#{self.sample}"


def problem_with(version: str) -> str | None:
    """What follows a version's name in the message that refuses it, if it must be refused."""
    if version.casefold() in (PREVIOUS, "latest"):
        return "would not always be true. Name the version by its commit, date or number."
    if version.casefold() == UNVERSIONED:
        return "stands for what a system had before its first version. Choose another name."
    if not version.strip() or set(version) & set("@#,"):
        return "cannot name a version. Write a name without @, # and commas."
    return None


# Reading


def resolved(session: Session, name: str) -> str:
    """The entrant that a name stands for. A family's is its latest version."""
    family = name.removesuffix(f"@{PREVIOUS}")
    by_age = dict(session.find("series", "age", "entrant", family=family))
    if family == name:
        return str(by_age.get(0, name))
    if 1 in by_age:
        return str(by_age[1])
    if by_age or session.first(tables.summaries, system=family):
        raise UsageError(f'The system "{family}" has only one version, so there is no "{name}".')
    return name


def known(session: Session, names: Sequence[str]) -> list[str]:
    """The entrants that a user's names stand for. A name that has no summaries is refused."""
    entrants = [resolved(session, name) for name in names]
    stored = session.counts("outputs", "entrant") if names else {}
    for name in entrants:
        if name not in stored:
            raise unknown("system", name, stored)
    return entrants


def check_has_summaries(session: Session, entrant: str) -> None:
    """Refuse a version of which nothing stands. Any other name is left to the caller."""
    if not session.first(tables.series, entrant=entrant):
        return
    if not session.first("outputs", entrant=entrant):
        raise EvalstoreError(f'"{entrant}" has no summaries. Finish its run, or remove it.')
    if not session.first("outputs", entrant=entrant, has_lapsed=False):
        raise EvalstoreError(
            f'All the articles that "{entrant}" summarised have been replaced. Run that version on '
            "the present ones. If they were only corrected, ingest its summaries with --replace."
        )


def latest_of(session: Session) -> dict[str, str]:
    """For each earlier version, the latest of its family."""
    rows = session.find("series", "entrant", "family", "age")
    latest = {row.family: row.entrant for row in rows if row.age == 0}
    return {row.entrant: latest[row.family] for row in rows if row.age}


def predecessors(session: Session) -> dict[str, str]:
    """For each version but the first of its family, the one before it."""
    return dict(session.find("series", "entrant", "previous", where="previous is not null"))


def entrant_of(session: Session) -> dict[str, str]:
    """The entrant of each series that is not a plain system."""
    return dict(session.find(tables.series, "system", "entrant"))


def series_of(session: Session, entrants: Collection[str]) -> list[str]:
    """The names under which those entrants' rows are stored."""
    rows = session.find(tables.series, "system", "entrant", entrant=set(entrants))
    plain = set(entrants) - {row.entrant for row in rows}
    return sorted({*plain, *(row.system for row in rows)})


def some_score_states(session: Session, series: Collection[str] | None) -> str:
    """SQL for the score states of some `:scorers` on some `:series`, which a query must give.

    None stands for all series that do not rest. Filtering the view instead reads every score.
    """
    rests = series is not None and session.first(tables.series, system=set(series), rests=True)
    return f"""score_cells(
        {bool(rests)},
        of_series := cast(:series as varchar[]), of_scorers := cast(:scorers as varchar[])
    )"""


# Writing


def register(session: Session, arrivals: Mapping[Series, datetime | None]) -> None:
    """Record and wake series that are about to get summaries, oldest first. None stands for now.

    A new version puts those to rest that are no longer among the latest two, once they are scored.
    """
    stored = session.find(tables.series)
    written = {
        *session.counts(tables.summaries, "system"),
        *session.counts(tables.summarizers, "system"),
    }
    plain = sorted(written - {row.system for row in stored})
    present = [
        *(Series(row.family, row.version, row.sample) for row in stored),
        *map(Series, plain),
    ]
    _refuse_clashes(present, list(arrivals))

    rows = _new_rows(stored, {**dict.fromkeys(present), **arrivals})
    if rows:
        session.insert(tables.series, rows)
    _name_the_unversioned(session)
    names = [series.name for series in arrivals]
    wake(session, session.counts(tables.series, "entrant", system=names))
    known_versions = {(row.family, row.version) for row in stored}
    if any(
        row["version"] and (row["family"], row["version"]) not in known_versions for row in rows
    ):
        old = session.counts("series", "system", where="age > 1 and awaits_score is not true")
        session.update(tables.series, {"rests": True}, system=list(old))


def _new_rows(stored: list[Any], every: Mapping[Series, datetime | None]) -> list[dict[str, Any]]:
    """The rows that `stored_series` lacks, for each family that has a version or a sample."""
    families = {series.family for series in every if series.name != series.family}
    recorded = {row.system for row in stored}
    times = {(row.family, row.version): (row.arrival, row.arrived_at) for row in stored}
    last = max((row.arrival for row in stored), default=0)
    now = datetime.now(UTC).replace(tzinfo=None)
    rows = []
    for series, moment in every.items():
        if series.family not in families or series.name in recorded:
            continue
        version = series.family, series.version
        if series.version is None:
            times.setdefault(version, (0, moment))  # It is the oldest.
        elif version not in times:
            last += 1
            times[version] = last, moment or now
        arrival, arrived_at = times[version]
        row = series._asdict() | {"system": series.name, "entrant": series.entrant}
        row |= {"arrival": arrival, "arrived_at": arrived_at}
        rows.append(row | {"rests": False, "awaits_score": True})
    return rows


def _name_the_unversioned(session: Session) -> None:
    """While a family has versions, its bare name is the latest's."""
    versioned = session.counts(tables.series, "family", where="version is not null")
    for row in session.find(tables.series, "system", "family", "entrant", version=None):
        name = f"{row.family}@{UNVERSIONED}" if row.family in versioned else row.family
        if name != row.entrant:
            session.update(tables.series, {"entrant": name}, system=row.system)


def _refuse_clashes(present: list[Series], arriving: list[Series]) -> None:
    by_name = {name: series for series in present for name in (series.entrant, series.name)}
    versioned = {series.family for series in (*present, *arriving) if series.version}
    samples: dict[str, set[int | None]] = {}
    for series in (*present, *arriving):
        samples.setdefault(series.entrant, set()).add(series.sample)

    for series in arriving:
        for name in (series.entrant, series.name):
            other = by_name.setdefault(name, series)
            if (other.family, other.version) != (series.family, series.version):
                raise UsageError(f'"{name}" would name two systems. Rename one of them.')
        family, at, version = series.family.rpartition("@")
        if at and family in versioned and series not in present:
            raise UsageError(
                f'"{series.family}" looks like a version of "{family}". Name the system '
                f'"{family}", and pass --version {version}.'
            )
        numbers = samples[series.entrant]
        if None in numbers and len(numbers) > 1:
            raise UsageError(
                f'"{series.entrant}" would have summaries with and without a sample. Number them '
                "all, or give the new run a --version of its own."
            )
        if len(numbers) > MOST_SAMPLES:
            raise UsageError(
                f'"{series.entrant}" has {len(numbers):,} samples. The limit is {MOST_SAMPLES}. '
                "A sample is the number of an output among its topic's, and no id of a row."
            )


def wake(session: Session, entrants: Collection[str]) -> None:
    """Have the next `score` bring these versions up to date. Call `follow` afterwards."""
    asleep = "rests or awaits_score is not true"
    if session.first(tables.series, where=asleep, entrant=set(entrants)):
        awake = {"rests": False, "awaits_score": True}
        session.update(tables.series, awake, entrant=set(entrants))


def follow(session: Session) -> None:
    """Let summaries and scores rest as their versions do. Call this after any change to versions,
    summaries or ratings."""
    has_versions = session.first(tables.series) or session.first(tables.summaries, rests=True)
    if not (has_versions or session.first(tables.scores, rests=True)):
        return
    _name_the_unversioned(session)
    recent = session.counts("series", "system", where="age <= 1", rests=True)
    if recent:
        session.update(tables.series, {"rests": False}, system=list(recent))
    for table, should_rest in (
        (tables.summaries, _SHOULD_REST),
        (tables.scores, f"not {_OF_A_WAKING_SUMMARY}"),
    ):
        for rests, is_wrong in (
            (True, f"rests is not true and ({should_rest})"),
            (False, f"rests and not ({should_rest})"),
        ):
            if session.first(table, where=is_wrong):
                session.update(table, {"rests": rests}, is_wrong)
