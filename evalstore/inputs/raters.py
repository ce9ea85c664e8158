"""Raters' names. One person keeps one spelling, whatever the case and width that they type."""

import unicodedata

from evalstore.errors import UsageError
from evalstore.formats.reading.problems import plain_spelling
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.session import Session

_LONGEST_NAME = 100


def rater_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise UsageError(f"A rater's name is 1 to {_LONGEST_NAME} printable characters.")
    return name


def stored_raters(session: Session) -> list[str]:
    named = (table for table in tables.TABLES.values() if table.naming("rater"))
    return sorted({name for table in named for name in session.counts(table, "rater") if name})


def take_stored_spellings(merge: Merge) -> None:
    known = stored_raters(merge.session)
    spellings = {plain_spelling(name): name for name in reversed(known)}
    incoming = merge.session.column("select distinct rater from incoming where rater is not null")
    for name in sorted({*incoming} - {*known}):
        if stored := spellings.get(plain_spelling(name)):
            merge.session.execute(
                "update incoming set rater = :stored where rater = :name", stored=stored, name=name
            )
            merge.notify(f'The rater "{name}" is taken to be "{stored}".')
