"""From a dataset's headline rankings to what to take, and how sure that is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalstore.store.session import Session
from evalstore.verdicts.among_entrants import among_entrants
from evalstore.verdicts.among_scorers import among_scorers
from evalstore.verdicts.choice import SENTENCES, Choice
from evalstore.verdicts.costs import Costs
from evalstore.verdicts.leaks import Leaks
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.words import Words

_WRITTEN = """
    select system, count(*) filter (text != '') from summaries
    where dataset = :dataset and text is not null
        and system not in (select system from summarizers where dataset = :dataset)
    group by system order by system
"""


def choose(
    session: Session,
    rankings: Sequence[Ranking],
    say: Words,
    audited: Mapping[str, Any] | None = None,
) -> list[Choice]:
    """A choice for each board that has rankings. `audited` holds leaks that were found just now."""
    by_board = defaultdict[str, list[Ranking]](list)
    for ranking in rankings:
        by_board[ranking.key.board].append(ranking)

    def question(board: str, words: str, costs: Costs) -> Choice:
        return Choice(session.dataset, board, words, by_board[board], costs)

    choices = []
    if "vectors" in by_board:
        choice = question("vectors", say("Which article vectors?"), Costs.of_vectors(session))
        choices.append(replace(choice, leaks=Leaks.read(session, audited)))
    if "systems" in by_board:
        choice = question("systems", say("Which summariser?"), Costs.of_systems(session))
        choices.append(replace(choice, written=dict(session.rows(_WRITTEN))))
    if "scorers" in by_board:
        choices.append(question("scorers", say("Which metric can stand in for people?"), Costs()))
    for choice in choices:
        decide(choice, say)
    return choices


def decide(choice: Choice, say: Words) -> None:
    """Fill in a choice's answer, with its reasons and cautions."""
    rankings = [ranking for ranking in choice.rankings if ranking.ranked]
    if any(ranking.outdated for ranking in choice.rankings):
        choice.answer = say("Some results are outdated. Run evalstore score.")
    elif not rankings:
        choice.answer = say("Nothing is ranked.")
        choice.reasons = [say("The reason: {note}.", note=choice.rankings[0].rows[0]["note"])]
    elif choice.board == "scorers":
        among_scorers(choice, rankings, say)
    elif choice.is_of_systems and not rankings[0].by_people:
        choice.answer = say("People have not rated them, so there is no choice yet.")
        scores = "{entrant} scores best on {metric}, which people may not agree with."
        for ranking in rankings[:SENTENCES]:
            choice.reasons.append(say(scores, entrant=ranking.leader, metric=ranking.key.metric))
    else:
        among_entrants(choice, rankings, say)
