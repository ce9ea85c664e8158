"""Seeded simulations of the vector boards' error rates.

    python benchmarks/calibrate_vectors.py [--trials 200] [--resamples 1000]

Exits with 1 if neighbor_precision or silhouette, on any corpus, has intervals that cover the truth
in under 92% of trials or are half again too wide, or splits equal vector sets in over 10%. The
exception is the width for categories that do not differ at all, which is known to be too great.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import tiered
from evalstore.stats.student import critical_value
from evalstore.vectors.matrix import Floats, Integers, unit_length
from evalstore.vectors.metrics import CATEGORY_METRICS, labelled, measure, measurement
from evalstore.vectors.metrics.human import human_ndcg, human_spearman
from evalstore.vectors.neighbors import nearest

GUARANTEED = ("neighbor_precision", "silhouette")
SUBJECTS = 4
Pair = Sequence[Estimate]


@dataclass(frozen=True)
class Shape:
    """A population of articles. Spreads are standard deviations, where an article's own is 1."""

    sizes: Sequence[int]
    dimensions: int = 16
    category_spread: float = 0.5
    subject_spread: float = 0.0
    copied: bool = False
    anchors: int | None = None


SHAPES = {
    "4 × 100": Shape([100] * 4),
    "300, 120, 50, 20, 10": Shape([300, 120, 50, 20, 10]),
    "3 × 15": Shape([15] * 3, category_spread=0.6),
    "5 × 80, subjects, 100 dimensions": Shape([80] * 5, 100, 0.15, 0.3),
    "4 × 100, barely apart": Shape([100] * 4, category_spread=0.15),
    "4 × 100, not apart": Shape([100] * 4, category_spread=0.0),
    "4 × 100, far apart": Shape([100] * 4, category_spread=1.0),
    "4 × 100, a third are copies": Shape([100] * 4, copied=True),
    "60 × 3": Shape([3] * 60, category_spread=1.0),
    "900, 400, 200, by 200 anchors": Shape([900, 400, 200], anchors=200),
}


class Rates(NamedTuple):
    covered: float
    width: float  # over that of the truth ± 1.96 true standard errors
    split: float

    def acceptable(self, shape: Shape) -> bool:
        narrow = self.width < 1.5 or not shape.category_spread
        return self.covered >= 0.92 and narrow and self.split <= 0.10

    def __str__(self) -> str:
        return f"{self.covered:.0%} / {self.width:.2f} / {self.split:.0%}"


def rates(pairs: Sequence[Pair]) -> Rates:
    """From two equally good sets' estimates in each trial. The truth is the mean of them all.

    A missing interval counts as one that does not cover.
    """
    value, low, high = np.array([(e.value, e.low, e.high) for p in pairs for e in p], float).T
    ranked = (sorted(pair, key=lambda e: e.value or 0.0, reverse=True) for pair in pairs)
    return Rates(
        float(np.mean((low <= value.mean()) & (value.mean() <= high))),
        float(np.nanmean(high - low) / (2 * critical_value(np.inf) * value.std(ddof=1))),
        float(np.mean([tiered(pair)[1].tier == 2 for pair in ranked])),
    )


def two_views(rng: np.random.Generator, meanings: Floats) -> list[Floats]:
    """Two equally good vector sets: each sees the same articles through noise of its own."""
    return [(meanings + rng.normal(0, 0.6, meanings.shape)).astype(np.float32) for _ in "ab"]


def corpora(shape: Shape) -> Iterator[tuple[list[Floats], Integers, Integers]]:
    """Endless fresh samples of one population: two vector sets, the labels and the copies."""
    rng, k = np.random.default_rng(0), len(shape.sizes)
    labels = np.repeat(np.arange(k), shape.sizes)
    subjects = rng.normal(0, shape.category_spread, (k, 1, shape.dimensions))
    subjects = subjects + rng.normal(0, shape.subject_spread, (k, SUBJECTS, shape.dimensions))
    copies = np.arange(len(labels))
    if shape.copied:
        copies[2::3] -= np.diff(labels, prepend=0)[2::3] == 0
    while True:
        centres = subjects[labels, rng.integers(SUBJECTS, size=len(labels))]
        views = two_views(rng, centres + rng.normal(size=centres.shape))
        yield [view[copies] for view in views], labels, copies


def category_rates(
    shape: Shape, metrics: Sequence[str], *, trials: int, resamples: int
) -> dict[str, Rates]:
    with ExitStack() as stack:
        # Chance values take much of the time, and have no part in an interval.
        stack.enter_context(patch.object(measurement, "chances", lambda *_: {}))
        if shape.anchors:  # Hundreds of trials past the real limit would take an hour.
            limit = sum(shape.sizes) // 2
            stack.enter_context(
                patch.multiple(labelled, EXACT_LIMIT=limit, ANCHORS=shape.anchors, ANCHOR_PAIRS=0)
            )
        found = [
            [measure(view, labels, copies, metrics, seed=seed, resamples=resamples) for view in two]
            for seed, (two, labels, copies) in zip(range(trials), corpora(shape), strict=False)
        ]
    return {name: rates([[m.estimates[name] for m in pair] for pair in found]) for name in metrics}


def rated(rng: np.random.Generator, meanings: Floats, a: Integers, b: Integers) -> Floats:
    """Ratings from 0 to 5 that follow the true cosine."""
    cosines = np.vecdot(unit_length(meanings[a]), unit_length(meanings[b]))
    ratings: Floats = np.clip(np.round(2 + 3 * cosines + rng.normal(0, 0.7, len(a))), 0, 5)
    return ratings


def spearman_trial(articles: int, pairs: str) -> Callable[[np.random.Generator, int, int], Pair]:
    def trial(rng: np.random.Generator, seed: int, resamples: int) -> Pair:
        if pairs == "disjoint":
            a, b = np.arange(articles).reshape(2, -1)
        elif pairs == "random":
            a, b = np.array([rng.choice(articles, 2, replace=False) for _ in range(articles)]).T
        else:
            a, b = np.triu_indices(articles, 1)
        # Articles differ in how much of their meaning is clear, so their pairs err together.
        meanings = rng.normal(size=(articles, 8)) * rng.lognormal(0, 0.5, (articles, 1))
        ratings = rated(rng, meanings, a, b)
        return [
            human_spearman(view, a, b, ratings, seed=seed, resamples=resamples)
            for view in two_views(rng, meanings)
        ]

    return trial


def ndcg_trial(queries: int) -> Callable[[np.random.Generator, int, int], Pair]:
    def trial(rng: np.random.Generator, seed: int, resamples: int) -> Pair:
        meanings, rows = rng.normal(size=(500, 8)), np.arange(500)
        lists = [
            nearest(view[:queries], view, 5, query_copies=rows[:queries], copies=rows)[0]
            for view in two_views(rng, meanings)
        ]
        judged = []
        for query, pool in enumerate(map(np.unique, np.hstack(lists))):
            ratings = rated(rng, meanings, np.full(len(pool), query), pool)
            judged.append(dict(zip(pool.tolist(), ratings.tolist(), strict=True)))
        return [human_ndcg(found, judged, seed=seed, resamples=resamples) for found in lists]

    return trial


RATINGS = {
    "human_spearman, 20 disjoint pairs": spearman_trial(40, "disjoint"),
    "human_spearman, 300 disjoint pairs": spearman_trial(600, "disjoint"),
    "human_spearman, 200 random pairs of 200 articles": spearman_trial(200, "random"),
    "human_spearman, all pairs of 50 articles": spearman_trial(50, "all"),
    "human_ndcg, 10 queries": ndcg_trial(10),
    "human_ndcg, 50 queries": ndcg_trial(50),
}


def human_rates(name: str, *, trials: int, resamples: int) -> Rates:
    rng = np.random.default_rng(0)
    return rates([RATINGS[name](rng, seed, resamples) for seed in range(trials)])


def main() -> int:
    parser = argparse.ArgumentParser(description="Error rates of the vector boards.")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--resamples", type=int, default=1000)
    effort = vars(parser.parse_args())
    metrics = [*GUARANTEED, *(name for name in CATEGORY_METRICS if name not in GUARANTEED)]
    acceptable = True

    print("Interval covers / its width over the needed width / equal sets in different tiers\n")
    print(f"| Categories | {' | '.join(metrics)} |\n{'|---' * (1 + len(metrics))}|")
    for name, shape in SHAPES.items():
        found = category_rates(shape, metrics, **effort)
        print(f"| {name} | {' | '.join(map(str, found.values()))} |", flush=True)
        acceptable &= all(found[metric].acceptable(shape) for metric in GUARANTEED)

    print("\n| Metric and ratings | Rates |\n|---|---|")
    for name in RATINGS:
        print(f"| {name} | {human_rates(name, **effort)} |", flush=True)
    return int(not acceptable)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
