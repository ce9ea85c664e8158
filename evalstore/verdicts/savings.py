"""Which entrants are shown to cost less than the best of their rivals."""

from dataclasses import dataclass
from functools import cache

from evalstore.boards.pairs import Rivalry
from evalstore.stats.student import ALPHA
from evalstore.store.session import Session
from evalstore.verdicts.duels import Duel
from evalstore.verdicts.questions import Question


@dataclass(frozen=True)
class Saving:
    entrant: str
    rival: str
    unit: str
    cost: float
    rivals_cost: float


class Savings:
    """A vector set's size is known. A system's costs are tested in pairs, like any ranking."""

    def __init__(self, session: Session, question: Question, rivalry: Rivalry) -> None:
        self._rivalry = rivalry
        self._costs = [r for r in question.everything.values() if question.board.is_cost(r.key)]
        self._sizes: dict[str, int] = {}
        if question.board.name == "vectors":
            self._sizes = dict(
                session.find("vector_costs", "vector_set", "bytes", where="bytes > 0")
            )
        self._saving = cache(self._against)

    def among(self, order: list[str]) -> list[Saving]:
        """The savings of entrants that are given best first. The cheapest comes first."""
        if self._sizes:
            order = [name for name in order if name in self._sizes]  # Keyword search has none.
        if len(order) < 2:
            return []
        against = {name: order[1] if name == order[0] else order[0] for name in order}
        savings = [saving for pair in against.items() if (saving := self._saving(*pair))]
        return sorted(savings, key=lambda saving: (saving.unit, saving.cost))

    def _against(self, entrant: str, rival: str) -> Saving | None:
        """It must be shown to cost less in one unit. No other may be higher, or unknown."""
        if entrant in self._sizes and rival in self._sizes:
            own, other = self._sizes[entrant], self._sizes[rival]
            return Saving(entrant, rival, "bytes", own, other) if own < other else None
        keys = [cost.key.of(entrant) for cost in self._costs]
        duels = [Duel(rival, pair) for pair in self._rivalry.pairs(keys, rival)]
        known = [duel for duel in duels if duel.pair.versus.b.value is not None]
        if any(duel.is_behind or duel.is_blocked for duel in known):
            return None
        for duel in known:
            if duel.passes(0, ALPHA / 2 / len(known)):
                versus = duel.pair.versus
                unit = duel.pair.key.metric
                return Saving(entrant, rival, unit, versus.a.value or 0, versus.b.value or 0)
        return None
