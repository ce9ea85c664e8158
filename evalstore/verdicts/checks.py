"""The gate's rule. Every ranking must pass as a whole, and no slice may be shown to be worse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evalstore.boards.evidence import Pair
from evalstore.boards.slices import WHOLE
from evalstore.notes import Note, Notes, joined
from evalstore.stats import gate
from evalstore.stats.gate import GateVerdict
from evalstore.stats.student import ALPHA
from evalstore.store.results import Key

Margins = Mapping[Key, float]
"""The drop that is accepted on each ranking. Its key has no entrant and no slice."""


def ranking_of(key: Key) -> Key:
    """The key of the ranking that a place, or a slice of it, is in."""
    return key.of("").within(WHOLE, WHOLE)


@dataclass(frozen=True)
class Check:
    """A candidate against its baseline, in one ranking or one slice of it."""

    pair: Pair
    margin: float
    verdict: GateVerdict
    among: int
    """How many checks a failure was corrected for."""

    @property
    def fails_alone(self) -> bool:
        """Whether it is shown to be worse before any correction."""
        pair = self.pair
        tests = [pair.as_seen]
        # No slice need be shown to pass, so what is unknown must not excuse one.
        if pair.key.sliced_by and pair.at_best:
            tests = [pair.versus.gap.test, pair.at_worst]
        upward = filter(None, map(pair.upward, tests))
        return any((-test).p_above(self.margin) < ALPHA for test in upward)

    @property
    def is_in_the_way(self) -> bool:
        """Whether it keeps the gate from passing. A slice need not be shown to pass."""
        return self.fails_alone if self.pair.key.sliced_by else self.verdict != GateVerdict.PASS

    @property
    def more(self) -> int | None:
        """About how many more items would decide it, where more of the same would."""
        pair = self.pair
        seen = pair.upward(pair.as_seen)
        if self.verdict != GateVerdict.UNDECIDED or seen is None or pair.blocks or self.fails_alone:
            return None
        # Where the values as seen would pass, only what is unknown stands in the way.
        if seen.p_above(-self.margin) < ALPHA:
            return None
        needed = gate.items_needed(seen, self.margin)
        return needed and max(needed - min(pair.versus.a.n, pair.versus.b.n), 1)

    @property
    def notes(self) -> Notes:
        pair = self.pair
        notes: Notes = ()
        if not pair.versus.gap.test:
            notes = pair.versus.a.notes or pair.versus.b.notes or (Note("no_test"),)
        elif (
            self.verdict == GateVerdict.UNDECIDED
            and self.fails_alone
            and not pair.may_be_explained_away
        ):
            notes = (Note("bad_luck", count=self.among),)
        return joined(notes, pair.versus.caveat, pair.blocks, pair.remarks, pair.caveats)


def checked(pairs: Sequence[Pair], margins: Margins) -> list[Check]:
    """A check of each pair: those of the whole dataset, then those of slices."""
    checks = []
    for is_slice in (False, True):
        alike = [pair for pair in pairs if bool(pair.key.sliced_by) == is_slice]
        drops = [margins[ranking_of(pair.key)] for pair in alike]
        at_worst = [pair.upward(pair.at_worst) for pair in alike]
        as_seen = [pair.upward(pair.as_seen) for pair in alike]
        for pair, drop, verdict in zip(
            alike, drops, gate.verdicts(at_worst, as_seen, drops), strict=True
        ):
            checks.append(Check(pair, drop, verdict, len(alike)))
    return checks
