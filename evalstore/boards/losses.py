"""The items on which one entrant lost to another, for `compare --items`, a gate and the report."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.board import Board
from evalstore.boards.evidence import Solo
from evalstore.jobs.runner import Runner
from evalstore.stats.significance import rounded
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session

_TEXTS = ("about", "a_text", "b_text", "a_explanation", "b_explanation")
SCHEMA = pa.schema(
    dict.fromkeys(("metric", "within", "item"), pa.string())
    | dict.fromkeys(("a", "b", "loss"), pa.float64())
    | dict.fromkeys(_TEXTS, pa.string())
)


def every_item(session: Session, board: Board, key: Key, rival: str) -> pa.Table:
    """One ranking's items: failed outputs, then the largest losses, then any with one value."""
    return _with_texts(session, board, key, rival, _in_order(session, board, key, rival))


def worst(session: Session, board: Board, key: Key, rival: str, count: int) -> pa.Table:
    """The first few of those that were lost, or on which only the rival has a value."""
    is_unknown = pc.field("a").is_null() & pc.field("b").is_valid()
    is_lost = pc.field("has_failed") | is_unknown | (pc.field("loss") > 0)
    lost = _in_order(session, board, key, rival).filter(is_lost)
    return _with_texts(session, board, key, rival, lost[:count])


class Extremes(NamedTuple):
    """How the items went for the first of two entrants, and the clearest of them."""

    losses: pa.Table
    wins: pa.Table
    lost: int
    won: int
    tied: int
    shared: int
    """How many items have a value for both."""


def extremes(session: Session, board: Board, key: Key, rival: str, count: int) -> Extremes:
    """Up to `count` items that were lost, and as many that were won, the widest gap first."""
    items = _in_order(session, board, key, rival)
    has_failed, loss = pc.field("has_failed"), pc.field("loss")
    lost = items.filter(has_failed | (loss > 0))
    won = items.filter(~has_failed & (loss < 0))
    won = won.sort_by([("loss", "ascending"), ("item", "ascending")])
    losses = lost[:count]
    shown = _with_texts(session, board, key, rival, pa.concat_tables([losses, won[:count]]))
    tied = len(items.filter(~has_failed & (loss == 0)))
    shared = len(items.filter(loss.is_valid()))
    wins = shown[len(losses) :]
    return Extremes(shown[: len(losses)], wins, len(lost), len(won), tied, shared)


def beyond_bar(
    session: Session, board: Board, solo: Solo, bar: float, *, is_floor: bool, count: int
) -> pa.Table:
    """The few items of one entrant that are furthest on the wrong side of a bar."""
    key = solo.key
    items = board.items_of(session, key, key.entrant)
    values = solo.sign * items["a"].to_numpy()
    losses = rounded(bar - values if is_floor else values - bar)
    items = pa.table({"item": items["item"], "a": values, "loss": losses}).filter(losses > 0)
    items = items.sort_by([("loss", "descending"), ("item", "ascending")])[:count]
    rows = _with_texts(session, board, key, key.entrant, items)
    for name in ("b_text", "b_explanation"):
        rows = rows.set_column(SCHEMA.get_field_index(name), name, pa.nulls(len(rows), pa.string()))
    return rows


def with_outputs(runner: Runner, board: Board, key: Key, rival: str, rows: pa.Table) -> pa.Table:
    """Rows of one ranking, with the texts that the board has to make for them."""
    if not len(rows):
        return rows
    for name, texts in board.outputs_of(runner, key, rival, rows["item"].combine_chunks()).items():
        rows = rows.set_column(SCHEMA.get_field_index(name), name, texts)
    return rows


def _in_order(session: Session, board: Board, key: Key, rival: str) -> pa.Table:
    items = board.items_of(session, key, rival)
    losses = rounded(items["loss"].to_numpy())
    items = items.drop_columns("loss").append_column("loss", pa.array(losses, from_pandas=True))
    if "has_failed" not in items.column_names:
        items = items.append_column("has_failed", pa.repeat(False, len(items)))
    if key.sliced_by and (of := board.slices_of(key)):
        slices = Reader(session).slices(of, key.sliced_by).filter(pc.field("slice") == key.slice)
        members = slices["members"].combine_chunks().flatten()
        owners = items["topic" if "topic" in items.column_names else "item"]
        items = items.filter(pc.is_in(owners, members))
    return items.sort_by(
        [("has_failed", "descending"), ("loss", "descending"), ("item", "ascending")]
    )


def _with_texts(session: Session, board: Board, key: Key, rival: str, items: pa.Table) -> pa.Table:
    if not len(items):
        return SCHEMA.empty_table()
    columns = {field.name: pa.nulls(len(items), field.type) for field in SCHEMA}
    columns |= {name: items[name] for name in items.column_names}
    columns |= board.texts_of(session, key, rival, items["item"].combine_chunks())
    columns["metric"] = pa.repeat(key.metric, len(items))
    columns["within"] = pa.repeat(pa.scalar(key.criterion or None, pa.string()), len(items))
    return pa.table({name: columns[name] for name in SCHEMA.names}).cast(SCHEMA)
