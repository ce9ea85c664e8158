"""A seeded simulation of `judge`, with a simulated rater.

    python -m benchmarks.simulate_judging [--trials 100]

Articles have true meanings. Each of six vector sets sees them through noise, and the rater's 0 to
4 follows the true cosine, with noise. The rater works until `judge` says that the leader is
settled. A seventh set, as good as the best, then joins and has its unjudged neighbours rated.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from evalstore.stats.bounded import Bounds
from evalstore.stats.contest import plain_means
from evalstore.stats.sequential import standing
from evalstore.stats.significance import difference
from evalstore.stats.student import ALPHA
from evalstore.vectors.matrix import unit_length
from evalstore.vectors.metrics.human import human_ndcg, ndcg_by_query
from evalstore.vectors.neighbors import nearest

ARTICLES, DIMENSIONS, MOST_QUERIES, RATER_NOISE = 1000, 16, 200, 0.7
# The noise of each set, the best first, where an article's meaning has 1.
BOARDS = {
    "a clear best": (0.4, 0.7, 0.8, 0.9, 1.0, 1.2),
    "a close second": (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    "all equal": (0.6,) * 6,
}

# Equal systems of which one has rare disasters, and a real gap of 0.6.
GAPS = (((1, 0, -4), (0.4, 0.5, 0.1)), ((2, 1, 0, -1), (0.15, 0.4, 0.35, 0.1)))


@dataclass(frozen=True)
class Trial:
    settled: bool
    right: bool
    queries: int
    judgments: int
    later_judgments: int
    later_gap: float
    later_differs: bool
    later_within: bool


def trial(noises: tuple[float, ...], seed: int) -> Trial:
    rng, rows = np.random.default_rng(seed), np.arange(ARTICLES)
    meanings = rng.normal(size=(ARTICLES, DIMENSIONS))
    unit, first = unit_length(meanings), rows[:MOST_QUERIES]
    views = (rng.normal(meanings, noise) for noise in (*noises, noises[0]))
    found = [nearest(v[first], v, 5, query_copies=first, copies=rows)[0].tolist() for v in views]
    ratings, values = {}, []

    def rate(a: int, b: int) -> float:
        value = np.clip(round(rng.normal(5 * unit[a] @ unit[b] - 0.5, RATER_NOISE)), 0, 4)
        return ratings.setdefault((min(a, b), max(a, b)), float(value))

    for query in first:
        pool = {b: rate(query, b) for lists in found[:6] for b in lists[query]}
        values += filter(all, [[ndcg_by_query([lists[query]], [pool]) for lists in found[:6]]])
        if len(values) > 1:
            board = plain_means(np.array(values)[..., 0].T, Bounds.scale(0, 1))
            if (now := standing(board, dict(enumerate("012345")))).settled:
                break
    queries = range(query + 1)
    judgments = len(ratings)
    pools = [{b: rate(q, b) for lists in found for b in lists[q]} for q in queries]
    best, later = (
        human_ndcg(np.array(found[s])[queries], pools, seed=0, resamples=200) for s in (0, 6)
    )
    gap = difference(later, best)
    return Trial(
        now.settled,
        now.leader == "0",
        len(queries),
        judgments,
        len(ratings) - judgments,
        gap.value,
        gap.p < ALPHA,
        later.low <= best.value <= later.high,
    )


def two_systems(gaps: tuple[int, ...], chances: tuple[float, ...], seed: int) -> int | None:
    """After how many topics rated from 1 to 5 one of two systems is settled, if within 200."""
    drawn = np.random.default_rng(seed).choice(gaps, MOST_QUERIES, p=chances)
    ratings = 1.0 + np.array([drawn.clip(0), (-drawn).clip(0)])
    boards = (plain_means(ratings[:, :n], Bounds.scale(1, 5)) for n in range(3, MOST_QUERIES + 1))
    looks = (standing(board, {0: "a", 1: "b"}) for board in boards)
    return next((look.items for look in looks if look.settled), None)


def summary(name: str, trials: list[Trial]) -> str:
    def spread(field: str) -> str:
        low, middle, high = np.percentile([getattr(t, field) for t in trials], [10, 50, 90])
        return f"{middle:,.0f} ({low:,.0f}–{high:,.0f})"

    def share(flags: list[bool]) -> str:
        return f"{np.mean(flags):.1%}"

    cells = [name, share([t.settled for t in trials])]
    cells += [share([t.settled and (not t.right or name == "all equal") for t in trials])]
    cells += map(spread, ("queries", "judgments", "later_judgments"))
    cells += [f"{np.mean([t.later_gap for t in trials]):+.3f}"]
    cells += [share([t.later_within for t in trials]), share([t.later_differs for t in trials])]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="How many judgments settle the leader.")
    parser.add_argument("--trials", type=int, default=100)
    seeds = range(parser.parse_args().trials)
    print(
        "| Six sets | Settled | Wrongly | Queries | Judgments | Later set: judgments | Its gap "
        f"| Its interval holds the best's value | They differ |\n{'|---' * 9}|"
    )
    for board, noises in BOARDS.items():
        print(summary(board, [trial(noises, seed) for seed in seeds]), flush=True)
    print("\n| Two systems' gap on a topic | Settled | Topics |\n|---|---|---|")
    for gaps, chances in GAPS:
        ends = [n for seed in range(5 * len(seeds)) if (n := two_systems(gaps, chances, seed))]
        name = ", ".join(
            f"{gap:+} ({chance:.0%})" for gap, chance in zip(gaps, chances, strict=True)
        )
        print(f"| {name} | {len(ends) / len(seeds) / 5:.1%} | {np.median(ends or [np.nan]):.0f} |")
