"""`gate`: whether a candidate may replace a baseline, in a form that CI can act on."""

import math
from dataclasses import replace

import pyarrow as pa

from evalstore.boards.pairs import pairs
from evalstore.boards.requests import Asked
from evalstore.errors import EvalstoreError, UsageError
from evalstore.jobs.runner import Runner
from evalstore.rating import journal
from evalstore.verdicts.gate import Decision, decide


def gate(runner: Runner, asked: Asked, margin: float) -> Decision[pa.Table]:
    if not (math.isfinite(margin) and margin >= 0):
        raise UsageError("--margin is the drop that you can accept: a number, 0 or more.")
    journal.drain(runner.database)
    _, strict_pairs = pairs(runner, replace(asked, strict=True))
    for pair in strict_pairs:
        a, b = pair.versus.a, pair.versus.b
        if a.unranked == "absent":
            raise EvalstoreError(f"{pair.key.metric} is not up to date: {a.note}.")
        is_rate = all(side.value is not None and 0 <= side.value <= 1 for side in (a, b))
        if margin >= 1 and is_rate and pair.higher_is_better and not pair.key.sliced_by:
            raise UsageError(
                f"--margin {margin:g} is too wide for {pair.key.metric}. It is in the "
                "metric's own unit, so five points of a rate are 0.05."
            )
    return decide(strict_pairs, asked.names, margin)
