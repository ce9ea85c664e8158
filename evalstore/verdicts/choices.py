"""The rows of the view `verdicts`, worded in the reader's language."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalstore.notes import Note, Notes, as_sentences, from_stored, worded
from evalstore.store import catalog
from evalstore.store.session import Session
from evalstore.verdicts.leaks import Leaks

_ROWS = """
    from verdict_states where dataset in :datasets
    order by dataset, list_position(['vectors', 'systems', 'scorers'], board), criterion
"""
_QUESTIONS = {"vectors": "which_vectors", "systems": "which_system", "scorers": "which_metric"}
_OPENINGS = {
    "risk": (
        *("risk", "risk_points", "risk_elsewhere", "risk_points_elsewhere"),
        *("risk_in_choices", "rival_may_do", "within_margins"),
    ),
    "outlook": ("more_topics", "more_items", "as_good_as_tied"),
    "cost": ("saves",),
}
"""The notes with which a verdict's reasons turn from its evidence to something else."""


@dataclass(frozen=True, kw_only=True)
class Choice:
    """A question, and its answer in sentences."""

    dataset: str
    board: str
    criterion: str | None
    verdict: str
    """`take`, `leads`, `close` or `none`."""
    entrant: str | None
    """The one to take. None under any other verdict."""
    best_guess: str | None
    """The entrant that the verdict names, whether or not it is taken."""
    evidence: str | None
    ranking: str | None
    at_risk: float | None
    pair: tuple[str, ...]
    """The two entrants that its figures are of, if it has any: the best and its closest rival."""
    lone_entrant: str | None
    """The only entrant, where nothing is taken for want of a rival."""
    question: str
    answer: str
    reasons: list[str]
    reasons_by_subject: dict[str, list[str]]
    """The same, under `evidence`, `risk`, `outlook` and `cost`."""
    cautions: list[str]
    next_step: str | None
    """Unless something is taken: what would settle it. It ends with `command`."""
    command: str | None


def choices(
    session: Session,
    datasets: Sequence[str],
    language: str,
    options: Sequence[str] = (),
    audited: Mapping[str, Any] | None = None,
) -> list[Choice]:
    """`options` end each command. `audited` holds leaks that were found just now."""
    found = []
    # The view takes about as long for one dataset as for all.
    for row in session.rows(_ROWS, datasets=list(datasets)) if datasets else ():
        own = session.on(row.dataset)
        found.append(_choice(own, row, language, with_dataset(own, options), audited))
    return found


def with_dataset(session: Session, options: Sequence[str]) -> Sequence[str]:
    """The options of a command, which names its dataset if the store has several."""
    has_several = len(catalog.datasets(session)) > 1
    return ["--dataset", session.dataset, *options] if has_several else options


def _choice(
    session: Session,
    row: Any,
    language: str,
    options: Sequence[str],
    audited: Mapping[str, Any] | None,
) -> Choice:
    answer, *reasons = as_sentences(from_stored(row.notes), language)
    cautions = from_stored(row.cautions)
    if row.board == "vectors" and row.evidence:
        leaks = Leaks.read(session, audited)
        cautions += leaks.cautions(session, row.entrant, on_categories=row.evidence == "proxy")
    lone = [dict(note.values)["name"] for note in from_stored(row.notes) if note.code == "only_one"]
    command = row.command and " ".join([row.command, *map(shlex.quote, options)]) + row.operands
    return Choice(
        dataset=session.dataset,
        board=row.board,
        criterion=row.criterion,
        verdict=row.verdict,
        entrant=row.entrant if row.verdict == "take" else None,
        best_guess=row.entrant,
        evidence=row.evidence,
        ranking=row.ranking,
        at_risk=row.at_risk,
        pair=tuple(row.pair or ()),
        lone_entrant=lone[0] if lone else None,
        question=_question(row).worded(language),
        answer=answer,
        reasons=reasons,
        reasons_by_subject=_by_subject(from_stored(row.notes)[1:], language),
        cautions=as_sentences(cautions, language),
        next_step=command and f"{worded(from_stored(row.lead_in), language)}{command}",
        command=command,
    )


def _question(row: Any) -> Note:
    if row.criterion:
        return Note("which_metric_on", on=row.criterion)
    is_of_search = row.board == "vectors" and (row.ranking or "").startswith("search_")
    return Note("which_search" if is_of_search else _QUESTIONS[row.board])


def _by_subject(reasons: Notes, language: str) -> dict[str, list[str]]:
    """What follows a saving is about the cheaper entrant, so it stays under `cost`."""
    notes: dict[str, list[Note]] = {subject: [] for subject in ("evidence", *_OPENINGS)}
    subject = "evidence"
    for note in reasons:
        if subject != "cost":
            opened = [name for name, codes in _OPENINGS.items() if note.code in codes]
            subject = opened[0] if opened else subject
        notes[subject].append(note)
    return {subject: as_sentences(own, language) for subject, own in notes.items()}
