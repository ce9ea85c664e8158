"""From a dataset's headline rankings to what to take, and how sure that is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evalstore.store.catalog import BM25
from evalstore.store.session import Session
from evalstore.workflows.advice.rankings import Ranking, read
from evalstore.workflows.advice.words import Words

_SENTENCES = 4
_REAL_USE = ("search_ndcg", "related_ndcg", "human_ndcg")
# The cost that is most like money decides.
_COSTS = """
    select cost, system, mean from system_costs where dataset = :dataset
    qualify cost = first(cost) over (
        order by not regexp_matches(cost, 'usd|eur|jpy|yen|cost|price|円|費'), cost
    )
"""


@dataclass(frozen=True)
class Costs:
    unit: str = ""
    of: dict[str, float] = field(default_factory=dict)

    @classmethod
    def read(cls, session: Session, board: str) -> "Costs":
        if board == "vectors":
            return cls(
                "bytes",
                dict(session.find("vector_costs", "vector_set", "bytes", where="bytes > 0")),
            )
        rows = session.rows(_COSTS) if board == "systems" else []
        return cls(rows[0].cost, {row.system: row.mean for row in rows}) if rows else cls()

    def shown(self, entrant: str) -> str:
        value = self.of.get(entrant)
        return "" if value is None else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


@dataclass
class Choice:
    dataset: str
    board: str
    question: str
    rankings: Sequence[Ranking] = field(repr=False)
    costs: Costs = field(repr=False)
    answer: str = ""
    entrant: str | None = None
    """None where the evidence cannot choose."""
    reasons: list[str] = field(default_factory=list)
    """The first says how sure it is."""
    cautions: list[str] = field(default_factory=list)
    by_criterion: dict[str, str] = field(default_factory=dict)
    """Of scorers, the one that the reasons name for each criterion."""


def of_datasets(session: Session, datasets: list[str], language: str) -> list[Choice]:
    found = read(session, datasets, say := Words(language))
    return [choice for name in datasets for choice in choose(session.on(name), found[name], say)]


def choose(session: Session, rankings: Sequence[Ranking], say: Words) -> list[Choice]:
    questions = {
        "vectors": say("Which article vectors?"),
        "systems": say("Which summariser?"),
        "scorers": say("Which metric can stand in for people?"),
    }
    choices = []
    for board, question in questions.items():
        if own := [ranking for ranking in rankings if ranking.key.board == board]:
            costs = Costs.read(session, board)
            choices.append(choice := Choice(session.dataset, board, question, own, costs))
            decide(choice, say)
    return choices


def decide(choice: Choice, say: Words) -> None:
    rankings = [ranking for ranking in choice.rankings if ranking.ranked]
    if any(ranking.outdated for ranking in choice.rankings):
        choice.answer = say("Some results are outdated. Run evalstore score.")
    elif not rankings:
        choice.answer = say("Nothing is ranked.")
        choice.reasons = [say("The reason: {note}.", note=choice.rankings[0].rows[0]["note"])]
    elif choice.board == "scorers":
        _among_scorers(choice, rankings, say)
    elif choice.board == "systems" and not rankings[0].by_people:
        choice.answer = say("People have not rated them, so there is no choice yet.")
        scores = "{entrant} scores highest on {metric}, which people may not agree with."
        choice.reasons = [
            say(scores, entrant=r.leader, metric=r.key.metric) for r in rankings[:_SENTENCES]
        ]
    else:
        _among_entrants(choice, rankings, say)
        choice.cautions += dict.fromkeys(_cautions(choice, say))


def _among_entrants(choice: Choice, rankings: list[Ranking], say: Words) -> None:
    tested = [r for r in rankings if r.ranked[r.leader]["tier"] and _beats_chance(r, r.leader)]
    if len({name for ranking in rankings for name in ranking.ranked}) == 1:
        choice.answer = say(
            "Only {entrant} is ranked, so there is no choice.", entrant=rankings[0].leader
        )
        choice.reasons = [r.in_words(r.leader) for r in rankings[:_SENTENCES]]
        return
    if not tested:
        choice.answer = say("The evidence cannot choose.")
        choice.reasons = [say("No lead is tested, or none is shown to beat chance.")]
        return
    left, dissent = _narrowed(tested)
    if dissent and choice.board == "systems":
        choice.answer = say("None is best on every criterion.")
        choice.reasons = [ranking.in_words(ranking.leader) for ranking in tested[:_SENTENCES]]
        return
    cheapest = _cheapest(left, choice.costs)
    if len(cheapest) > 1:
        choice.answer = say(
            "The evidence cannot choose between {names}.", names=say.names(cheapest)
        )
        choice.reasons = [say("Their gap is within what chance gives. More data may part them.")]
    else:
        (choice.entrant,) = cheapest
        choice.answer = say("Take {entrant}.", entrant=choice.entrant)
        choice.reasons = [_how_sure(choice, [name for name in left if name != choice.entrant], say)]
    choice.reasons += [r.in_words(cheapest[0]) for r in tested if cheapest[0] in r.ranked][
        :_SENTENCES
    ]
    ahead = "On “{label}”, {entrant} is clearly ahead of it."
    choice.cautions += [say(ahead, label=r.label, entrant=r.leader) for r in dissent]


def _narrowed(rankings: list[Ranking]) -> tuple[list[str], list[Ranking]]:
    """Those that miss the fewest top tiers, and the rankings whose top tier they miss.

    Labels of real use come before any count, and of equal counts the later rankings matter less.
    """

    def misses(name: str) -> tuple[object, ...]:
        # Imported vectors cannot encode titles, which should not count against them.
        excused = [
            ranking.kind == "title_match" and name not in ranking.ranked for ranking in rankings
        ]
        missed = [name not in r.top and not e for r, e in zip(rankings, excused, strict=True)]
        return (
            missed[0] and rankings[0].kind in _REAL_USE,
            name == BM25,
            sum(missed),
            missed,
            [r.depth(name) for r, miss in zip(rankings, missed, strict=True) if miss],
            any(excused),
        )

    found = {name: misses(name) for ranking in rankings for name in ranking.ranked}
    left = [name for name, own in found.items() if own == min(found.values())]
    return left, [r for r in rankings if left[0] in r.ranked and left[0] not in r.top]


def _cheapest(names: list[str], costs: Costs) -> list[str]:
    if not all(name in costs.of for name in names):
        return names
    return [name for name in names if costs.of[name] == min(costs.of[n] for n in names)]


def _how_sure(choice: Choice, tied: list[str], say: Words) -> str:
    if not tied:
        for ranking in choice.rankings:
            if ranking.top == [choice.entrant] and len(ranking.ranked) == len(ranking.rows) > 1:
                ahead = "On “{label}”, it is clearly ahead of {names}."
                return say(ahead, label=ranking.label, names=say.names(list(ranking.ranked)[1:]))
        behind = {name for r in choice.rankings for name in r.ranked if name not in r.top}
        if {row["entrant"] for r in choice.rankings for row in r.rows} - behind <= {
            choice.entrant,
            BM25,
        }:
            return say("Each of the others is clearly behind the best on some measure.")
        return say("Each of the others is clearly behind on some measure, or lacks one.")
    cost = f"{choice.costs.shown(str(choice.entrant))} {choice.costs.unit}"
    cheapest = "It cannot be told apart from {names}, and costs least: {cost}."
    return say(cheapest, names=say.names(tied), cost=cost)


def _cautions(choice: Choice, say: Words) -> Iterator[str]:
    measured = {r.kind for r in choice.rankings if choice.entrant in r.ranked}
    if measured == {"neighbor_precision"}:
        yield say("Only categories were measured, which hardly notice what small vectors lose.")
    for ranking in choice.rankings:
        if choice.board == "vectors" and BM25 in ranking.top and choice.entrant != BM25:
            yield say(
                "On “{label}”, no vectors are shown to beat keyword search (bm25).",
                label=ranking.label,
            )
        if ranking.rows[0]["has_caveat"]:
            yield say("“{label}” has one rater, so it speaks for one person.", label=ranking.label)
    first = choice.rankings[0]
    if unranked := [row["entrant"] for row in first.rows if not row["rank"]]:
        yield say(
            "On “{label}”, {names} could not be ranked.",
            label=first.label,
            names=say.names(unranked),
        )


def _among_scorers(choice: Choice, rankings: list[Ranking], say: Words) -> None:
    """A scorer will do if it is in the top tier, and is shown to beat both chance and `length`."""
    by_criterion = {ranking.criterion: ranking for ranking in reversed(rankings)}
    fit = {
        criterion: [
            name
            for name in ranking.top
            if name != "length"
            and ranking.ranked[name]["beats_baseline"] is not False
            and _beats_chance(ranking, name)
        ]
        for criterion, ranking in sorted(by_criterion.items())
    }
    if shared := [
        name for name in next(iter(fit.values())) if all(name in f for f in fit.values())
    ]:
        choice.entrant = shared[0]
        choice.answer = say("Take the metric {entrant}.", entrant=choice.entrant)
        if shared[1:]:
            choice.reasons.append(
                say("It cannot be told apart from {names}.", names=say.names(shared[1:]))
            )
    elif any(fit.values()):
        choice.answer = say("It depends on the criterion.")
    else:
        choice.answer = say("None is shown to beat counting words.")
    for criterion, names in list(fit.items())[:_SENTENCES]:
        ranking = by_criterion[criterion]
        entrant = choice.entrant or next(iter(names), ranking.leader)
        choice.by_criterion[criterion] = entrant
        choice.reasons.append(ranking.in_words(entrant))
        if entrant != "length" and "length" in ranking.ranked:
            choice.reasons[-1] += say(
                " Counting words gets {value}.", value=ranking.shown("length")[0]
            )
    if unfit := any(fit.values()) and [criterion for criterion, names in fit.items() if not names]:
        none = "On {criterion}, none is shown to beat counting words."
        choice.cautions.append(say(none, criterion=say.names(unfit)))


def _beats_chance(ranking: Ranking, entrant: str) -> bool:
    row = ranking.ranked[entrant]
    chance = 0 if row["chance"] is None and ranking.key.board == "scorers" else row["chance"]
    return chance is None or (row["ci_low"] is not None and row["ci_low"] > chance)
