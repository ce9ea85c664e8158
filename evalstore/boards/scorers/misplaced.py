"""The summaries behind two scorers' agreement with people, for `compare --items`."""

import pyarrow as pa

from evalstore.boards import item_pairs
from evalstore.boards.item_pairs import Texts
from evalstore.store.results import Key
from evalstore.store.session import Session

_ITEM = "topic || ' / ' || system"


def _place(value: str) -> str:
    """SQL for a summary's place from 0 to 1. Tied ones share the middle of theirs."""
    return f"""(
        1 + percent_rank() over (peers order by {value})
        - percent_rank() over (peers order by {value} desc)
    ) / 2"""


_SUMMARIES = f"""
    with rated as (
        select
            topic, system, avg(value) as rating,
            avg(case when lower_is_better then -value else value end) as merit
        from distinct_judgments left join criterion_traits using (dataset, criterion)
        where dataset = :dataset and criterion = :criterion group by all
    ),
    scored as (
        select
            topic, system,
            any_value(coalesce(held_out, value)) filter (scorer = :entrant) as a,
            any_value(coalesce(held_out, value)) filter (scorer = :rival) as b
        from score_states where dataset = :dataset and scorer in (:entrant, :rival) group by all
    ),
    placed as (
        select *, {_place("merit")} as by_people, {_place("a")} as by_a, {_place("b")} as by_b
        from rated join scored using (topic, system) where a is not null and b is not null
        window peers as (partition by case when :level = 'within' then system end)
    )
    select
        {_ITEM} as item, topic, a, b, abs(by_a - by_people) - abs(by_b - by_people) as loss,
        format(
            'people gave it {{:.3g}}, which is above {{:.0f}}% of the others; '
            || 'the two scores are above {{:.0f}}% and {{:.0f}}%',
            rating, 100 * by_people, 100 * by_a, 100 * by_b
        ) as about
    from placed
"""
_FAVOURITES = """
    select topic as item, system || ': ' || coalesce(text, '') as text, explanation
    from stored_summaries join (
        select dataset, topic, system, explanation from score_states
        where dataset = :dataset and scorer = :scorer and topic in (from wanted) and value not null
        qualify 1 = row_number() over (
            partition by topic order by coalesce(held_out, value) desc, system
        )
    ) using (dataset, topic, system)
"""
_TEXTS = f"""
    select {_ITEM} as item, text from stored_summaries
    where dataset = :dataset and {_ITEM} in (from wanted)
"""
_EXPLANATIONS = f"""
    select {_ITEM} as item, explanation from score_states
    where dataset = :dataset and scorer = :scorer and {_ITEM} in (from wanted)
"""


def summaries(session: Session, key: Key, rival: str) -> pa.Table:
    """item, topic, about, both scores, and as `loss` how much further off the first's place is."""
    return session.table(
        _SUMMARIES, criterion=key.criterion, level=key.level, entrant=key.entrant, rival=rival
    )


def texts(session: Session, key: Key, rival: str, items: pa.Array) -> Texts:
    """The summary, which is the same on both sides, and each scorer's reason."""
    summary = item_pairs.looked_up(session, items, _TEXTS)["text"]
    columns = {"a_text": summary, "b_text": summary}
    for side, scorer in (("a", key.entrant), ("b", rival)):
        reasons = item_pairs.looked_up(session, items, _EXPLANATIONS, scorer=scorer)
        columns[f"{side}_explanation"] = reasons["explanation"]
    return columns


def favourites(session: Session, key: Key, rival: str, topics: pa.Array) -> Texts:
    """For each topic, the summary that each scorer puts first, and its reason."""
    columns = {"about": item_pairs.headings(session, topics, by="topic")}
    for side, scorer in (("a", key.entrant), ("b", rival)):
        first = item_pairs.looked_up(session, topics, _FAVOURITES, scorer=scorer)
        columns |= {f"{side}_text": first["text"], f"{side}_explanation": first["explanation"]}
    return columns
