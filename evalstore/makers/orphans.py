"""Items that were made from things which are gone. They could never be renewed, so they go too."""

from collections.abc import Iterator
from typing import Any

from evalstore.makers import extractive
from evalstore.makers.scorers import catalogue
from evalstore.makers.scorers.scorer import Scorer
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.store.table import Table

Rows = tuple[Table, str, dict[str, Any]]
"""A table, and what picks some of its rows: SQL, and the values of columns."""
_WITHOUT_ARTICLES = "topic not in (select topic from articles where dataset = :dataset)"
_WITHOUT_A_SUMMARY = """
    (topic, text_digest) not in (
        select topic, text_digest from stored_summaries where dataset = :dataset
        union all select topic, text_digest from earlier_summaries where dataset = :dataset
    )
"""


def rows(session: Session) -> Iterator[Rows]:
    """The rows to go. Each is worked out once those before it have gone."""
    known = catalogue.read(session)
    has = catalog.contents(session)
    for system, recipe in extractive.recipes(session).items():
        # The recipe stays, so that the system comes back if what its θ lacks does.
        where = "true" if recipe.lacks(known, has) else _WITHOUT_ARTICLES
        yield tables.summaries, where, {"system": system}
        yield tables.written_topics, where, {"system": system}

    if by_llms := list(session.counts(tables.summarizers, "system", where="llm is not null")):
        yield tables.summaries, _WITHOUT_ARTICLES, {"system": by_llms}
        yield tables.written_topics, _WITHOUT_ARTICLES, {"system": by_llms}

    if names := _scorers_without_input(session, known):
        # A judge's recipe outlives its inputs, but that of a model which chooses does not.
        imported = session.counts(tables.scorers, "scorer", scorer=names, kind=tables.IMPORTED)
        yield tables.graders, "true", {"scorer": list(imported)}
        for table in (tables.scorers, tables.scores, tables.fitted_scores, tables.models):
            yield table, "true", {"scorer": names}
    yield tables.scores, _WITHOUT_A_SUMMARY, {}
    yield tables.features, _WITHOUT_A_SUMMARY, {}


def _scorers_without_input(session: Session, known: dict[str, Scorer]) -> list[str]:
    has = catalog.contents(session)
    imported = session.counts(tables.imported_scores, "scorer")
    imported |= session.counts(tables.model_preferences, "scorer")
    names = []
    for name, kind in session.find(tables.scorers, "scorer", "kind"):
        if kind == tables.IMPORTED:
            has_input = name in imported
        else:
            has_input = name in known and not known[name].lacks(has)
        if not has_input:
            names.append(name)
    return names
