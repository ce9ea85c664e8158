"""Drawing the queries and topics to rate, in a seeded order that begins with those under way."""

from evalstore.store import tables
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
    source = f"""summaries {_MINE} and text is not null and (
        topic in ({readable} {_MINE}) or not exists ({readable} {_MINE})
    )"""
    begun = f"select topic from judgments {_MINE}"
    return session.column(_in_order(source, "topic", begun), limit=limit)


def raters(session: Session) -> list[str]:
    rated = (tables.judgments, tables.similarities)
    return sorted({name for table in rated for name in session.counts(table, "rater") if name})
