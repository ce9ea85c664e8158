"""What the version before does to a verdict. It is not on the board, but a team could keep it."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import compress

from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.jobs.runner import Runner
from evalstore.notes import Note
from evalstore.stats.significance import holm
from evalstore.store.session import Session
from evalstore.verdicts.checks import Margins, ranking_of
from evalstore.verdicts.duels import Duel
from evalstore.verdicts.finding import LEADS, NONE, TAKE, Finding
from evalstore.verdicts.questions import Question
from evalstore.verdicts.rankings import Ranking


class Predecessors:
    def __init__(self, runner: Runner, session: Session, question: Question) -> None:
        self._runner = runner
        self._question = question
        board = question.board
        self._previous = {name: board.predecessor(session, name) for name in question.entrants}
        self._rivalry = cache(self._new_rivalry)

    def reviewed(self, finding: Finding, margins: Margins) -> Finding:
        """The finding among the entrants of the board, unless a predecessor changes it."""
        if len(self._question.entrants) == 1:
            return self._of_a_lone_version() or finding
        if finding.entrant and finding.verdict in (TAKE, LEADS):
            return self.of_a_drop(finding.entrant, margins) or finding
        return finding

    def _of_a_lone_version(self) -> Finding | None:
        """With no rival, it is shown beside its predecessor, on the best ranking that has both."""
        (name,) = self._question.entrants
        headlines = [r for r in self._question.everything.values() if r.rows[0]["choice"]]
        headlines.sort(key=lambda ranking: ranking.rows[0]["choice"])
        rankings = [*self._question.rankings, *headlines]
        for ranking, duel in self._duels(name, rankings, is_strict=False):
            if duel.pair.versus.gap.value is not None:
                return Finding(NONE, ranking, name, duel, why=(Note("only_one", name=name),))
        return None

    def of_a_drop(self, name: str, margins: Margins) -> Finding | None:
        """The finding on a version that is shown to be worse than the one before, if it is.

        The rankings are corrected for their number, by Holm's method.
        """
        question = self._question
        binding = [
            ranking
            for ranking in question.everything.values()
            if ranking.by_people or ranking.is_rule or ranking.key in margins
        ]
        rankings = [ranking for ranking in (*question.rankings, *binding) if not ranking.is_cost]
        duels = list(self._duels(name, rankings, is_strict=True))
        are_worse = holm([_p_of_a_drop(duel, margins) for _, duel in duels])
        for ranking, duel in compress(duels, are_worse):
            failures = tuple(note for note in duel.pair.blocks if note.code == "failed_outputs")
            why = failures or (Note("worse_than_before", name=name, rival=duel.rival),)
            return Finding(NONE, ranking, name, duel, why=why)
        return None

    def _duels(
        self, name: str, rankings: Iterable[Ranking], *, is_strict: bool
    ) -> Iterator[tuple[Ranking, Duel]]:
        """An entrant against its predecessor, on each of the rankings in turn."""
        previous = self._previous[name]
        if previous is None:
            return
        rivalry = self._rivalry(name, previous, is_strict)
        for key in dict.fromkeys(ranking.key for ranking in rankings):
            for pair in rivalry.pairs([key.of(name)], previous):
                yield self._question.everything[key], Duel(previous, pair)

    def _new_rivalry(self, name: str, previous: str, is_strict: bool) -> Rivalry:
        board = self._question.board
        asked = Asked((name, previous), board.dataset, strict=is_strict)
        return Rivalry(self._runner, board, asked, list(self._question.everything))


def _p_of_a_drop(duel: Duel, margins: Margins) -> float:
    """By the gate's one-sided test of the ranking's margin or, with none, the board's two-sided."""
    test = duel.pair.upward(duel.pair.as_seen)
    if test is None:
        return math.nan
    margin = margins.get(ranking_of(duel.pair.key))
    if margin is None:
        return 2 * float((-test).p_above(0))
    return float((-test).p_above(margin))
