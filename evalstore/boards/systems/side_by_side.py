"""Two systems' summaries of each topic, with their values and a judge's reasons."""

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards import item_pairs
from evalstore.boards.item_pairs import Texts
from evalstore.boards.systems.sources import assistants
from evalstore.store import tables
from evalstore.store.results import Key
from evalstore.store.session import Session

_MEETINGS = """
    with shares as (
        select topic as item, avg(case when a = :entrant then value else 1 - value end) as won
        from preferences
        where dataset = :dataset and criterion = :criterion
            and :entrant in (a, b) and :rival in (a, b)
        group by topic
    )
    select item, won as a, 1 - won as b, 1 - 2 * won as loss from shares
"""
# The topics on which the first system has no output, or an empty one, and its rival has one.
_FAILED = """
    select topic from summaries
    where dataset = :dataset and system = :rival and text is distinct from ''
    except select topic from summaries
    where dataset = :dataset and system = :entrant and text is distinct from ''
"""
_SUMMARIES = """
    select topic as item, text from summaries
    where dataset = :dataset and system = :system and topic in (from wanted)
"""
_EXPLANATIONS = """
    select topic as item, explanation from score_states
    where dataset = :dataset and system = :system and scorer = :scorer and topic in (from wanted)
"""


def items(session: Session, key: Key, rival: str, *, is_cost: bool) -> pa.Table:
    """item, a, b and loss; and `has_failed`, where a has no output and so no loss to give."""
    family, _, criterion = key.metric.partition(":")
    names = {"entrant": key.entrant, "rival": rival}
    if family == "preferred":
        pairs = session.table(_MEETINGS, criterion=criterion, **names)
    elif family == "assisted":
        # A person wants the ratings that were given, and not their corrections.
        pairs = item_pairs.stored(session, key._replace(metric=f"human:{criterion}"), rival)
    else:
        pairs = item_pairs.stored(session, key, rival)
    if is_cost:
        return pairs
    failed = session.table(_FAILED, **names)["topic"].combine_chunks()
    unlisted = failed.filter(pc.invert(pc.is_in(failed, pairs["item"].combine_chunks())))
    pairs = pa.concat_tables([pairs, pa.table({"item": unlisted})], promote_options="default")
    is_lost = pc.is_in(pairs["item"], failed)
    if family != "preferred":
        is_lost = pc.and_(is_lost, pc.is_null(pairs["loss"]))
    return pairs.append_column("has_failed", is_lost)


def texts(session: Session, key: Key, rival: str, topics: pa.Array) -> Texts:
    columns = {"about": item_pairs.headings(session, topics, by="topic")}
    judge = _judge(session, key.metric)
    for side, system in (("a", key.entrant), ("b", rival)):
        summaries = item_pairs.looked_up(session, topics, _SUMMARIES, system=system)
        columns[f"{side}_text"] = summaries["text"]
        if judge:
            reasons = item_pairs.looked_up(
                session, topics, _EXPLANATIONS, system=system, scorer=judge
            )
            columns[f"{side}_explanation"] = reasons["explanation"]
    return columns


def _judge(session: Session, metric: str) -> str | None:
    """The scorer whose reasons explain a ranking: itself, or one that judges people's criterion."""
    if session.first(tables.scorers, scorer=metric):
        return metric
    criterion = metric.partition(":")[2]
    graders = session.counts(tables.graders, "scorer", criterion=criterion)
    return assistants(session).get(criterion) or min(graders, default=None)
