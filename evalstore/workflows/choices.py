"""`Store.choices`: the verdicts in the sentences that `score` ends with."""

import os

from evalstore.errors import UsageError
from evalstore.notes import LANGUAGES
from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.verdicts.choices import Choice
from evalstore.verdicts.choices import choices as of_dataset


def choices(database: Database, dataset: str | None, language: str, path: str) -> list[Choice]:
    """`path` is the store's, as the user named it."""
    if language not in LANGUAGES:
        raise UsageError(f"--language is {' or '.join(LANGUAGES)}.")
    is_usual = path == os.environ.get("EVALSTORE_DB", "evalstore.duckdb")
    options = [] if is_usual else ["--db", path]
    with database.reading() as session:
        names = catalog.datasets(session, dataset)
        return [
            choice for name in names for choice in of_dataset(session.on(name), language, options)
        ]
