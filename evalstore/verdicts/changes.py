"""Whether a system's latest version is shown to be worse than the one before, and on what."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from typing import Any

from evalstore.notes import Note, as_sentences
from evalstore.stats.significance import holm
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.verdicts.choices import with_dataset
from evalstore.verdicts.commands import Remedy, listed
from evalstore.verdicts.figures import in_two_digits

# Built-in scorers mostly repeat each other, and times vary by themselves. So those, and costs,
# count only where the team goes by them.
_CHANGES = """
    select system, since, ranking, change, change_low, change_high, p, paired, higher_is_better
    from trend_states
    where dataset = :dataset and age = 0 and lack is null and follows_previous and p is not null
        and (
            ranking not in (
                select scorer from scorers
                where dataset = :dataset and (is_cost or kind not in ('graded', 'imported', 'rule'))
            )
            or ranking in (select ranking from margins where dataset = :dataset)
            or ranking in (
                select metric from leaderboard where dataset = :dataset and board = 'systems'
            )
        )
    order by system, p, ranking
"""
# How many topics each has a summary of, and how many both have.
_TOPICS = """
    select count(*) filter (now), count(*) filter (before), count(*) filter (now and before)
    from (
        select bool_or(entrant = :latest) as now, bool_or(entrant = :previous) as before
        from outputs
        where dataset = :dataset and entrant in (:latest, :previous)
            and text is distinct from '' and not has_lapsed
        group by topic
    )
"""


@dataclass(frozen=True, kw_only=True)
class Change:
    """From a system's previous version to its latest."""

    dataset: str
    system: str
    previous: str
    drops: list[str]
    """The rankings on which it is shown to be worse, the surest first."""
    sentences: list[str]
    next_step: str | None
    """After a drop. It ends with the command that lists the items."""


def changes(session: Session, language: str, options: Sequence[str] = ()) -> list[Change]:
    """`options` end each command."""
    if not session.first(tables.series):
        return []
    options = with_dataset(session, options)
    by_system = groupby(session.rows(_CHANGES), key=lambda row: row.system)
    return [_change(session, list(rows), language, options) for _, rows in by_system]


def _change(session: Session, rows: list[Any], language: str, options: Sequence[str]) -> Change:
    """A system's rankings are corrected for their number, by Holm's method."""
    system, previous = rows[0].system, rows[0].since
    shown = compress(rows, holm([row.p for row in rows]))
    drops = [row for row in shown if row.change and (row.change < 0) == row.higher_is_better]
    notes = [_sentence(row) for row in drops] or [Note("no_drop", name=system, rival=previous)]
    if not all(row.paired for row in drops):
        notes.append(Note("dropped_unpaired"))
    ((now, before, shared),) = session.rows(_TOPICS, latest=system, previous=previous)
    if shared and now < before:
        notes.append(Note("fewer_outputs", name=system, rival=previous, some=now, all=before))
    next_step = None
    if drops:
        words = ["compare", "--metric", listed(drops[0].ranking), "--items"]
        remedy = Remedy.of("see_drop", *words, names=[system, previous])
        command = " ".join([remedy.command, *map(shlex.quote, options)]) + remedy.operands
        next_step = remedy.lead_in.worded(language) + command
    return Change(
        dataset=session.dataset,
        system=system,
        previous=previous,
        drops=[row.ranking for row in drops],
        sentences=as_sentences(notes, language),
        next_step=next_step,
    )


def _sentence(row: Any) -> Note:
    low, high = sorted(abs(end) for end in (row.change_low, row.change_high))
    sizes = {"change": abs(row.change), "low": low, "high": high}
    figures = {name: in_two_digits(size) for name, size in sizes.items()}
    return Note("dropped", name=row.system, rival=row.since, on=row.ranking, **figures)
