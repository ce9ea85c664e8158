"""Holes in the evidence of a search: results that have no label, and queries that have no result.

Teams label what their present engine returns, so a better one is punished for finding other
articles. Where labels show signs of that, nDCG alone decides nothing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from evalstore.boards.evidence import Pair, Solo
from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import difference
from evalstore.stats.student import ALPHA, Student
from evalstore.store import results
from evalstore.store.results import Key
from evalstore.store.session import Session

PLAIN, JUDGED, CONDENSED = "search_ndcg", "search_judged", "search_ndcg_judged"
_SECOND_OPINION = {PLAIN: CONDENSED, CONDENSED: PLAIN}
_BELOW_THE_TOP = "search_recall"


class Holes:
    """The rule, for any entrants of a dataset. It reads the signs of `label_signs`."""

    @classmethod
    def read(cls, session: Session, by: Sequence[str] = ()) -> "Holes":
        metrics = [PLAIN, JUDGED, CONDENSED]
        return cls(results.read(session, board="vectors", metric=metrics, sliced_by=["", *by]))

    def __init__(self, stored: Mapping[Key, Estimate]) -> None:
        self._stored = stored
        self._judged = {
            key.entrant: estimate
            for key, estimate in stored.items()
            if key.metric == JUDGED and not key.sliced_by
        }
        self._with_all_hits = self._showing("pooled_hits")
        self._sources = self._with_all_hits or self._showing("pooled")
        self.are_pooled = bool(self._sources)

    def checked(self, pair: Pair, rival: str) -> Pair:
        """The pair, with all that the holes of either side leave unknown."""
        if not pair.versus.gap.test:
            return pair
        if not {pair.key.entrant, rival} <= self._judged.keys():
            return pair.blocked(Note("holes_unknown"))
        pair = self._without_unanswered(pair, rival)
        if not self.are_pooled:
            return pair
        pair = self._under_both(pair, rival)
        if _is_decided(pair):
            return pair
        holes = [note for key in (pair.key.of(rival), pair.key) if (note := self._holes(key))]
        if not holes:
            return pair
        is_worse_labelled = self._share(pair.key.entrant) < self._share(rival)
        return pair.doubted(holes[-1] if is_worse_labelled else holes[0])

    def alone(self, solo: Solo) -> Solo:
        """With holes in pooled labels, an entrant may be any better than it seems."""
        if solo.key.entrant not in self._judged:
            return solo._replace(at_worst=None, notes=(Note("holes_unknown"),))
        holes = self._holes(solo.key) if self.are_pooled else None
        if not (holes and solo.at_worst):
            return solo
        # Without its unlabelled results, it may as well be worse.
        ends = (0.0 if solo.key.metric == CONDENSED else solo.at_worst[0], 1.0)
        return solo._replace(at_worst=ends, at_best=ends, notes=(holes,))

    def _without_unanswered(self, pair: Pair, rival: str) -> Pair:
        """A query that a run lacks scores 0. But the run may have crashed, so a pass must also
        hold on the rival's other queries."""
        sides = (rival, pair.key.entrant)
        notes = [note for name in sides if (note := _sign(self._judged[name], "unanswered"))]
        if not notes:
            return pair
        judged = self._stored.get(pair.key.of(rival)._replace(metric=JUDGED))
        if judged and _sign(self._judged[rival], "unanswered"):
            test = _on_answered(pair.versus.a, pair.versus.b, judged)
            pair = replace(pair, at_worst=test and pair.at_worst and _weakest(pair.at_worst, test))
        is_few = not any(_sign(self._judged[name], "maybe_crashed") for name in sides)
        return pair.remarked(notes) if is_few or _is_decided(pair) else pair.doubted(notes[0])

    def _under_both(self, pair: Pair, rival: str) -> Pair:
        """A pass must hold under the less favourable nDCG, and a failure under the other."""
        key = pair.key
        assert pair.versus.gap.test
        second = self._second_test(key, rival)
        tests = [pair.versus.gap.test, *filter(None, [second])]
        own, rivals = (self._hidden(side, bool(second)) for side in (key, key.of(rival)))
        worst = best = None
        if pair.at_worst and math.isfinite(rivals):
            worst = _shifted(_weakest(pair.at_worst, *tests), min(_finite(own) - rivals, 0))
        if math.isfinite(own):
            best = _shifted(-_weakest(*(-test for test in tests)), max(own - _finite(rivals), 0))
        # With no bound on what it may hide, it is as far ahead as the scale allows.
        return replace(pair, at_worst=worst, at_best=best or replace(tests[0], centre=1.0))

    def _second_test(self, key: Key, rival: str) -> Student | None:
        own = key._replace(metric=_SECOND_OPINION.get(key.metric, ""))
        if not {own, own.of(rival)} <= self._stored.keys():
            return None
        return difference(self._stored[own], self._stored[own.of(rival)]).test

    def _hidden(self, key: Key, has_second_test: bool) -> float:
        """How much better than both nDCGs an entrant may be. Infinite where the second is unfair.

        On the queries that have no relevant article yet, it may do as well as on the others.
        """
        if not self._holes(key):
            return 0.0
        judged = self._judged[key.entrant]
        if not has_second_test or self._with_all_hits or _sign(judged, "short_lists"):
            return math.inf
        plain = self._stored[key._replace(metric=PLAIN)].value or 0
        return 0.0 if key.sliced_by else plain * (1 / (judged.coverage or 1) - 1)

    def _holes(self, key: Key) -> Note | None:
        """What to say of an entrant's holes, in the whole dataset or a slice, if it has many."""
        name = key.entrant
        source = max(self._sources, key=self._share)
        if key.metric == _BELOW_THE_TOP:
            return Note("holes_below", source=source)
        # If only one entrant has all the hits, its other results were seen and passed over.
        if self._with_all_hits == [name]:
            return None
        judged = self._stored.get(key._replace(metric=JUDGED), self._judged[name])
        sign = _sign(judged, "unlabelled")
        return sign and Note("holes", name=name, source=source, **dict(sign.values))

    def _share(self, name: str) -> float:
        return self._judged[name].value or 0

    def _showing(self, code: str) -> list[str]:
        return sorted(name for name, judged in self._judged.items() if _sign(judged, code))


def _sign(judged: Estimate, code: str) -> Note | None:
    return next((note for note in judged.notes if note.code == code), None)


def _is_decided(pair: Pair) -> bool:
    """Whether one side is shown to be ahead, whatever is in the holes."""
    is_ahead = pair.at_worst and pair.at_worst.p_above(0) < ALPHA / 2
    is_behind = pair.as_seen and (-pair.as_seen).p_above(0) < ALPHA / 2
    return bool(is_ahead or is_behind)


def _on_answered(a: Estimate, b: Estimate, judged: Estimate) -> Student | None:
    """The test of the gap on the queries where `b` found anything that has a label."""
    if a.items is None or b.items is None or judged.items is None:
        return None
    kept = judged.items > 0
    if len(kept) != len(b.items) or kept.sum() < 2:
        return None
    return difference(replace(a, items=a.items[kept]), replace(b, items=b.items[kept])).test


def _weakest(*tests: Student) -> Student:
    """The one with the lowest lower bound."""
    return min(tests, key=lambda test: test.interval(2 * ALPHA)[0])


def _shifted(test: Student, by: float) -> Student:
    return replace(test, centre=test.centre + by)


def _finite(value: float) -> float:
    return value if math.isfinite(value) else 0.0
