"""What a gate is to test: which rankings, with which margins and slices, and which bars."""

from dataclasses import dataclass, field
from typing import Self

from evalstore.boards import slices
from evalstore.boards.board import Board
from evalstore.boards.choosing import Places
from evalstore.boards.requests import Asked
from evalstore.errors import UsageError
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.verdicts import margins
from evalstore.verdicts.checks import ranking_of
from evalstore.verdicts.margins import Named


@dataclass(frozen=True)
class GateOptions:
    margin: float | None = None
    """For each ranking that `margins` does not name."""
    margins: Named = field(default_factory=dict)
    at_least: Named = field(default_factory=dict)
    at_most: Named = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Plan:
    board: Board
    drops: dict[Key, float]
    """The margin of each ranking to test."""
    by: list[str]
    bars: list[tuple[Key, float, bool]]
    """The candidate's place, the bar, and whether that is a floor."""
    untested: list[Key]
    """The candidate's places in the direct headlines that have no margin."""
    watched: dict[Key, float]
    """The places that join the test if the candidate is shown to be worse there, each with the
    margin that it then has."""
    no_evidence: str | None
    """What to say, if there is a baseline and nothing to test it on."""

    @classmethod
    def of(cls, session: Session, asked: Asked, options: GateOptions) -> Self:
        places = Places(session, asked)
        board = places.board
        has_baseline = len(asked.names) > 1
        drops = _drops(session, places, asked, options) if has_baseline else {}
        bars = _bars(places, options)
        keys = [ranking.of(asked.names[0]) for ranking in drops]
        with_bars = [key for key, _, _ in bars]

        untested = []
        if keys and not _is_narrowed(asked):
            untested = [key for key in places.deciding() if key not in keys]
        watched = {}
        if keys:
            rules = [rule.of(asked.names[0]) for rule in board.rules()]
            watched = {key: 0.0 for key in untested if not options.margins}
            watched |= {key: 0.0 for key in rules if key not in (*keys, *with_bars)}
            watched |= _behind_proxies(session, places, keys)
        places.refuse_outdated([*keys, *watched], asked.names)
        places.refuse_outdated(with_bars, asked.names[:1])

        by = places.columns(keys) if asked.by and keys else slices.kept_columns(session)
        no_evidence = None
        if has_baseline and not drops:
            no_evidence = _what_to_name(session, board, places.keys)
        return cls(
            board=board,
            drops=drops,
            by=by,
            bars=bars,
            untested=untested,
            watched=watched,
            no_evidence=no_evidence,
        )


def _is_narrowed(asked: Asked) -> bool:
    """Whether the gate's options pick its rankings."""
    return bool(asked.metrics or asked.criteria)


def _behind_proxies(session: Session, places: Places, tested: list[Key]) -> dict[Key, float]:
    """For a gate that rests on proxies alone, the direct headlines, each with its kept margin or 0.

    A proxy must not overrule what it stands in for.
    """
    board = places.board
    of_quality = [key for key in tested if board.is_of_quality(key)]
    if not (of_quality and all(map(board.is_proxy, of_quality))):
        return {}
    kept = margins.by_ranking(session, board, margins.kept(session), places.keys)
    return {key: kept.get(ranking_of(key), 0.0) for key in places.deciding()}


def _bars(places: Places, options: GateOptions) -> list[tuple[Key, float, bool]]:
    bars = []
    for is_floor, named in ((True, options.at_least), (False, options.at_most)):
        for name, value in named.items():
            bars += [(key, value, is_floor) for key in places.named(name)]
    return bars


def _drops(
    session: Session, places: Places, asked: Asked, options: GateOptions
) -> dict[Key, float]:
    """The margin of each ranking to test. Empty if there is no direct evidence to rest on."""
    board = places.board
    for name in options.margins:
        places.named(name)  # It refuses a name that these entrants have no ranking of.
    named = margins.by_ranking(session, board, options.margins, places.keys)
    kept = margins.by_ranking(session, board, margins.kept(session), places.keys)
    is_narrowed = _is_narrowed(asked)
    rankings = list(map(ranking_of, places.by_options())) if is_narrowed else list(kept)
    rankings += named

    # One margin for all is for every direct ranking, whatever else is kept. Nor does a gate
    # pass on kept costs and rules alone.
    lacks_quality = not named and not any(map(board.is_of_quality, rankings))
    if not is_narrowed and (options.margin is not None or lacks_quality):
        direct = list(map(ranking_of, places.deciding()))
        if not direct and not any(map(board.is_of_quality, rankings)):
            return {}
        rankings = [*direct, *rankings]

    drops = dict(kept)
    if options.margin is not None:
        in_own_unit = [] if is_narrowed else [key for key in kept if not board.is_of_quality(key)]
        drops |= {key: options.margin for key in rankings if key not in in_own_unit}
    drops |= named
    if lacking := [key.ranking for key in rankings if key not in drops]:
        raise UsageError(
            f"Give the drop that you can accept on {lacking[0]}: --margin M, or once for all "
            f"gates, evalstore score --margin {lacking[0]}=M."
        )
    # A rule holds whichever rankings a gate is about.
    rankings += filter(board.is_rule, kept)
    return {key: drops[key] for key in rankings}


def _what_to_name(session: Session, board: Board, keys: list[Key]) -> str:
    headlines = session.counts("leaderboard", "metric", board=board.name)
    proxies = [key.metric for key in keys if board.is_proxy(key)]
    name = next((name for name in proxies if name in headlines), min(proxies, default="NAME"))
    return (
        "neither people's judgment nor real use has measured these two. Collect that with "
        f"evalstore judge or, to rely on a proxy, name it, as in --metric {name}."
    )
