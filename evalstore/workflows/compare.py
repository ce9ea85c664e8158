"""`compare`: a verdict on two entrants, from the boards' own statistics."""

from itertools import groupby

import numpy as np
import pyarrow as pa

from evalstore.boards.board import Board
from evalstore.boards.evidence import Pair
from evalstore.boards.pairs import pairs
from evalstore.boards.requests import Asked
from evalstore.jobs.runner import Runner
from evalstore.notes import joined, worded
from evalstore.stats.significance import holm

_SCHEMA = pa.schema(
    dict.fromkeys(("metric", "within"), pa.string())
    | dict.fromkeys(("a", "b", "difference", "ci_low", "ci_high", "p"), pa.float64())
    | {"n": pa.int64()}
    | dict.fromkeys(("verdict", "sliced_by", "slice", "note"), pa.string())
)


def compare(runner: Runner, asked: Asked) -> pa.Table:
    """The verdicts on one column's slices are corrected for their number, by Holm's method."""
    board, all_pairs = pairs(runner, asked)
    rows = []
    for _, group in groupby(all_pairs, key=lambda pair: pair.key._replace(slice="")):
        of_column = list(group)
        differing = holm(np.array([pair.versus.gap.p for pair in of_column], float))
        for pair, differs in zip(of_column, differing, strict=True):
            verdict = _verdict(board, pair, asked.names, differs)
            if remarks := worded(joined(pair.versus.caveat, pair.remarks)):
                verdict += f" ({remarks})"
            rows.append(pair.as_row() | {"verdict": verdict})
    return pa.Table.from_pylist(rows, _SCHEMA)


def _verdict(board: Board, pair: Pair, names: tuple[str, str], differs: bool) -> str:
    a, b, gap = pair.versus.a, pair.versus.b, pair.versus.gap
    if pair.finding:
        return pair.finding.worded()
    if gap.value is None:
        return f"not comparable: {a.note if a.value is None else b.note}"
    first_leads = (gap.value > 0) == pair.higher_is_better
    leader = names[0] if first_leads else names[1]
    if gap.p is None:
        return f"{leader} is ahead, untested" if gap.value else "equal, untested"
    if differs:
        return f"{leader} {board.lead(pair.key, pair.higher_is_better)}"
    return "cannot be told apart"
