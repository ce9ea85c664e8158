"""`Store.choices` and `Store.changes`: the sentences that `score` ends with."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from evalstore.errors import UsageError
from evalstore.notes import LANGUAGES
from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.store.session import Session
from evalstore.verdicts.changes import Change
from evalstore.verdicts.changes import changes as changes_of
from evalstore.verdicts.choices import Choice
from evalstore.verdicts.choices import choices as choices_of

T = TypeVar("T")


def choices(database: Database, dataset: str | None, language: str, path: str) -> list[Choice]:
    """`path` is the store's, as the user named it."""
    return _of_each_dataset(choices_of, database, dataset, language, path)


def changes(database: Database, dataset: str | None, language: str, path: str) -> list[Change]:
    return _of_each_dataset(changes_of, database, dataset, language, path)


def _of_each_dataset(
    read: Callable[[Session, str, Sequence[str]], list[T]],
    database: Database,
    dataset: str | None,
    language: str,
    path: str,
) -> list[T]:
    if language not in LANGUAGES:
        raise UsageError(f"--language is {' or '.join(LANGUAGES)}.")
    is_usual = path == os.environ.get("EVALSTORE_DB", "evalstore.duckdb")
    options = [] if is_usual else ["--db", path]
    with database.reading() as session:
        names = catalog.datasets(session, dataset)
        return [found for name in names for found in read(session.on(name), language, options)]
