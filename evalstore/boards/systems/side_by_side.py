"""Two systems' summaries of each topic, with their values and a judge's reasons."""

import numpy as np
import pyarrow as pa

from evalstore.boards import item_pairs
from evalstore.boards.item_pairs import Texts
from evalstore.boards.systems.gathering import one_ranking
from evalstore.boards.systems.sources import assistants
from evalstore.stats.observations import Preferences
from evalstore.store import tables, versions
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session

# Of several samples, the worst stands for its topic.
_SUMMARIES = """
    with scored as (
        select topic, system, explanation, case when is_cost then -value else value end as score
        from {scores} where dataset = :dataset
    ),
    rated as (
        select topic, system, avg(case when lower_is_better then -value else value end) as merit
        from counted_judgments left join criterion_traits using (dataset, criterion)
        where dataset = :dataset and criterion = :criterion group by all
    )
    select topic as item, text, explanation
    from stored_summaries
    left join scored using (topic, system)
    left join rated using (topic, system)
    where dataset = :dataset and list_contains(:series, system) and topic in (from wanted)
    qualify 1 = row_number() over (partition by topic order by text != '', merit, score, system)
"""


def items(session: Session, key: Key, rival: str) -> pa.Table:
    """item, a, b and loss; and `has_failed`, where a has no output and so no loss to give."""
    names = key.entrant, rival
    # A person wants the ratings that were given, and not their corrections.
    family, _, criterion = key.metric.partition(":")
    ranking = f"human:{criterion}" if family == "assisted" else key.metric
    means = one_ranking(Reader(session), ranking, names)
    places = [means.outputs.places[name] for name in names]
    observations = means.observations
    are_choices = isinstance(observations, Preferences)
    if are_choices and key.entrant != rival:
        observations = observations.among(places)

    a, b = (observations.judged(place, len(means.ids)) for place in places)
    loss = b - a if means.source.higher_is_better else a - b
    own, rivals = means.outputs.sound[places]
    has_failed = rivals & ~own & (np.isnan(loss) | are_choices) & (not means.source.is_cost)
    numbers = {"a": a, "b": b, "loss": loss}
    columns = {name: pa.array(values, from_pandas=True) for name, values in numbers.items()}
    rows = pa.table({"item": means.ids, **columns, "has_failed": has_failed})
    return rows.filter(~np.isnan(a) | ~np.isnan(b) | has_failed)


def texts(session: Session, key: Key, rival: str, topics: pa.Array) -> Texts:
    columns = {"about": item_pairs.headings(session, topics, by="topic")}
    is_scorer = session.first(tables.scorers, scorer=key.metric)
    criterion = "" if is_scorer else key.metric.partition(":")[2]
    scorer = key.metric if is_scorer else _judge(session, criterion)
    for side, system in (("a", key.entrant), ("b", rival)):
        series = versions.series_of(session, [system])
        query = _SUMMARIES.format(scores=versions.some_score_states(session, series))
        summaries = item_pairs.looked_up(
            session, topics, query, series=series, scorers=[scorer], criterion=criterion
        )
        columns[f"{side}_text"] = summaries["text"]
        columns[f"{side}_explanation"] = summaries["explanation"]
    return columns


def _judge(session: Session, criterion: str) -> str:
    """The scorer whose reasons explain people's ratings on a criterion. Empty if there is none."""
    graders = session.counts(tables.graders, "scorer", criterion=criterion)
    return assistants(session).get(criterion) or min(graders, default="")
