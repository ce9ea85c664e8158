"""What was computed from things that are gone. It could never be renewed, so it goes too."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from evalstore import registry
from evalstore.store import catalog, results, tables
from evalstore.store.session import Session
from evalstore.store.tables import Table
from evalstore.workflows import slices
from evalstore.workflows.rater_board import rated_twice
from evalstore.workflows.summaries import scorers, values, writing
from evalstore.workflows.summaries.judged import PAIRWISE
from evalstore.workflows.vectors import items


def exist(session: Session) -> bool:
    return any(
        session.first(table, where=where, **equal) for table, where, equal in _rules(session)
    )


def remove(session: Session) -> None:
    for table, where, equal in _rules(session):
        session.retire(table, where, **equal)


def _among(columns: str, *sources: str) -> str:
    selects = (f"select {columns} from {source} where dataset = :dataset" for source in sources)
    return f"({columns}) in ({' union all '.join(selects)})"


def _rules(session: Session) -> Iterator[tuple[Table, str, dict[str, Any]]]:
    """Rows to go, each rule worked out once those before it have been applied."""
    known, has = scorers.catalogue(session), catalog.contents(session)
    for system, recipe in writing.recipes(session).items():
        # The recipe stays, so that the system comes back if what its θ lacks does.
        gone = "true" if recipe.lacks(known, has) else f"not {_among('topic', 'articles')}"
        yield from (
            (t, gone, {"system": system}) for t in (tables.summaries, tables.written_topics)
        )

    has, given = catalog.contents(session), session.counts(tables.imported_scores, "scorer")
    bereft = [
        name
        for name, kind in session.find(tables.scorers, "scorer", "kind")
        if (
            name not in given
            if kind == scorers.Imported.kind
            else name not in known or known[name].lacks(has) or not has.summaries
        )
    ]
    for table in (tables.scorers, tables.scores, tables.fitted_scores, tables.models):
        yield from [(table, "true", {"scorer": bereft})] if bereft else []
    yield tables.scores, f"not {_among('topic, text_digest', 'summaries', 'earlier_summaries')}", {}

    # Only what there is reason to doubt is looked into, since finding rated queries takes a while.
    measured, metrics = results.directions(session), registry.available(registry.Metric)
    possible = items.possible_metrics(session) if measured else {}
    kept = [name for name in measured if (name in possible if name in metrics else possible)]
    sets = [*catalog.vector_sets(session), catalog.BM25]
    stored, criteria = list(session.counts(tables.scorers, "scorer")), catalog.criteria(session)
    compared = catalog.preferred(session)
    valid = {
        "vectors": {"metric": kept, "entrant": sets},
        "metrics": {"criterion": kept, "entrant": kept},
        "scorers": {
            "criterion": [*criteria, *compared],
            "entrant": list(session.counts(tables.scorers, "scorer", is_cost=False)),
        },
        "raters": {"criterion": rated_twice(session)},
        "systems": {
            "metric": [*stored, *values.people(session)],
            "entrant": list(catalog.systems(session)),
        },
    }
    places = session.rows(
        session.select(tables.results, "board", "metric", "criterion", "entrant").distinct()
    )
    for board, columns in valid.items():
        for column, names in columns.items():
            if gone_names := {getattr(p, column) for p in places if p.board == board} - set(names):
                yield tables.results, "true", {"board": board, column: gone_names}
    if unrated := {p.criterion for p in places if p.board == "scorers"} - set(criteria):
        yield tables.results, f"metric != '{PAIRWISE}'", {"board": "scorers", "criterion": unrated}
    yield from _lost_slices(session, compared)
    for table in (tables.category_results, tables.neighbor_shares, tables.query_values):
        yield table, f"not {_among('run_id', 'results')}", {}
    yield tables.tiers, f"not {_among(', '.join(tables.PLACE), 'results')}", {}


def _lost_slices(
    session: Session, compared: list[str]
) -> Iterator[tuple[Table, str, dict[str, Any]]]:
    query = session.select(
        tables.results, "board", "metric", "sliced_by", "slice", where="sliced_by != ''"
    )
    if not (places := session.rows(query.distinct())):
        return
    stored, metrics = cache(partial(slices.stored, session)), registry.available(registry.Metric)
    lost = defaultdict[tuple[str, str, str], list[str]](list)
    for board, metric, by, name in places:
        of = "query" if metric in metrics and metrics[metric].needs == "queries" else "article"
        if name not in stored(of if board == "vectors" else "topic").get(by, ()):
            lost[board, by, name].append(metric)
    for (board, by, name), some in lost.items():
        yield (
            tables.results,
            "true",
            {"board": board, "metric": some, "sliced_by": by, "slice": name},
        )
    # Slices have this measure only for preferences.
    others = session.counts(tables.results, "criterion", metric=PAIRWISE).keys() - set(compared)
    yield tables.results, "sliced_by != ''", {"metric": PAIRWISE, "criterion": set(others)}
