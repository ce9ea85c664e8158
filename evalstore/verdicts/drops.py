"""The rankings on which a system's latest version is shown to be worse than the one before."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, groupby
from typing import Any

from evalstore.notes import Note, as_sentences
from evalstore.stats.significance import holm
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


@dataclass(frozen=True, kw_only=True)
class Drop:
    """What a system's latest version has lost."""

    dataset: str
    system: str
    previous: str
    rankings: list[str]
    """The surest first."""
    sentences: list[str]
    next_step: str
    """It ends with the command that lists the items."""


def drops(session: Session, language: str, options: Sequence[str] = ()) -> list[Drop]:
    """A system's rankings are corrected for their number, by Holm's method. `options` end each
    command."""
    if not session.first("stored_series"):
        return []
    options = with_dataset(session, options)
    found = []
    for _, group in groupby(session.rows(_CHANGES), key=lambda row: row.system):
        rows = list(group)
        shown = compress(rows, holm([row.p for row in rows]))
        worse = [row for row in shown if row.change and (row.change < 0) == row.higher_is_better]
        if worse:
            found.append(_drop(session.dataset, worse, language, options))
    return found


def _drop(dataset: str, rows: list[Any], language: str, options: Sequence[str]) -> Drop:
    first = rows[0]
    notes = [_sentence(row) for row in rows]
    if not all(row.paired for row in rows):
        notes.append(Note("dropped_unpaired"))
    words = ["compare", "--metric", listed(first.ranking), "--items"]
    remedy = Remedy.of("see_drop", *words, names=[first.system, first.since])
    command = " ".join([remedy.command, *map(shlex.quote, options)]) + remedy.operands
    return Drop(
        dataset=dataset,
        system=first.system,
        previous=first.since,
        rankings=[row.ranking for row in rows],
        sentences=as_sentences(notes, language),
        next_step=Note("see_drop").worded(language) + command,
    )


def _sentence(row: Any) -> Note:
    low, high = sorted(abs(end) for end in (row.change_low, row.change_high))
    sizes = {"change": abs(row.change), "low": low, "high": high}
    figures = {name: in_two_digits(size) for name, size in sizes.items()}
    return Note("dropped", name=row.system, rival=row.since, on=row.ranking, **figures)
