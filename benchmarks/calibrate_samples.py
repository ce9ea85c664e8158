"""A seeded simulation of two equal systems that have five samples of each topic.

    python benchmarks/calibrate_samples.py

Exits with 1 if intervals cover under 93%, or if the two differ more than 6% of the time.
"""

import sys
from itertools import product

import numpy as np

from evalstore.stats.bounded import Bounds
from evalstore.stats.observations import Scores
from evalstore.stats.systems import rank, versus

SAMPLES, TRIALS = 5, 4000
SCALES = {
    "A continuous score": lambda merit: merit,
    "Grades from 1 to 5": lambda merit: np.clip(np.round(4 + merit), 1, 5),
    "Pass/fail, 86% passing": lambda merit: (merit > -1.2).astype(float),
}


def values(rng, scale, topics):
    """Systems × topics × samples. Topics differ, each suits one system more, and samples vary."""
    merit = rng.normal(0, 0.7, (1, topics, 1)) + rng.normal(0, 0.5, (2, topics, 1))
    return SCALES[scale](merit + rng.normal(0, 0.7, (2, topics, SAMPLES)))


def rates(scale, topics, trials, *, as_topics=False):
    """How often the first system's interval covers its mean, and how often the two differ."""
    rng = np.random.default_rng(0)
    truth = values(rng, scale, 500_000).mean()
    systems, places, samples = np.indices((2, topics, SAMPLES)).reshape(3, -1)
    if as_topics:
        places = places * SAMPLES + samples
    covered = differ = 0
    for _ in range(trials):
        drawn = values(rng, scale, topics).ravel()
        scores = Scores(2, Bounds.seen(drawn), systems, places, drawn)
        first = rank(scores)[0]
        covered += first.low <= truth <= first.high
        differ += versus(scores, 0, 1).gap.p < 0.05
    return covered / trials, differ / trials


if __name__ == "__main__":
    is_calibrated = True
    for scale, topics in product(SCALES, (10, 30, 100)):
        covered, differ = rates(scale, topics, TRIALS)
        naive = rates(scale, topics, TRIALS // 4, as_topics=True)
        print(f"{scale}, {topics} topics: {covered:.1%} covered, {differ:.1%} differ", end="; ")
        print(f"as topics, {naive[0]:.0%} and {naive[1]:.0%}")
        is_calibrated &= covered >= 0.93 and differ <= 0.06
    sys.exit(0 if is_calibrated else 1)
