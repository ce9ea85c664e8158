"""From a dataset's headline rankings to what to take, and how sure that is."""

from collections.abc import Mapping, Sequence
from typing import Any

from evalstore.store.session import Session
from evalstore.workflows.advice.among_entrants import among_entrants
from evalstore.workflows.advice.among_scorers import among_scorers
from evalstore.workflows.advice.choice import SENTENCES, Choice
from evalstore.workflows.advice.costs import Costs
from evalstore.workflows.advice.leaks import Leaks
from evalstore.workflows.advice.rankings import Ranking, read
from evalstore.workflows.advice.words import Words

_WRITTEN = """
    select system, count(*) filter (text != '') from summaries
    where dataset = :dataset and text is not null
        and system not in (select system from summarizers where dataset = :dataset)
    group by system order by system
"""


def of_datasets(session: Session, datasets: list[str], language: str) -> list[Choice]:
    found = read(session, datasets, say := Words(language))
    return [choice for name in datasets for choice in choose(session.on(name), found[name], say)]


def choose(
    session: Session,
    rankings: Sequence[Ranking],
    say: Words,
    audited: Mapping[str, Any] | None = None,
) -> list[Choice]:
    """`audited` holds leaks that were found just now."""
    questions = {
        "vectors": say("Which article vectors?"),
        "systems": say("Which summariser?"),
        "scorers": say("Which metric can stand in for people?"),
    }
    choices = []
    for board, question in questions.items():
        if own := [ranking for ranking in rankings if ranking.key.board == board]:
            written = dict(session.rows(_WRITTEN)) if board == "systems" else {}
            costs = Costs.read(session, board)
            choices.append(choice := Choice(session.dataset, board, question, own, costs, written))
            if board == "vectors":
                choice.leaks = Leaks.read(session, audited)
            decide(choice, say)
    return choices


def decide(choice: Choice, say: Words) -> None:
    rankings = [ranking for ranking in choice.rankings if ranking.ranked]
    if any(ranking.outdated for ranking in choice.rankings):
        choice.answer = say("Some results are outdated. Run evalstore score.")
    elif not rankings:
        choice.answer = say("Nothing is ranked.")
        note = say.note(choice.rankings[0].rows[0]["note"])
        choice.reasons = [say("The reason: {note}.", note=note)]
    elif choice.board == "scorers":
        among_scorers(choice, rankings, say)
    elif choice.board == "systems" and not rankings[0].by_people:
        choice.answer = say("People have not rated them, so there is no choice yet.")
        scores = "{entrant} scores best on {metric}, which people may not agree with."
        choice.reasons = [
            say(scores, entrant=r.leader, metric=r.key.metric) for r in rankings[:SENTENCES]
        ]
    else:
        among_entrants(choice, rankings, say)
