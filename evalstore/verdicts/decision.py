"""What a gate returns: its verdict, one line that says why, and a row for each check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from evalstore.boards.board import Board
from evalstore.notes import Note, Notes, joined, worded
from evalstore.stats.gate import GateVerdict
from evalstore.stats.significance import rounded
from evalstore.stats.student import ALPHA
from evalstore.store.results import Key
from evalstore.verdicts.bars import Bar
from evalstore.verdicts.checks import Check
from evalstore.verdicts.figures import percent
from evalstore.verdicts.to_rate import LACKING_RATINGS

Rows = TypeVar("Rows")
Other = TypeVar("Other")
Row = dict[str, Any]
PASS, FAIL, UNDECIDED = GateVerdict.PASS, GateVerdict.FAIL, GateVerdict.UNDECIDED
_EXIT_CODES = {PASS: 0, FAIL: 3, UNDECIDED: 4}
_CLAIMS = {
    PASS: "is no worse than",
    FAIL: "is worse than",
    UNDECIDED: "may or may not be worse than",
}
_BAR_CLAIMS = {
    "at_least": {PASS: "is at least", FAIL: "is under", UNDECIDED: "may or may not be under"},
    "at_most": {PASS: "is at most", FAIL: "is over", UNDECIDED: "may or may not be over"},
}
_MOST_NAMED = 5
_SCHEMA = pa.schema(
    dict.fromkeys(("metric", "within", "sliced_by", "slice"), pa.string())
    | dict.fromkeys(("candidate", "baseline", "difference", "low", "high"), pa.float64())
    | {"n": pa.int64(), "more": pa.int64(), "verdict": pa.string(), "note": pa.string()}
    | dict.fromkeys(("margin", "at_least", "at_most"), pa.float64())
    | {"evidence": pa.string(), "in_the_way": pa.bool_()}
    | dict.fromkeys(("check", "facts"), pa.string())
)


@dataclass(frozen=True)
class Decision(Generic[Rows]):
    """It is true only if the candidate passed."""

    verdict: GateVerdict
    message: str
    """One line."""
    checks: Rows
    """A row for each ranking, slice and bar. `in_the_way` marks those that forbid a pass."""
    items: Rows
    """Unless it passed, the items that lost most, with the columns of `compare --items`."""
    candidate: str
    baseline: str | None
    margin: float | None
    """The margin, if all rankings had the same."""

    @property
    def names(self) -> list[str]:
        return [self.candidate] if self.baseline is None else [self.candidate, self.baseline]

    def __bool__(self) -> bool:
        return self.verdict == PASS

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]

    def converted(self, convert: Callable[[Rows], Other]) -> "Decision[Other]":
        """The same with its tables in another form."""
        tables: dict[str, Any] = {"checks": convert(self.checks), "items": convert(self.items)}
        return Decision(**vars(self) | tables)


def deciding(tests: Sequence[Check | Bar]) -> tuple[GateVerdict, list[Check | Bar]]:
    """The gate's verdict, and the checks and bars that it is for."""
    if failed := [test for test in tests if test.verdict == FAIL]:
        return FAIL, failed
    if in_the_way := [test for test in tests if _is_in_the_way(test)]:
        return UNDECIDED, in_the_way
    return PASS, [test for test in tests if isinstance(test, Bar) or not test.pair.key.sliced_by]


class Lacks(NamedTuple):
    """What a gate could not test."""

    evidence: str | None
    """What to say if nothing set the candidate against its baseline. Then it cannot pass."""
    margins: Sequence[str]
    """The rankings that were left out for having none."""
    bars: Mapping[str, float]
    """Each rule that has none and that the candidate breaks, with the share that breaks it."""


def decision(
    board: Board, names: Sequence[str], tests: Sequence[Check | Bar], items: pa.Table, lacks: Lacks
) -> Decision[pa.Table]:
    verdict, telling = deciding(tests)
    rows = [_row(board, test) for test in tests]
    if lacks.evidence and verdict != FAIL:
        return _decision(UNDECIDED, f"UNDECIDED: {lacks.evidence}", names, rows, items)
    named = [_row(board, test) for test in telling[:_MOST_NAMED]]
    message = f"{verdict.upper()}: {names[0]} {_claims(verdict, named, names[-1])}."
    if len(telling) > _MOST_NAMED:
        message += f" So for {len(telling) - _MOST_NAMED:,} more."
    if verdict != FAIL:
        message += _undecided_slices(rows)
    if lacks.margins:
        message += f" Not tested, for lack of a margin: {', '.join(lacks.margins)}."
    if lacks.bars:
        shares = [f"{rule} in {percent(share)}" for rule, share in lacks.bars.items()]
        message += (
            f" Not tested, for lack of a bar: {names[0]} breaks {' and '.join(shares)} of its "
            "summaries."
        )
    codes = {note.code for test in telling for note in _notes(test)}
    if verdict == UNDECIDED and codes & LACKING_RATINGS:
        message += " To add the ratings that it lacks, run evalstore judge."
    return _decision(verdict, message, names, rows, items)


def _decision(
    verdict: GateVerdict, message: str, names: Sequence[str], rows: list[Row], items: pa.Table
) -> Decision[pa.Table]:
    margins = {row["margin"] for row in rows} - {None}
    return Decision(
        verdict=verdict,
        message=" ".join(message.split()),
        checks=pa.Table.from_pylist(rows, _SCHEMA),
        items=items,
        candidate=names[0],
        baseline=names[1] if names[1:] else None,
        margin=margins.pop() if len(margins) == 1 else None,
    )


def _is_in_the_way(test: Check | Bar) -> bool:
    return test.verdict != PASS if isinstance(test, Bar) else test.is_in_the_way


def _notes(test: Check | Bar) -> Notes:
    return test.solo.notes if isinstance(test, Bar) else test.notes


def _row(board: Board, test: Check | Bar) -> Row:
    key, row = _of_bar(test) if isinstance(test, Bar) else _of_check(test)
    is_proxy = board.is_proxy(key)
    row |= {
        "metric": key.metric,
        "within": key.criterion or None,
        "verdict": str(test.verdict),
        "evidence": "proxy" if is_proxy else "direct",
        "in_the_way": _is_in_the_way(test),
        "note": worded(joined(Note("proxy") if is_proxy else None, _notes(test))),
    }
    row = dict.fromkeys(_SCHEMA.names) | row
    name = f"{key.ranking} for {_place(row)}" if key.sliced_by else key.ranking
    return row | {"check": name, "facts": _facts(row)}


def _of_check(check: Check) -> tuple[Key, Row]:
    """`low` and `high` are each a one-sided 95% bound on the gap."""
    pair = check.pair
    row = pair.as_row()
    row |= {"candidate": row["a"], "baseline": row["b"], "margin": check.margin, "more": check.more}
    test = pair.versus.gap.test
    if test and pair.as_seen:
        reach = pair.versus.gap.reach
        row["low"], row["high"] = rounded(np.clip(test.interval(2 * ALPHA), -reach, reach)).tolist()
    return pair.key, row


def _of_bar(bar: Bar) -> tuple[Key, Row]:
    """`low` and `high` bound the 95% interval of the value."""
    estimate = bar.solo.estimate
    row = {"candidate": estimate.value, "low": estimate.low, "high": estimate.high, "n": estimate.n}
    row["at_least" if bar.is_floor else "at_most"] = bar.value
    return bar.solo.key, row


def _claims(verdict: GateVerdict, rows: list[Row], baseline: str) -> str:
    """What follows the candidate's name."""
    by_margin = []
    for margin, alike in groupby(
        (r for r in rows if r["margin"] is not None), lambda r: r["margin"]
    ):
        by_margin.append(f"by more than {margin:g} on {' and '.join(map(_reason, alike))}")
    claims = [f"{_CLAIMS[verdict]} {baseline} {' and '.join(by_margin)}"] if by_margin else []
    for row in rows:
        for bound, words in _BAR_CLAIMS.items():
            if row[bound] is not None:
                claims.append(f"{words[verdict]} {row[bound]:g} on {_reason(row)}")
    return ", and ".join(claims)


def _facts(row: Row) -> str:
    parts = []
    if row["difference"] is not None:
        parts.append(f"{row['candidate']:.4g} against {row['baseline']:.4g}")
    elif row["candidate"] is not None:
        parts.append(f"{row['candidate']:.4g}")
    if row["low"] is not None and row["margin"] is not None:
        parts.append(f"90% interval of the gap {row['low']:+.3g} to {row['high']:+.3g}")
    elif row["low"] != row["high"]:
        parts.append(f"95% interval {row['low']:.3g} to {row['high']:.3g}")
    parts.append(f"n = {row['n']:,}")
    if row["more"]:
        parts.append(f"about {row['more']:,} more would decide it")
    if row["note"]:
        parts.append(row["note"])
    return "; ".join(parts)


def _reason(row: Row) -> str:
    return f"{row['check']} ({row['facts']})"


def _place(row: Row) -> str:
    return f"{row['sliced_by']}={row['slice']}"


def _undecided_slices(rows: list[Row]) -> str:
    undecided = [r for r in rows if r["sliced_by"] and r["verdict"] == UNDECIDED]
    places = list(dict.fromkeys(_place(row) for row in undecided if not row["in_the_way"]))
    if len(places) > _MOST_NAMED:
        places = [*places[:_MOST_NAMED], f"{len(places) - _MOST_NAMED:,} more"]
    return f" Slices left undecided: {', '.join(places)}." if places else ""
