"""The `judge` command that would collect what a verdict lacks, if there is any left to rate."""

from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.verdicts.commands import Remedy, listed
from evalstore.verdicts.finding import CLOSE, Finding
from evalstore.verdicts.questions import Question

_USUAL_MORE = 50
"""So many more topics or queries are asked for, where nothing says how many it takes."""
_FEWEST_MORE = 10
_MOST_ITEMS = 10_000
LACKING_RATINGS = {"rate_candidate", "ratings_lapsed", "ratings_skipped"}
"""The codes of the notes that say that some of a system's summaries need rating."""
# `judge` finishes the topics that are begun, which mends these.
_UNFINISHED = {*LACKING_RATINGS, "has_no_rank"}
# These take one rater for all systems.
_UNLINKED = {"no_shared_rater", "no_common_ground"}
_TOPICS = """
    with shared as (
        select topic from outputs where dataset = :dataset and text != '' and age = 0
        group by topic having count(distinct entrant) >= :fewest
    )
    select count(*), count(*) filter (topic in (
        select topic from {rated} where dataset = :dataset and criterion = :criterion
    ))
    from shared
"""
_MOST_RATERS = """
    select max(raters) from (
        select count(*) as raters from counted_judgments
        where dataset = :dataset and criterion = :criterion group by topic, system
    )
"""


def results(session: Session) -> Remedy:
    """For holes in a search's labels. Without texts, people need a sheet to look the ids up."""
    has = catalog.contents(session)
    if has.queries and has.articles:
        return Remedy.of("label_holes", "judge", "relevance")
    sheet = f"to-label-after-{session.count(tables.relevance)}.csv"
    return Remedy.of("label_by_id", "judge", "relevance", "--export", sheet)


def neighbors(session: Session, finding: Finding) -> Remedy | None:
    """For vector sets. More queries, clicks and related pairs cannot be collected here."""
    has = catalog.contents(session)
    kind = finding.ranking.kind
    if not (has.titles or has.bodies) or kind in ("search_ndcg", "click_ndcg", "related_ndcg"):
        return None
    if kind != "human_ndcg":
        return Remedy.of("settle", "judge", "similarity")
    rated = max(row["n"] or 0 for row in finding.ranking.rows)
    limit = min(rated + (finding.more or _USUAL_MORE), _MOST_ITEMS)
    return Remedy.of("settle", "judge", "similarity", "--limit", limit)


def summaries(
    session: Session, question: Question, finding: Finding, level: float
) -> Remedy | None:
    """For systems and scorers. `level` is that of a lead."""
    ranking = finding.ranking
    criterion = ranking.criterion or min(catalog.criteria(session), default="")
    are_choices = ranking.kind in ("preferred:", "pairwise_accuracy")
    rated = tables.preferences if are_choices else tables.judgments
    fewest = 1 if question.criterion and not are_choices else min(2, len(question.entrants))
    query = _TOPICS.format(rated=rated.name)
    ((topics, begun),) = session.rows(query, criterion=criterion, fewest=fewest)
    if not topics:
        return None

    words = ["judge", "preferences" if are_choices else "summaries"]
    codes = {note.code for note in finding.why}
    if criterion:
        # Where nothing blocks, any of the rated criteria may come to give the lead.
        others = [] if codes or are_choices else _rated_criteria(question)
        words += ["--criteria", listed(*dict.fromkeys([*others, criterion]))]
    if codes & _UNLINKED and not are_choices:
        raters = session.value(_MOST_RATERS, criterion=criterion) or 0
        return Remedy.of("settle", *words, "--overlap", raters + 1)
    if codes & _UNFINISHED or not question.is_direct:
        return Remedy.of("settle", *words)
    if begun >= topics:
        return None
    limit = min(begun + _how_many_more(finding, begun), topics, _MOST_ITEMS)
    is_enough = finding.more is not None and begun + finding.more <= limit
    lead_in = "narrow" if finding.verdict == CLOSE and not is_enough else "settle"
    return Remedy.of(lead_in, *words, *contenders(question, finding, level), "--limit", limit)


def _rated_criteria(question: Question) -> list[str]:
    return [r.criterion for r in question.rankings if r.by_people and r.kind != "preferred:"]


def _how_many_more(finding: Finding, begun: int) -> int:
    """The number of topics to ask for, beyond those that are begun."""
    if any(note.code == "not_random" for note in finding.why):
        # Picked topics are outweighed only by many more that are drawn at random.
        return max(4 * begun, _USUAL_MORE)
    return max(finding.more or _USUAL_MORE, _FEWEST_MORE)


def contenders(question: Question, finding: Finding, level: float) -> list[str]:
    """The option that leaves out the systems which are already beaten on everything."""
    if finding.verdict != CLOSE or finding.duels is None or question.criterion:
        return []
    unbeaten = {duel.rival for duel in finding.duels.wholes() if not duel.passes(0, level)}
    names = [name for name in question.entrants if name in {finding.entrant, *unbeaten}]
    return ["--system", listed(*names)] if len(names) < len(question.entrants) else []
