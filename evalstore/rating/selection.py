"""Drawing the queries and topics to rate, in a seeded order that begins with those under way."""

from collections.abc import Sequence

from evalstore.store.session import Session

_IN_DATASET = "where dataset = :dataset"
_READABLE = f"""
    select topic from articles {_IN_DATASET}
    union select topic from reference_summaries {_IN_DATASET}
"""


def queries(session: Session, limit: int, counted: Sequence[str]) -> dict[str, bool]:
    """The evaluated articles to use as queries, each with whether it is begun.

    `counted` are those on the board already.
    """
    candidates = f"splits {_IN_DATASET} and side = 'eval'"
    begun = f"""
        select a from similarities {_IN_DATASET} and chosen = 'pooled'
        union select unnest(:counted)
    """
    query = _in_order(candidates, "article_id", begun)
    return dict(session.rows(query, limit=limit, counted=[*counted, ""]))


def topics(
    session: Session,
    limit: int,
    rated: str,
    criteria: Sequence[str],
    systems: Sequence[str],
    fewest: int,
) -> dict[str, bool]:
    """The topics to rate, each with whether the table `rated` has it under every criterion.

    A topic needs texts by at least `fewest` of the systems. It needs a source or a reference too,
    unless no topic has one.
    """
    candidates = f"""(
        select topic from outputs {_IN_DATASET} and text != '' and not has_lapsed
            and list_contains(:systems, entrant)
            and (topic in ({_READABLE}) or not exists ({_READABLE}))
        group by topic having count(distinct entrant) >= :fewest
    )"""
    begun = f"""
        select topic from {rated} {_IN_DATASET}
            and not superseded and list_contains(:criteria, criterion)
        group by topic having count(distinct criterion) = len(:criteria)
    """
    rows = session.rows(
        _in_order(candidates, "topic", begun),
        limit=limit,
        fewest=fewest,
        criteria=list(criteria),
        systems=[*systems, ""],
    )
    return dict(rows)


def _in_order(candidates: str, key: str, begun: str) -> str:
    """SQL for the keys that are begun, then others in a seeded order, up to `:limit` in all."""
    return f"""
        with keyed as (
            select distinct {key} as key, {key} in ({begun}) as begun,
                md5((select seed from datasets {_IN_DATASET}) || ' judge ' || {key}) as lot
            from {candidates}
        )
        select key, begun from keyed
        qualify begun or row_number() over (order by begun desc, lot) <= :limit
        order by begun desc, lot
    """
