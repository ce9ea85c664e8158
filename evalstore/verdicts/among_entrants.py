"""Which vector set or system to take."""

from collections.abc import Iterator

from evalstore.stats.observations import MAY_LACK
from evalstore.verdicts.choice import SENTENCES, Choice
from evalstore.verdicts.finalists import are_alike, by_keywords, contests, finalists, safe
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.words import Words

_CATEGORIES = "neighbor_precision"


def among_entrants(choice: Choice, rankings: list[Ranking], say: Words) -> None:
    first = rankings[0].leader
    tested = contests(rankings)
    if all(list(ranking.ranked) == [first] for ranking in rankings):
        choice.answer = say("Only {entrant} is ranked, so there is no choice.", entrant=first)
        choice.reasons = [ranking.in_words(first) for ranking in rankings[:SENTENCES]]
    elif not tested:
        choice.answer = say("The evidence cannot choose.")
        choice.reasons = [say("No lead is tested, or none is shown to beat chance.")]
    elif choice.is_of_systems and (dissent := _dissent(tested)):
        choice.answer = say("None is best on every criterion.")
        shown = [*dissent[: SENTENCES // 2], *(r for r in tested if r not in dissent)]
        choice.reasons = [ranking.in_words(ranking.leader) for ranking in shown[:SENTENCES]]
    else:
        best = _among_finalists(choice, tested, say)
        choice.reasons += [r.in_words(best) for r in tested if best in r.ranked][:SENTENCES]
    on_categories = [name for r in rankings if r.kind == _CATEGORIES for name in r.ranked]
    choice.cautions += choice.leaks.cautions(on_categories, say)
    choice.cautions += dict.fromkeys(_cautions(choice, say))


def _dissent(rankings: list[Ranking]) -> list[Ranking]:
    """The rankings in which the best finalist misses the top tier."""
    name = finalists(rankings, hopeful=True)[0]
    return [r for r in rankings if name in r.ranked and name not in r.top]


def _among_finalists(choice: Choice, tested: list[Ranking], say: Words) -> str:
    """Returns the entrant whose figures to give."""

    def taken(names: list[str]) -> list[str]:
        if len(names) == 1 or choice.costs.cheapest(names) == names:
            return names
        left = safe(names, tested)
        # People's ratings must not be set aside for a price, nor a dearer system crowned by luck.
        if choice.is_of_systems and set(left).isdisjoint(choice.costs.cheapest(names)):
            return names
        return choice.costs.cheapest(left) if left else names

    left = finalists(tested)
    sure = taken(left)
    hoped = taken(finalists(tested, hopeful=True))
    # Whether an entrant that some ranking lacks would win, is something that nobody knows.
    doubtful = hoped if choice.is_of_systems else [n for n in hoped if n not in sure]
    checked = choice.rankings if choice.is_of_systems else tested
    lacks = "{entrant} is not ranked on “{label}”, and might lead or trail there."
    doubts = [
        say(lacks, entrant=name, label=r.label)
        for name in doubtful
        for r in checked
        if name not in r.ranked and r.kind != "assisted:"
    ]
    wronged = _wronged(choice, sure[0], tested, say)
    names = list(dict.fromkeys([*sure, *(hoped if doubts else ()), *wronged]))
    doubts = [*wronged.values(), *doubts]
    if len(names) > 1:
        choice.answer = say("The evidence cannot choose between {names}.", names=say.names(names))
        choice.reasons = doubts[:2] or [say("They share the top tier. More data may part them.")]
        if choice.is_of_systems and (unpriced := choice.costs.lacking(names)):
            unknown = "Cost cannot decide, since it is missing for {names}."
            choice.reasons.append(say(unknown, names=say.names(unpriced)))
    elif doubts or (gap := _gap(choice, names[0], say)):
        choice.answer = say("{entrant} leads, but that is not enough.", entrant=names[0])
        choice.reasons = doubts[:2] or [gap]
    else:
        choice.entrant, choice.answer = names[0], say("Take {entrant}.", entrant=names[0])
        choice.reasons = list(_how_sure(choice, names[0], left, tested, say))
    return names[0]


def _wronged(choice: Choice, name: str, tested: list[Ranking], say: Words) -> dict[str, str]:
    """Of the sets that drop a giveaway which `name` has, and trail it only on categories: the
    one that reads the fewest, and of equals the best."""
    leaks = choice.leaks
    on_categories = [rival for r in tested if r.kind == _CATEGORIES for rival in r.ranked]
    others = [ranking for ranking in tested if ranking.kind != _CATEGORIES]
    rivals = {}
    for rival in on_categories:
        keeps_up = all(ranking.depth(rival) <= ranking.depth(name) for ranking in others)
        if keeps_up and (giveaway := leaks.unfair(name, rival)):
            rivals[rival] = giveaway
    if not rivals:
        return {}
    best = min(rivals, key=leaks.exposure)
    doubt = (
        "“{phrase}” gives a category away, which flatters {entrant}. {rival} leaves out words of "
        "it, and trails on nothing but categories. If that is a label, take {rival}."
    )
    return {best: say(doubt, entrant=name, rival=best, phrase=rivals[best].phrase)}


def _gap(choice: Choice, name: str, say: Words) -> str:
    """Failed outputs tend to go unrated, which flatters their system.

    Preferences often come from an arena, where each topic has just two of the systems.
    """
    rated = [r for r in choice.rankings if r.kind != "preferred:"]
    written = {n: count for n, count in choice.written.items() if any(n in r.ranked for r in rated)}
    most = max(written, key=written.__getitem__, default=name)
    if name not in written or written[name] >= (1 - MAY_LACK) * written[most]:
        return ""
    fewer = "It has a summary that is not empty on {some} topics, and {rival} on {all}."
    return say(fewer, some=written[name], rival=most, all=written[most])


def _how_sure(
    choice: Choice, name: str, left: list[str], tested: list[Ranking], say: Words
) -> Iterator[str]:
    rivals = [other for other in left if other != name]
    alike = [n for n in safe(left, tested) if n != name and are_alike(n, name, tested)]
    if alike:
        cheapest = "It cannot be told apart from {names}, and costs least: {cost}."
        yield say(cheapest, names=say.names(alike), cost=choice.costs.told(name))
        yield say("That is no proof that it is as good. evalstore gate tests for that.")
    if doubted := [n for n in rivals if choice.costs.cheapest([n, name]) != [name]]:
        yield say("Costing no more, but with weaker evidence: {names}.", names=say.names(doubted))
    if rivals:
        if not (alike or doubted):
            yield say("It costs least in the top tier: {cost}.", cost=choice.costs.told(name))
        return
    for ranking in (r for r in tested if r.top == [name]):
        if behind := [other for other in ranking.ranked if name in ranking.ahead_of(other)]:
            ahead = "On “{label}”, it is clearly ahead of {names}."
            yield say(ahead, label=ranking.label, names=say.names(behind))
            return
    others = {other for ranking in tested for other in ranking.ranked} - {name}
    level = sorted(
        other for other in others if all(other in r.top for r in tested if other in r.ranked)
    )
    if level:
        yield say("It shares the top tier with {names}.", names=say.names(level))
    if others - set(level):
        yield say("Each of the others misses the top tier on some measure.")


def _cautions(choice: Choice, say: Words) -> Iterator[str]:
    name = choice.entrant or ""
    for ranking in (r for r in choice.rankings if name in r.ranked):
        ahead = ranking.ahead_of(name)
        if not ahead and name not in ranking.top:
            ahead = [ranking.leader]
        if ahead:
            yield say(
                "On “{label}”, {entrant} is ahead of it.", label=ranking.label, entrant=ahead[0]
            )
    if {r.kind for r in choice.rankings if name in r.ranked} == {_CATEGORIES}:
        yield say(
            "It was measured only on categories, which hardly notice what small vectors lose."
        )
    keywords = by_keywords(choice.rankings)
    unbeaten = [ranking for ranking in choice.rankings if keywords.intersection(ranking.top)]
    if unbeaten and name not in keywords:
        labels = say.names([say("“{label}”", label=ranking.label) for ranking in unbeaten])
        caution = "On {labels}, no vectors are shown to beat keyword search ({names})."
        yield say(caution, labels=labels, names=say.names(sorted(keywords)))
    told = set[str]()
    for ranking in choice.rankings:
        if ranking.rows[0]["has_caveat"] and ranking.kind != "assisted:":
            yield say("“{label}” has one rater, so it speaks for one person.", label=ranking.label)
        if unranked := [n for n in ranking.entrants if n not in ranking.ranked and n not in told]:
            told.update(unranked)
            lacking = "On “{label}”, {names} could not be ranked."
            yield say(lacking, label=ranking.label, names=say.names(unranked))
