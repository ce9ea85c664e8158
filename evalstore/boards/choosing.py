"""Which board two names are on, and which of its rankings a comparison is about."""

from collections.abc import Sequence
from difflib import get_close_matches

from evalstore.boards.board import Board
from evalstore.boards.catalogue import BOARDS
from evalstore.boards.requests import Asked
from evalstore.errors import EvalstoreError, UsageError, nearest, unknown
from evalstore.formats.reading.header import fold_name
from evalstore.stats.agreement import LEVELS
from evalstore.store import entrants, results, tables
from evalstore.store.headlines import by_people
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.store.states import State


def board(session: Session, asked: Asked) -> Board:
    """The one that --board names, or else the only one that has both entrants."""
    names = {name: set(entrants.on_board(session, name)) for name in BOARDS}
    if asked.board is not None:
        if asked.board not in BOARDS:
            raise unknown("board", asked.board, BOARDS)
        names[asked.board].update(session.counts(tables.results, "entrant", board=asked.board))
    fitting = [
        name for name in names if set(asked.names) <= names[name] and asked.board in (None, name)
    ]
    if len(fitting) > 1:
        raise UsageError(f"These are names of both {' and '.join(fitting)}. Choose with --board.")
    if not fitting:
        raise _unknown_entrants(asked, set().union(*names.values()))
    return BOARDS[fitting[0]](session)


def _unknown_entrants(asked: Asked, known: set[str]) -> UsageError:
    spellings = {name.casefold(): name for name in sorted(known)}
    near = []
    for name in asked.names:
        if name not in known:
            near += [f'"{spellings[m]}"' for m in get_close_matches(name.casefold(), spellings, 1)]
    hint = f"Did you mean {' and '.join(near)}?" if near else "evalstore status lists them."
    a, b = asked.names
    return UsageError(
        f'"{a}" and "{b}" are not two vector sets, two scorers or two systems of the dataset '
        f'"{asked.dataset}". {hint}'
    )


def rankings(session: Session, board: Board, asked: Asked, states: results.States) -> list[Key]:
    """The first entrant's places to compare on. Both entrants' must be up to date."""
    if asked.level not in (None, *LEVELS):
        raise UsageError(f'There is no level "{asked.level}". Choose from {", ".join(LEVELS)}.')
    if board.wants_only_asides(asked):
        return []
    a, b = asked.names
    keys = [
        key
        for key, state in states.items()
        if key.entrant == a
        and not key.sliced_by
        and state != State.INAPPLICABLE
        and board.is_shared(key.of(b), states[key.of(b)])
    ]
    keys = board.usual(session, asked, _named(asked, keys))
    is_whole_gate = asked.strict and not (asked.metrics or asked.criteria)
    if (
        not keys
        or any(states[key.of(name)].due for key in keys for name in asked.names)
        or (is_whole_gate and board.lacks_a_headline(session, list(states)))
    ):
        raise EvalstoreError(
            f'"{a}" and "{b}" have no such results that are up to date. Run evalstore score.'
        )
    return keys


def _named(asked: Asked, keys: list[Key]) -> list[Key]:
    """The keys that the options leave."""
    if asked.level:
        keys = [key for key in keys if key.level in ("", asked.level)]
    criteria = [fold_name(name) for name in asked.criteria]
    if any(key.criterion for key in keys):
        keys = _with_part(asked, keys, "criterion", criteria)
        return _with_part(asked, keys, "metric", asked.metrics)
    # Here a criterion stands for people's ranking on it.
    return _with_part(asked, keys, "metric", [*asked.metrics, *criteria])


def _with_part(asked: Asked, keys: list[Key], part: str, names: Sequence[str]) -> list[Key]:
    """The keys whose criterion or metric is one of the names. With no names, all."""
    if not (names and keys):
        return keys
    known = {getattr(key, part) for key in keys}
    meant: set[str] = set()
    for name in names:
        matches = {name} & known or {fold_name(name), *by_people([name])} & known
        if not matches:
            raise UsageError(
                f'"{asked.names[0]}" has no such result as "{name}". {nearest(name, sorted(known))}'
                f"Choose from {', '.join(sorted(known))}, or name it to evalstore score first."
            )
        meant |= matches
    return [key for key in keys if getattr(key, part) in meant]
