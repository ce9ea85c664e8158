"""Measure one vector set: choose the passes that the metrics need, and share them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap

import numpy as np

from evalstore.errors import UsageError
from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.vectors.matrix import Flags, Floats, Integers, Matrix
from evalstore.vectors.metrics import centroids, silhouette
from evalstore.vectors.metrics.centroids import Moments
from evalstore.vectors.metrics.chance import chances
from evalstore.vectors.metrics.clustering import v_measure
from evalstore.vectors.metrics.labelled import BlockMap, Labelled
from evalstore.vectors.metrics.precision import Confusion, neighbor_precision
from evalstore.vectors.metrics.sampling import Sample
from evalstore.vectors.metrics.scatter import FORMULAS, scatter_metrics
from evalstore.vectors.metrics.sweep import Sweep
from evalstore.vectors.metrics.validity import (
    unfit_for_intervals,
    unfit_labels,
    unfit_vectors,
    zero_note,
)

# Whether higher is better.
CATEGORY_METRICS = {
    "pseudo_f": True,
    "davies_bouldin": False,
    "silhouette": True,
    "separation": False,
    "silhouette_cosine": True,
    "neighbor_precision": True,
    "v_measure": True,
}
_SHUFFLED = (*FORMULAS, "silhouette", "silhouette_cosine")


@dataclass(frozen=True)
class Measurement:
    """Each metric's estimate; by label for those that are means over articles; and the confusion.

    `confusion` lists each label, a label among its articles' neighbours, and that label's share.
    """

    estimates: dict[str, Estimate]
    by_category: dict[str, list[Estimate]] = field(default_factory=dict)
    confusion: Confusion | None = None
    within: Callable[[Flags], Estimate] | None = None
    """The headline metric on the flagged rows alone, each still measured against all rows."""
    items: Mapping[str, tuple[Integers, Floats]] = field(default_factory=dict)
    """For each metric that is a mean over articles: the measured rows, and their values."""


def measure(
    vectors: Matrix,
    labels: Integers,
    copies: Integers,
    metrics: Sequence[str],
    *,
    seed: int,
    resamples: int,
    exact: bool = False,
    run: BlockMap = starmap,
) -> Measurement:
    """Score raw `vectors` against their categories.

    Rows are sorted by `labels`, which run from 0 without gaps. Articles with the same number in
    `copies` are copies of each other. Measurements with the same labels, copies, seed and
    resamples have paired draws. With no resamples there are no intervals and no chance values.
    """
    if unknown := [name for name in metrics if name not in CATEGORY_METRICS]:
        raise UsageError(f"There is no metric {unknown[0]}. Use {', '.join(CATEGORY_METRICS)}.")
    labelled = Labelled(
        vectors, np.asarray(labels, np.int64), np.asarray(copies), seed, resamples, run
    )
    if reason := unfit_labels(labelled.labels, vectors):
        return _undefined(metrics, labelled.n, reason)
    if too_few := unfit_for_intervals(labelled.labels, labelled.copies) if resamples else None:
        labelled = replace(labelled, resamples=0)
    moments = centroids.moments(labelled)
    if reason := unfit_vectors(moments.variance, moments.zero):
        return _undefined(metrics, labelled.n, reason)

    exact = exact or not labelled.large
    means = _article_means(labelled, moments, metrics, exact)
    found = dict(means.estimates)
    if scatters := [name for name in FORMULAS if name in metrics]:
        found |= scatter_metrics(labelled, moments, scatters)
    if "v_measure" in metrics:
        found["v_measure"] = v_measure(labelled)
    shuffled = [name for name in _SHUFFLED if name in found and found[name].value is not None]
    if labelled.resamples and shuffled:
        for name, chance in chances(labelled, shuffled).items():
            found[name] = replace(found[name], chance=chance)

    estimates = {name: found[name].noted(zero_note(moments.zero), too_few) for name in metrics}
    return replace(means, estimates=estimates)


def _undefined(metrics: Sequence[str], n: int, reason: Note) -> Measurement:
    return Measurement(dict.fromkeys(metrics, Estimate.undefined(reason, n=n)))


def _article_means(
    labelled: Labelled, moments: Moments, metrics: Sequence[str], exact: bool
) -> Measurement:
    """The metrics that are means over articles."""
    means: dict[str, list[Estimate]] = {}  # For each category, then for all.
    items: dict[str, tuple[Integers, Floats]] = {}
    confusion = within = None
    everyone = Sample(np.arange(labelled.n), np.ones(labelled.n))
    queries = everyone if exact else labelled.anchors
    euclidean = "silhouette" in metrics
    neighbors = "neighbor_precision" in metrics
    if euclidean or neighbors:
        sweep = Sweep(
            labelled, moments.zero, anchors=not exact, silhouette=euclidean, neighbors=neighbors
        )
    if euclidean:
        scores = silhouette.scores(sweep.means)
        means["silhouette"] = _euclidean_silhouette(labelled, moments, scores, exact)
        items["silhouette"] = queries.rows, scores[:, 0]
    if neighbors:
        estimates, shares, precisions = neighbor_precision(
            labelled, moments, queries, sweep.shortlist
        )
        if shares[0].size:
            confusion, within = shares, precisions.within
            items["neighbor_precision"] = queries.rows, precisions.scores
        else:
            estimates = [Estimate.undefined(Note("no_neighbors"), n=e.n) for e in estimates]
        means["neighbor_precision"] = estimates
    if not exact:
        means = {name: _noting_anchors(labelled, estimates) for name, estimates in means.items()}
    if "silhouette_cosine" in metrics:
        scores = silhouette.closed_form(labelled, moments, cosine=True)
        anchored = silhouette.cosine_in_halves(labelled, moments) if labelled.resamples else None
        means["silhouette_cosine"] = silhouette.estimates(labelled, scores, anchored, exact=True)
        items["silhouette_cosine"] = everyone.rows, scores
    overall = {name: estimates[-1] for name, estimates in means.items()}
    by_category = {name: estimates[:-1] for name, estimates in means.items()}
    return Measurement(overall, by_category, confusion, within, items)


def _euclidean_silhouette(
    labelled: Labelled, moments: Moments, scores: Floats, exact: bool
) -> list[Estimate]:
    if not exact:
        control = silhouette.closed_form(labelled, moments, cosine=False)
        return silhouette.estimates(labelled, control, scores, exact=False)
    anchored = None
    if labelled.resamples:
        halves = Sweep(labelled, moments.zero, anchors=True, silhouette=True, neighbors=False)
        anchored = silhouette.scores(halves.means)
    return silhouette.estimates(labelled, scores[:, 0], anchored, exact=True)


def _noting_anchors(labelled: Labelled, estimates: list[Estimate]) -> list[Estimate]:
    counts = np.bincount(labelled.labels[labelled.anchors.rows])
    return [
        estimate.noted(Note("anchors_against_all", some=count, all=labelled.n))
        for estimate, count in zip(estimates, [*counts, counts.sum()], strict=True)
    ]
