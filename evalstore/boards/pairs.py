"""Two entrants of any board against each other, for `compare` and `gate`.

Where their stored results hold what a test takes, those are used. Otherwise the board's own
evidence is asked. Either way the figures are the board's.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

from evalstore.boards import choosing, slices
from evalstore.boards.board import Board
from evalstore.boards.evidence import Pair
from evalstore.boards.requests import Asked
from evalstore.boards.slices import WHOLE, Slices
from evalstore.errors import EvalstoreError, UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.jobs.runner import Runner
from evalstore.notes import from_stored
from evalstore.store import results
from evalstore.store.results import Key
from evalstore.store.session import Session


def pairs(runner: Runner, asked: Asked) -> tuple[Board, list[Pair]]:
    """A pair for each ranking and slice that was asked for. Outdated results are refused."""
    if asked.names[0] == asked.names[1]:
        raise UsageError(f'Both names are "{asked.names[0]}". Name two entrants.')
    asked = replace(asked, by=list(dict.fromkeys(map(fold_name, asked.by))))
    with runner.reading(asked.dataset) as session:
        board = choosing.board(session, asked)
        states = results.states(session, board.name)
        keys = _with_slices(session, board, choosing.rankings(session, board, asked, states), asked)
        stored = results.read(
            session, board=board.name, entrant=asked.names, sliced_by=[WHOLE, *asked.by]
        )
        directions = results.directions(session, board.name)
        caveats = dict(session.find("caveats", "ranking", "caveat", board=board.name))
    current = {key: estimate for key, estimate in stored.items() if not states[key].due}

    by_key: dict[Key, Pair | None] = {}
    unanswered = []
    for key in keys:
        a, b = (current.get(key.of(name)) for name in asked.names)
        if board.needs_evidence(key, a, b):
            unanswered.append(key)
        elif a is None or b is None:
            raise _no_slices(asked)
        elif not (key.sliced_by and (a.unranked or b.unranked)):
            by_key[key] = Pair.of_draws(key, a, b, directions[key.metric])
    by_key |= _from_evidence(runner, board, unanswered, asked)

    answered = [
        replace(pair, caveats=from_stored(caveats.get(key.criterion or key.metric)))
        for key in keys
        if (pair := by_key.get(key))
    ]
    return board, answered if asked.strict else board.with_asides(runner, asked, answered)


def _with_slices(session: Session, board: Board, wholes: list[Key], asked: Asked) -> list[Key]:
    """Each key, followed by its places in the slices that were asked for."""
    kinds = {of for key in wholes if (of := board.slices_of(key))}
    if asked.by and not kinds:
        raise _no_slices(asked)
    slices.check(session, asked.by, kinds)
    names = cache(partial(slices.names, session))
    keys = []
    for key in wholes:
        keys.append(key)
        if of := board.slices_of(key):
            keys += [key.within(by, name) for by in asked.by for name in names(of, by)]
    return keys


def _no_slices(asked: Asked) -> EvalstoreError:
    return EvalstoreError(
        "These have no such slices that are up to date. Only headline metrics get them, "
        f"from evalstore score --by {','.join(asked.by)}."
    )


def _from_evidence(
    runner: Runner, board: Board, keys: list[Key], asked: Asked
) -> dict[Key, Pair | None]:
    if not keys:
        return {}
    rival = asked.names[1]
    by_task = defaultdict[str, list[Key]](list)
    for key in keys:
        by_task[board.task(key)].append(key)
    tasks = []
    for task_keys in by_task.values():
        wholes = dict.fromkeys(key.within(WHOLE, WHOLE) for key in task_keys)
        tasks.append([key.of(name) for name in asked.names for key in wholes])

    read_slices = cache(partial(Slices.read, runner.database, asked.dataset))
    by_key = {}
    with runner.temporary() as folder:
        gathered = board.gather_pair(runner, tasks, folder, asked)
        for task_keys, evidence in zip(by_task.values(), gathered, strict=True):
            for by, column_keys in groupby(task_keys, lambda key: key.sliced_by):
                rows = read_slices(board.slices_of(task_keys[0]), by).rows(evidence.ids)
                for key in column_keys:
                    by_key[key] = evidence.versus(key, rival, rows[key.slice])
    return by_key
