"""Pseudo F, Davies–Bouldin and separation: scatter within categories against scatter between."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import with_interval
from evalstore.vectors.matrix import Floats, squared_norms
from evalstore.vectors.metrics.centroids import Moments, distances_to_centroid
from evalstore.vectors.metrics.intervals import half_difference
from evalstore.vectors.metrics.labelled import NOISE, Labelled, squared_distances
from evalstore.vectors.metrics.sampling import SMALLEST_HALVED


class UndefinedError(ArithmeticError):
    """The metric would divide by zero. Its argument is the note that says why."""


@dataclass(frozen=True)
class Scatter:
    """For each category: its size, its centroid, and the articles' mean distance to it.

    `weights` say how many categories each one stands for, which is 1 except in a half.
    """

    sizes: Floats
    centroids: Floats
    radii: Floats
    mean_squares: Floats
    weights: Floats

    @property
    def within(self) -> float:
        return float(self.sizes @ self.mean_squares)


def pseudo_f(scatter: Scatter) -> float:
    """(Between / (k − 1)) / (within / (n − k)), of Caliński and Harabasz (1974)."""
    n, k = scatter.sizes.sum(), scatter.weights.sum()
    if scatter.within < NOISE * n:
        raise UndefinedError(Note("no_spread"))
    mean = scatter.sizes @ scatter.centroids / n
    between = scatter.sizes @ squared_norms(scatter.centroids - mean)
    return float(between / (k - 1) / (scatter.within / (n - k)))


def davies_bouldin(scatter: Scatter) -> float:
    """The mean over categories of the largest (r + r′) / ‖c − c′‖, of Davies and Bouldin (1979)."""
    gaps = squared_distances(scatter.centroids, scatter.centroids)
    np.fill_diagonal(gaps, np.inf)
    if gaps.min() < NOISE:
        raise UndefinedError(Note("two_centroids_same"))
    worst = ((scatter.radii[:, None] + scatter.radii) / np.sqrt(gaps)).max(axis=1)
    return float(np.average(worst, weights=scatter.weights))


def separation(scatter: Scatter) -> float:
    """Within / Σ‖c − g‖², with g the unweighted mean of the centroids (Shibayama et al. 2020)."""
    middle = np.average(scatter.centroids, axis=0, weights=scatter.weights)
    between = squared_norms(scatter.centroids - middle)
    if between.mean() < NOISE:
        raise UndefinedError(Note("all_centroids_same"))
    return scatter.within / float(scatter.weights @ between)


FORMULAS: dict[str, Callable[[Scatter], float]] = {
    "pseudo_f": pseudo_f,
    "davies_bouldin": davies_bouldin,
    "separation": separation,
}
# To this power, a metric is proportional to squared distances between centroids. Those are means
# over pairs of articles, so their variance shrinks with n even when the categories hardly differ.
_POWERS = {"pseudo_f": 1, "davies_bouldin": -2, "separation": -1}
# These give a category of one article as much say as any other. The error of categories that are
# too small to halve shows only if there are enough of them to share out.
_UNWEIGHTED = ("davies_bouldin", "separation")
_ENOUGH_SMALL = 10


def scatter_metrics(
    labelled: Labelled, moments: Moments, names: Sequence[str]
) -> dict[str, Estimate]:
    sizes = labelled.sizes.astype(np.float64)
    centroids = moments.sums / sizes[:, None]
    distances = distances_to_centroid(labelled, centroids)
    powers = (distances, distances**2)
    radii, mean_squares = (labelled.sums(power) / sizes for power in powers)
    whole = Scatter(sizes, centroids, radii, mean_squares, np.ones(len(sizes)))

    half_powers = np.stack([labelled.half_sums(power) for power in powers], axis=1)
    tasks = (
        (
            names,
            sizes,
            labelled.half_sizes[..., split],
            np.stack([first, moments.sums - first]),
            half_powers[..., split],
        )
        for split, first in enumerate(moments.first_half_sums.swapaxes(0, 1))
    )
    halves = np.array(list(labelled.run(_on_halves, tasks))).reshape(-1, 2, len(names)).T
    return {
        name: _estimate(name, whole, values, labelled.n)
        for name, values in zip(names, halves, strict=True)
    }


def values_or_nan(names: Sequence[str], scatter: Scatter) -> Floats:
    values = np.full(len(names), np.nan)
    for place, name in enumerate(names):
        try:
            values[place] = FORMULAS[name](scatter)
        except UndefinedError:
            continue
    return values


def _on_halves(
    names: Sequence[str], sizes: Floats, half_sizes: Floats, sums: Floats, powers: Floats
) -> Floats:
    """The metrics on both halves of one split, each half blown up to the size of the whole."""
    values = np.full((2, len(names)), np.nan)
    for half, counts in enumerate(half_sizes):
        met = counts > 0
        if met.sum() > 1:
            # A category that was too small to halve also stands for one in the other half.
            weights = np.where(counts == sizes, 2, 1)[met]
            radii, mean_squares = powers[half][:, met] / counts[met]
            scatter = Scatter(
                counts[met] * (sizes.sum() / counts.sum()),
                sums[half, met] / counts[met, None],
                radii,
                mean_squares,
                weights * (len(sizes) / weights.sum()),
            )
            values[half] = values_or_nan(names, scatter)
    return values


def _estimate(name: str, whole: Scatter, halves: Floats, n: int) -> Estimate:
    try:
        value = FORMULAS[name](whole)
    except UndefinedError as reason:
        return Estimate.undefined(*reason.args, n=n)
    small = (whole.sizes < SMALLEST_HALVED).sum()
    if halves.size and name in _UNWEIGHTED and 0 < small < _ENOUGH_SMALL:
        why = Note("small_category", count=SMALLEST_HALVED)
        return Estimate(value, n=n, notes=(Note("no_interval"), why))
    power = _POWERS[name]
    with np.errstate(all="ignore"):
        deviations = half_difference((halves / value) ** power) * (value / power)
    return with_interval(value, deviations, n, lowest=0.0)
