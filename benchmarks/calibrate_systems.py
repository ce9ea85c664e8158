"""Seeded simulations of the system board and the gate.

    [EVALSTORE_TEST_DATA=<public data>] python benchmarks/calibrate_systems.py [--trials N]

Exits with 1 if intervals cover under 93% on average in any row, or a false claim passes 8%.
A gate with slices has two chances to fail, and is allowed 12%.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from evalstore.stats.assisted import assisted_means
from evalstore.stats.bounded import Bounds, padded, padded_mean
from evalstore.stats.contest import plain_means
from evalstore.stats.gate import GateVerdict, items_needed, verdicts
from evalstore.stats.observations import Preferences, Ratings
from evalstore.stats.systems import rank, versus

PASS_FAIL, LIKERT, OPEN = Bounds.scale(0, 1), Bounds.scale(1, 5), Bounds(-9, 9, -np.inf, np.inf)
UNEVEN = (
    "Three random systems a topic",
    "The runner-up gets easier topics",
    "80% of a system's ratings come from one rater",
)
# Systems, topics, choices in a topic, and the spread of a system's strength between topics.
CHOICES = [
    (s, t, c, spread)
    for s in (2, 6)
    for t, c in ((10, 1), (30, 6), (100, 3))
    for spread in (0, 1.5)
]


def bounded_rates(populations, bounds, trials, n=20):
    """Plain t's coverage, the padded interval's and their ratio of widths, for each population."""
    rng, rows = np.random.default_rng(0), []
    for population in populations:
        samples, truth = rng.choice(population, (trials, n)), np.mean(population)
        plain = padded(samples.mean(axis=1), samples.var(axis=1) / (n - 1), n, 0, bounds).interval()
        ours = np.array([(e.low, e.high) for e in plain_means(samples, bounds).estimates]).T
        covers = [
            np.mean((low - 1e-9 <= truth) & (truth <= high + 1e-9)) for low, high in (plain, ours)
        ]
        rows.append([*covers, np.mean(plain[1] - plain[0]), np.mean(ours[1] - ours[0])])
    return np.array(rows)


def bounded_cases():
    def mixed(up, down):
        return np.repeat([1.0, -1.0, 0.0], [up, down, 100 - up - down])

    yield (
        "Pass rates 0.5–0.99",
        [mixed(up=p, down=0) for p in (50, 70, 80, 90, 95, 98, 99)],
        PASS_FAIL,
    )
    if folder := os.environ.get("EVALSTORE_TEST_DATA"):
        ratings = pd.read_csv(Path(folder, "summeval", "judgments.csv"))
        for pair in (["coherence", "relevance"], ["consistency", "fluency"]):
            means = ratings.groupby(["system", "topic"])[pair].mean().groupby("system")
            yield (
                f"SummEval {', '.join(pair)}",
                [m[c].to_numpy() for _, m in means for c in pair],
                LIKERT,
            )
    gaps = [mixed(up=up, down=down) for up in (2, 5, 10, 20, 30) for down in (1, 2, 5, 10, 20)]
    yield "Paired pass/fail", gaps, PASS_FAIL.of_gaps


def gate_rates(topics, margin, drop, trials, slices=1):
    """Of pass/fail data with a true `drop`: the most often that it passes, and fails, over several
    shares of topics on which the candidate gains."""
    rng, rates = np.random.default_rng(0), []
    for gains in (0, 0.02, 0.05, 0.1, 0.2):
        chances = [gains, gains + drop, 1 - 2 * gains - drop]
        outcomes = []
        for gaps in rng.choice([1.0, -1.0, 0.0], (trials, slices, topics // slices), p=chances):
            whole = [padded_mean(gaps.ravel(), PASS_FAIL.of_gaps)]
            parts = [padded_mean(part, PASS_FAIL.of_gaps) for part in gaps if slices > 1]
            fails = GateVerdict.FAIL in verdicts(parts, parts, [margin] * len(parts))
            outcomes.append(GateVerdict.FAIL if fails else verdicts(whole, whole, [margin])[0])
        rates.append(
            [outcomes.count(each) / trials for each in (GateVerdict.PASS, GateVerdict.FAIL)]
        )
    return np.max(rates, axis=0)


def power(gains, margin, trials):
    """How often equal systems pass on as many topics as an undecided pilot of 30 asks for."""
    rng, passes = np.random.default_rng(0), []

    def test(topics):
        gaps = rng.choice([1.0, -1.0, 0.0], topics, p=[gains, gains, 1 - 2 * gains])
        return padded_mean(gaps, PASS_FAIL.of_gaps)

    for _ in range(trials):
        if needed := items_needed(test(30), margin):
            passes.append(verdicts(full := [test(needed)], full, [margin]) == [GateVerdict.PASS])
    return np.mean(passes)


def uneven_ratings(rng, design, quality, topics=60):
    """Six raters. Standard deviations are 0.7 for topics, 0.5 for raters and 0.7 for noise."""
    count, ease = len(quality), rng.normal(0, 0.7, topics)
    priority = rng.random((count, topics))
    if design == 1:
        priority[1] = stats.norm.cdf(ease + rng.normal(0, 0.7, topics))
    unrated = 0 if design == 2 else count - 3
    systems, columns = np.nonzero(priority.argsort(axis=0).argsort(axis=0) >= unrated)
    raters = rng.integers(6, size=len(systems))
    if design == 2:
        raters = np.where(rng.random(len(systems)) < 0.76, systems % 6, raters)
    values = quality[systems] + ease[columns] + rng.normal(0, 0.5, 6)[raters]
    values += rng.normal(0, 0.7, len(values))
    return Ratings(count, OPEN, systems, columns, values, raters, list("abcdef"))


def uneven_rates(design, trials):
    """Wrong winners and the coverage of the lead of 0.3, by plain means and by the model; then how
    often six equal systems get a second tier."""
    rng, rows, quality = np.random.default_rng(0), [], np.array([0.3, 0, -0.1, -0.2, -0.3, -0.4])
    for _ in range(trials):
        ratings = uneven_ratings(rng, design, quality)
        own = [ratings.values[ratings.systems == system] for system in range(6)]
        low, high = stats.ttest_ind(*own[:2], equal_var=False).confidence_interval()
        board, lead = rank(ratings), versus(ratings, 0, 1).gap
        equal = rank(uneven_ratings(rng, design, 0 * quality)).values()
        rows.append(
            [
                np.argmax([values.mean() for values in own]) != 0,
                low <= 0.3 <= high,
                max(board, key=lambda system: board[system].value) != 0,
                lead.low <= 0.3 <= lead.high,
                any(estimate.tier == 2 for estimate in equal),
            ]
        )
    return np.mean(rows, axis=0)


def preference_coverage(systems, topics, choices, spread, trials):
    rng, pairs = np.random.default_rng(0), np.array(list(combinations(range(systems), 2)))

    def board(topics):
        columns = np.repeat(np.arange(topics), choices)
        a, b = pairs[rng.integers(len(pairs), size=len(columns))].T
        strength = np.linspace(1, 0, systems) + rng.normal(0, spread, (topics, systems))
        won = rng.logistic(size=len(a)) < strength[columns, a] - strength[columns, b]
        return rank(Preferences.of(systems, a, b, columns, won.astype(float)))

    truth = board(100_000)
    return np.mean(
        [
            estimate.low <= truth[system].value <= estimate.high
            for _ in range(trials)
            for system, estimate in board(topics).items()
            if estimate.low is not None and not estimate.unranked
        ]
    )


def equal_rates(systems, topics, trials):
    """Among equal systems rated 1–5: how often two differ, and how often a second tier appears."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(trials):
        quality = rng.normal(0, 0.5, topics) + rng.normal(size=(systems, topics))
        ratings = np.clip(np.round(3 + quality + rng.normal(0, 0.7, (3, *quality.shape))), 1, 5)
        board = plain_means(ratings.mean(axis=0), LIKERT)
        rows.append([board.difference(0, 1).p < 0.05, 2 in [e.tier for e in board.tiered()]])
    return np.mean(rows, axis=0)


def assisted_cases():
    """Ratings and a judge's scores, both systems × topics."""
    rng = np.random.default_rng(0)
    quality = rng.normal(np.linspace(2.7, 3.7, 6)[:, None], 1, (6, 1000))
    ratings = quality.round().clip(1, 5)
    own = stats.zscore(ratings, axis=1)
    for r in (0, 0.3, 0.6, 0.85):
        scores = r * own + np.sqrt(1 - r * r) * rng.normal(size=own.shape)
        yield f"Six Likert systems, 1,000 topics; the judge correlates {r}", ratings, scores
    if data := os.environ.get("EVALSTORE_TEST_DATA"):
        people, judges = (
            pd.read_csv(Path(data) / file).groupby(["system", "topic"]).mean(numeric_only=True)
            for file in ("summeval/judgments.csv", "summeval_judges/scores.csv")
        )
        for criterion in people.columns:
            scores = judges[f"gpt4_{criterion}"].unstack().dropna(axis=1)
            ratings = people[criterion].unstack().loc[scores.index, scores.columns]
            yield (
                f"SummEval {criterion}, {scores.shape[1]} topics; GPT-4",
                ratings.values,
                scores.values,
            )


def assisted_rates(ratings, scores, trials, n=20):
    """The plain mean's squared error over the assisted one's, and the latter's coverage.

    Each trial draws its topics afresh from these, so the truth is their mean.
    """
    rng, truth, rows = np.random.default_rng(0), ratings.mean(axis=1), []
    rated = np.arange(total := ratings.shape[1]) < n
    for _ in range(trials):
        topics = rng.integers(total, size=total)
        given = ratings[:, topics[:n]]
        found = assisted_means(given, scores[:, topics], rated, LIKERT).estimates
        value, low, high = np.array([(e.value, e.low, e.high) for e in found]).T
        errors = (given.mean(axis=1) - truth) ** 2, (value - truth) ** 2
        rows.append(np.mean([*errors, (low <= truth) & (truth <= high)], axis=1))
    plain, assisted, covered = np.mean(rows, axis=0)
    return plain / assisted, covered


def _table(*header):
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")


def _row(*cells):
    shown = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def checks(trials) -> Iterator[bool]:
    _table("20 topics", "Plain t: mean (worst) coverage", "Padded", "Width")
    for name, populations, bounds in bounded_cases():
        rates = bounded_rates(populations, bounds, trials)
        cells = (f"{column.mean():.0%} ({column.min():.0%})" for column in rates.T[:2])
        _row(name, *cells, f"×{rates[:, 3].sum() / rates[:, 2].sum():.2f}")
        yield rates[:, 1].mean() >= 0.93

    _table("Equal systems × topics", "Two differ", "A second tier")
    for design in ((2, 3), (2, 10), (6, 10), (16, 100)):
        _row("{} × {}".format(*design), *(rates := equal_rates(*design, trials)))
        yield max(rates) <= 0.08

    _table("Topics", "Margin", "A drop of the margin: passes", "Fails", "Fails, with 5 slices",
           "No drop: fails", "Three margins: fails")  # fmt: skip
    for topics, margin in (
        (20, 0.05),
        (30, 0.1),
        (100, 0.02),
        (100, 0.05),
        (300, 0.05),
        (1000, 0.02),
    ):
        at_margin = gate_rates(topics, margin, margin, trials)
        others = ((margin, 5), (0, 1), (3 * margin, 1))
        fails = [gate_rates(topics, margin, drop, trials, parts)[1] for drop, parts in others]
        _row(topics, f"{margin:g}", *at_margin, *fails)
        yield max(*at_margin, fails[1]) <= 0.08 and fails[0] <= 0.12
    _table("Topics that differ", "Margin", "Passes on the topics that a pilot of 30 asks for")
    for gains, margin in ((0.05, 0.05), (0.1, 0.05), (0.2, 0.1)):
        _row(2 * gains, f"{margin:g}", power(gains, margin, trials))

    _table("Design", "Plain means: wrong winner", "Coverage", "Model: wrong winner", "Coverage",
           "Equal systems: a second tier")  # fmt: skip
    for design, name in enumerate(UNEVEN):
        _row(name, *(rates := uneven_rates(design, trials)))
        yield rates[3] >= 0.93 and rates[4] <= 0.08

    _table("Systems × topics", "Choices in a topic", "Spread between topics", "Coverage")
    for design in CHOICES:
        covered = preference_coverage(*design, trials)
        _row("{} × {}".format(*design), design[2], f"{design[3]:g}", covered)
        yield covered >= 0.93

    _table("20 topics rated", "Each is worth", "Coverage")
    for name, ratings, scores in assisted_cases():
        worth, covered = assisted_rates(ratings, scores, trials)
        _row(name, f"{worth:.2f}", covered)
        yield covered >= 0.93


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Error rates of the system board and the gate.")
    parser.add_argument("--trials", type=int, default=2000)
    sys.exit(0 if all(list(checks(parser.parse_args().trials))) else 1)
