"""Measure one vector set: choose the passes that the metrics need, and share them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap

import numpy as np

from evalstore.errors import UsageError
from evalstore.stats.estimate import Estimate, joined
from evalstore.vectors.matrix import Flags, Integers, Matrix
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
    means, confusion, within = _article_means(labelled, moments, metrics, exact)
    found = {name: estimates[-1] for name, estimates in means.items()}
    if scatters := [name for name in FORMULAS if name in metrics]:
        found |= scatter_metrics(labelled, moments, scatters)
    if "v_measure" in metrics:
        found["v_measure"] = v_measure(labelled)
    shuffled = [name for name in _SHUFFLED if name in found and found[name].value is not None]
    if labelled.resamples and shuffled:
        for name, chance in chances(labelled, shuffled).items():
            found[name] = replace(found[name], chance=chance)

    note = joined(zero_note(moments.zero), too_few)
    return Measurement(
        {name: replace(found[name], note=joined(found[name].note, note)) for name in metrics},
        {name: estimates[:-1] for name, estimates in means.items()},
        confusion,
        within,
    )


def _undefined(metrics: Sequence[str], n: int, reason: str) -> Measurement:
    return Measurement({name: Estimate(None, n=n, note=reason) for name in metrics})


def _article_means(
    labelled: Labelled, moments: Moments, metrics: Sequence[str], exact: bool
) -> tuple[dict[str, list[Estimate]], Confusion | None, Callable[[Flags], Estimate] | None]:
    """The metrics that are means over articles: for each category, then for all."""
    found, confusion, within = {}, None, None
    euclidean, neighbors = "silhouette" in metrics, "neighbor_precision" in metrics
    if euclidean or neighbors:
        sweep = Sweep(
            labelled, moments.zero, anchors=not exact, silhouette=euclidean, neighbors=neighbors
        )
        if euclidean:
            found["silhouette"] = _euclidean_silhouette(labelled, moments, sweep, exact)
        if neighbors:
            queries = (
                Sample(np.arange(labelled.n), np.ones(labelled.n)) if exact else labelled.anchors
            )
            found["neighbor_precision"], confusion, within = neighbor_precision(
                labelled, moments, queries, sweep.shortlist
            )
            if confusion[0].size == 0:
                reason = "no article has a neighbour that is not its copy or a zero vector"
                undefined = [
                    Estimate(None, n=e.n, note=reason) for e in found["neighbor_precision"]
                ]
                found["neighbor_precision"], confusion, within = undefined, None, None
    if not exact:
        found = {name: _noting_anchors(labelled, estimates) for name, estimates in found.items()}
    if "silhouette_cosine" in metrics:
        everyone = silhouette.closed_form(labelled, moments, cosine=True)
        anchored = silhouette.cosine_in_halves(labelled, moments) if labelled.resamples else None
        found["silhouette_cosine"] = silhouette.estimates(labelled, everyone, anchored, exact=True)
    return found, confusion, within


def _euclidean_silhouette(
    labelled: Labelled, moments: Moments, sweep: Sweep, exact: bool
) -> list[Estimate]:
    scores = silhouette.scores(sweep.means)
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
    note = "estimated from {:,} anchor articles, each scored against all {:,}"
    return [
        replace(estimate, note=joined(estimate.note, note.format(count, labelled.n)))
        for estimate, count in zip(estimates, [*counts, counts.sum()], strict=True)
    ]
