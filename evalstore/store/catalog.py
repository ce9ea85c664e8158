"""What a store holds: its datasets, and the contents of each."""

from dataclasses import dataclass
from typing import Any

from evalstore.errors import UsageError
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.states import State

LANGUAGE = "language"
"""The label that gives a text's language."""
HOLDERS = """(
    select topic, text_digest, arg_min(system, (earlier, system)) as holder
    from (
        select dataset, topic, system, text_digest, false as earlier from stored_summaries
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
    queries: int
    clicks: int
    searchers: int
    """Runs and fusions."""


def contents(session: Session) -> Contents:
    mine = "where dataset = :dataset"
    parts = (
        f"language from datasets {mine}",
        f"""count(*), count(title), count(body), count(distinct category),
            count(*) filter (len(tags) > 1), count(*) filter (title not null and body not null)
            from articles {mine}""",
        f"count(*), count(*) filter (chosen = 'pooled') from stored_similarities {mine}",
        f"count(*), count(text) from stored_summaries {mine}",
        f"count(*) from articles semi join stored_summaries using (dataset, topic) {mine}",
        f"count(*) from reference_summaries {mine}",
        f"count(*) from stored_relevance {mine} and value > 0 and not superseded",
        f"count(*) from related {mine}",
        f"count(*) from queries {mine}",
        f"count(*) from clicks {mine}",
        f"count(*) from searchers {mine}",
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


def systems(session: Session) -> dict[str, int]:
    """How many summaries each system has: of one that has versions, the latest."""
    return session.counts("outputs", "entrant", age=0)


def waking_summaries(session: Session) -> int:
    """How many summaries `score` works on: all but those of versions that rest."""
    return session.count(tables.summaries, "rests is not true")


def headings(session: Session, ids: list[str], length: int) -> dict[str, tuple[str, str | None]]:
    """Each article's title, or else the start of its body, and its category."""
    rows = session.rows(
        "select id, coalesce(title, left(body, :length)), category from articles "
        "where dataset = :dataset and id in (select unnest(cast(:ids as varchar[])))",
        ids=ids,
        length=length,
    )
    return {id_: (title, category) for id_, title, category in rows}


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
