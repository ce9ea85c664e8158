"""`gate`: whether a candidate may replace a baseline, in a form that CI can act on."""

from dataclasses import dataclass, field, replace

import pyarrow as pa

from evalstore.boards import losses, slices
from evalstore.boards.board import Board
from evalstore.boards.choosing import Places
from evalstore.boards.evidence import Pair, Solo
from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.errors import EvalstoreError, UsageError
from evalstore.jobs.runner import Runner
from evalstore.rating import journal
from evalstore.stats.gate import GateVerdict
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.verdicts import decision, margins
from evalstore.verdicts.bars import Bar
from evalstore.verdicts.checks import Check, checked, ranking_of
from evalstore.verdicts.decision import Decision
from evalstore.verdicts.margins import Named

_EXAMPLES = 3


@dataclass(frozen=True)
class GateOptions:
    margin: float | None = None
    """For each ranking that `margins` does not name."""
    margins: Named = field(default_factory=dict)
    at_least: Named = field(default_factory=dict)
    at_most: Named = field(default_factory=dict)


def gate(runner: Runner, asked: Asked, options: GateOptions) -> Decision[pa.Table]:
    _check_options(asked, options)
    journal.drain(runner.database)
    with runner.reading(asked.dataset) as session:
        places = Places(session, asked)
        board = places.board
        drops = _drops(session, places, asked, options) if asked.names[1:] else {}
        if asked.names[1:] and not drops:
            return decision.without_checks(asked.names, _what_to_name(session, board, places.keys))
        keys = [ranking.of(asked.names[0]) for ranking in drops]
        places.refuse_outdated(keys, asked.names)
        is_narrowed = asked.metrics or asked.criteria or not keys
        untested = [] if is_narrowed else _untested(session, places, keys)
        by = places.columns(keys) if asked.by else slices.kept_columns(session)
        bars = [
            (key, value, is_floor)
            for is_floor, named in ((True, options.at_least), (False, options.at_most))
            for name, value in named.items()
            for key in places.named(name)
        ]
        places.refuse_outdated([key for key, _, _ in bars], asked.names[:1])

    asked = replace(asked, by=by, strict=True)
    tests: list[Check | Bar] = []
    if keys:
        pairs = Rivalry(runner, board, asked, keys).with_slices(keys, asked.names[1])
        for pair in pairs:
            _refuse_unusable(pair, drops[ranking_of(pair.key)])
        tests += checked(pairs, drops)
    for key, value, is_floor in bars:
        tests.append(_bar(board, board.alone(runner, key, asked), value, is_floor))
    examples = _examples(runner, board, asked, tests)
    return decision.decision(board, asked.names, tests, examples, untested)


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


def _drops(
    session: Session, places: Places, asked: Asked, options: GateOptions
) -> dict[Key, float]:
    """The margin of each ranking to test. Empty if there is no direct evidence to rest on."""
    board = places.board
    for name in options.margins:
        places.named(name)  # It refuses a name that these entrants have no ranking of.
    named = margins.by_ranking(session, board, options.margins, places.keys)
    kept = margins.by_ranking(session, board, margins.kept(session), places.keys)
    is_narrowed = bool(asked.metrics or asked.criteria)
    rankings = list(map(ranking_of, places.by_options())) if is_narrowed else list(kept)
    rankings += named

    # One margin for all is for every direct ranking, whatever else is kept.
    if not is_narrowed and (options.margin is not None or not rankings):
        direct = list(map(ranking_of, places.deciding()))
        if not direct and all(map(board.is_cost, rankings)):
            return {}
        rankings = [*direct, *rankings]

    drops = dict(kept)
    if options.margin is not None:
        in_own_unit = [] if is_narrowed else [key for key in kept if board.is_cost(key)]
        drops |= {key: options.margin for key in rankings if key not in in_own_unit}
    drops |= named
    if lacking := [key.ranking for key in rankings if key not in drops]:
        raise UsageError(
            f"Give the drop that you can accept on {lacking[0]}: --margin M, or once for all "
            f"gates, evalstore score --margin {lacking[0]}=M."
        )
    return {key: drops[key] for key in rankings}


def _untested(session: Session, places: Places, keys: list[Key]) -> list[str]:
    """The direct headlines that have no margin."""
    return [key.ranking for key in places.board.deciding(session, places.keys) if key not in keys]


def _bar(board: Board, solo: Solo, value: float, is_floor: bool) -> Bar:
    ends = solo.estimate.low, solo.estimate.high
    is_rate = all(end is not None and 0 <= end <= 1 for end in ends)
    if value > 1 and is_rate and not board.is_cost(solo.key):
        raise UsageError(
            f"A bar of {value:g} is off the scale of {solo.key.ranking}. It is in the metric's own "
            "unit, so 80% of a rate is 0.8."
        )
    return Bar(solo, value, is_floor)


def _what_to_name(session: Session, board: Board, keys: list[Key]) -> str:
    headlines = session.counts("leaderboard", "metric", board=board.name)
    proxies = [key.metric for key in keys if board.is_proxy(key)]
    name = next((name for name in proxies if name in headlines), min(proxies, default="NAME"))
    return (
        "neither people's judgment nor real use has measured these two. Collect that with "
        f"evalstore judge or, to rely on a proxy, name it, as in --metric {name}."
    )


def _refuse_unusable(pair: Pair, margin: float) -> None:
    a, b = pair.versus.a, pair.versus.b
    if a.unranked == "absent":
        raise EvalstoreError(f"{pair.key.metric} is not up to date: {a.note}.")
    if not pair.key.sliced_by:
        is_rate = all(side.value is not None and 0 <= side.value <= 1 for side in (a, b))
        margins.check_size(pair.key.metric, margin, is_rate=is_rate and pair.higher_is_better)


def _examples(runner: Runner, board: Board, asked: Asked, tests: list[Check | Bar]) -> pa.Table:
    """The items that lost most, on the first of the deciding checks that has any."""
    verdict, telling = decision.deciding(tests)
    items = losses.SCHEMA.empty_table()
    if verdict == GateVerdict.PASS:
        return items
    with runner.reading(asked.dataset) as session:
        for test in telling:
            if isinstance(test, Bar):
                items = losses.beyond_bar(
                    session, board, test.solo, test.value, is_floor=test.is_floor, count=_EXAMPLES
                )
            else:
                items = losses.worst(session, board, test.pair.key, asked.names[1], _EXAMPLES)
            if len(items):
                break
    return items
