"""Two entrants' values side by side, item by item, with the texts behind them."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.store.results import Key
from evalstore.store.session import Session

Texts = Mapping[str, pa.Array | pa.ChunkedArray]
"""Columns, by their names, with a text or NULL for each item."""
HEADING = 200
"""So many characters of a body stand for an article that has no title."""

_STORED = """
    with both_sides as (
        select
            item, any_value(higher_is_better) as higher_is_better,
            any_value(items.value) filter (entrant = :entrant) as a,
            any_value(items.value) filter (entrant = :rival) as b
        from items join results using (dataset, board, metric, criterion, entrant, run_id)
        where dataset = :dataset and board = :board and metric = :metric and criterion = :criterion
            and level = :level and level in ('', 'summary') and sliced_by = ''
            and entrant in (:entrant, :rival)
        group by item
    )
    select item, a, b, case when higher_is_better then b - a else a - b end as loss from both_sides
"""
_HEADINGS = f"""
    select {{by}} as item, arg_min(coalesce(title, left(body, {HEADING})), id) as text from articles
    where dataset = :dataset and {{by}} in (select item from wanted) group by all
"""


def stored(session: Session, key: Key, rival: str) -> pa.Table:
    """item, a, b and loss, from the items that `score` kept."""
    parts = {name: getattr(key, name) for name in ("board", "metric", "criterion", "level")}
    return session.table(_STORED, entrant=key.entrant, rival=rival, **parts)


def headings(session: Session, items: pa.Array, *, by: str) -> pa.ChunkedArray:
    """The title of each article, or of each topic's first. `by` is `id` or `topic`."""
    return looked_up(session, items, _HEADINGS.format(by=by))["text"]


def looked_up(session: Session, items: pa.Array, query: str, **values: object) -> pa.Table:
    """A query's rows in the order of the items. It reads them as `wanted`, and gives `item`."""
    with session.viewing("wanted", pa.table({"item": items})):
        rows = session.table(query, **values)
    return rows.take(pc.index_in(items, rows["item"].combine_chunks()))
