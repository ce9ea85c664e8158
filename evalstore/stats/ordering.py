"""Whether an automatic metric orders the vector sets as people do."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from evalstore.notes import Note
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.measures import measure_rankings
from evalstore.stats.student import ALPHA
from evalstore.stats.ties import tied, varies

MIN_SETS = 5
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def order_agreement(
    metric: Sequence[Estimate], human: Sequence[Estimate], *, resamples: int, seed: int
) -> Estimate:
    """Kendall's tau-b between two metrics of the same vector sets, both higher is better.

    Sets that lack either value are left out. The interval adds two margins in quadrature: one
    for having so few sets, and one for how far tau moves when each value is redrawn.
    """
    pairs = [
        pair
        for pair in zip(metric, human, strict=True)
        if all(estimate.value is not None for estimate in pair)
    ]
    n = len(pairs)
    if n < MIN_SETS:
        return Estimate.undefined(Note("few_sets", least=MIN_SETS, count=n), n=n)
    rng = np.random.default_rng(seed)
    metrics, humans = (_redrawn(side, rng.random(resamples)) for side in zip(*pairs, strict=True))
    taus = measure_rankings(metrics, humans, None, ["kendall"])["kendall"][:, 0]
    tau = float(taus[0])
    if np.isnan(tau):
        return Estimate.undefined(Note("human_equal"), n=n)
    notes = () if varies(metrics[0]) else (Note("constant_metric"),)
    if not resamples:
        return Estimate(tau, chance=0.0, n=n, notes=notes)

    # About tau and not the draws' mean: noise also pulls tau towards zero.
    noise = _Z * np.sqrt(np.mean((np.nan_to_num(taus[1:]) - tau) ** 2))
    low, high = _score_interval(tau, n)
    low = max(-1.0, tau - float(np.hypot(tau - low, noise)))
    high = min(1.0, tau + float(np.hypot(high - tau, noise)))
    return Estimate(tau, low, high, chance=0.0, n=n, notes=notes)


def _redrawn(estimates: Sequence[Estimate], picks: Array) -> Array:
    """The values, then a row of them redrawn for each pick in [0, 1), which all sets share."""
    values = np.tile(np.array([estimate.value for estimate in estimates]), (1 + len(picks), 1))
    values = values.astype(np.float64)
    for column, estimate in enumerate(estimates):
        if estimate.draws is not None and np.isfinite(estimate.draws).any():
            deviations = np.nan_to_num(estimate.draws - np.nanmean(estimate.draws))
            values[1:, column] += deviations[(picks * len(deviations)).astype(np.intp)]
    return tied(values)


def _score_interval(tau: float, n: int) -> tuple[float, float]:
    """Every τ with (tau − τ)² ≤ z² v (1 − τ²), where v is tau's variance under independence.

    As in Wilson's interval for a proportion, the variance is that of the candidate τ, so a
    perfect order of few sets keeps a wide interval. A bootstrap of the sets would give [1, 1].
    """
    spread = _Z**2 * 2 * (2 * n + 5) / (9 * n * (n - 1))
    margin = (spread * (1 + spread - tau**2)) ** 0.5
    return (tau - margin) / (1 + spread), (tau + margin) / (1 + spread)
