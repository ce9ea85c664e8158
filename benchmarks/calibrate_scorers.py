"""Seeded simulations of the scorer board's error rates.

    python benchmarks/calibrate_scorers.py [--trials 500] [--resamples 250]

Exits with 1 if equally good entrants differ at p < 0.05 in more than 8% of trials.
"""

import argparse
import sys
from collections import defaultdict
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from evalstore.stats import pooled
from evalstore.stats.agreement import MEASURES, agreement, judged_cells
from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import beating_either_way, difference
from evalstore.stats.student import ALPHA

LIMIT = 0.08
Matrix = NDArray[np.float64]

# Systems, topics, and the spread of a scorer's bias for a system, where the noise's is 1.
SCORER_BOARDS = [(16, 100, 0.5), (16, 100, 1.0), (6, 10, 0.5), (6, 100, 1.0), (4, 30, 1.0)]
PASS_FAIL_BOARDS = [(1, 30, 0.7), (1, 300, 0.9), (2, 50, 0.8), (3, 100, 0.5), (8, 50, 0.8)]
KNOWN_SYSTEMS = [([0.92, 0.08], topics) for topics in (30, 100, 300, 1000)]
KNOWN_SYSTEMS += [([0.7, 0.4], 100), ([0.95, 0.8, 0.6, 0.3, 0.1], 100)]
BASELINE_BOARDS = [(2, 50, 10), (6, 30, 10), (16, 50, 10)]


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


def pooled_rates(
    systems: int, topics: int, passing: float, *, trials: int, resamples: int
) -> dict[str, float]:
    """How often the intervals for a judge of pass/fail ratings cover the truth.

    That is the measure's mean over the trials or, for a rate, its value at the trial's threshold.
    """
    rng, found = np.random.default_rng(0), defaultdict[str, list[Estimate]](list)
    rates = defaultdict[str, list[float]](list)

    def judged(systems: int, topics: int) -> tuple[Matrix, Matrix]:
        flaws = rng.normal(0, 0.6, topics) + rng.normal(0, 0.8, (systems, topics))
        return rng.normal(size=flaws.shape) - flaws, 1.0 * (flaws < NormalDist().inv_cdf(passing))

    all_scores, all_passed = judged(1, 100_000)
    for seed in range(trials):
        scores, human = judged(systems, topics)
        verdicts = 1.0 * (-scores < NormalDist(0, 2**0.5).inv_cdf(passing))
        drawing = {"resamples": resamples, "seed": seed}
        measured = agreement(scores, human, level="within", measures=MEASURES[:3], **drawing)
        measured |= pooled.pass_fail(judged_cells(scores, human), **drawing)
        measured["kappa"] = pooled.kappa(judged_cells(verdicts, human), **drawing)
        flagged = all_scores < pooled.threshold(scores.ravel(), human.ravel())
        for name, estimate in measured.items():
            if name in pooled.RATES and estimate.low is not None:
                truth = flagged[all_passed == pooled.RATES.index(name)].mean()
                rates[name].append(coverage([estimate], truth))
            elif estimate.value is not None and name not in pooled.RATES:
                found[name].append(estimate)
    covered = {n: coverage(es, np.mean([e.value for e in es])) for n, es in found.items()}
    return covered | {name: float(np.mean(hits)) for name, hits in rates.items()}


def system_knowers(passing: list[float], topics: int, *, trials: int, resamples: int) -> list[str]:
    """Each correlation within systems, and how often its interval holds 0, for a judge that knows
    only the system. It passes outputs at random, and is twice as sure of a system as people are."""
    rng, found = np.random.default_rng(0), defaultdict[str, list[Estimate]](list)
    people = np.array(passing)[:, None]
    judge = (people + people.round()) / 2
    for seed in range(trials):
        scores, human = (1.0 * (rng.random((len(p), topics)) < p) for p in (judge, people))
        drawing = {"resamples": resamples, "seed": seed}
        measured = agreement(scores, human, level="within", measures=MEASURES[:3], **drawing)
        for name, estimate in measured.items():
            if estimate.value is not None:
                found[name].append(estimate)
    return [
        f"{np.mean([e.value for e in es]):.3f} / {coverage(es, 0):.1%}" for es in found.values()
    ]


def false_claims(systems: int, topics: int, scorers: int, *, trials: int, resamples: int) -> float:
    """How often any of some scorers that only equal the baseline is said to beat it."""
    rng, claims = np.random.default_rng(0), 0
    level = "within" if systems < 4 else "summary"
    for seed in range(trials):
        human = simulate(rng, systems, topics, 0)[0]
        noise = rng.normal(0, 0.5 * (systems > 3), (scorers + 1, systems, 1))
        baseline, *others = (
            agreement(s, human, level=level, measures=["spearman"], resamples=resamples, seed=seed)[
                "spearman"
            ]
            for s in human + noise + rng.normal(0, 2, (scorers + 1, systems, topics))
        )
        claims += any(beating_either_way(baseline, others))
    return claims / trials


def coverage(estimates: list[Estimate], truth: float) -> float:
    bounds = [(e.low, e.high) for e in estimates if e.low is not None and e.high is not None]
    return float(np.mean([low <= truth <= high for low, high in bounds]))


def main() -> int:
    parser = argparse.ArgumentParser(description="Error rates of the scorer board.")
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

    print("\nA judge of pass/fail ratings: interval covers\n")
    for number, design in enumerate(PASS_FAIL_BOARDS):
        covered = pooled_rates(*design, **effort)
        if not number:
            print(f"| Systems × topics | Passing | {' | '.join(covered)} |\n{'|---' * 9}|")
        cells = " | ".join(f"{share:.0%}" for share in covered.values())
        print(f"| {design[0]} × {design[1]} | {design[2]:.0%} | {cells} |", flush=True)

    print("\nA judge that knows only the system: mean value / interval holds 0\n")
    print(f"| Passing | Topics | {' | '.join(MEASURES[:3])} |\n{'|---' * 5}|")
    for passing, topics in KNOWN_SYSTEMS:
        shares = ", ".join(f"{share:.0%}" for share in passing)
        cells = " | ".join(system_knowers(passing, topics, **effort))
        print(f"| {shares} | {topics} | {cells} |", flush=True)

    print(f"\n| Systems × topics | Scorers | Any falsely beats the baseline |\n{'|---' * 3}|")
    for systems, topics, scorers in BASELINE_BOARDS:
        false_rates.append(false_claims(systems, topics, scorers, **effort))
        print(f"| {systems} × {topics} | {scorers} | {false_rates[-1]:.1%} |", flush=True)
    return int(max(false_rates) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
