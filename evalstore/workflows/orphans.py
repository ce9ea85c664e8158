"""What was computed from things that are gone: first the items, then the results."""

from evalstore.boards import orphans as of_boards
from evalstore.makers import orphans as of_makers
from evalstore.store.session import Session


def exist(session: Session) -> bool:
    for table, where, equal in of_makers.rows(session):
        if session.first(table, where=where, **equal):
            return True
    return bool(of_boards.keys(session))


def remove(session: Session) -> None:
    for table, where, equal in of_makers.rows(session):
        session.retire(table, where, **equal)
    of_boards.remove(session)
