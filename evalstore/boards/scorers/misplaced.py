"""The judged summaries that one scorer places further from people's rating than another does."""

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
        select topic, system, avg(case when lower_is_better then -value else value end) as merit
        from judgments left join criterion_traits using (dataset, criterion)
        where dataset = :dataset and criterion = :criterion group by all
    ),
    scored as (
        select
            topic, system,
            any_value(coalesce(held_out, value)) filter (scorer = :entrant) as a,
            any_value(coalesce(held_out, value)) filter (scorer = :rival) as b
        from score_states where dataset = :dataset and scorer in (:entrant, :rival) group by all
    )
    select
        {_ITEM} as item, topic, a, b,
        abs({_place("a")} - {_place("merit")}) - abs({_place("b")} - {_place("merit")}) as loss
    from rated join scored using (topic, system) where a is not null and b is not null
    window peers as (partition by case when :level = 'within' then system end)
"""
_TEXTS = f"""
    select {_ITEM} as item, text from summaries
    where dataset = :dataset and {_ITEM} in (from wanted)
"""
_RATINGS = f"""
    select {_ITEM} as item, 'people gave it ' || round(avg(value), 2) as rating from judgments
    where dataset = :dataset and criterion = :criterion and {_ITEM} in (from wanted) group by all
"""
_EXPLANATIONS = f"""
    select {_ITEM} as item, explanation from score_states
    where dataset = :dataset and scorer = :scorer and {_ITEM} in (from wanted)
"""


def summaries(session: Session, key: Key, rival: str) -> pa.Table:
    """item, topic, both scores, and as `loss` how much further off the first one's place is."""
    return session.table(
        _SUMMARIES, criterion=key.criterion, level=key.level, entrant=key.entrant, rival=rival
    )


def texts(session: Session, key: Key, rival: str, items: pa.Array) -> Texts:
    """People's rating, the summary, which is the same on both sides, and each scorer's reason."""
    ratings = item_pairs.looked_up(session, items, _RATINGS, criterion=key.criterion)
    summary = item_pairs.looked_up(session, items, _TEXTS)["text"]
    columns = {"about": ratings["rating"], "a_text": summary, "b_text": summary}
    for side, scorer in (("a", key.entrant), ("b", rival)):
        reasons = item_pairs.looked_up(session, items, _EXPLANATIONS, scorer=scorer)
        columns[f"{side}_explanation"] = reasons["explanation"]
    return columns
