"""Two entrants of any board against each other, for `compare`, `gate` and the verdicts.

Where their stored results hold what a test takes, those are used. Otherwise the board's own
evidence is asked. Either way the figures are the board's.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from evalstore.boards import slices
from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence, Pair
from evalstore.boards.requests import Asked
from evalstore.boards.slices import WHOLE, Of, Slices
from evalstore.errors import EvalstoreError
from evalstore.jobs.runner import Runner
from evalstore.notes import Note, from_stored
from evalstore.stats.estimate import Estimate
from evalstore.store import results
from evalstore.store.results import Key


class Rivalry:
    """Some rankings of one board. What it reads serves any number of pairs among `asked.names`."""

    def __init__(self, runner: Runner, board: Board, asked: Asked, rankings: list[Key]) -> None:
        self._runner = runner
        self._board = board
        self._asked = asked
        self._evidence: dict[str, Evidence] = {}
        """By task, where one piece of evidence holds all entrants."""
        self._read_slices = cache(partial(Slices.read, runner.database, asked.dataset))
        with runner.reading(asked.dataset) as session:
            kinds = {of for key in rankings if (of := board.slices_of(key))}
            self._slices: dict[tuple[Of | None, str], list[str]] = {
                (of, by): slices.names(session, of, by) for of in kinds for by in asked.by
            }
            self._directions = results.directions(session, board.name)
            self._caveats = dict(session.find("caveats", "ranking", "caveat", board=board.name))
            self._maybe_shuffled = board.maybe_shuffled(session) if asked.strict else set()
            self._doubted = board.doubts(session, asked)
            self._stored = results.current(
                session,
                board=board.name,
                metric=list({key.metric for key in rankings}),
                level=list({key.level for key in rankings}),
                entrant=asked.names,
                sliced_by=[WHOLE, *asked.by],
            )

    def with_slices(self, wholes: list[Key], rival: str) -> list[Pair]:
        """A pair for each of an entrant's places, and after it for each of that place's slices."""
        keys = [key for whole in wholes for key in (whole, *self.slices(whole))]
        return self.pairs(keys, rival)

    def slices(self, whole: Key) -> list[Key]:
        """A place in each slice that was asked for."""
        of = self._board.slices_of(whole)
        columns = self._asked.by if of else ()
        return [whole.within(by, name) for by in columns for name in self._slices[of, by]]

    def pairs(self, keys: list[Key], rival: str) -> list[Pair]:
        """A pair for each of an entrant's places, but for slices that have nothing of the two."""
        by_key: dict[Key, Pair | None] = {}
        unanswered = []
        for key in keys:
            a, b = self._stored.get(key), self._stored.get(key.of(rival))
            if self._board.needs_evidence(key, a, b):
                unanswered.append(key)
            else:
                by_key[key] = self._of_stored(key, a, b)
        if unanswered:
            by_key |= self._from_evidence(unanswered, rival)
        return [self._checked(pair, rival) for key in keys if (pair := by_key[key])]

    def _of_stored(self, key: Key, a: Estimate | None, b: Estimate | None) -> Pair | None:
        if a is None or b is None:
            raise no_slices(self._asked)
        if key.sliced_by and (a.unranked or b.unranked):
            return None
        return Pair.of_draws(key, a, b, self._directions[key.metric])

    def _from_evidence(self, keys: list[Key], rival: str) -> dict[Key, Pair | None]:
        by_task = defaultdict[str, list[Key]](list)
        for key in keys:
            by_task[self._board.task(key)].append(key)
        by_key = {}
        with self._runner.temporary() as folder:
            gathered = self._gathered(by_task, (keys[0].entrant, rival), folder)
            for task_keys, evidence in zip(by_task.values(), gathered, strict=True):
                of = self._board.slices_of(task_keys[0])
                for by, column_keys in groupby(task_keys, lambda key: key.sliced_by):
                    rows = self._read_slices(of, by).rows(evidence.ids)
                    for key in column_keys:
                        by_key[key] = evidence.versus(key, rival, rows[key.slice])
        return by_key

    def _gathered(
        self, by_task: dict[str, list[Key]], names: tuple[str, str], folder: Path
    ) -> Iterator[Evidence]:
        """The evidence for each task in turn."""
        unread = {}
        for task, keys in by_task.items():
            if task not in self._evidence:
                wholes = dict.fromkeys(key.within(WHOLE, WHOLE) for key in keys)
                unread[task] = [key.of(name) for name in names for key in wholes]
        asked = replace(self._asked, names=names)
        gathered = self._board.gather_pair(self._runner, list(unread.values()), folder, asked)
        for task in by_task:
            evidence = next(gathered) if task in unread else self._evidence[task]
            if self._board.is_joint:
                self._evidence[task] = evidence
            yield evidence

    def _checked(self, pair: Pair, rival: str) -> Pair:
        """The pair with its ranking's caveats and, for a gate, the blocks that any board has."""
        key = pair.key
        pair = replace(pair, caveats=from_stored(self._caveats.get(key.criterion or key.metric)))
        pair = self._doubted(pair, rival)
        if not self._asked.strict or key.sliced_by or not pair.versus.gap.test:
            return pair
        for name, estimate in ((rival, pair.versus.b), (key.entrant, pair.versus.a)):
            if estimate.beats_chance(pair.higher_is_better):
                continue
            if key.of(name) in self._maybe_shuffled:
                pair = pair.blocked(Note("maybe_shuffled", name=name))
            elif name != rival:
                pair = pair.blocked(Note("at_chance", name=name))
        return pair


def no_slices(asked: Asked) -> EvalstoreError:
    return EvalstoreError(
        "These have no such slices that are up to date. Only headline metrics get them, "
        f"from evalstore score --by {','.join(asked.by)}."
    )
