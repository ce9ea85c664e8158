"""Margins: the drops that a team accepts. A dataset keeps them, and a gate may be given others."""

import math
from collections.abc import Mapping, Sequence

from evalstore.boards import choosing
from evalstore.boards.board import Board
from evalstore.boards.requests import Asked
from evalstore.errors import UsageError, nearest
from evalstore.store import tables
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.verdicts.checks import ranking_of

Named = Mapping[str, float]
"""By the names that a user gave their rankings."""
_RESULTS = """
    select
        board, metric, '' as entrant, criterion, level,
        bool_and(higher_is_better) and min(value) >= 0 and max(value) <= 1 as is_rate
    from results where dataset = :dataset and sliced_by = '' and state != 'inapplicable'
        and board in ('vectors', 'systems', 'scorers')
    group by all
"""


def kept(session: Session) -> dict[str, float]:
    return dict(session.find(tables.margins, "ranking", "margin", order_by="ranking"))


def keep(session: Session, margins: Named) -> None:
    session.delete(tables.margins)
    rows = [{"ranking": name, "margin": margin} for name, margin in margins.items()]
    session.insert(tables.margins, rows)


def in_use(session: Session) -> dict[str, float]:
    """The kept margins whose rankings are still there."""
    keys = [Key(*key) for *key, _ in session.rows(_RESULTS)]
    return {name: margin for name, margin in kept(session).items() if choosing.meant(name, keys)}


def check(session: Session, margins: Named) -> None:
    """Refuse a name that no ranking has, and a margin that would let anything pass."""
    are_rates = {Key(*key): is_rate for *key, is_rate in session.rows(_RESULTS)}
    for name, margin in margins.items():
        keys = choosing.meant(name, list(are_rates))
        if not keys:
            known = sorted({key.metric for key in are_rates if not key.criterion})
            raise UsageError(
                f'--margin: there is no ranking "{name}". {nearest(name, known)}'
                f"Choose from {', '.join(known)}."
            )
        check_size(name, margin, is_rate=any(are_rates[key] for key in keys))


def check_size(name: str, margin: float, *, is_rate: bool = False) -> None:
    if not (math.isfinite(margin) and margin >= 0):
        raise UsageError("--margin is the drop that you can accept: a number, 0 or more.")
    if is_rate and margin >= 1:
        raise UsageError(
            f"--margin {margin:g} is too wide for {name}. It is in the metric's own unit, so five "
            "points of a rate are 0.05."
        )


def by_ranking(
    session: Session, board: Board, margins: Named, keys: Sequence[Key]
) -> dict[Key, float]:
    """The margins of those of a board's rankings that the names stand for."""
    resolved: dict[Key, float] = {}
    # A ranking's own name goes before the name of its criterion.
    for name in sorted(margins, key=lambda name: any(name == key.ranking for key in keys)):
        if meant := choosing.meant(name, keys):
            usual = board.usual(session, Asked((), session.dataset, metrics=[name]), meant)
            if not any(name in (key.metric, key.ranking) for key in usual):
                # A criterion stands for its rankings that decide.
                usual = board.deciding(session, usual) or usual
            resolved |= dict.fromkeys(map(ranking_of, usual), margins[name])
    return resolved
