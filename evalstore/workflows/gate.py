"""`gate`: whether a candidate may replace a baseline, in a form that CI can act on."""

from dataclasses import replace

import pyarrow as pa

from evalstore.boards import losses
from evalstore.boards.board import Board
from evalstore.boards.choosing import with_versions
from evalstore.boards.evidence import Pair, Solo
from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.errors import EvalstoreError, UsageError
from evalstore.jobs.runner import Runner
from evalstore.stats.gate import GateVerdict
from evalstore.store.results import Key
from evalstore.verdicts import decision, margins
from evalstore.verdicts.bars import Bar
from evalstore.verdicts.checks import Check, checked, ranking_of
from evalstore.verdicts.decision import Decision, Lacks
from evalstore.verdicts.duels import Duel
from evalstore.verdicts.plan import GateOptions, Plan

__all__ = ["GateOptions", "gate"]
_EXAMPLES = 3


def gate(runner: Runner, asked: Asked, options: GateOptions) -> Decision[pa.Table]:
    _check_options(asked, options)
    with runner.reading(asked.dataset) as session:
        asked = with_versions(session, asked)
        plan = Plan.of(session, asked, options)
    asked = replace(asked, by=plan.by, strict=True)
    checks = _checks(runner, asked, plan) if plan.drops else []
    tested = {check.pair.key for check in checks}
    tests: list[Check | Bar] = [*checks]
    for key, value, is_floor in plan.bars:
        tests.append(_bar(plan.board, plan.board.alone(runner, key, asked), value, is_floor))
    examples = _examples(runner, plan.board, asked, tests)
    untested = [key.ranking for key in plan.untested if key not in tested]
    rules = [key for key in plan.watched if plan.board.is_rule(key) and key not in tested]
    lacks = Lacks(plan.no_evidence, untested, _broken(runner, plan.board, asked, rules))
    return decision.decision(plan.board, asked.names, tests, examples, lacks)


def _checks(runner: Runner, asked: Asked, plan: Plan) -> list[Check]:
    """The checks of the candidate against its baseline.

    Each ranking that has a margin gets one. A watched ranking gets one only if the candidate is
    shown to be worse there, or if it is a rule that could not check the candidate.
    """
    candidate, baseline = asked.names
    keys = [ranking.of(candidate) for ranking in plan.drops]
    rivalry = Rivalry(runner, plan.board, asked, [*keys, *plan.watched])
    pairs = rivalry.with_slices(keys, baseline)
    for pair in pairs:
        _refuse_unusable(pair, plan.drops[ranking_of(pair.key)])
    drops = dict(plan.drops)
    for pair in rivalry.pairs(list(plan.watched), baseline):
        duel = Duel(baseline, pair)
        if duel.is_behind or (plan.board.is_rule(pair.key) and duel.lacks_own_rank):
            pairs.append(pair)
            drops[ranking_of(pair.key)] = plan.watched[pair.key]
    return checked(pairs, drops)


def _broken(runner: Runner, board: Board, asked: Asked, rules: list[Key]) -> dict[str, float]:
    """For each rule that the candidate breaks, the share of all its summaries that do."""
    kept = {key.ranking: board.alone(runner, key, asked).estimate.value for key in rules}
    return {rule: 1 - share for rule, share in kept.items() if share is not None and share < 1}


def _check_options(asked: Asked, options: GateOptions) -> None:
    given = [m for m in (options.margin, *options.margins.values()) if m is not None]
    for margin in given:
        margins.check_size("", margin)
    if asked.names[1:]:
        return
    if given or asked.metrics or asked.criteria or asked.by:
        raise UsageError("Name the baseline that the candidate would replace.")
    if not (options.at_least or options.at_most):
        raise UsageError("Name a baseline, or give a bar with --at-least or --at-most RANKING=V.")


def _bar(board: Board, solo: Solo, value: float, is_floor: bool) -> Bar:
    ends = solo.estimate.low, solo.estimate.high
    is_rate = all(end is not None and 0 <= end <= 1 for end in ends)
    if value > 1 and is_rate and not board.is_cost(solo.key):
        raise UsageError(
            f"A bar of {value:g} is off the scale of {solo.key.ranking}. It is in the metric's own "
            "unit, so 80% of a rate is 0.8."
        )
    return Bar(solo, value, is_floor)


def _refuse_unusable(pair: Pair, margin: float) -> None:
    a, b = pair.versus.a, pair.versus.b
    if a.unranked == "absent":
        raise EvalstoreError(f"The ranking {pair.key.metric} is not up to date: {a.note}.")
    if not pair.key.sliced_by:
        is_rate = all(side.value is not None and 0 <= side.value <= 1 for side in (a, b))
        margins.check_size(pair.key.metric, margin, is_rate=is_rate and pair.higher_is_better)


def _examples(runner: Runner, board: Board, asked: Asked, tests: list[Check | Bar]) -> pa.Table:
    """The items that lost most, on the first of the deciding checks that has any."""
    verdict, telling = decision.deciding(tests)
    for test in telling if verdict != GateVerdict.PASS else ():
        with runner.reading(asked.dataset) as session:
            if isinstance(test, Bar):
                key, rival = test.solo.key, asked.names[0]
                items = losses.beyond_bar(
                    session, board, test.solo, test.value, is_floor=test.is_floor, count=_EXAMPLES
                )
            else:
                key, rival = test.pair.key, asked.names[1]
                items = losses.worst(session, board, key, rival, _EXAMPLES)
        if len(items):
            return losses.with_outputs(runner, board, key, rival, items)
    return losses.SCHEMA.empty_table()
