"""What a verdict on vector sets adds about searches, clicks and related pairs."""

from evalstore.boards.vectors import holes
from evalstore.boards.vectors.board import RELATED
from evalstore.notes import Note, Notes, joined
from evalstore.store.results import Key
from evalstore.verdicts.finding import NONE, Finding
from evalstore.verdicts.questions import Question
from evalstore.verdicts.rankings import Ranking


def cautions(question: Question, finding: Finding) -> Notes:
    if question.board.name != "vectors":
        return ()
    return joined(_of_labels(question, finding), _of_clicks(question), _of_dates(question))


def _ranking(question: Question, metric: str) -> Ranking | None:
    return question.everything.get(Key(question.board.name, metric, ""))


def _of_labels(question: Question, finding: Finding) -> Notes:
    """The queries that the two did not answer, or else how much of what they found has a label."""
    judged = _ranking(question, holes.JUDGED)
    is_of_labels = finding.ranking.kind == holes.PLAIN and finding.verdict != NONE
    if judged is None or finding.duel is None or not is_of_labels:
        return ()
    name, rival = finding.duel.pair.key.entrant, finding.duel.rival
    notes = [note for side in (name, rival) for note in judged.notes(side)]
    unanswered = [note for note in notes if note.code == "unanswered"]
    a, b = (f"{judged.by_entrant[side]['value']:.0%}" for side in (name, rival))
    return joined(unanswered or Note("labels_cover", name=name, rival=rival, a=a, b=b))


def _of_clicks(question: Question) -> Note | None:
    clicks = _ranking(question, "click_ndcg")
    baselines = [name for name in clicks.ranked if name in clicks.without_vectors] if clicks else []
    if not (clicks and baselines):
        return None
    sets = [row for name, row in clicks.ranked.items() if name not in baselines]
    if sets and not any(row["beats_baseline"] for row in sets):
        return Note("no_set_beats", name=baselines[0])
    return None


def _of_dates(question: Question) -> Note | None:
    related = _ranking(question, RELATED)
    return Note("dates_suffice") if related and question.board.is_proxy(related.key) else None
