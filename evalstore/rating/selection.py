"""Drawing the queries and topics to rate, in a seeded order that begins with those under way."""

from collections.abc import Sequence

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
        select key, begun from keyed
        qualify begun or row_number() over (order by begun desc, lot) <= :limit
        order by begun desc, lot
    """


def queries(session: Session, limit: int) -> dict[str, bool]:
    begun = f"select a from similarities {_MINE} and chosen = 'pooled'"
    source = f"splits {_MINE} and side = 'eval'"
    return dict(session.rows(_in_order(source, "article_id", begun), limit=limit))


def topics(
    session: Session,
    limit: int,
    rated: str,
    criteria: Sequence[str],
    systems: Sequence[str],
    fewest: int,
) -> dict[str, bool]:
    """Those with texts by so many of the systems, and with something to read them against unless
    none has. A topic is begun once the table `rated` has it under every criterion."""
    readable = f"from articles select topic {_MINE} union from reference_summaries select topic"
    source = f"""(
        select topic from summaries {_MINE} and text is not null
            and (:all or list_contains(:systems, system))
            and (topic in ({readable} {_MINE}) or not exists ({readable} {_MINE}))
        group by topic having count(*) >= :fewest
    )"""
    begun = f"""
        select topic from {rated} {_MINE} and not superseded and list_contains(:criteria, criterion)
        group by topic having count(distinct criterion) = len(:criteria)
    """
    values = {"criteria": list(criteria), "systems": [*systems, ""], "all": not systems}
    return dict(
        session.rows(_in_order(source, "topic", begun), limit=limit, fewest=fewest, **values)
    )
