"""Which version and sample of which system a row is about."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from evalstore.formats.reading.cells import Record, is_blank, take, take_name, to_key, to_plain
from evalstore.formats.reading.problems import AmbiguousError, Reading, quote
from evalstore.inputs import spelling
from evalstore.store import tables, versions
from evalstore.store.versions import Series

if TYPE_CHECKING:
    from evalstore.inputs.merge import Merge

COLUMNS = ("version", "sample")
"""The columns that a table about summaries may have beside `system`."""
EXTRA = (
    ("family", pa.string()),
    ("version", pa.string()),
    ("sample", pa.int32()),
    ("arrived_at", pa.timestamp("us")),
)
"""What a summary brings along, for `register`."""
IN_REACH = f"not {versions.RESTING} or system in (select system from incoming)"
"""SQL that spares a merge the rows of other versions that rest."""
IN_PARTS = "coalesce(family, system) as system, version, sample"
"""SQL for the columns of an export, from a table that is joined to `NAMES`."""
NAMES = "(select dataset, system, family, version, sample from stored_series)"
_ARRIVING = """
    select
        system, coalesce(family, system) as family, version, sample,
        min(arrived_at) as arrived_at
    from incoming group by all order by min(position)
"""
_MOST_LISTED = 8


def of_record(record: Record, reading: Reading) -> Series:
    """A column that --keep names is a label, whatever its name."""
    options = reading.options
    kept = {column.casefold() for _, column in options.roles.get("keep", ())}
    cells = {"system": options.system, "version": options.version}
    for name in ("system", *COLUMNS):
        if name not in kept - {"system"} and not is_blank(record.get(name)):
            cells[name] = record[name]
    version = take(cells, "version", _to_version)
    reading.check_spelling("version", version)
    if options.version is not None and version != to_key(options.version):
        raise AmbiguousError(
            f"its version is {quote(version)}, and --version is {quote(options.version)}. Give it "
            "in one way."
        )
    return Series(take_name(cells, "system", reading), version, take(cells, "sample", _to_sample))


def rated_in(record: Record, reading: Reading) -> str:
    """The series that a rating or a score is about."""
    series = of_record(record, reading)
    return series.name if series.version else stored_name(series.name, record, reading)


def stored_name(name: str, record: Record, reading: Reading) -> str:
    """The name under which a system's summaries are stored, from the one that a record gives.

    Those from before its first version are stored under its bare name. A record must ask for them
    in full, or by their `text_digest`, since its writer more likely means the latest.
    """
    entrant, mark, sample = name.partition("#")
    family = entrant.removesuffix(f"@{versions.UNVERSIONED}")
    latest = reading.context.latest_versions.get(family)
    if latest is None:
        return name
    if family == entrant and is_blank(record.get("text_digest")):
        oldest = f"{family}@{versions.UNVERSIONED}"
        raise AmbiguousError(
            f"{quote(family)} has versions. Say which this row is about: name it in full, as in "
            f"{quote(latest)}. Any summaries from before its first version are {quote(oldest)}."
        )
    return family + mark + sample


def _to_version(cell: object) -> str | None:
    version = to_key(cell)
    if version and (problem := versions.problem_with(version)):
        raise AmbiguousError(problem)
    return version


def _to_sample(cell: object) -> int | None:
    digits = (to_plain(cell) or "").removesuffix(".0")
    if digits and not (digits.isdecimal() and len(digits) < 10):
        raise AmbiguousError(
            "is no number of an output among its topic's, such as 1, 2 or 3. If the column holds "
            "something else, rename it, or say what it is, as in --column topic=sample."
        )
    return int(digits) if digits else None


def register(merge: "Merge") -> None:
    """Record the versions and samples of incoming summaries, in the order in which they come."""
    session = merge.session
    stored = {row.system: row for row in session.find(tables.series)}
    arrivals = {}
    for row in session.rows(_ARRIVING):
        series = Series(row.family, row.version, row.sample)
        known = stored.get(row.system)
        # A stored version may also be named in full, as `prod@v2`.
        if known and row.version is None and row.family in (known.entrant, known.system):
            series = Series(known.family, known.version, known.sample)
        arrivals[series] = row.arrived_at

    earlier = session.rows("select distinct family, entrant from outputs where dataset = :dataset")
    for part in ("family", "entrant"):
        names = [getattr(series, part) for series in arrivals]
        spelling.refuse_look_alikes("system", names, [getattr(row, part) for row in earlier])
    versions.register(session, arrivals)
    _tell_the_order(merge, (s.family for s in arrivals if s.version and s.name not in stored))


def _tell_the_order(merge: "Merge", families: Iterable[str]) -> None:
    """A file that lists the newest version first would turn the trend round unseen."""
    for family in dict.fromkeys(families):
        rows = merge.session.find("series", "age", "entrant", family=family, order_by="age desc")
        names = list(dict(rows).values())
        if len(names) > 1:
            shown = ", ".join(map(quote, names[-_MOST_LISTED:]))
            more = "…, " if len(names) > _MOST_LISTED else ""
            merge.notify(f"Versions, with the latest last: {more}{shown}.")


def refuse_vague(merge: "Merge", column: str = "system") -> None:
    """A value that names no version could be last week's, so it never goes to the latest."""
    merge.refuse(
        f'"{{{column}}}" has versions or samples. Say which this row is about: name it in full, '
        'as in "{example}", or give --version, or the columns version and sample.',
        f"""incoming join (
            select unnest([family, entrant]) as name, system as example
            from series where dataset = :dataset
            qualify 1 = row_number() over (partition by entrant order by system)
        ) on name = {column}
        where {column} not in (select system from stored_series where dataset = :dataset)
        qualify 1 = row_number() over (partition by position order by example)""",
    )


def wake_named(merge: "Merge") -> None:
    """Have `score` take up the versions that have just got new values."""
    session = merge.session
    entrant_of = versions.entrant_of(session)
    if entrant_of:
        columns = ", ".join(merge.table.naming("system"))
        named = session.column(f"select distinct unnest([{columns}]) from incoming")
        versions.wake(session, {entrant_of[name] for name in named if name in entrant_of})
