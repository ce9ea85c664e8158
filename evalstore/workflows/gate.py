"""`gate`: whether a candidate may replace a baseline, in a form that CI can act on."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Generic, TypeVar

import pyarrow as pa

from evalstore.errors import EvalstoreError, UsageError
from evalstore.stats.estimate import joined
from evalstore.stats.gate import Verdict, items_needed, verdicts
from evalstore.stats.significance import rounded
from evalstore.stats.student import ALPHA, Student
from evalstore.store.database import Database
from evalstore.workflows import compare
from evalstore.workflows.boards import Asked, Pair
from evalstore.workflows.judging import journal

Rows = TypeVar("Rows")
_EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 3, Verdict.UNDECIDED: 4}
_NAMED = 5
_SCHEMA = pa.schema(
    dict.fromkeys(("metric", "within", "sliced_by", "slice"), pa.string())
    | dict.fromkeys(("candidate", "baseline", "difference", "low", "high"), pa.float64())
    | {"n": pa.int64(), "more": pa.int64(), "verdict": pa.string(), "note": pa.string()}
)


@dataclass(frozen=True)
class Decision(Generic[Rows]):
    """It is true only if the candidate passed."""

    verdict: Verdict
    message: str
    """One line."""
    checks: Rows
    """A row for each ranking and slice. `low` and `high` are each a one-sided 95% bound."""

    def __bool__(self) -> bool:
        return self.verdict == Verdict.PASS

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]


def gate(database: Database, asked: Asked, margin: float) -> Decision[pa.Table]:
    """Every ranking must pass as a whole. A slice can fail the gate, but need not pass."""
    if not (isfinite(margin) and margin >= 0):
        raise UsageError("--margin is the drop that you can accept: a number, 0 or more.")
    journal.drain(database)
    pairs = compare.pairs(database, replace(asked, strict=True))
    for pair in pairs:
        if pair.found.a.unranked == "absent":
            raise EvalstoreError(f"{pair.key.metric} is not up to date: {pair.found.a.note}.")
        values = [pair.found.a.value, pair.found.b.value]
        is_rate = all(value is not None and 0 <= value <= 1 for value in values)
        if margin >= 1 and is_rate and pair.higher_is_better and not pair.key.sliced_by:
            raise UsageError(
                f"--margin {margin:g} is too wide for {pair.key.metric}. It is in the "
                "metric's own unit, so five points of a rate are 0.05."
            )
    whole, sliced = (
        _checks([pair for pair in pairs if bool(pair.key.sliced_by) == is_slice], margin)
        for is_slice in (False, True)
    )
    failed = [row for row in whole + sliced if row["verdict"] == Verdict.FAIL]
    open_ = [row for row in whole if row["verdict"] == Verdict.UNDECIDED]
    verdict = Verdict.FAIL if failed else Verdict.UNDECIDED if open_ else Verdict.PASS
    claim = {
        Verdict.PASS: "{} is no worse than {} by more than {:g}",
        Verdict.FAIL: "{} is worse than {} by more than {:g}",
        Verdict.UNDECIDED: "{} may or may not be worse than {} by more than {:g}",
    }[verdict].format(*asked.names, margin)
    reasons = " and ".join(map(_reason, (failed or open_ or whole)[:_NAMED]))
    message = f"{verdict.upper()}: {claim} on {reasons}."
    if not failed and (small := [_place(r) for r in sliced if r["verdict"] == Verdict.UNDECIDED]):
        small = list(dict.fromkeys(small))
        small[_NAMED:] = [f"{len(small) - _NAMED:,} more"] * (len(small) > _NAMED)
        message += f" Slices left undecided: {', '.join(small)}."
    return Decision(
        verdict, " ".join(message.split()), pa.Table.from_pylist(whole + sliced, _SCHEMA)
    )


def _checks(pairs: list[Pair], margin: float) -> list[dict[str, Any]]:
    def upward(pair: Pair, test: Student | None) -> Student | None:
        return test if test is None or pair.higher_is_better else -test

    # A gap that something else could explain decides nothing.
    seen = [None if pair.found.caveat else pair.found.gap.test for pair in pairs]
    tests, at_worst = list(map(upward, pairs, seen)), [upward(p, p.at_worst) for p in pairs]
    rows = []
    for pair, own, test, verdict in zip(
        pairs, seen, tests, verdicts(at_worst, tests, margin), strict=True
    ):
        row, found = compare.columns(pair), pair.found
        # More items cannot help where only the gaps stand in the way.
        open_ = verdict == Verdict.UNDECIDED and test and test.p_above(-margin) >= ALPHA
        excused = open_ and test and (-test).p_above(margin) < ALPHA
        needed = items_needed(test, margin) if test and open_ and not excused else None
        luck = f"it would fail alone, but as one of {len(pairs)} checks may be bad luck"
        low, high = rounded(own.interval(2 * ALPHA)).tolist() if own else (None, None)
        untested = None if found.gap.test else found.a.note or found.b.note or "there is no test"
        rows.append(
            row
            | {"candidate": row["a"], "baseline": row["b"], "low": low, "high": high}
            | {"verdict": str(verdict), "more": max(needed - row["n"], 1) if needed else None}
            | {
                "note": joined(
                    untested, luck if excused else None, found.caveat, pair.remark, pair.caveat
                )
            }
        )
    return rows


def _place(row: dict[str, Any]) -> str:
    return f"{row['sliced_by']}={row['slice']}"


def _reason(row: dict[str, Any]) -> str:
    name = ":".join(filter(None, [row["metric"], row["within"]]))
    facts = joined(
        None
        if row["difference"] is None
        else f"{row['candidate']:.4g} against {row['baseline']:.4g}",
        None
        if row["low"] is None
        else f"90% interval of the gap {row['low']:+.3g} to {row['high']:+.3g}",
        f"n = {row['n']:,}",
        row["more"] and f"about {row['more']:,} more would decide it",
        row["note"],
    )
    return f"{name}{f' for {_place(row)}' if row['sliced_by'] else ''} ({facts})"
