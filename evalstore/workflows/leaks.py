"""The audit's findings that flatter vector sets, in the form that `verdicts.leaks` reads."""

from typing import Any

from evalstore.jobs.job import Job, Outcome, attempt
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.vectors.audit import Finding
from evalstore.verdicts.leaks import Giveaway, can_matter
from evalstore.wording import Words
from evalstore.workflows.findings import findings

_MOST_UNASKED = 50_000
"""The most articles that `score` audits, which it does whenever one changes."""
_KEPT_GIVEAWAYS = 40


def job(dataset: str) -> Job:
    return Job(dataset, "audit", "audit", "audit")


def record(runner: Runner, dataset: str) -> None:
    """Look for leaks as a step of `score`, whose choice names them."""
    if not 0 < _unaudited(runner, dataset) <= _MOST_UNASKED:
        return
    audit = job(dataset)

    def look() -> Outcome:
        return Outcome(details=among(findings(runner, dataset, Words(), audit.inputs)))

    runner.finish(audit, Outcome.of(attempt(look)))
    runner.store()


def await_an_audit(runner: Runner, dataset: str) -> bool:
    """Whether the choice lacks the leaks, so that `audit` should keep what it finds."""
    return runner.database.workspace.writable and _unaudited(runner, dataset) > 0


def among(found: list[Finding]) -> dict[str, Any]:
    copies = [finding for finding in found if finding.check.endswith("duplicates_across_split")]
    giveaways = [finding for finding in found if finding.check == "giveaway"][:_KEPT_GIVEAWAYS]
    return {
        "share": sum(finding.share for finding in copies),
        "giveaways": [Giveaway(g.subject, g.category, g.parts, g.excerpts) for g in giveaways],
    }


def _unaudited(runner: Runner, dataset: str) -> int:
    """How many articles the choice needs audited."""
    with runner.reading(dataset) as session:
        is_wanted = catalog.is_due(session, "audit") and can_matter(session)
        return session.count(tables.articles) if is_wanted else 0
