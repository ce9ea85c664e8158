"""Seeded simulations of the scorer and system boards' error rates.

    python benchmarks/calibrate_scorers.py [--trials 500] [--resamples 250]

Exits with 1 if equally good entrants differ at p < 0.05 in more than 8% of trials.
"""

import argparse
import sys

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.agreement import MEASURES, agreement
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import ALPHA, difference, tiers
from evalstore.stats.systems import system_means

LIMIT = 0.08
Matrix = NDArray[np.float64]

# Systems, topics, and the spread of a scorer's bias for a system, where the noise's is 1.
SCORER_BOARDS = [(16, 100, 0.5), (16, 100, 1.0), (6, 10, 0.5), (6, 100, 1.0), (4, 30, 1.0)]
SYSTEM_BOARDS = [(2, 3), (2, 10), (6, 10), (16, 100)]


def simulate(
    rng: np.random.Generator, systems: int, topics: int, bias: float
) -> tuple[Matrix, Matrix, list[Matrix]]:
    """Ratings from 1 to 5 as means of three raters, lengths, and two equally good scorers."""
    shape = (systems, topics)
    quality = rng.normal(0, 0.6, (systems, 1)) + rng.normal(0, 0.5, topics) + rng.normal(size=shape)
    human = np.clip(np.round(3 + quality + rng.normal(0, 0.7, (3, *shape))), 1, 5).mean(axis=0)
    lengths = np.round(60 + 4 * quality + rng.normal(0, 10, shape))
    scorers = [quality + rng.normal(0, bias, (systems, 1)) + rng.normal(size=shape) for _ in "ab"]
    return human, lengths, scorers


def differ(a: Estimate, b: Estimate) -> bool:
    p = difference(a, b).p
    return p is not None and p < ALPHA


def scorer_rates(
    systems: int, topics: int, bias: float, *, level: str, trials: int, resamples: int
) -> dict[str, tuple[float, float]]:
    """By measure: how often equal scorers differ, and how often an interval covers the truth.

    The truth is the measure's mean over the trials.
    """
    rng = np.random.default_rng(0)
    pairs = []
    for seed in range(trials):
        human, lengths, scorers = simulate(rng, systems, topics, bias)
        pairs.append(
            [
                agreement(s, human, level=level, lengths=lengths, resamples=resamples, seed=seed)
                for s in scorers
            ]
        )
    rates = {}
    for name in MEASURES:
        found = [scorer[name] for pair in pairs for scorer in pair]
        truth = float(np.mean([e.value for e in found if e.value is not None]))
        false = float(np.mean([differ(a[name], b[name]) for a, b in pairs]))
        rates[name] = false, coverage(found, truth)
    return rates


def system_rates(
    systems: int, topics: int, *, trials: int, resamples: int
) -> tuple[float, float, float]:
    """Among equal systems: how often two differ, a second tier appears, an interval covers."""
    rng = np.random.default_rng(0)
    boards = []
    for seed in range(trials):
        quality = rng.normal(0, 0.5, topics) + rng.normal(size=(systems, topics))
        ratings = np.clip(np.round(3 + quality + rng.normal(0, 0.7, (3, *quality.shape))), 1, 5)
        boards.append(system_means(ratings.mean(axis=0), resamples=resamples, seed=seed))
    ranked = [sorted(board, key=lambda e: e.value or 0.0, reverse=True) for board in boards]
    return (
        float(np.mean([differ(board[0], board[1]) for board in boards])),
        float(np.mean([2 in tiers(board) for board in ranked])),
        coverage([estimate for board in boards for estimate in board], 3.0),
    )


def coverage(estimates: list[Estimate], truth: float) -> float:
    bounds = [(e.low, e.high) for e in estimates if e.low is not None and e.high is not None]
    return float(np.mean([low <= truth <= high for low, high in bounds]))


def main() -> int:
    parser = argparse.ArgumentParser(description="Error rates of the scorer and system boards.")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--resamples", type=int, default=250)
    effort = vars(parser.parse_args())
    false_rates = []

    print("Two equal scorers: differ / interval covers\n")
    print(f"| Systems × topics | Bias | Level | {' | '.join(MEASURES)} |\n{'|---' * 8}|")
    for level in ("summary", "system"):
        for systems, topics, bias in SCORER_BOARDS:
            rates = scorer_rates(systems, topics, bias, level=level, **effort).values()
            cells = " | ".join(f"{false:.1%} / {covered:.0%}" for false, covered in rates)
            print(f"| {systems} × {topics} | {bias} | {level} | {cells} |", flush=True)
            false_rates += [false for false, _ in rates]

    print("\nEqual systems\n")
    print(f"| Systems × topics | Two differ | A second tier | Interval covers |\n{'|---' * 4}|")
    for systems, topics in SYSTEM_BOARDS:
        false, split, covered = system_rates(systems, topics, **effort)
        print(f"| {systems} × {topics} | {false:.1%} | {split:.1%} | {covered:.0%} |")
        false_rates.append(false)
    return int(max(false_rates) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
