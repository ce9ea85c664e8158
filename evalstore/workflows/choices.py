"""`Store.choices` and `Store.changes`: the sentences that `score` ends with."""

import os

from evalstore.errors import UsageError
from evalstore.notes import LANGUAGES
from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.verdicts.changes import Change
from evalstore.verdicts.changes import changes as changes_of
from evalstore.verdicts.choices import Choice
from evalstore.verdicts.choices import choices as choices_of


def choices(database: Database, dataset: str | None, language: str, path: str) -> list[Choice]:
    """`path` is the store's, as the user named it."""
    _check(language)
    with database.reading() as session:
        return choices_of(session, catalog.datasets(session, dataset), language, _options(path))


def changes(database: Database, dataset: str | None, language: str, path: str) -> list[Change]:
    _check(language)
    found = []
    with database.reading() as session:
        for name in catalog.datasets(session, dataset):
            found += changes_of(session.on(name), language, _options(path))
    return found


def _check(language: str) -> None:
    if language not in LANGUAGES:
        raise UsageError(f"--language is {' or '.join(LANGUAGES)}.")


def _options(path: str) -> list[str]:
    """What a command needs in order to find the store."""
    is_usual = path == os.environ.get("EVALSTORE_DB", "evalstore.duckdb")
    return [] if is_usual else ["--db", path]
