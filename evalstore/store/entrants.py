"""Entrants: whatever a board can rank. Vector sets, baselines, systems and scorers are all read
alike, each with its recipe and its state."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalstore.notes import Note, Notes, from_stored, worded
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.states import State


@dataclass(frozen=True)
class Entrant:
    name: str
    kind: str
    method: str
    """A set's embedder, a system's θ, or how a scorer gets its values."""
    recipe: dict[str, Any]
    """How it is made. Empty if it was imported, or is a plain function."""
    parents: tuple[str, ...]
    """The entrants that it is made from."""
    version: str | None
    is_earlier: bool
    """Whether a later version has taken its place. Only a command that names it renews it."""
    state: State
    notes: Notes

    @property
    def note(self) -> str | None:
        return worded(self.notes)


class Kind(NamedTuple):
    name: str
    column: str
    """The column that names one in other tables."""
    items: str
    """What follows FROM to give a row for each item that one has."""
    item_states: str | None = None
    """The view of its items' states, if it is made item by item and not as a whole."""


VECTOR_SET = Kind("vector set", "vector_set", "vectors")
SYSTEM = Kind("system", "entrant", "outputs", "writing_states")
SCORER = Kind("scorer", "scorer", "(from score_states where value is not null)", "score_states")
KINDS = (VECTOR_SET, SYSTEM, SCORER)
"""The kinds of entrant that are made of stored items. For the others, see `without_vectors`."""

RUN, FUSE, BM25 = "run", "fuse", "bm25"
"""The methods of the entrants that answer queries, and have no vectors."""

_MADE_WHOLE = """
    select name, state, notes, 1 as count, 1 as total
    from entrants join run_states using (run_id) where dataset = :dataset and kind = :kind
"""
# It is in the state of its neediest item.
_MADE_BY_ITEM = """
    select
        {column} as name, state, arg_min(notes, worded(notes)) as notes, count(*) as count,
        sum(count(*)) over (partition by {column})::bigint as total
    from {view} where dataset = :dataset group by {column}, state
    qualify 1 = row_number() over (
        partition by {column}
        order by list_position(['outdated', 'pending', 'failed', 'done', 'skipped'], state)
    )
"""


def read(session: Session, kind: Kind) -> dict[str, Entrant]:
    states = _MADE_WHOLE
    if kind.item_states:
        states = _MADE_BY_ITEM.format(column=kind.column, view=kind.item_states)
    query = f"""
        from entrants left join ({states}) using (name)
        where dataset = :dataset and kind = :kind order by name
    """
    return {row.name: _entrant(row, kind) for row in session.rows(query, kind=kind.name)}


def _entrant(row: Any, kind: Kind) -> Entrant:
    notes = from_stored(row.notes)
    is_imported = row.method == "imported" if kind is SCORER else row.recipe is None
    if is_imported:
        state = State.IMPORTED
    elif row.state:
        state = State(row.state)
    else:
        state = State.SKIPPED if kind.item_states else State.PENDING
    if notes and row.state != State.DONE and row.count < row.total:
        notes = (Note("some_items", some=row.count, all=row.total, note=worded(notes)),)
    recipe = json.loads(row.recipe or "{}")
    parents = tuple(row.parents)
    if row.is_earlier:
        state = State.IMPORTED if is_imported else State.DONE
        notes = (Note("earlier_version"),)
    return Entrant(
        row.name, kind.name, row.method, recipe, parents, row.version, row.is_earlier, state, notes
    )


def imported_scorer(
    name: str, *, lower_is_better: bool = False, is_cost: bool = False
) -> dict[str, Any]:
    """The row of `scorers` for one whose values `score` does not make."""
    traits = {"lower_is_better": lower_is_better or is_cost, "is_cost": is_cost}
    return {"scorer": name, "kind": tables.IMPORTED, "needs": [], **traits}


def vector_sets(session: Session) -> dict[str, Entrant]:
    return read(session, VECTOR_SET)


def generated_systems(session: Session) -> dict[str, Entrant]:
    return {name: system for name, system in read(session, SYSTEM).items() if system.recipe}


def sizes(session: Session, kind: Kind) -> dict[str, int]:
    """How many items each entrant of that kind has."""
    query = f"select {kind.column}, count(*) from {kind.items} where dataset = :dataset group by 1"
    return dict(session.rows(query))


def on_board(session: Session, board: str) -> list[str]:
    """The names of the entrants that a board may rank."""
    return list(session.counts("entrants", "name", board=board))


def baselines(session: Session) -> dict[str, list[list[str]]]:
    """By board, groups of those that the others should beat. In a ranking, the best of the first
    group that has a rank counts."""
    query = """
        select board, list(name order by name) from entrants
        where dataset = :dataset and is_baseline group by board, kind order by kind
    """
    groups: dict[str, list[list[str]]] = {}
    for board, names in session.rows(query):
        groups.setdefault(board, []).append(names)
    return groups


def without_vectors(session: Session) -> dict[str, Entrant]:
    """The entrants of the vector board that are no vector sets: runs, fusions and baselines."""
    rows = session.find("entrants", board="vectors", where="kind != 'vector set'", order_by="name")
    return {
        row.name: Entrant(
            row.name, row.kind, row.method, {}, tuple(row.parents), None, False, State.DONE, ()
        )
        for row in rows
    }


def of_vector_board(session: Session) -> dict[str, Entrant]:
    return vector_sets(session) | without_vectors(session)


def lineage(known: Mapping[str, Entrant], names: Iterable[str]) -> list[str]:
    """The named entrants, and all that they are made from. Unknown names are passed over, since a
    baseline goes with its articles."""
    every = []
    for name in names:
        if name in known:
            every += [name, *lineage(known, known[name].parents)]
    return list(dict.fromkeys(every))
