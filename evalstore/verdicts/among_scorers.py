"""Which metric can stand in for people."""

from collections.abc import Iterator

from evalstore.verdicts.choice import SENTENCES, Choice
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.words import Words

# A correlation, and a share of pairs, below which a metric is a poor stand-in for people.
_WEAK = {False: 0.4, True: 0.7}


def among_scorers(choice: Choice, rankings: list[Ranking], say: Words) -> None:
    """A scorer will do if it is in the top tier, and is shown to beat both chance and `length`."""
    first_rankings: dict[str, Ranking] = {}
    for ranking in rankings:
        first_rankings.setdefault(ranking.criterion, ranking)
    by_criterion = dict(sorted(first_rankings.items()))
    fit = {criterion: _fit(ranking) for criterion, ranking in by_criterion.items() if _fit(ranking)}
    candidates = next(iter(fit.values()), [])
    shared = [name for name in candidates if all(name in names for names in fit.values())]
    choice.by_criterion = {criterion: (shared or names)[0] for criterion, names in fit.items()}
    if shared and len(fit) == len(by_criterion):
        choice.entrant = shared[0]
        choice.answer = say("Take the metric “{entrant}”.", entrant=shared[0])
    elif shared:
        some = "Take the metric “{entrant}”, but only for {criterion}."
        choice.answer = say(some, entrant=shared[0], criterion=say.names(list(fit)))
    elif fit:
        choice.answer = say("It depends on the criterion.")
    elif any(ranking.ranked[ranking.leader]["ci_low"] is None for ranking in by_criterion.values()):
        choice.answer = say("The evidence cannot choose.")
        choice.reasons = [say("No lead is tested, or none is shown to beat chance.")]
    else:
        choice.answer = say("None is shown to beat both chance and counting words.")
    if shared[1:]:
        choice.reasons.append(
            say("It shares the top tier with {names}.", names=say.names(shared[1:]))
        )
    for criterion, ranking in list(by_criterion.items())[:SENTENCES]:
        entrant = choice.by_criterion.get(criterion, ranking.leader)
        choice.reasons.append(ranking.in_words(entrant))
        if entrant != "length" and "length" in ranking.ranked:
            counted = ranking.shown("length")[0]
            choice.reasons[-1] += say(" Counting words gets {value}.", value=counted)
    choice.cautions += _scorer_cautions(choice, by_criterion, say)


def _fit(ranking: Ranking) -> list[str]:
    return [
        name
        for name in ranking.top
        if name != "length"
        and (ranking.ranked[name]["beats_baseline"] or "length" not in ranking.ranked)
        and ranking.beats_chance(name)
    ]


def _scorer_cautions(choice: Choice, by_criterion: dict[str, Ranking], say: Words) -> Iterator[str]:
    taken = choice.by_criterion
    if weak := [
        c
        for c, n in taken.items()
        if by_criterion[c].ranked[n]["value"] < _WEAK[by_criterion[c].is_share]
    ]:
        poor = "On {criterion}, the agreement is weak, so have people check what matters."
        yield say(poor, criterion=say.names(weak))
    if any("length" not in by_criterion[criterion].ranked for criterion in taken):
        yield say("Without texts, it could not be set against counting words.")
    if taken and (unfit := [criterion for criterion in by_criterion if criterion not in taken]):
        none = "On {criterion}, none is shown to beat both chance and counting words."
        yield say(none, criterion=say.names(unfit))
