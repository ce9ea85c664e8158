"""A finding in sentences, for someone who knows no statistics. Each sentence is a note."""

import math

from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note, Notes, first_sentence, joined
from evalstore.store.results import Key
from evalstore.verdicts import figures, search_cautions
from evalstore.verdicts.checks import Margins
from evalstore.verdicts.duels import Duel
from evalstore.verdicts.finding import CLOSE, LEADS, NONE, TAKE, Finding
from evalstore.verdicts.questions import Question
from evalstore.verdicts.rankings import Ranking

_FIGURES = {
    "search_ndcg": "figures_search",
    "click_ndcg": "figures_clicks",
    "related_ndcg": "figures_related",
    "human_ndcg": "figures_neighbors",
    "human_spearman": "figures_pairs",
    "title_match": "figures_titles",
    "neighbor_precision": "figures_categories",
    "preferred:": "figures_preferred",
}
_CAUTIONS = ("one_rater", "one_order", "sorted_choices", "own_theta", "shared_sources")
"""The notes of a board that a verdict repeats."""
_ESTIMATES = ("uneven", "assisted_by")
_MUCH_LONGER = 1.5


def answer(question: Question, finding: Finding) -> Note:
    if finding.verdict == TAKE:
        return Note("take", name=finding.entrant)
    if finding.verdict == LEADS:
        return Note("leads", name=finding.entrant)
    if finding.verdict == NONE:
        return Note("no_metric" if question.criterion else "no_verdict")
    return Note("trade_off" if finding.is_behind else "close", name=finding.entrant)


def reasons(question: Question, finding: Finding, margins: Margins) -> Notes:
    """For vector sets and systems: the figures, then what is at risk, then any saving."""
    if finding.verdict == NONE:
        return joined(why(finding), finding.duel and _figures(finding.ranking, finding.duel))
    assert finding.closest
    strength = _strength(question, finding)
    notes = joined(strength)
    if finding.is_behind or not strength:
        notes = joined(notes, _figures(finding.ranking, finding.closest))
    if question.is_direct or not finding.is_behind:
        is_elsewhere = bool(strength) and not finding.is_behind
        notes += risks(question, finding, margins, is_elsewhere=is_elsewhere)
    return joined(notes, _saving(question, finding))


def why(finding: Finding) -> Notes:
    """The first thing that blocks a verdict, with any notes that lead into it."""
    return Note("why"), *first_sentence(finding.why)


def risks(
    question: Question, finding: Finding, margins: Margins, *, is_elsewhere: bool = False
) -> Notes:
    """How sure a lead is, or else how far behind the entrant could be, and what would show more.

    `is_elsewhere` if the sentences before are about another ranking than the finding's.
    """
    assert finding.duel
    if finding.verdict != CLOSE and finding.is_ahead:
        return _lead(question, finding)
    if finding.verdict == TAKE:
        return (Note("within_margins"),)
    notes = joined(_risk(finding.ranking, finding.duel, finding.at_risk, is_elsewhere))
    margin = margins.get(finding.ranking.key)
    if margin is not None and (finding.at_risk or 0) < margin:
        notes += (Note("within_margin"),)
    if finding.is_behind or finding.is_ahead or not question.is_direct:
        return notes
    if finding.more is None:
        return joined(notes, Note("as_good_as_tied"))
    code = "more_items" if question.board.name == "vectors" else "more_topics"
    return joined(notes, Note(code, count=math.ceil(figures.rounded_up(finding.more))))


def cautions(question: Question, finding: Finding) -> Notes:
    of_searches = search_cautions.cautions(question, finding)
    if finding.entrant is None or finding.verdict == NONE:
        return of_searches
    own = finding.ranking.notes(finding.entrant)
    notes = [note for note in own if note.code in _CAUTIONS]
    if any(note.code in _ESTIMATES for note in own):
        notes.append(Note("estimated"))
    for name in (finding.entrant, finding.duel.rival) if finding.duel else ():
        empty = [note for note in finding.ranking.notes(name) if note.code == "empty_as_worst"]
        notes += [Note("has_empty", name=name, **dict(note.values)) for note in empty]
    return joined(notes, of_searches, None if question.is_direct else _longer(question, finding))


def _lead(question: Question, finding: Finding) -> Notes:
    """That the lead is real, and the most that the leader risks on any other ranking."""
    duels = finding.duels
    assert duels
    first, *more = duels.on(finding.ranking.key)
    lead = (
        Note("ahead_of_all", count=1 + len(more))
        if more
        else Note("beyond_luck", rival=first.rival)
    )
    others = [r for r in question.rankings if r is not finding.ranking and duels.on(r.key)]
    if not others or question.criterion:
        return (lead,)
    riskiest = max(others, key=lambda other: duels.riskiest(other.key)[1])
    return joined(lead, _risk(riskiest, *duels.riskiest(riskiest.key), is_elsewhere=True))


def _strength(question: Question, finding: Finding) -> Note | None:
    """Why the best guess is that: its figures where it does best, if that is not where it risks
    most. They are against the rival that it trails, or else the closest one."""
    if finding.verdict != CLOSE or finding.duels is None or finding.entrant is None:
        return None
    name = finding.entrant
    rankings = [r for r in question.rankings if name in r.ranked and finding.duels.on(r.key)]
    best = min(
        rankings, key=lambda ranking: (ranking.shortfall(name), ranking is not finding.ranking)
    )
    if best is finding.ranking:
        return None
    duel = finding.duels.nearest(best.key)
    if finding.is_behind and finding.duel:
        duel = next((d for d in finding.duels.on(best.key) if d.rival == finding.duel.rival), duel)
    return _figures(best, duel)


def _figures(ranking: Ranking, duel: Duel) -> Note | None:
    versus = duel.pair.versus
    if versus.a.value is None or versus.b.value is None:
        return None
    # The board negates a scorer on which lower is better. A sentence gives its own values.
    sign = -1 if any(note.code == "negated" for note in duel.pair.remarks) else 1
    a, b = figures.both(sign * versus.a.value, sign * versus.b.value, is_share=ranking.is_share)
    values = {"name": duel.pair.key.entrant, "rival": duel.rival, "a": a, "b": b}
    values["on"] = ranking.called
    if sign < 0 or not duel.pair.higher_is_better:
        return Note("figures_fault", **values)
    if ranking.is_rule:
        return Note("figures_rule", **values)
    if ranking.is_pass_fail:
        return Note("figures_passed", **values)
    if ranking.kind in ("human:", "assisted:"):
        return Note("figures_rated", top=f"{ranking.rows[0]['high']:g}", **values)
    return Note(_FIGURES.get(ranking.kind, "figures"), **values)


def _risk(ranking: Ranking, duel: Duel, risk: float | None, is_elsewhere: bool) -> Note | None:
    if risk is None or not 0 < risk < math.inf:
        return None
    if ranking.key.criterion:
        return Note("rival_may_do", rival=duel.rival)
    risk = figures.rounded_up(risk)
    size = f"{100 * min(risk, 1):.3g}" if ranking.is_share else f"{risk:g}"
    if is_elsewhere and ranking.kind == "preferred:":
        return Note("risk_in_choices", on=ranking.called, rival=duel.rival, risk=size)
    if is_elsewhere:
        code = "risk_points_elsewhere" if ranking.is_share else "risk_elsewhere"
        return Note(code, on=ranking.called, rival=duel.rival, risk=size)
    return Note("risk_points" if ranking.is_share else "risk", rival=duel.rival, risk=size)


def _saving(question: Question, finding: Finding) -> Notes:
    """What it saves and, unless that is why it is taken, what it risks and how to accept that."""
    saving, duels = finding.saving, finding.savers_duels
    if saving is None:
        return ()
    a, b = (figures.cost(value, saving.unit) for value in (saving.cost, saving.rivals_cost))
    saves = Note("saves", name=saving.entrant, rival=saving.rival, a=a, b=b)
    if duels is None:
        return (saves,)
    risk = None
    if saving.entrant != finding.entrant:
        by_ranking = duels.risks()
        ranking = question.everything[max(by_ranking, key=by_ranking.__getitem__)]
        risk = _risk(ranking, *duels.riskiest(ranking.key), len(by_ranking) > 1)
    return joined(saves, risk, Note("needs_margin"))


def _longer(question: Question, finding: Finding) -> Note | None:
    """Many scorers reward a summary for copying its source."""
    lengths = question.everything.get(Key("systems", BASELINE, ""))
    if lengths is None or finding.duel is None:
        return None
    own = lengths.by_entrant[finding.duel.pair.key.entrant]["value"]
    other = lengths.by_entrant[finding.duel.rival]["value"]
    if not (own and other and own >= _MUCH_LONGER * other):
        return None
    return Note("much_longer", times=f"{own / other:,.1f}", rival=finding.duel.rival)
