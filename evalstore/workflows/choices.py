"""`Store.choices`: what to take and how sure that is, as `score` ends with it."""

from evalstore.store import catalog
from evalstore.store.database import Database
from evalstore.verdicts.choice import Choice
from evalstore.verdicts.choices import choose
from evalstore.verdicts.rankings import read
from evalstore.verdicts.words import Words


def choices(database: Database, dataset: str | None, language: str) -> list[Choice]:
    say = Words(language)
    with database.reading() as session:
        by_dataset = read(session, catalog.datasets(session, dataset), say)
        return [
            choice
            for name, rankings in by_dataset.items()
            for choice in choose(session.on(name), rankings, say)
        ]
