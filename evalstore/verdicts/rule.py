"""The one rule for verdicts. Whatever it takes has passed the gate's own checks against each rival.

take    On direct evidence, ahead of every rival on one ranking and behind on none; or cheaper,
        and within the margins that the dataset keeps.
leads   The same lead, on a proxy.
close   Nobody is ahead of all. It names the best guess, and how far behind that could be.
none    Something blocks a verdict.
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from statistics import fmean

from evalstore.boards.evidence import Pair
from evalstore.boards.pairs import Rivalry
from evalstore.notes import Note, Notes, first_sentence, joined
from evalstore.stats.student import ALPHA
from evalstore.verdicts.checks import Margins, ranking_of
from evalstore.verdicts.duels import Duel, Duels
from evalstore.verdicts.finding import CLOSE, LEADS, NONE, TAKE, Finding
from evalstore.verdicts.predecessors import Predecessors
from evalstore.verdicts.questions import Question
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.savings import Saving, Savings

SMALL_RISK = 0.1
"""A loss of up to this share of a value may be worth a saving."""
_MOST_TIMES_MORE = 50
"""A lead that would take so many times the items to show is as good as none."""


class VerdictRule:
    def __init__(
        self, question: Question, rivalry: Rivalry, savings: Savings, predecessors: Predecessors
    ) -> None:
        self._question = question
        self._savings = savings
        self._predecessors = predecessors
        self._pairs = cache(lambda key, rival: rivalry.pairs([key], rival))
        self._in_slices = cache(lambda key, rival: rivalry.pairs(rivalry.slices(key), rival))
        self._contested = [r for r in question.rankings if not self._unranked(r)]
        self._main = [r for r in question.main if r in self._contested]

    @property
    def level(self) -> float:
        """The one-sided level of a lead. Every rival must be beaten, so their number needs no
        correction. That of the rankings which could give the lead does."""
        return ALPHA / 2 / max(len(self._contested), 1)

    def finding(self, margins: Margins) -> Finding:
        return self._predecessors.reviewed(self._on_the_board(margins), margins)

    def _on_the_board(self, margins: Margins) -> Finding:
        if not self._main:
            return self._without_common_ground()
        order = self._order(self._contested if self._question.is_direct else self._main)
        if len(order) == 1:
            return Finding(NONE, self._main[0], order[0], why=(Note("only_one", name=order[0]),))
        finding = self._of_a_leader(margins) or self._of_the_best_guess(order[0], margins)
        if not self._question.is_direct:
            return finding
        savings = self._savings.among(order)
        if cheaper := self._of_a_cheaper_one(savings, margins):
            return cheaper
        if finding.verdict == NONE or finding.is_behind:
            return finding
        others = [s for s in savings if finding.verdict != TAKE or s.entrant != finding.entrant]
        return self._with_an_offer(finding, others, order, margins)

    def _of_a_leader(self, margins: Margins) -> Finding | None:
        for ranking in self._contested:
            leader, second, *_ = self._order([ranking])
            # Most leads end at the runner-up, which spares the other duels.
            if not self._is_ahead(self._duels(leader, margins, [second]), ranking):
                continue
            duels = self._duels(leader, margins)
            if self._is_ahead(duels, ranking) and not duels.obstacle({ranking.key: 0.0, **margins}):
                verdict = TAKE if self._question.is_direct else LEADS
                return replace(self._with_risk(verdict, ranking, duels), is_ahead=True)
        return None

    def _of_a_cheaper_one(self, savings: list[Saving], margins: Margins) -> Finding | None:
        """The cheapest that passes. Each is a chance to pass by luck, so they share the level.

        Nothing is given up for a price unasked, so a ranking without a margin has one of 0.
        """
        with_margins = [ranking for ranking in self._contested if ranking.key in margins]
        required = {ranking.key: 0.0 for ranking in self._question.rankings} | dict(margins)
        for saving in savings if with_margins else ():
            # Most fail against the leader, which spares the other duels.
            against_leader = self._duels(saving.entrant, margins, [saving.rival])
            if against_leader.obstacle(required, ALPHA / len(savings)):
                continue
            duels = self._duels(saving.entrant, margins)
            if duels.obstacle(required, ALPHA / len(savings)):
                continue
            if not self._predecessors.of_a_drop(saving.entrant, margins):
                return replace(self._with_risk(TAKE, with_margins[0], duels), saving=saving)
        return None

    def _with_an_offer(
        self, finding: Finding, savings: list[Saving], order: list[str], margins: Margins
    ) -> Finding:
        """Name the best of the cheaper entrants, unless it is shown to be much worse."""
        if not savings:
            return finding
        saving = min(savings, key=lambda saving: order.index(saving.entrant))
        duels = self._duels(saving.entrant, margins)
        is_behind = any(duel.is_behind for duel in duels.wholes())
        is_blocked = any(duel.is_blocked for duel in duels.wholes())
        if is_blocked or (is_behind and not duels.risks_little(SMALL_RISK)):
            return finding
        return replace(finding, saving=saving, savers_duels=duels)

    def _of_the_best_guess(self, guess: str, margins: Margins) -> Finding:
        duels = self._duels(guess, margins)
        leads = [ranking for ranking in self._contested if self._is_ahead(duels, ranking)]
        obstacle = duels.obstacle({leads[0].key: 0.0, **margins}) if leads else None
        blocked = [duel for duel in duels.wholes() if duel.is_blocked or self._is_upset(duel)]
        if obstacle and obstacle.pair.key.sliced_by:
            blocked.append(obstacle)
        if blocked:
            ranking = self._ranking_of(blocked[0])
            why = why_blocked(blocked[0])
            return Finding(NONE, ranking, guess, blocked[0], duels=duels, why=why)
        behind = obstacle or next((duel for duel in duels.wholes() if duel.is_behind), None)
        if behind:
            ranking = self._ranking_of(behind)
        else:
            ranking = max(self._main, key=lambda main: duels.riskiest(main.key)[1])
        finding = self._with_risk(CLOSE, ranking, duels)
        return replace(finding, is_ahead=bool(leads), more=None if leads else self._more(duels))

    def _without_common_ground(self) -> Finding:
        """Some entrant has no rank where it needs one. The best of the rest are still told of."""
        ranking = min(self._question.main, key=lambda main: len(self._unranked(main)))
        culprit = min(self._unranked(ranking), key=lambda name: name in ranking.by_entrant)
        notes = ranking.notes(culprit)
        why = [note for before, note in pairwise(notes) if before.code == "unranked"] or notes
        lead_in = Note("has_no_rank", name=culprit, on=ranking.called)
        finding = Finding(
            NONE, ranking, why=joined(lead_in, first_sentence(why) or Note("not_for_it"))
        )
        order = self._order([ranking])
        if len(order) < 2:
            return finding
        (pair,) = self._pairs(ranking.key.of(order[0]), order[1])
        return replace(finding, entrant=order[0], duel=Duel(order[1], pair))

    def _is_upset(self, duel: Duel) -> bool:
        """Whether an entrant is above its rival on the board, and below once its missing outputs
        count. Nobody can tell if those failed, or were never asked for."""
        ranked = self._ranking_of(duel).ranked
        name = duel.pair.key.entrant
        has_failures = any(note.code == "failed_outputs" for note in duel.pair.remarks)
        if not (has_failures and name in ranked and duel.rival in ranked):
            return False
        return ranked[name]["rank"] < ranked[duel.rival]["rank"] and duel.lead < 0

    def _is_ahead(self, duels: Duels, ranking: Ranking) -> bool:
        return all(duel.passes(0, self.level) for duel in duels.on(ranking.key))

    def _more(self, duels: Duels) -> int | None:
        """How many more items would put it ahead of all on some ranking, if its leads are real."""
        needed = []
        for ranking in self._contested:
            on_it = duels.on(ranking.key)
            total = max(duel.items_to_lead(self.level) for duel in on_it)
            n = min(duel.pair.versus.a.n for duel in on_it)
            if total <= _MOST_TIMES_MORE * n:
                needed.append(max(int(total) - n, 1))
        return min(needed, default=None)

    def _with_risk(self, verdict: str, ranking: Ranking, duels: Duels) -> Finding:
        duel, risk = duels.riskiest(ranking.key)
        return Finding(verdict, ranking, duels.entrant, duel, max(risk, 0.0), duels)

    def _duels(self, entrant: str, margins: Margins, rivals: list[str] | None = None) -> Duels:
        """A ranking without a margin is left out where the rival has no value to be behind. A rule
        that the entrant could not be checked against never is."""
        question = self._question
        direct = [ranking.key for ranking in (*question.rankings, *question.rules)]
        rankings = dict.fromkeys([*direct, *margins])
        by_rival: dict[str, list[Pair]] = {}
        for rival in rivals or [name for name in question.entrants if name != entrant]:
            by_rival[rival] = []
            for key in rankings:
                ranking = question.everything[key]
                rows = ranking.by_entrant
                is_binding = key in margins or (ranking.is_rule and entrant not in ranking.ranked)
                applies = entrant in rows and rival in rows
                if applies and (is_binding or rows[rival]["value"] is not None):
                    by_rival[rival] += self._pairs(key.of(entrant), rival)
        return Duels(entrant, by_rival, self._in_slices)

    def _unranked(self, ranking: Ranking) -> list[str]:
        return [name for name in self._question.entrants if name not in ranking.ranked]

    def _order(self, rankings: list[Ranking]) -> list[str]:
        """The entrants that all of these rank, by how near they come to the leaders."""
        names = [n for n in self._question.entrants if all(n in r.ranked for r in rankings)]
        return sorted(names, key=lambda name: fmean(r.shortfall(name) for r in rankings))

    def _ranking_of(self, duel: Duel) -> Ranking:
        return self._question.everything[ranking_of(duel.pair.key)]


def why_blocked(duel: Duel) -> Notes:
    """What blocks a duel."""
    pair = duel.pair
    if pair.key.sliced_by:
        place = f"{pair.key.sliced_by}={pair.key.slice}"
        worse = Note("worse_in_slice", name=pair.key.entrant, rival=duel.rival, slice=place)
        return joined(worse, pair.blocks if pair.may_be_explained_away else None)
    if pair.blocks:
        return pair.blocks
    untested = [note for note in pair.remarks if note.code == "no_resamples"]
    reasons = joined(pair.versus.caveat, untested, _why_without_value(duel))
    return reasons or pair.remarks or (Note("too_few_to_test"),)


def _why_without_value(duel: Duel) -> Notes:
    """Which of the two has no value, and why."""
    versus = duel.pair.versus
    for name, estimate in ((duel.pair.key.entrant, versus.a), (duel.rival, versus.b)):
        if estimate.value is None and estimate.notes:
            return Note("about", name=name), *estimate.notes
    return ()
