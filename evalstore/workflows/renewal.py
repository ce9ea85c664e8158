"""The steps of `score`: build vector sets, score summaries, and rank both, as far as is due."""

from collections.abc import Sequence
from functools import partial

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.stats.agreement import LEVELS
from evalstore.store import catalog, results, tables
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.workflows import boards, leaks, orphans, rater_board, slices
from evalstore.workflows.score import ScoreOptions
from evalstore.workflows.summaries import (
    grading,
    learning,
    scorer_board,
    scorers,
    scoring,
    system_board,
    writing,
)
from evalstore.workflows.summaries.scorers import Fitted
from evalstore.workflows.vectors import board, building, items, search, split
from evalstore.workflows.vectors.recipes import default_grid

_BASELINE_ARTICLES = 100_000
_NEEDS = {
    "queries": "relevance labels",
    "related": "related pairs",
    "titles": "titles, bodies and a set from embed",
    "parent": "a set from embed shrink",
}


def renew(runner: Runner, dataset: str, options: ScoreOptions) -> bool:
    """Returns whether every place on its boards is filled."""
    _prepare(runner, dataset, options)
    unbuilt = _vectors(runner, dataset, options) if options.of_vectors else []
    ranked = _summaries(runner, dataset, options) if options.of_summaries else None
    rater_board.rank_raters(runner, dataset)
    return boards.settle(runner, dataset, partial(_left_out, options, ranked, unbuilt))


def _check_assistant(session: Session, criterion: str, scorer: str) -> None:
    if criterion not in (rated := catalog.criteria(session)):
        raise UsageError(
            f'Nobody has rated "{criterion}". Criteria with ratings: {", ".join(rated) or "none"}.'
        )
    known = scorers.catalogue(session)
    scorers.named(known, scorer, session.dataset)
    costs = session.counts(tables.scorers, "scorer", is_cost=True)
    if isinstance(known.get(scorer), Fitted | None) or scorer in costs:
        raise UsageError(
            f'"{scorer}" cannot assist. Name one scorer, which is no cost and was not fitted.'
        )


def _left_out(
    options: ScoreOptions, ranked: list[str] | None, unbuilt: list[str], key: Key
) -> bool:
    """Whether a `score` of the `ranked` scorers worked on the key's ranking, but not on it."""
    if key.board == "scorers":
        return (
            ranked is not None
            and key.entrant not in ranked
            and key.level in (options.levels or LEVELS)
        )
    installed = key.metric in registry.available(registry.Metric) and key.entrant not in unbuilt
    return key.board == "vectors" and not installed and options.of_vectors


def _prepare(runner: Runner, dataset: str, options: ScoreOptions) -> None:
    with runner.reading(dataset) as session:
        if columns := options.settings.get("sliced_by"):
            slices.check(session, columns)
        for pair in options.settings.get("assisted") or ():
            _check_assistant(session, *pair.split("=", 1))
        stored = catalog.settings(session)
        unchanged = all(stored[name] == value for name, value in options.settings.items())
        clean = not orphans.exist(session)
        for by in slices.outgrown(session):
            if by in options.settings.get("sliced_by", stored["sliced_by"]):
                runner.progress.remind(
                    f"{dataset}: skipped --by {by}: it has over {slices.MOST} values."
                )
    if not (unchanged and clean):
        with runner.writing(dataset) as session:
            if not unchanged:
                session.update(tables.datasets, options.settings)
            orphans.remove(session)
    if options.split_at:
        split.renew_if_due(runner, dataset, options.split_at)


def _vectors(runner: Runner, dataset: str, options: ScoreOptions) -> list[str]:
    """Returns the vector sets that it could not build."""
    with runner.reading(dataset) as session:
        has, any_set = catalog.contents(session), bool(session.first(tables.vector_sets))
        # One that was removed has left its run behind.
        had_baseline = any(
            session.first(t, method="tfidf") for t in (tables.vector_sets, tables.runs)
        )
    if not has.articles:
        return []
    labelled = has.categories > 1 or any((has.tagged, has.similarities, has.relevant, has.related))
    # The titles of sources are no reason to train vectors for a dataset of summaries.
    rankable = labelled or (has.titled > 1 and (any_set or not has.summaries))
    if rankable and not any_set:
        building.record(runner, dataset, default_grid(has))
    elif rankable and not (had_baseline or options.metrics) and has.articles <= _BASELINE_ARTICLES:
        building.record(runner, dataset, dict([next(iter(default_grid(has).items()))]))
    if not rankable and (any_set or not has.summaries):
        runner.progress.remind(
            f"{dataset}: to rank vector sets it needs at least two categories, titles and bodies, "
            "or labels (ingest relevance, related or similarities, or judge)."
        )
    if rankable or any_set:
        metrics = _metrics(runner, dataset, options.metrics)
        building.build(runner, dataset, {metric.needs for metric in metrics})
        with board.measuring(runner, dataset, metrics):
            search.measure_searches(runner, dataset, metrics)
            leaks.record(runner, dataset)
        board.agree_with_people(runner, dataset)
    with runner.reading(dataset) as session:
        return [name for name, each in catalog.vector_sets(session).items() if each.state.due]


def _metrics(runner: Runner, dataset: str, asked: Sequence[str]) -> list[registry.Metric]:
    with runner.reading(dataset) as session:
        wanted, stored = items.wanted_metrics(session, asked), results.directions(session)
    known, remind = registry.available(registry.Metric), runner.progress.remind
    for name in sorted(stored.keys() - known.keys()):
        remind(f"{dataset}: skipped {name}, whose plugin is not installed.")
    for name in sorted(set(asked) - {metric.name for metric in wanted}):
        needs = known[name].needs
        remind(f"{dataset}: skipped {name}, which needs {_NEEDS.get(needs, needs)}.")
    return wanted


def _summaries(runner: Runner, dataset: str, options: ScoreOptions) -> list[str]:
    """Returns the scorers that it ranked."""
    writing.write_systems(runner, dataset)
    with runner.reading(dataset) as session:
        if not session.first(tables.summaries):
            return []
        ranked, renewed = scoring.wanted_scorers(session, options.scorers, runner.progress.remind)
        if not (catalog.criteria(session) or catalog.preferred(session)):
            runner.progress.remind(
                f"{dataset}: to rank scorers it needs judgments (ingest judgments, or judge)."
            )
    grading.grade_due(runner, dataset, renewed)
    learning.fit_criteria(runner, dataset, renewed)
    scoring.score_summaries(runner, dataset, renewed)
    names = [kind.name for kind in ranked]
    scorer_board.rank_scorers(runner, dataset, names, options.levels, options.measures)
    system_board.rank_systems(runner, dataset, names)
    return names
