"""What the version before does to a verdict. It is not on the board, but a team could keep it."""

from collections.abc import Iterable, Iterator
from functools import cache

from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.jobs.runner import Runner
from evalstore.notes import Note
from evalstore.store.session import Session
from evalstore.verdicts.checks import Margins, checked, ranking_of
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
            return self._of_a_drop(finding.entrant, margins) or finding
        return finding

    def _of_a_lone_version(self) -> Finding | None:
        """With no rival, it is shown beside its predecessor, on the best ranking that has both."""
        (name,) = self._question.entrants
        headlines = [r for r in self._question.everything.values() if r.rows[0]["choice"]]
        headlines.sort(key=lambda ranking: ranking.rows[0]["choice"])
        for ranking, duel in self._duels(name, [*self._question.rankings, *headlines]):
            if duel.pair.versus.gap.value is not None:
                return Finding(NONE, ranking, name, duel, why=(Note("only_one", name=name),))
        return None

    def _of_a_drop(self, name: str, margins: Margins) -> Finding | None:
        """A version that is shown to be worse than the one before is not taken."""
        question = self._question
        binding = [r for r in question.everything.values() if r.by_people or r.key in margins]
        for ranking, duel in self._duels(name, [*question.rankings, *binding, *question.rules]):
            if _is_worse(duel, margins):
                why = Note("worse_than_before", name=name, rival=duel.rival)
                return Finding(NONE, ranking, name, duel, why=(why,))
        return None

    def _duels(self, name: str, rankings: Iterable[Ranking]) -> Iterator[tuple[Ranking, Duel]]:
        """An entrant against its predecessor, on each of the rankings in turn."""
        previous = self._previous[name]
        if previous is None:
            return
        for key in dict.fromkeys(ranking.key for ranking in rankings):
            for pair in self._rivalry(name, previous).pairs([key.of(name)], previous):
                yield self._question.everything[key], Duel(previous, pair)

    def _new_rivalry(self, name: str, previous: str) -> Rivalry:
        board = self._question.board
        asked = Asked((name, previous), board.dataset, strict=True)
        return Rivalry(self._runner, board, asked, list(self._question.everything))


def _is_worse(duel: Duel, margins: Margins) -> bool:
    """As a gate would find it: by more than the ranking's margin, or with none, at all."""
    if ranking_of(duel.pair.key) not in margins:
        return duel.is_behind
    (check,) = checked([duel.pair], margins)
    return check.fails_alone
