"""What the report shows of vector sets and runs, beyond their leaderboards."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalstore.jobs.runner import Runner
from evalstore.web.report import articles, confusion, effects, matrices, queries
from evalstore.web.report.answers import Answer
from evalstore.web.report.articles import Views
from evalstore.web.report.confusion import Confusion
from evalstore.web.report.matrices import Table
from evalstore.web.report.queries import Queried
from evalstore.web.report.rankings import Titled
from evalstore.wording import Words

_MAPS = 4
_WORST_QUERIES = 5


@dataclass(frozen=True)
class VectorSets:
    ranking: Titled
    """The one that decides."""
    best: str | None
    has_runs: bool
    """Whether some entrants are runs, fusions or keyword search."""
    worst_queries: Queried | None
    other_metrics: list[Titled]
    other_tables: list[Table]
    metric_agreement: Queried
    effects: list[dict[str, Any]]
    confusions: dict[str, Confusion]
    views: Views | None


def read(
    runner: Runner,
    dataset: str,
    answer: Answer,
    rankings: Sequence[Titled],
    say: Words,
    share: float,
) -> VectorSets:
    leaders = _leaders(answer)
    runs = {name for ranking in answer.rankings for name in ranking.without_vectors}
    sets = [name for name in leaders if name not in runs][:_MAPS]
    others = [r for r in rankings if r.key.board == "vectors" and not r.is_headline]
    best = next(iter(leaders), None)
    with runner.reading(dataset) as session:
        worst_queries = None
        if best:
            worst_queries = queries.query(session, "queries", vector_set=best, limit=_WORST_QUERIES)
        metric_agreement = queries.query(session, "metric_agreement")
        changes = effects.read(session, answer.rankings[0].key.metric, say)
        confusions = {name: confusion.read(session, name) for name in sets[:2]}
    return VectorSets(
        ranking=answer.rankings[0],
        best=best,
        has_runs=bool(runs),
        worst_queries=worst_queries,
        other_metrics=others,
        other_tables=matrices.in_parts(others, leaders[:_MAPS], say),
        metric_agreement=metric_agreement,
        effects=changes,
        confusions={name: found for name, found in confusions.items() if found},
        views=articles.read(runner, dataset, sets, share),
    )


def _leaders(answer: Answer) -> list[str]:
    """The ranked entrants: the verdict's two, and then the others by their best rank."""
    rows = [row for ranking in answer.rankings for row in ranking.ranked.values()]
    ranked = [row["entrant"] for row in sorted(rows, key=lambda row: row["rank"])]
    named = [name for name in answer.choice.pair if name in ranked]
    return list(dict.fromkeys([*named, *ranked]))
