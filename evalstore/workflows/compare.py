"""`compare`: a verdict on two entrants, from the boards' own statistics."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow as pa

from evalstore.boards import losses
from evalstore.boards.board import Board
from evalstore.boards.choosing import Places, with_versions
from evalstore.boards.evidence import Pair
from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.notes import joined, worded
from evalstore.stats.significance import holm
from evalstore.store.results import Key

_SCHEMA = pa.schema(
    dict.fromkeys(("metric", "within"), pa.string())
    | dict.fromkeys(("a", "b", "difference", "ci_low", "ci_high", "p"), pa.float64())
    | {"n": pa.int64()}
    | dict.fromkeys(("verdict", "sliced_by", "slice", "note"), pa.string())
)


def compare(runner: Runner, asked: Asked) -> pa.Table:
    """The verdicts on one column's slices are corrected for their number, by Holm's method."""
    with runner.reading(asked.dataset) as session:
        asked = with_versions(session, asked)
        places = Places(session, asked)
        keys = _rankings(places, asked)
        asked = replace(asked, by=places.columns(keys))
    board = places.board
    all_pairs = Rivalry(runner, board, asked, keys).with_slices(keys, asked.names[1])
    all_pairs = board.with_asides(runner, asked, all_pairs)
    rows = []
    for _, group in groupby(all_pairs, key=lambda pair: pair.key._replace(slice="")):
        of_column = list(group)
        differing = holm(np.array([pair.versus.gap.p for pair in of_column], float))
        for pair, differs in zip(of_column, differing, strict=True):
            verdict = _verdict(board, pair, asked.names, differs)
            if remarks := worded(joined(pair.versus.caveat, pair.blocks, pair.remarks)):
                verdict += f" ({remarks})"
            rows.append(pair.as_row() | {"verdict": verdict})
    return pa.Table.from_pylist(rows, _SCHEMA)


def items(runner: Runner, asked: Asked) -> pa.Table:
    """The items under each ranking, with the first entrant's largest losses first."""
    if asked.by:
        raise UsageError("--items lists the whole dataset. Leave --by out.")
    with runner.reading(asked.dataset) as session:
        asked = with_versions(session, asked)
        places = Places(session, asked)
        keys = _rankings(places, asked)
        parts = [losses.every_item(session, places.board, key, asked.names[1]) for key in keys]
    if not any(map(len, parts)):
        names = ", ".join(dict.fromkeys(key.ranking for key in keys)) or "that"
        raise UsageError(
            f"These have no items under {names}. The view item_values has the metrics that do."
        )
    return pa.concat_tables(
        losses.with_outputs(runner, places.board, key, asked.names[1], rows)
        for key, rows in zip(keys, parts, strict=True)
    )


def _rankings(places: Places, asked: Asked) -> list[Key]:
    keys = places.by_options()
    places.refuse_outdated(keys, asked.names)
    return keys


def _verdict(board: Board, pair: Pair, names: tuple[str, ...], differs: bool) -> str:
    a, b, gap = pair.versus.a, pair.versus.b, pair.versus.gap
    if pair.finding:
        return pair.finding.worded()
    if gap.value is None:
        return f"not comparable: {a.note if a.value is None else b.note}"
    first_leads = (gap.value > 0) == pair.higher_is_better
    leader = names[0] if first_leads else names[1]
    if gap.p is None:
        return f"{leader} is ahead, untested" if gap.value else "equal, untested"
    if differs and not pair.may_be_explained_away:
        return f"{leader} {board.lead(pair.key, pair.higher_is_better)}"
    return "cannot be told apart"
