"""How well a vector set agrees with people's ratings of article pairs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from evalstore.notes import Note, joined
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import with_interval, with_share_interval
from evalstore.stats.significance import rounded
from evalstore.stats.student import critical_value
from evalstore.stats.within import spearman
from evalstore.vectors.matrix import Floats, Integers, Matrix, blocks, is_zero, unit_length
from evalstore.vectors.metrics.sampling import generator

NDCG_DEPTH = 5
_DISCOUNTS = 1 / np.log2(np.arange(NDCG_DEPTH) + 2)
Pools = Sequence[Mapping[int, float]]
"""For each query, the mean rating of each row that was rated against it."""


def human_spearman(
    vectors: Matrix, a: Integers, b: Integers, ratings: ArrayLike, *, seed: int, resamples: int
) -> Estimate:
    """Spearman's correlation between the cosines of rows `a` and `b` and the pairs' ratings."""
    n, rated = len(a), rounded(ratings)
    if n < 3:
        return Estimate.undefined(Note("few_pairs"), n=n)
    if np.ptp(rated) == 0:
        return Estimate.undefined(Note("same_rating"), n=n)
    cosines, zeros = _cosines(vectors, a, b)
    notes = (Note("zero_in_pairs", count=zeros),) if zeros else ()
    if not np.isfinite(cosines).all():
        return Estimate.undefined(Note("not_finite"), n=n)
    if np.ptp(cosines) == 0:
        return Estimate.undefined(Note("same_cosine"), notes, n=n)

    value, influence, _ = spearman(cosines, rated, [np.arange(n)])
    if not resamples:
        return Estimate(value, n=n, notes=notes)
    shares = _shares_by_article(influence, a, b)
    rng = generator(seed, "pairs")
    deviations = np.array([rng.standard_normal(len(shares)) @ shares for _ in range(resamples)])
    # Few articles are little evidence, however many pairs they make.
    independent = min(n, len(np.union1d(a, b)))
    if independent < 5:
        return Estimate(value, chance=0.0, n=n, notes=notes)
    deviations *= np.sqrt(independent / (independent - 3))
    deviations *= critical_value(independent - 1) / critical_value(n - 1)
    found = replace(with_interval(value, deviations, n), chance=0.0, notes=notes)
    if found.high is None or abs(value) > 1 - 1e-12:
        return replace(found, low=None, high=None)
    # On Fisher's scale the error is symmetric, and the interval stays within ±1.
    reach = (found.high - value) / (1 - value**2)
    low, high = np.tanh(np.arctanh(value) + np.array([-reach, reach])).tolist()
    return replace(found, low=low, high=high)


def _cosines(vectors: Matrix, a: Integers, b: Integers) -> tuple[Floats, int]:
    """The pairs' cosines, and how many pairs hold a zero vector."""
    cosines, zeros = np.empty(len(a)), 0
    for part in blocks(len(a), 2048):
        x, y = (unit_length(vectors[rows[part]].astype(np.float64)) for rows in (a, b))
        cosines[part] = np.vecdot(x, y)
        zeros += int((is_zero(x) | is_zero(y)).sum())
    # Unrounded, a vector's cosine with itself is 1 give or take noise, which would be ranked.
    return cosines.round(12), zeros


def _shares_by_article(influence: Floats, a: Integers, b: Integers) -> Floats:
    """Each article's part in the error, so that pairs which share an article move together.

    A pair counts through each of its articles that is also in another pair. A pair that has no
    such article counts once, through its first.
    """
    first, second = np.unique(np.append(a, b), return_inverse=True)[1].reshape(2, -1)
    distinct = first != second
    shared = np.bincount(np.append(first, second[distinct])) > 1
    by_second = shared[second] & distinct
    by_first = shared[first] | ~by_second
    articles = np.append(first[by_first], second[by_second])
    parts = np.append(influence[by_first], influence[by_second])
    return np.bincount(articles, parts).astype(np.float64)


def query_ndcg(found: Sequence[float], pool: Collection[float]) -> float:
    """The nDCG@5 of the gains `found`, in order, against the best order of all in `pool`."""
    best = sorted(pool, reverse=True)[:NDCG_DEPTH]
    return float(found @ _DISCOUNTS[: len(found)] / (best @ _DISCOUNTS[: len(best)]))


def unjudged(lists: Sequence[Sequence[int]], judged: Pools) -> int:
    queries = zip(lists, judged, strict=True)
    return sum(row >= 0 and row not in pool for rows, pool in queries for row in rows)


def _gains(judged: Pools) -> list[dict[int, float]]:
    floor = min([0.0, *(rating for pool in judged for rating in pool.values())])
    return [{row: rating - floor for row, rating in pool.items()} for pool in judged]


def have_related(judged: Pools) -> list[bool]:
    """Which queries have a candidate that was rated as related. Only those have an nDCG."""
    return [any(gains.values()) for gains in _gains(judged)]


def ndcg_by_query(lists: Sequence[Sequence[int]], judged: Pools) -> list[float]:
    """Of the queries that have a related candidate. Row −1 stands for no neighbour."""
    return [
        query_ndcg([gains.get(row, 0.0) for row in rows], gains.values())
        for rows, gains in zip(lists, _gains(judged), strict=True)
        if any(gains.values())
    ]


def human_ndcg(neighbors: Integers, judged: Pools, *, seed: int, resamples: int) -> Estimate:
    """The mean nDCG@5 of each query's `neighbors`, with the mean ratings in `judged` as gains.

    The ideal order is that of all the query's judged candidates, whichever set found them.
    """
    lists = np.asarray(neighbors)[:, :NDCG_DEPTH].tolist()
    if missing := unjudged(lists, judged):
        return Estimate.undefined(Note("unjudged_neighbors", count=missing), n=len(lists))

    scores, chances, misses = ndcg_by_query(lists, judged), [], 0
    for rows, pool in zip(lists, _gains(judged), strict=True):
        if any(gains := pool.values()):
            chances.append(query_ndcg([fmean(gains)] * min(len(gains), NDCG_DEPTH), gains))
            misses += max(rows) < 0
    n, left_out = len(scores), len(lists) - len(scores)
    if not n:
        return Estimate.undefined(Note("no_related_query"))

    values, rng = np.array(scores), generator(seed, "queries")
    means = np.array([values[rng.integers(n, size=n)].mean() for _ in range(resamples)])
    # A bootstrap's variance is (n − 1)/n of the true one, which matters for a few queries.
    deviations = (means - values.mean()) * np.sqrt(n / max(n - 1, 1))
    return replace(
        with_share_interval(float(values.mean()), deviations, n),
        chance=float(np.mean(chances)) if resamples else None,
        notes=joined(
            Note("unrelated_queries", count=left_out) if left_out else None,
            Note("zero_queries", count=misses) if misses else None,
        ),
    )
