"""The steps of `score` for one dataset: make the due items, fill the boards, and answer."""

from collections.abc import Sequence

from evalstore import registry, workflows
from evalstore.boards import slices
from evalstore.boards.loop import fill_all
from evalstore.boards.requests import Request
from evalstore.boards.systems import trend
from evalstore.boards.vectors import yardsticks
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.makers import extractive, waking, writing
from evalstore.makers.loop import make
from evalstore.makers.scorers import catalogue
from evalstore.makers.vectors import building, split
from evalstore.makers.vectors.grids import default_grid
from evalstore.registry import Metric
from evalstore.store import catalog, results, tables
from evalstore.store.session import Session
from evalstore.verdicts import answers, margins
from evalstore.workflows import orphans
from evalstore.workflows.score import ScoreOptions

_BASELINE_ARTICLES = 100_000
_NEEDS = {
    "queries": "relevance labels",
    "clicks": "clicks",
    "related": "related pairs",
    "titles": "titles, bodies and a set from embed",
    "parent": "a set from embed shrink",
}


def renew(runner: Runner, dataset: str, options: ScoreOptions) -> bool:
    """Returns whether every place on its boards is filled."""
    _prepare(runner, dataset, options)
    metrics = _make_vectors(runner, dataset, options.metrics) if options.of_vectors else None
    scorers = _make_scores(runner, dataset, options.scorers) if options.of_summaries else None
    request = Request(metrics, scorers, options.levels, options.measures)
    is_filled = fill_all(runner, dataset, request)
    if options.margins is not None:
        _keep_margins(runner, dataset, options.margins)
    answers.renew(runner, dataset)
    if options.of_summaries:
        trend.renew(runner, dataset)
        waking.mark_scored(runner, dataset)
    return is_filled


def _keep_margins(runner: Runner, dataset: str, given: margins.Named) -> None:
    """They name rankings, which a first `score` knows only once it has filled the boards."""
    with runner.reading(dataset) as session:
        margins.check(session, given)
        is_new = margins.kept(session) != given
    if is_new:
        with runner.writing(dataset) as session:
            margins.keep(session, given)


def _prepare(runner: Runner, dataset: str, options: ScoreOptions) -> None:
    """Keep the settings that were given, and delete what can no longer be renewed."""
    settings = options.settings
    with runner.reading(dataset) as session:
        slices.check(session, settings.get("sliced_by", ()))
        for setting in settings.get("assisted", ()):
            _check_assistant(session, *setting.split("=", 1))
        stored = catalog.settings(session)
        has_changes = any(stored[name] != value for name, value in settings.items())
        has_orphans = orphans.exist(session)
        for by in slices.outgrown(session):
            if by in settings.get("sliced_by", stored["sliced_by"]):
                too_many = f"it has over {slices.MOST} values"
                runner.progress.remind(f"{dataset}: skipped --by {by}: {too_many}.")
    if has_changes or has_orphans:
        with runner.writing(dataset) as session:
            if has_changes:
                session.update(tables.datasets, settings)
            orphans.remove(session)
    if options.split_at:
        split.renew_if_due(runner, dataset, options.split_at)


def _check_assistant(session: Session, criterion: str, name: str) -> None:
    rated = catalog.criteria(session)
    if criterion not in rated:
        listed = ", ".join(rated) or "none"
        raise UsageError(f'Nobody has rated "{criterion}". Criteria with ratings: {listed}.')
    scorers = catalogue.named(catalogue.read(session), name, session.dataset)
    is_one = [scorer.name for scorer in scorers] == [name]
    is_cost = session.first(tables.scorers, scorer=name, is_cost=True)
    if not is_one or is_cost or scorers[0].kind == tables.FITTED:
        raise UsageError(
            f'"{name}" cannot assist. Name one scorer, which is no cost and was not fitted.'
        )


def _make_vectors(runner: Runner, dataset: str, asked: Sequence[str]) -> list[str]:
    """Build the vector sets. Returns the metrics to rank them by."""
    if not _record_usual_sets(runner, dataset, is_narrowed=bool(asked)):
        return []
    with runner.reading(dataset) as session:
        metrics = yardsticks.wanted_metrics(session, asked)
        measured = results.directions(session, "vectors")
        has_sets = session.first(tables.vector_sets)
    known = registry.available(Metric)
    names = [metric.name for metric in metrics]
    for name in sorted(measured.keys() - known.keys()):
        runner.progress.remind(f"{dataset}: skipped {name}, whose plugin is not installed.")
    for name in sorted(set(asked) - set(names)):
        needs = _NEEDS.get(known[name].needs, known[name].needs)
        runner.progress.remind(f"{dataset}: skipped {name}, which needs {needs}.")
    if has_sets:
        make(runner, building.makers(runner, dataset, {metric.needs for metric in metrics}))
        if not asked:
            workflows.leaks.record(runner, dataset)
    return names


def _record_usual_sets(runner: Runner, dataset: str, *, is_narrowed: bool) -> bool:
    """Give a dataset the default grid, or a baseline. Returns whether there is any entrant."""
    with runner.reading(dataset) as session:
        has = catalog.contents(session)
        has_sets = bool(session.first(tables.vector_sets))
        # One that was removed has left its run behind.
        had_baseline = any(
            session.first(t, method="tfidf") for t in (tables.vector_sets, tables.runs)
        )
    if has.searchers and not has.relevant:
        runner.progress.remind(
            f"{dataset}: to rank runs it needs labels (ingest relevance, or judge relevance)."
        )
    # A team that compares its runs has not asked for vectors.
    if has.searchers and not has_sets:
        return True
    if not has.articles:
        return False
    has_labels = any(
        (has.categories > 1, has.tagged, has.similarities, has.relevant, has.related, has.clicks)
    )
    # The titles of sources are no reason to train vectors for a dataset of summaries.
    is_for_vectors = has_sets or not has.summaries
    if not (has_labels or (has.titled > 1 and is_for_vectors)):
        if is_for_vectors:
            runner.progress.remind(
                f"{dataset}: to rank vector sets it needs at least two categories, titles and "
                "bodies, or labels (ingest relevance, related or similarities, or judge)."
            )
        return has_sets
    if not has_sets:
        building.record(runner, dataset, default_grid(has))
    elif not (had_baseline or is_narrowed) and has.articles <= _BASELINE_ARTICLES:
        name, baseline = next(iter(default_grid(has).items()))
        building.record(runner, dataset, {name: baseline})
    return True


def _make_scores(runner: Runner, dataset: str, asked: Sequence[str]) -> list[str]:
    """Write the generated systems, and score all summaries. Returns the scorers to rank."""
    make(runner, [*extractive.makers(runner, dataset), *writing.makers(runner, dataset)])
    with runner.reading(dataset) as session:
        if not session.first(tables.summaries):
            return []
        wanted = catalogue.wanted(session, asked)
    for reason, names in wanted.skipped.items():
        runner.progress.remind(f"{dataset}: skipped {', '.join(names)}: {reason}.")
    if not asked and wanted.ranked == [catalogue.BASELINE]:
        runner.progress.remind(
            f"{dataset}: to score summaries it needs their sources (ingest articles) or references."
        )
    make(runner, catalogue.makers(runner, dataset, wanted.renewed))
    return wanted.ranked
