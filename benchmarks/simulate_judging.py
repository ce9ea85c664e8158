"""A seeded simulation of `judge`, with a simulated rater.

    python -m benchmarks.simulate_judging [--trials 100]

Articles have true meanings. Each of six vector sets sees them through noise, and the rater's 0 to
4 follows the true cosine, with noise. The rater works until the page says that the leader is
settled. A seventh set, as good as the best, then joins and has its unjudged neighbours rated.
"""

import argparse
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from evalstore.stats.significance import difference
from evalstore.stats.student import ALPHA
from evalstore.vectors.matrix import unit_length
from evalstore.vectors.metrics.human import human_ndcg
from evalstore.vectors.neighbors import nearest
from evalstore.workflows.judging.pairs import PairTask
from evalstore.workflows.judging.task import Scale

ARTICLES, DIMENSIONS, MOST_QUERIES, RATER_NOISE = 1000, 16, 200, 0.7
# The noise of each set, the best first, where an article's meaning has 1.
BOARDS = {
    "a clear best": (0.4, 0.7, 0.8, 0.9, 1.0, 1.2),
    "a close second": (0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    "all equal": (0.6,) * 6,
}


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
    blank = SimpleNamespace(title=None, body=None, text_digest="")
    task, ratings = PairTask("en", Scale(0, 4), []), {}

    def rate(a: int, b: int) -> float:
        value = np.clip(round(rng.normal(5 * unit[a] @ unit[b] - 0.5, RATER_NOISE)), 0, 4)
        return ratings.setdefault((min(a, b), max(a, b)), float(value))

    lists = {str(q): {str(s): list(map(str, found[s][q])) for s in range(6)} for q in first}
    task.ask("", lists, dict.fromkeys(map(str, rows), blank), {})
    for item, following in zip(task.items, [*task.items[1:], None], strict=True):
        task.ratings[item.cell, "value"].append(("rater", rate(*map(int, item.cell))))
        if not following or following.group != item.group:
            standing, queries = task.standings()["human_ndcg"], range(int(item.group) + 1)
            if standing.more == 0:
                break
    judgments = len(ratings)
    pools = [{b: rate(q, b) for lists in found for b in lists[q]} for q in queries]
    best, later = (
        human_ndcg(np.array(found[s])[queries], pools, seed=0, resamples=200) for s in (0, 6)
    )
    gap = difference(later, best)
    return Trial(
        standing.more == 0,
        standing.leader == "0",
        len(queries),
        judgments,
        len(ratings) - judgments,
        gap.value,
        gap.p < ALPHA,
        later.low <= best.value <= later.high,
    )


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
