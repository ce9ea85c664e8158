"""The audit's findings that flatter vector sets, in the form that `advice.leaks` reads."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.store.session import Session
from evalstore.workflows.advice.leaks import Giveaway, can_matter
from evalstore.workflows.advice.words import Words

if TYPE_CHECKING:
    from evalstore.vectors.audit import Finding

_MOST_UNASKED = 50_000
"""The most articles that `score` audits, which it does whenever one changes."""
_KEPT_GIVEAWAYS = 40


def record(runner: Runner, dataset: str) -> None:
    """For `score`, whose choice names them."""
    with runner.reading(dataset) as session:
        wanted = (
            catalog.is_due(session, "audit")
            and session.count(tables.articles) <= _MOST_UNASKED
            and can_matter(session)
        )
    if wanted:
        runner.run_here(job := Job(dataset, "audit", "audit", "audit"), partial(_look, runner, job))


def _look(runner: Runner, job: Job) -> Outcome:
    from evalstore.workflows.audit import findings  # It takes a while to import.

    found = findings(runner, job.dataset, Words(), job.inputs)
    with runner.reading(job.dataset) as session:
        return Outcome(details=among(session, found))


def among(session: Session, found: "list[Finding]") -> dict[str, Any]:
    copies = [each for each in found if each.check.endswith("duplicates_across_split")]
    giveaways = [each for each in found if each.check == "giveaway"][:_KEPT_GIVEAWAYS]
    return {
        "share": sum(each.share for each in copies),
        "giveaways": [
            Giveaway(each.subject, _as_written(session, each), each.category, each.part)
            for each in giveaways
        ],
    }


def _as_written(session: Session, giveaway: "Finding") -> str:
    """The usual spelling of its tokens, which in English are stems such as "daili"."""
    tokens = (
        rf"\b{token[:-1] if token.endswith('i') else token}[a-z]*"
        if re.fullmatch("[a-z]+", token)
        else re.escape(token)
        for token in giveaway.subject.split()
    )
    written = session.value(
        f"""
        select mode(phrase order by phrase) from (
            select regexp_extract({giveaway.part}, :pattern, 0, 'i') as phrase from articles
            where dataset = :dataset and category = :category and phrase != '' limit 100
        )
        """,
        pattern=r"[^\pL\pN]{0,3}?".join(tokens),
        category=giveaway.category,
    )
    return " ".join((written or giveaway.subject).split())
