"""Slices: the parts of a dataset, such as desks or weeks, within which it is ranked as well."""

from collections.abc import Sequence
from typing import Literal

from evalstore.errors import UsageError
from evalstore.store import catalog, tables
from evalstore.store.session import Session

MOST = 200
BUILT_IN = ("category", "language", "month", "week")
Of = Literal["topic", "article", "query"]
_ALL: tuple[Of, ...] = ("topic", "article", "query")
WHOLE = ""
"""In place of a column and of a slice, the whole dataset."""


def check(session: Session, columns: Sequence[str], *of: Of) -> None:
    """Each column must slice what it is `of`: by default, topics, articles or queries."""
    for by in columns:
        count = max(len(_names(session, each, by)) for each in of or _ALL)
        if not count:
            kept = session.counts(tables.labels, "label", where="label != 'language'")
            known = [c for c in dict.fromkeys([*kept, *BUILT_IN]) if _has(session, c)]
            raise UsageError(
                f'The dataset "{session.dataset}" has no "{by}" to slice by. Choose from '
                f"{', '.join(known)}, or keep the column with ingest --keep."
            )
        if count > MOST:
            raise UsageError(f'"{by}" has {count:,} values, and --by takes at most {MOST}.')


def stored(session: Session, of: Of) -> dict[str, list[str]]:
    """The slices of each column that the dataset keeps, unless it has since outgrown the limit."""
    found = {by: _names(session, of, by) for by in catalog.settings(session)["sliced_by"] or ()}
    return {by: names for by, names in found.items() if 0 < len(names) <= MOST}


def outgrown(session: Session) -> list[str]:
    columns = catalog.settings(session)["sliced_by"] or ()
    return [by for by in columns if any(len(_names(session, of, by)) > MOST for of in _ALL)]


def _has(session: Session, by: str) -> bool:
    return any(session.first(f"{of}_slices", sliced_by=by) for of in _ALL)


def _names(session: Session, of: Of, by: str) -> list[str]:
    return list(session.counts(f"{of}_slices", "slice", sliced_by=by))
