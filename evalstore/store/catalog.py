"""What a store holds: its datasets, their contents, and their entrants with the state of each."""

import json
from dataclasses import dataclass
from typing import Any

from evalstore.errors import UsageError
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.states import State

BM25 = "bm25"
"""The entrant that searches by words. It is no vector set."""
LANGUAGE = "language"
"""The label that gives a text's language."""
HOLDERS = """(
    select topic, text_digest, arg_min(system, (earlier, system)) as holder
    from (
        select dataset, topic, system, text_digest, false as earlier from summaries
        union all select dataset, topic, system, text_digest, true from earlier_summaries
    )
    where dataset = :dataset group by all
)"""
"""A blind rating is stored once, under a system that wrote the text. It counts for all that did."""


def datasets(session: Session, only: str | None = None) -> list[str]:
    """Every dataset, or the named one."""
    names = list(session.on("").counts(tables.datasets, "dataset"))
    if only is not None and only not in names:
        raise UsageError(f'There is no dataset "{only}". {_choices(names)}')
    return names if only is None else [only]


def one_dataset(session: Session, only: str | None) -> str:
    names = datasets(session, only)
    if len(names) != 1:
        raise UsageError(f"Name a dataset with --dataset. {_choices(names)}")
    return names[0]


def _choices(names: list[str]) -> str:
    return f"The store holds {', '.join(names)}." if names else "The store is empty."


def settings(session: Session) -> dict[str, Any]:
    return session.records(session.select(tables.datasets))[0]


@dataclass(frozen=True)
class Contents:
    """How many of each thing a dataset has."""

    language: str
    articles: int
    titles: int
    bodies: int
    categories: int
    tagged: int
    """Articles with several tags."""
    titled: int
    """Articles with both a title and a body."""
    similarities: int
    pooled: int
    summaries: int
    texts: int
    """Summaries that have one."""
    sources: int
    """Articles whose topic has a summary."""
    references: int
    relevant: int
    related: int


def contents(session: Session) -> Contents:
    mine = "where dataset = :dataset"
    parts = (
        f"language from datasets {mine}",
        f"""count(*), count(title), count(body), count(distinct category),
            count(*) filter (len(tags) > 1), count(*) filter (title not null and body not null)
            from articles {mine}""",
        f"count(*), count(*) filter (chosen = 'pooled') from stored_similarities {mine}",
        f"count(*), count(text) from summaries {mine}",
        f"count(*) from articles semi join summaries using (dataset, topic) {mine}",
        f"count(*) from reference_summaries {mine}",
        f"count(*) from relevance {mine} and value > 0",
        f"count(*) from related {mine}",
    )
    # Each gives one row. A cross join would spend most of its time choosing their order.
    (row,) = session.rows("from " + " positional join ".join(f"(select {p})" for p in parts))
    return Contents(*row)


def languages(session: Session) -> list[str]:
    """The dataset's own, then any others that its articles and topics are in."""
    ((usual, *others),) = session.rows(
        """
        select
            language,
            (select list(distinct language) from articles where dataset = :dataset),
            (select list(distinct language) from topic_languages where dataset = :dataset)
        from datasets where dataset = :dataset
        """
    )
    return [usual, *sorted({code for some in others for code in some or ()} - {usual, None})]


def criteria(session: Session) -> list[str]:
    """Every criterion, also one whose judgments no longer count."""
    return list(session.counts(tables.judgments, "criterion"))


def preferred(session: Session) -> list[str]:
    """The criteria on which people have chosen between summaries."""
    return list(session.counts(tables.preferences, "criterion"))


def borrowers(session: Session) -> list[str]:
    """The datasets that use a scorer which was fitted on another."""
    return list(session.on("").counts(tables.scorers, "dataset", kind="borrowed"))


def baselines(session: Session) -> dict[str, list[str]]:
    """By board. The others should beat the first of these that a ranking has."""
    tfidf = session.select(tables.vector_sets, "vector_set", method="tfidf", order_by="position")
    return {"scorers": ["length"], "vectors": [BM25, *session.column(tfidf)[:1]]}


def systems(session: Session) -> dict[str, int]:
    """How many summaries each system has."""
    return session.counts(tables.summaries, "system")


def headings(session: Session, ids: list[str], length: int) -> dict[str, tuple[str, str | None]]:
    """Each article's title, or else the start of its body, and its category."""
    rows = session.rows(
        "select id, coalesce(title, left(body, :length)), category from articles "
        "where dataset = :dataset and id in (select unnest(cast(:ids as varchar[])))",
        ids=ids,
        length=length,
    )
    return {id_: (title, category) for id_, title, category in rows}


@dataclass(frozen=True)
class Entrant:
    """A vector set, a scorer or a generated system."""

    name: str
    method: str
    """The embedder, the kind of scorer, or the system's θ."""
    recipe: dict[str, Any]
    """Empty for what was imported, and for a scorer."""
    state: State
    note: str | None


def vector_sets(session: Session) -> dict[str, Entrant]:
    return _entrants(
        session,
        """
        select
            vector_set, method, recipe,
            if(recipe is null, 'imported', coalesce(state, 'pending')), note
        from vector_sets left join run_states using (run_id) where dataset = :dataset
        """,
    )


# An entrant that is made item by item is in the state of its neediest item.
_OF_ITEMS = """
    with counted as (
        select {entrant}, state, min(note) as note, count(*) as items,
            sum(count(*)) over (partition by {entrant}) as total
        from {view} where dataset = :dataset group by {entrant}, state
    ),
    neediest as (
        from counted qualify 1 = row_number() over (
            partition by {entrant}
            order by list_position(['outdated', 'pending', 'failed', 'done', 'skipped'], state)
        )
    )
    select
        {entrant}, {columns},
        if(items < total and state != 'done', format('{{:,}} of {{:,}} ', items, total::bigint), '')
            || note
    from {table} left join neediest using ({entrant}) where dataset = :dataset
"""


def summarizers(session: Session) -> dict[str, Entrant]:
    columns = "coalesce(theta, ''), recipe, coalesce(state, 'skipped')"
    names = {"entrant": "system", "view": "writing_states", "table": "summarizers"}
    return _entrants(session, _OF_ITEMS.format(columns=columns, **names))


def scorers(session: Session) -> dict[str, Entrant]:
    columns = "kind, null, if(kind = 'imported', kind, coalesce(state, 'skipped'))"
    names = {"entrant": "scorer", "view": "score_states", "table": "scorers"}
    return _entrants(session, _OF_ITEMS.format(columns=columns, **names))


def _entrants(session: Session, query: str) -> dict[str, Entrant]:
    return {
        name: Entrant(name, method, json.loads(recipe or "{}"), State(state), note)
        for name, method, recipe, state, note in session.rows(f"{query} order by 1")
    }


def last_run(session: Session, kind: str) -> Any:
    """The method, note, details and state of the last run of that kind; None if there is none."""
    rows = session.rows(
        """
        select method, runs.note, details, state from runs join run_states using (run_id)
        where dataset = :dataset and kind = :kind order by runs.rowid desc limit 1
        """,
        kind=kind,
    )
    return rows[0] if rows else None


def is_due(session: Session, kind: str) -> bool:
    """Whether a job that a dataset has one of is yet to run, or has to run again."""
    last = last_run(session, kind)
    return not last or State(last.state).due
