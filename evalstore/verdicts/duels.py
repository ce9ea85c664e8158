"""One entrant against each of its rivals, on all that a question rests on."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalstore.boards.evidence import Pair
from evalstore.stats import gate
from evalstore.stats.gate import GateVerdict
from evalstore.stats.student import ALPHA
from evalstore.store.results import Key
from evalstore.verdicts.checks import Check, Margins, checked, ranking_of

_SLICES_MARGIN = 0.05
"""As a share of the rival's value."""


class Duel(NamedTuple):
    rival: str
    pair: Pair

    @property
    def lead(self) -> float:
        """How far the entrant is ahead, as seen."""
        gap = self.pair.versus.gap.value or 0.0
        return gap if self.pair.higher_is_better else -gap

    def risk(self, level: float) -> float:
        """The rival's lead, at its one-sided upper bound. Infinite where there is no test."""
        test = self.pair.upward(self.pair.at_worst)
        if test is None:
            return math.inf
        return min(-float(test.interval(2 * level)[0]), self.pair.versus.gap.reach)

    def passes(self, margin: float, level: float) -> bool:
        test = self.pair.upward(self.pair.at_worst)
        return test is not None and bool(test.p_above(-margin) < level)

    def items_to_lead(self, level: float) -> float:
        """How many items in all would show its present lead. Infinite if it has none."""
        test = self.pair.upward(self.pair.at_worst)
        return (test and gate.items_to_lead(test, level)) or math.inf

    @property
    def is_behind(self) -> bool:
        """Whether the board's two-sided test puts the rival ahead."""
        test = self.pair.upward(self.pair.as_seen)
        return test is not None and bool((-test).p_above(0) < ALPHA / 2)

    @property
    def lacks_own_rank(self) -> bool:
        own = self.pair.versus.a
        return own.value is None or bool(own.unranked)

    @property
    def is_blocked(self) -> bool:
        """Whether the evidence is wanting in a way that more of the same would not mend."""
        return bool(self.pair.blocks) or self.pair.at_worst is None


@dataclass(frozen=True)
class Duels:
    entrant: str
    by_rival: dict[str, list[Pair]]
    """The pairs of the whole dataset."""
    in_slices: Callable[[Key, str], list[Pair]]
    """Gives the pairs in the slices of a place, against a rival. They are seldom needed."""

    def on(self, ranking: Key) -> list[Duel]:
        return [duel for duel in self.wholes() if duel.pair.key.of("") == ranking]

    def wholes(self) -> Iterator[Duel]:
        for rival, pairs in self.by_rival.items():
            yield from (Duel(rival, pair) for pair in pairs)

    def riskiest(self, ranking: Key) -> tuple[Duel, float]:
        """The rival that could be furthest ahead, and how far. The bounds hold for all at once."""
        duels = self.on(ranking)
        risks = [duel.risk(ALPHA / len(duels)) for duel in duels]
        return duels[risks.index(max(risks))], max(risks)

    def nearest(self, ranking: Key) -> Duel:
        """The duel with the best of the rivals."""
        return min(self.on(ranking), key=lambda duel: duel.lead)

    def risks(self) -> dict[Key, float]:
        """That bound in each ranking."""
        rankings = dict.fromkeys(duel.pair.key.of("") for duel in self.wholes())
        return {ranking: self.riskiest(ranking)[1] for ranking in rankings}

    def risks_little(self, share: float) -> bool:
        """Whether each risk is at most that share of the rival's value."""
        riskiest = map(self.riskiest, self.risks())
        return all(risk <= share * abs(duel.pair.versus.b.value or 0) for duel, risk in riskiest)

    def obstacle(self, margins: Margins, level: float = ALPHA) -> Duel | None:
        """What keeps the entrant from being taken, if anything does.

        It must pass the gate against each rival on the rankings that have `margins`, at `level`.
        On any other it must not be behind or blocked, nor far worse in a slice.
        """
        for rival, pairs in self.by_rival.items():
            for check in _checked(pairs, margins):
                duel = Duel(rival, check.pair)
                if ranking_of(check.pair.key) in margins:
                    if not duel.passes(check.margin, level):
                        return duel
                elif check.verdict != GateVerdict.PASS and (duel.is_behind or duel.is_blocked):
                    return duel
        for rival, pairs in self.by_rival.items():
            sliced = [part for pair in pairs for part in self.in_slices(pair.key, rival)]
            for check in _checked(sliced, margins):
                if check.verdict == GateVerdict.FAIL or _is_far_worse(check, margins):
                    return Duel(rival, check.pair)
        return None


def _is_far_worse(check: Check, margins: Margins) -> bool:
    """Whether a slice fails before any correction. Where no margin is kept, that takes a drop that
    matters: among many slices of two equal entrants, one is always behind by luck."""
    if ranking_of(check.pair.key) not in margins:
        check = replace(check, margin=_SLICES_MARGIN * abs(check.pair.versus.b.value or 0))
    return check.fails_alone


def _checked(pairs: list[Pair], margins: Margins) -> list[Check]:
    """The gate's checks, where a ranking without a margin has one of 0."""
    return checked(pairs, {ranking_of(pair.key): 0.0 for pair in pairs} | dict(margins))
