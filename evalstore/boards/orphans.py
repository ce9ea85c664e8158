"""Results about things that are gone. They could never be renewed, so they go too."""

from collections import defaultdict
from functools import cache, partial

import pyarrow as pa

from evalstore.boards import slices
from evalstore.boards.board import Board
from evalstore.boards.catalogue import BOARDS
from evalstore.store import results, tables
from evalstore.store.results import Key
from evalstore.store.session import Session

_PLACE = ", ".join(tables.PLACE)


def keys(session: Session) -> list[Key]:
    by_board = defaultdict[str, list[Key]](list)
    for row in session.find(tables.results, *Key._fields, board=list(BOARDS)):
        by_board[row.board].append(Key(*row))
    kept_slices = cache(partial(slices.kept, session))

    def has_its_slice(board: Board, key: Key) -> bool:
        of = board.slices_of(key)
        if of is None or not board.keeps_slices(key):
            return False
        return key.slice in kept_slices(of).get(key.sliced_by, ())

    orphans = []
    for name, stored in by_board.items():
        board = BOARDS[name](session)
        can_have = board.can_have(session)
        for key in stored:
            if not can_have(key) or (key.sliced_by and not has_its_slice(board, key)):
                orphans.append(key)
    return orphans


def remove(session: Session) -> None:
    """Move them to the history, and delete their items and tiers."""
    if orphans := keys(session):
        with session.viewing("orphans", pa.Table.from_pylist([key._asdict() for key in orphans])):
            session.retire(tables.results, f"({_PLACE}) in (select {_PLACE} from orphans)")
    results.drop_loose_details(session)
    has_a_result = f"({_PLACE}) in (select {_PLACE} from results where dataset = :dataset)"
    session.delete(tables.tiers, f"not {has_a_result}")
