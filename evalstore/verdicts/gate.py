"""The gate's rule: every ranking must pass as a whole. A slice can fail it, but need not pass."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pyarrow as pa

from evalstore.boards.evidence import Pair
from evalstore.notes import Note, Notes, joined, worded
from evalstore.stats.gate import Verdict, items_needed, verdicts
from evalstore.stats.significance import rounded
from evalstore.stats.student import ALPHA, Student

Rows = TypeVar("Rows")
Other = TypeVar("Other")
Check = dict[str, Any]
_EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 3, Verdict.UNDECIDED: 4}
_CLAIMS = {
    Verdict.PASS: "is no worse than",
    Verdict.FAIL: "is worse than",
    Verdict.UNDECIDED: "may or may not be worse than",
}
_MOST_NAMED = 5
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

    def with_checks(self, checks: Other) -> "Decision[Other]":
        return Decision(self.verdict, self.message, checks)


def decide(pairs: list[Pair], names: tuple[str, str], margin: float) -> Decision[pa.Table]:
    whole = _checks([pair for pair in pairs if not pair.key.sliced_by], margin)
    sliced = _checks([pair for pair in pairs if pair.key.sliced_by], margin)
    failed = [check for check in whole + sliced if check["verdict"] == Verdict.FAIL]
    undecided = [check for check in whole if check["verdict"] == Verdict.UNDECIDED]
    if failed:
        verdict, deciding = Verdict.FAIL, failed
    elif undecided:
        verdict, deciding = Verdict.UNDECIDED, undecided
    else:
        verdict, deciding = Verdict.PASS, whole
    candidate, baseline = names
    claim = f"{candidate} {_CLAIMS[verdict]} {baseline} by more than {margin:g}"
    reasons = " and ".join(_reason(check) for check in deciding[:_MOST_NAMED])
    message = f"{verdict.upper()}: {claim} on {reasons}."
    if not failed:
        message += _undecided_slices(sliced)
    one_line = " ".join(message.split())
    return Decision(verdict, one_line, pa.Table.from_pylist(whole + sliced, _SCHEMA))


def _checks(pairs: list[Pair], margin: float) -> list[Check]:
    at_worst = [_upward(pair, pair.at_worst) for pair in pairs]
    as_seen = [_upward(pair, _test(pair)) for pair in pairs]
    decided = zip(pairs, verdicts(at_worst, as_seen, margin), strict=True)
    return [_check(pair, verdict, margin, len(pairs)) for pair, verdict in decided]


def _check(pair: Pair, verdict: Verdict, margin: float, checks: int) -> Check:
    versus = pair.versus
    row = pair.as_row()
    check = row | {"candidate": row["a"], "baseline": row["b"], "verdict": str(verdict)}
    check |= {"low": None, "high": None, "more": None}
    if test := _test(pair):
        check["low"], check["high"] = rounded(test.interval(2 * ALPHA)).tolist()
    notes: Notes = ()
    if not versus.gap.test:
        notes = versus.a.notes or versus.b.notes or (Note("no_test"),)

    upward = _upward(pair, test)
    # Where the values as seen would pass, only the gaps stand in the way: more cannot help.
    if verdict == Verdict.UNDECIDED and upward and upward.p_above(-margin) >= ALPHA:
        if (-upward).p_above(margin) < ALPHA:
            notes += (Note("bad_luck", count=checks),)
        elif needed := items_needed(upward, margin):
            check["more"] = max(needed - row["n"], 1)
    return check | {"note": worded(joined(notes, versus.caveat, pair.remarks, pair.caveats))}


def _test(pair: Pair) -> Student | None:
    """The test of the gap. One that something else could explain decides nothing."""
    return None if pair.versus.caveat else pair.versus.gap.test


def _upward(pair: Pair, test: Student | None) -> Student | None:
    """The test, turned so that higher is better."""
    return test if test is None or pair.higher_is_better else -test


def _undecided_slices(checks: list[Check]) -> str:
    undecided = [check for check in checks if check["verdict"] == Verdict.UNDECIDED]
    places = list(dict.fromkeys(_place(check) for check in undecided))
    if len(places) > _MOST_NAMED:
        places = [*places[:_MOST_NAMED], f"{len(places) - _MOST_NAMED:,} more"]
    return f" Slices left undecided: {', '.join(places)}." if places else ""


def _place(check: Check) -> str:
    return f"{check['sliced_by']}={check['slice']}"


def _reason(check: Check) -> str:
    name = check["metric"]
    if check["within"]:
        name += f":{check['within']}"
    if check["sliced_by"]:
        name += f" for {_place(check)}"
    facts = []
    if check["difference"] is not None:
        facts.append(f"{check['candidate']:.4g} against {check['baseline']:.4g}")
    if check["low"] is not None:
        facts.append(f"90% interval of the gap {check['low']:+.3g} to {check['high']:+.3g}")
    facts.append(f"n = {check['n']:,}")
    if check["more"]:
        facts.append(f"about {check['more']:,} more would decide it")
    if check["note"]:
        facts.append(check["note"])
    return f"{name} ({'; '.join(facts)})"
