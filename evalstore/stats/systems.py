"""The system board: which topics systems are ranked on, and their means there."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.estimate import Estimate
from evalstore.stats.resampling import percentiles, topic_counts
from evalstore.stats.significance import ALPHA, critical_value, rounded

# A majority of systems that were only tried on a few topics does not set the board for all.
MIN_MAJORITY_TOPICS = 10


def shared_topics(present: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which systems are ranked, and on which topics, given systems × topics of what exists.

    A board starts from one system's topics. The others join, the closest first, unless they
    would shrink the shared topics by more than half. Of the boards that compare anything, the
    one with the most topics wins, and one that ranks half of the systems goes before any that
    does not: a few systems that cover far more topics do not unrank all the rest.
    """
    # As integers, sets of topics intersect quickly and sort in a way that ignores row order.
    covers = [int.from_bytes(np.packbits(row).tobytes()) for row in present]
    entrants = [cover for cover in covers if cover]
    if not entrants:
        return np.zeros(len(present), dtype=bool), np.zeros(present.shape[1], dtype=bool)

    def board(start: int) -> int:
        shared = start
        for cover in sorted(entrants, key=lambda c: ((c & start).bit_count(), c), reverse=True):
            if 2 * (shared & cover).bit_count() >= shared.bit_count():
                shared &= cover
        return shared

    def merit(shared: int) -> tuple[int, ...]:
        systems, topics = sum(c & shared == shared for c in entrants), shared.bit_count()
        majority = 2 * systems >= len(entrants) and topics >= MIN_MAJORITY_TOPICS
        return systems > 1, majority, topics, systems, shared

    best = max(map(board, set(entrants)), key=merit)
    ranked = np.array([cover & best == best for cover in covers])
    return ranked, np.asarray(present[ranked].all(axis=0))


def is_patchwork(
    present: NDArray[np.bool_], ranked: NDArray[np.bool_], topics: NDArray[np.bool_]
) -> bool:
    """Whether `shared_topics` had to pick winners among systems that are covered alike.

    That happens when ratings are dealt out in rotation, and may leave the best system out.
    """
    sizes = present.sum(axis=1)
    if ranked.all() or not ranked.any():
        return False
    fewest, shared = sizes[ranked].min(), topics.sum()
    return bool(
        shared < fewest <= sizes[~ranked].max() + 1 and 2 * shared <= present.any(axis=0).sum()
    )


def system_means(values: NDArray[np.float64], *, resamples: int, seed: int) -> list[Estimate]:
    """Each system's plain mean over a full systems × topics matrix, with a bootstrap over topics.

    A bootstrap of n topics is too narrow in two ways (Hesterberg 2015). Its variance is short by
    (n − 1)/n, so the draws are stretched by that. It takes the variance as known, so the
    percentile interval is stretched again, by Student's t over z.
    """
    systems, topics = values.shape
    if not topics:
        return [Estimate(None, note="no topic is shared")] * systems
    means = values.mean(axis=1)
    if not np.isfinite(means).all():
        raise ValueError("every system needs a finite value on every topic")
    if not resamples or topics == 1:
        note = "no interval: needs 2 topics, has 1" if resamples else None
        return [Estimate(float(mean), n=topics, note=note) for mean in means]

    deviations = np.zeros((systems, resamples))
    for block, weights in topic_counts(topics, resamples, seed):
        deviations += (values[:, block] - means[:, None]) @ weights
    deviations /= np.sqrt(topics * (topics - 1.0))
    stretch = critical_value(topics - 1) / NormalDist().inv_cdf(1 - ALPHA / 2)
    constant = rounded(values.min(axis=1)) == rounded(values.max(axis=1))

    estimates = []
    for mean, deviation, flat in zip(means.tolist(), deviations, constant, strict=True):
        draws = mean + deviation
        if flat and 2.0 ** (1 - topics) >= ALPHA:
            note = f"no interval: the same value on all {topics} topics"
            estimates.append(Estimate(mean, n=topics, note=note, draws=draws))
        else:
            below, above = percentiles(stretch * deviation)
            low, high = min(mean + below, mean), max(mean + above, mean)
            estimates.append(Estimate(mean, low, high, n=topics, draws=draws))
    return estimates
