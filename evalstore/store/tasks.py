"""What the rating tasks read: the texts to show, and the ratings that already count."""

from collections.abc import Sequence
from typing import Any

from evalstore.store import artifacts
from evalstore.store.session import Session

_MINE = "where dataset = :dataset"


def _in_order(source: str, key: str, begun: str) -> str:
    """Those that are begun, then others in a seeded order, up to `:limit` in all."""
    return f"""
        with keyed as (
            select distinct {key} as key, {key} in ({begun}) as begun,
                md5((select seed from datasets {_MINE}) || ' judge ' || {key}) as lot
            from {source}
        )
        select key from keyed
        qualify begun or row_number() over (order by begun desc, lot) <= :limit
        order by begun desc, lot
    """


def queries(session: Session, limit: int) -> list[str]:
    begun = f"select a from similarities {_MINE} and chosen = 'pooled'"
    source = f"splits {_MINE} and side = 'eval'"
    return session.column(_in_order(source, "article_id", begun), limit=limit)


def topics(session: Session, limit: int) -> list[str]:
    """Only topics that have something to read a summary against, unless none has."""
    readable = f"from articles select topic {_MINE} union from reference_summaries select topic"
    source = f"""summaries {_MINE} and (
        topic in ({readable} {_MINE}) or not exists ({readable} {_MINE})
    )"""
    begun = f"select topic from judgments {_MINE}"
    return session.column(_in_order(source, "topic", begun), limit=limit)


def articles(session: Session, column: str, keys: Sequence[str]) -> list[Any]:
    """The articles whose `id` or `topic` is among the keys."""
    return session.rows(
        "select id, topic, title, body, text_digest from articles "
        f"{_MINE} and {column} in (select unnest(cast(:keys as varchar[]))) order by id",
        keys=list(keys),
    )


def of_topics(session: Session, table: str, topics: Sequence[str]) -> list[Any]:
    """Rows of `summaries`, `reference_summaries` or `judgments`."""
    return session.rows(
        f"from {table} {_MINE} and topic in (select unnest(cast(:topics as varchar[]))) "
        "order by all",
        topics=list(topics),
    )


def similarities(session: Session) -> list[Any]:
    return session.rows(f"from similarities {_MINE}")


def raters(session: Session) -> list[str]:
    return session.column(
        f"select rater from stored_judgments {_MINE} and rater is not null "
        f"union select rater from stored_similarities {_MINE} and rater is not null order by 1"
    )


def share_judgments(session: Session) -> int:
    """Give an unrated summary the ratings of the same text by another system. Returns how many.

    No rater is asked about one text twice, so it could not be rated in any other way.
    """
    shared = session.value(
        f"""
        insert into stored_judgments by name
        select rated.* replace (twins.system as system), false as superseded
        from (from judgments {_MINE}) as rated
        join summaries as twins using (dataset, topic, text_digest)
        where (rated.topic, twins.system, criterion)
            not in (select (topic, system, criterion) from judgments {_MINE})
        qualify rated.system
            = min(rated.system) over (partition by rated.topic, twins.system, criterion)
        """
    )
    artifacts.refresh(session, *artifacts.TOUCHED_BY["judgments"])
    return int(shared)
