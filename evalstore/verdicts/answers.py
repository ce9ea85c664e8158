"""Answering a board's questions, as the last step of `score`. The answers are stored."""

from functools import partial
from typing import Any

import pyarrow as pa

from evalstore.boards import slices
from evalstore.boards.catalogue import BOARDS
from evalstore.boards.pairs import Rivalry
from evalstore.boards.requests import Asked
from evalstore.boards.systems import traces
from evalstore.jobs.job import Job, Outcome, attempt
from evalstore.jobs.runner import Runner
from evalstore.jobs.workers import one_core
from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note, Notes, as_stored, joined
from evalstore.store import tables
from evalstore.store.reader import Reader
from evalstore.verdicts import margins, questions, rankings, sentences, uses
from evalstore.verdicts.checks import Margins
from evalstore.verdicts.finding import NONE, TAKE, Finding
from evalstore.verdicts.predecessors import Predecessors
from evalstore.verdicts.questions import Question
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.remedies import Remedies
from evalstore.verdicts.rule import VerdictRule
from evalstore.verdicts.savings import Savings

_UNANSWERED = """
    select distinct board from results
    anti join (
        from stored_verdicts join run_states using (run_id) where state = 'done'
    ) using (dataset, board)
    where dataset = :dataset and list_contains(:boards, board)
"""
_ITS_RUNS = "select run_id from results where dataset = :dataset and board = :board"
_DIGESTS = {
    "vectors": ("queries", "relevance", "related", "similarities", "clicks", "searchers"),
    "systems": (*traces.DIGESTS, "results:scorers", "summarised sources", "rules"),
    "scorers": ("tiers",),
}
"""What each board's answers depend on, besides its results and all that those were made from."""
_BEARING = """
    sliced_by = '' and (
        board in ('vectors', 'systems') or is_headline
        or metric in (select split_part(ranking, ':', 1) from margins)
        or metric = 'pairwise_accuracy'
    )
    or is_headline and awaited
"""


def renew(runner: Runner, dataset: str) -> None:
    """Answer the questions of each board whose answers are outdated, unless it awaits `score`."""
    with runner.reading(dataset) as session:
        due = session.column(_UNANSWERED, boards=list(questions.BOARDS))
        if not due:
            return
        every_ranking = rankings.read(session, _BEARING)
        jobs = [_job(Reader(session), name) for name in questions.BOARDS if name in due]
    for job in jobs:
        own = [ranking for ranking in every_ranking if ranking.key.board == job.name]
        if any(ranking.outdated and ranking.is_headline for ranking in own):
            continue
        with one_core():
            tried = attempt(partial(_answered, runner, dataset, job.name, every_ranking))
        if tried.value is not None or tried.note:
            runner.finish(job, Outcome.of(tried))
    runner.store()


def _job(reader: Reader, board: str) -> Job:
    reader = reader.into(set())
    reader.depend(f"results:{board}", "margins", "sliced_by", *_DIGESTS[board])
    reader.follow(reader.read_by(_ITS_RUNS, board=board))
    clears = {tables.verdicts.name: {"board": board}}
    return Job(reader.dataset, "verdict", board, "verdict", inputs=reader.inputs, clears=clears)


def _answered(
    runner: Runner, dataset: str, name: str, every_ranking: list[Ranking]
) -> Outcome | None:
    """None if a ranking that the answers need is yet to be measured."""
    own = [ranking for ranking in every_ranking if ranking.key.board == name]
    with runner.reading(dataset) as session:
        board = BOARDS[name](session)
        keys = [ranking.key for ranking in own]
        kept = margins.by_ranking(session, board, margins.kept(session), keys)
        binding = [ranking for ranking in own if ranking.key in kept or board.is_rule(ranking.key)]
        if board.lacks_a_headline(session, keys) or any(ranking.outdated for ranking in binding):
            return None
        asked = list(questions.on_board(session, board, own))
        by = slices.kept_columns(session)
    if not asked:
        return None
    limits = [key for key in keys if not board.is_of_quality(key)]
    needed = [*kept, *limits, *(r.key for q in asked for r in q.rankings)]
    names = tuple({entrant for question in asked for entrant in question.entrants})
    rivalry = Rivalry(runner, board, Asked(names, dataset, by=by, strict=True), needed)
    of_scorers = [ranking for ranking in every_ranking if ranking.key.board == "scorers"]
    rows = [_row(runner, question, rivalry, of_scorers) for question in asked]
    schema = tables.verdicts.arrow.remove(tables.verdicts.arrow.get_field_index("run_id"))
    return Outcome({tables.verdicts.name: pa.Table.from_pylist(rows, schema)})


def _row(
    runner: Runner, question: Question, rivalry: Rivalry, of_scorers: list[Ranking]
) -> dict[str, Any]:
    board = question.board
    with runner.reading(board.dataset) as session:
        savings = Savings(session, question, rivalry)
        rule = VerdictRule(question, rivalry, savings, Predecessors(runner, session, question))
        kept = margins.by_ranking(session, board, margins.kept(session), list(question.everything))
    if question.criterion:
        finding, notes = _of_scorers(question, rule, kept)
    else:
        finding = rule.finding(kept)
        notes = joined(
            sentences.reasons(question, finding, kept), _how_checked(question, finding, of_scorers)
        )

    with runner.reading(board.dataset) as session:
        remedy = Remedies(session, question, rule, finding).best()
    closest = finding.closest
    is_direct = question.is_direct and not board.is_proxy(finding.ranking.key)
    return {
        "board": board.name,
        "criterion": question.criterion,
        "verdict": finding.verdict,
        "entrant": None if finding.verdict == NONE else finding.entrant,
        "evidence": "direct" if is_direct else "proxy",
        "ranking": finding.ranking.key.ranking,
        "at_risk": finding.at_risk,
        "pair": closest and [closest.pair.key.entrant, closest.rival],
        "notes": as_stored(joined(sentences.answer(question, finding), notes)),
        "cautions": as_stored(sentences.cautions(question, finding)),
        "lead_in": as_stored(joined(remedy and remedy.lead_in)),
        "command": remedy and remedy.command,
        "operands": remedy and remedy.operands,
    }


def _of_scorers(question: Question, rule: VerdictRule, kept: Margins) -> tuple[Finding, Notes]:
    """A metric is advised only if it is of use, and in the terms of that use."""
    ranking = question.main[0]
    if not ranking.ranked:
        why = ranking.notes(ranking.rows[0]["entrant"])
        finding = Finding(NONE, ranking, why=joined(why, Note("too_few_to_test")))
        return finding, sentences.why(finding)
    finding = rule.finding(kept)
    scorer = finding.entrant or ranking.leader
    use = uses.of(scorer, question.criterion, question.everything.values())
    if unfit := uses.unfit(scorer, ranking, use):
        duels = finding.duels.on(ranking.key) if finding.duels else []
        of_length = next((duel for duel in duels if duel.rival == BASELINE), finding.duel)
        finding = Finding(NONE, ranking, scorer, of_length, why=(unfit,))
    elif use and len(question.entrants) == 1:
        # It beats chance, and has no rival to be behind.
        return Finding(TAKE, ranking, scorer), joined(use.note, use.cut_off)
    if finding.verdict == NONE:
        return finding, joined(sentences.why(finding), use and use.note)
    return finding, joined(
        use and use.note, use and use.cut_off, sentences.risks(question, finding, kept)
    )


def _how_checked(question: Question, finding: Finding, of_scorers: list[Ranking]) -> Note | None:
    """How well the proxy that a verdict rests on was checked here."""
    if question.is_direct or finding.verdict == NONE:
        return None
    if question.board.name == "vectors":
        return Note("search_untested")
    scorer = (question.main[0] if finding.ranking.is_rule else finding.ranking).key.metric
    for criterion in sorted({ranking.criterion for ranking in of_scorers}):
        if use := uses.of(scorer, criterion, of_scorers):
            return use.note
    return Note("proxy_unchecked", scorer=scorer)
