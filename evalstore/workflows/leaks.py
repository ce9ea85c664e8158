"""The audit's findings that flatter vector sets, in the form that `advice.leaks` reads."""

from functools import partial
from typing import TYPE_CHECKING, Any

from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.store import catalog, tables
from evalstore.workflows.advice.leaks import Giveaway, can_matter
from evalstore.workflows.advice.words import Words

if TYPE_CHECKING:
    from evalstore.vectors.audit import Finding

_MOST_UNASKED = 50_000
"""The most articles that `score` audits, which it does whenever one changes."""
_KEPT_GIVEAWAYS = 40


def job(dataset: str) -> Job:
    return Job(dataset, "audit", "audit", "audit")


def record(runner: Runner, dataset: str) -> None:
    """For `score`, whose choice names them."""
    if 0 < _unaudited(runner, dataset) <= _MOST_UNASKED:
        runner.run_here(own := job(dataset), partial(_look, runner, own))


def await_an_audit(runner: Runner, dataset: str) -> bool:
    """Whether the choice lacks them, and only `audit` can give it them."""
    return runner.database.workspace.writable and _unaudited(runner, dataset) > _MOST_UNASKED


def among(found: "list[Finding]") -> dict[str, Any]:
    copies = [each for each in found if each.check.endswith("duplicates_across_split")]
    giveaways = [each for each in found if each.check == "giveaway"][:_KEPT_GIVEAWAYS]
    return {
        "share": sum(each.share for each in copies),
        "giveaways": [Giveaway(g.subject, g.category, g.parts, g.excerpts) for g in giveaways],
    }


def _unaudited(runner: Runner, dataset: str) -> int:
    """How many articles the choice needs audited."""
    with runner.reading(dataset) as session:
        wanted = catalog.is_due(session, "audit") and can_matter(session)
        return session.count(tables.articles) if wanted else 0


def _look(runner: Runner, own: Job) -> Outcome:
    from evalstore.workflows.audit import findings  # It takes a while to import.

    return Outcome(details=among(findings(runner, own.dataset, Words(), own.inputs)))
