"""`score`: a fixed pipeline of vector sets, item scores and statistics. Each step does only what
is missing or outdated."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.stats.agreement import ALL_MEASURES, LEVELS
from evalstore.store import boards, catalog
from evalstore.store.session import Session
from evalstore.workflows import (
    corpora,
    embed,
    item_scores,
    learning,
    scorer_board,
    summarize,
    system_board,
    vector_board,
)
from evalstore.workflows.jobs import Work

_LIMITS = {"seed": 2**31 - 1, "resamples": 100_000}
_FEWEST_RESAMPLES = 100


@dataclass(frozen=True)
class Request:
    """Empty lists mean everything."""

    metrics: Sequence[str] = ()
    scorers: Sequence[str] = ()
    levels: Sequence[str] = ()
    measures: Sequence[str] = ()
    split_at: datetime | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    """Changes to the dataset's settings. They stay, so that all its entrants share them."""

    def __post_init__(self) -> None:
        for name in self.metrics:
            registry.find(registry.Metric, name)
        for what, given, choices in (
            ("level", self.levels, LEVELS),
            ("measure", self.measures, ALL_MEASURES),
        ):
            if unknown := [name for name in given if name not in choices]:
                raise UsageError(
                    f'There is no {what} "{unknown[0]}". Choose from {", ".join(choices)}.'
                )
        for name, limit in _LIMITS.items():
            if not 0 <= self.settings.get(name, 0) <= limit:
                raise UsageError(f"--{name} is a number from 0 to {limit:,}.")
        if 0 < self.settings.get("resamples", 0) < _FEWEST_RESAMPLES:
            raise UsageError(f"--resamples is 0 for no intervals, or {_FEWEST_RESAMPLES} or more.")


def score(work: Work, only: str | None, request: Request) -> None:
    with work.database.reading() as session:
        datasets = catalog.datasets(session, only)
        # A dataset that borrows another's learned scorer comes after it.
        datasets.sort(key=lambda d: any("@" in name for name in catalog.scorers(session.on(d))))
        if request.split_at:
            catalog.one_dataset(session, only)
        plans = {d: _plan(session.on(d), request) for d in datasets}
    for dataset, (has, changes) in plans.items():
        if changes:
            with work.writing(dataset) as session:
                catalog.change_settings(session, changes)
        corpora.record_externals(work, dataset)
        if request.split_at:
            corpora.renew_split(work, dataset, request.split_at)
        of_summaries = request.scorers or request.levels or request.measures
        if has.articles and (request.metrics or not of_summaries):
            _vectors(work, dataset, has, request)
        if of_summaries or not request.metrics:
            _summaries(work, dataset, request)
        _tiers(work, dataset)


def _plan(session: Session, request: Request) -> tuple[catalog.Contents, dict[str, Any]]:
    settings = catalog.settings(session)
    changes = {name: value for name, value in request.settings.items() if settings[name] != value}
    return catalog.contents(session), changes


def _vectors(work: Work, dataset: str, has: catalog.Contents, request: Request) -> None:
    embed.record_default_grid(work, dataset)
    with work.reading(dataset) as session:
        any_set = bool(catalog.vector_sets(session))
    if not any_set or not (has.categories or has.similarities):
        if any_set or not has.summaries:
            work.progress.notify(
                f"{dataset}: to rank vector sets it needs at least two categories, or rated "
                "pairs (ingest similarities, or judge)."
            )
        if not any_set:
            return
    embed.build(work, dataset)
    vector_board.measure_vector_sets(work, dataset, request.metrics)
    vector_board.agree_with_people(work, dataset)


def _summaries(work: Work, dataset: str, request: Request) -> None:
    summarize.write_systems(work, dataset)
    with work.reading(dataset) as session:
        if not catalog.contents(session).summaries:
            return
        scorers, skipped = item_scores.wanted_scorers(session, request.scorers)
        if not catalog.criteria(session):
            work.progress.notify(
                f"{dataset}: to rank scorers it needs judgments (ingest judgments, or judge)."
            )
    by_reason = defaultdict[str, list[str]](list)
    for name, reason in skipped.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        work.progress.notify(f"{dataset}: skipped {', '.join(names)}: {reason}.")
    item_scores.score_summaries(work, dataset, scorers)
    learning.fit_criteria(work, dataset, scorers)
    scorer_board.rank_scorers(work, dataset, scorers, request.levels, request.measures)
    scorer_board.rank_raters(work, dataset)
    system_board.rank_systems(work, dataset, scorers)


def _tiers(work: Work, dataset: str) -> None:
    with work.reading(dataset) as session:
        results = boards.untiered(session)
    if results:
        rows = boards.tier_rows(results)
        with work.writing(dataset) as session:
            boards.store_tiers(session, rows)
