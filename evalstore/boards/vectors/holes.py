"""Labels with holes. Teams label what their present engine returns, so a better one is punished
for finding other articles. Where labels show signs of that, nDCG alone decides nothing.

The signs are notes on each entrant's `search_judged`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalstore.boards.evidence import Pair
from evalstore.notes import Note, Notes
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import difference
from evalstore.stats.student import ALPHA, Student
from evalstore.store import results
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.vectors.matrix import Flags
from evalstore.vectors.metrics.retrieval import DEPTH, TOP, Found, ndcg

PLAIN, JUDGED, CONDENSED = "search_ndcg", "search_judged", "search_ndcg_judged"
_FEW_HOLES = 0.05
_POOLED_ZEROS = 0.25
_NEARLY_ALL = 0.99
_MOST = 0.75
_ENOUGH_LABELS = 30
_NEARLY_PERFECT = 0.9


def signs(found: Found, is_imported: Flags) -> Notes:
    """What one entrant's first ten results say of the labels."""
    in_top = found.expected(np.ones(TOP))
    is_relevant = found.gains > 0
    listed = found.listed.clip(max=TOP).sum()
    notes = []
    if listed - in_top.sum() > _FEW_HOLES * listed:
        notes.append(Note("unlabelled"))
    zeros = in_top[~is_relevant].sum()
    if zeros and zeros >= _POOLED_ZEROS * (listed - in_top[is_relevant].sum()):
        notes.append(Note("pooled"))
    if _are_its_hits(found, is_imported):
        notes.append(Note("pooled_hits"))
    # A list that was cut short may miss an article that it would have put next.
    enough = _MOST if found.listed.max() == DEPTH else _NEARLY_ALL
    if (found.above[is_relevant] < DEPTH).mean() < enough:
        notes.append(Note("short_lists"))
    return tuple(notes)


def _are_its_hits(found: Found, is_imported: Flags) -> bool:
    """Whether the imported labels seem to be just the relevant ones among its first ten results.

    A search that truly misses nothing has its answers at the very top, not all down the page.
    """
    if is_imported.sum() < _ENOUGH_LABELS or not found.gains[is_imported].all():
        return False
    has_all = (found.above[is_imported] < TOP).mean() >= _NEARLY_ALL
    return bool(has_all and ndcg(found).mean() < _NEARLY_PERFECT)


class Holes:
    """The rule, for any two entrants of a dataset."""

    @classmethod
    def read(cls, session: Session, by: Sequence[str] = ()) -> "Holes":
        metrics = [JUDGED, CONDENSED]
        return cls(results.read(session, board="vectors", metric=metrics, sliced_by=["", *by]))

    def __init__(self, stored: Mapping[Key, Estimate]) -> None:
        self._stored = stored
        self._judged = {
            key.entrant: estimate
            for key, estimate in self._stored.items()
            if key.metric == JUDGED and not key.sliced_by
        }
        self._has_only_hits = any(self._shows(name, "pooled_hits") for name in self._judged)
        self.are_pooled = self._has_only_hits or any(
            self._shows(name, "pooled") for name in self._judged
        )

    def checked(self, pair: Pair, rival: str) -> Pair:
        """The pair, which can pass or fail only where both nDCGs agree."""
        name = pair.key.entrant
        if not pair.versus.gap.test:
            return pair
        if not {name, rival} <= self._judged.keys():
            return pair.blocked(Note("holes_unknown"))
        if not self.are_pooled:
            return pair

        tests = [pair.versus.gap.test, *self._condensed(pair.key, rival)]
        # Without a fair second test, holes may hide any lead of the entrant that has them.
        is_alone = len(tests) == 1
        may_hide_own = self._has_holes(name) and (is_alone or self._is_handicapped(name))
        may_hide_rivals = self._has_holes(rival) and (is_alone or self._is_handicapped(rival))
        worst = min(tests, key=lambda test: test.interval(2 * ALPHA)[0])
        best = max(tests, key=lambda test: test.interval(2 * ALPHA)[1])
        pair = replace(pair, at_worst=None if may_hide_rivals else worst, at_best=best)

        is_ahead = not may_hide_rivals and worst.p_above(0) < ALPHA / 2
        is_behind = not may_hide_own and (-best).p_above(0) < ALPHA / 2
        with_holes = [entrant for entrant in (name, rival) if self._has_holes(entrant)]
        if is_ahead or is_behind or not with_holes:
            return pair
        if may_hide_own:
            pair = replace(pair, versus=replace(pair.versus, caveat=Note("may_hide", name=name)))
        most = min(with_holes, key=lambda entrant: self._judged[entrant].value or 0)
        share = 1 - (self._judged[most].value or 0)
        return pair.doubted(Note("holes", name=most, share=f"{share:.0%}"))

    def _condensed(self, key: Key, rival: str) -> list[Student]:
        """The test of the gap once the unlabelled results are taken out, if there is one."""
        own = key._replace(metric=CONDENSED)
        if key.metric != PLAIN or not {own, own.of(rival)} <= self._stored.keys():
            return []
        test = difference(self._stored[own], self._stored[own.of(rival)]).test
        return [test] if test else []

    def _has_holes(self, name: str) -> bool:
        """An entrant whose relevant results were all labelled hides nothing in the others."""
        return self._shows(name, "unlabelled") and not self._shows(name, "pooled_hits")

    def _is_handicapped(self, name: str) -> bool:
        """Whether taking out its unlabelled results still leaves the labels against it."""
        return self._has_only_hits or self._shows(name, "short_lists")

    def _shows(self, name: str, sign: str) -> bool:
        return any(note.code == sign for note in self._judged[name].notes)
