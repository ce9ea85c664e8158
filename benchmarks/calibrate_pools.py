"""Verdicts on Cranfield with labels that are pooled from one entrant, beside the full labels.

    EVALSTORE_TEST_DATA=<folder of public data> python -m benchmarks.calibrate_pools

Exits with 1 if over 2% of the verdicts are wrong or under 35% are decided, or if `judge relevance`
needs more than half of the labels.
"""

import os
import sys
import tempfile
from collections import Counter
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore import Store
from evalstore.boards.evidence import Pair
from evalstore.boards.vectors import holes, label_signs
from evalstore.boards.vectors.listing import Lister
from evalstore.rating.relevance import in_turn, stakes_of
from evalstore.stats.intervals import mean_of_items
from evalstore.store import search_inputs
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.vectors.hits import by_lists
from evalstore.vectors.metrics import retrieval
from evalstore.vectors.metrics.retrieval import Judgments

STEPS = 10
"""The verdict is looked at so many times on the way to full top tens."""


def entrants(data):
    """The queries, the full labels, and the first 100 results of the default sets and a hybrid."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder, "store.duckdb"), quiet=True)
        store.ingest("beir", data / "cranfield")
        store.score(metric="search_ndcg")
        store.embed("fuse", from_=["bm25", "tfidf-full-raw-300"], name="hybrid")
        names = [*store.sql("from vector_sets")["vector_set"], "bm25", "hybrid"]
        full = {(q, a): max(v, 0) for _, q, a, v in store.sql("from relevance").to_numpy()}
        with store._running() as runner:
            with runner.reading("cranfield") as session:
                queries = search_inputs.queries(Reader(session))
            lister = Lister(runner, "cranfield", Path(folder), queries)
            lists = {name: lister.lists(name) for name in names}
    return queries["id"].to_pylist(), full, lists


def board(queries, labels, lists, pool):
    """The three metrics of each entrant, as `score` would store them."""
    answered = {query for (query, _), value in labels.items() if value > 0}
    pairs = sorted(labels, key=lambda pair: (pair[0] not in answered, pair))
    places = {query: place for place, query in enumerate(dict.fromkeys(q for q, _ in pairs))}
    gains = np.array([labels[pair] for pair in pairs], float)
    judged = Judgments(np.array([places[q] for q, _ in pairs]), np.zeros(len(pairs), int), gains, 1)
    articles = pa.array([article for _, article in pairs])
    are_hits = np.array([pair in pool for pair in pairs]) & all(pool.values())
    metrics = {holes.PLAIN: retrieval.ndcg, holes.JUDGED: retrieval.judged_share}
    if not gains.all():
        metrics[holes.CONDENSED] = retrieval.condensed_ndcg
    stored = {}
    for name, own in lists.items():
        asked = [(places[q], hits) for q, hits in zip(queries, own, strict=True) if q in places]
        found = by_lists(judged, articles, asked)
        for metric, function in metrics.items():
            estimate = mean_of_items(function(found.of_first(len(answered))), resamples=2, seed=0)
            if metric == holes.JUDGED:
                estimate = label_signs.of_whole(estimate, found, are_hits)
            stored[Key("vectors", metric, name)] = estimate
    return stored


def plain_pair(stored, a, b):
    key = Key("vectors", holes.PLAIN, a)
    return Pair.of_draws(key, stored[key], stored[key.of(b)])


def verdict(stored, a, b, with_rule=True):
    """1 if a would be taken over b, −1 if b over a, and else 0."""
    for sign, (one, other) in ((1, (a, b)), (-1, (b, a))):
        pair = plain_pair(stored, one, other)
        test = (holes.Holes(stored).checked(pair, other) if with_rule else pair).at_worst
        if test and test.p_above(0) < 0.025:
            return sign
    return 0


def pooled(queries, full, own, depth):
    found = zip(queries, own, strict=True)
    pairs = [(query, id_) for query, hits in found for id_ in hits.articles[:depth].to_pylist()]
    return {pair: full.get(pair, 0) for pair in pairs}


def pools(queries, full, lists):
    """Every pair of entrants, under the pool of each entrant in turn."""
    truth = board(queries, full, lists, full)
    print("| Labels | Lists | Verdicts | nDCG alone: decided, wrong | The rule: decided, wrong |")
    print("|---|---|---|---|---|")
    passes = True
    for depth, only_relevant, listed in (
        (5, False, 100),
        (10, False, 100),
        (10, False, 10),
        (10, True, 100),
    ):
        cut = {name: [hits.first(listed) for hits in own] for name, own in lists.items()}
        counts = Counter()
        for source in lists:
            labels = pooled(queries, full, lists[source], depth)
            labels = {pair: value for pair, value in labels.items() if value or not only_relevant}
            stored = board(queries, labels, cut, labels)
            for a, b in combinations(lists, 2):
                right = np.sign(plain_pair(truth, a, b).versus.gap.value)
                counts["all"] += 1
                for with_rule in (False, True):
                    said = verdict(stored, a, b, with_rule)
                    counts["decided", with_rule] += said != 0
                    counts["wrong", with_rule] += said == -right
        share = {key: count / counts["all"] for key, count in counts.items()}
        cells = [f"{share['decided', r]:.1%}, {share['wrong', r]:.1%}" for r in (False, True)]
        kind = f"Top {depth}{', only the relevant' if only_relevant else ''}"
        print(f"| {kind} | {listed:,} deep | {counts['all']} | {' | '.join(cells)} |", flush=True)
        is_usual = listed == 100 and not only_relevant
        passes &= share["wrong", True] <= 0.02 and (share["decided", True] >= 0.35 or not is_usual)
    return passes


def labelling(queries, full, two, depth, shuffled=None):
    """The verdict on two entrants as the holes in the first's pool are filled, step by step."""
    a, b = two
    imported = pooled(queries, full, two[a], depth)
    order = in_turn(stakes_of(queries, list(two.values())), set(queries))
    due = [pair for pair in order if pair not in imported]
    if shuffled:
        shuffled.shuffle(due)
    for step in range(STEPS + 1):
        given = {pair: full.get(pair, 0) for pair in due[: len(due) * step // STEPS]}
        stored = board(queries, imported | given, two, imported)
        yield step / STEPS, verdict(stored, a, b), stored


def effort(queries, full, lists):
    """For the pairs that the full labels decide: the share of the holes that it takes."""
    truth = board(queries, full, lists, full)
    print("\n| Order | Pairs | Right | Wrong | Labels used | Of the pairs left open by the pool |")
    print("|---|---|---|---|---|---|")
    means = []
    for name, shuffled in (("judge relevance", None), ("At random", np.random.default_rng(0))):
        ends = []
        for depth in (5, 10):
            for a, b in permutations(lists, 2):
                if right := verdict(truth, a, b, with_rule=False):
                    steps = labelling(queries, full, {a: lists[a], b: lists[b]}, depth, shuffled)
                    used, said = next(((u, v) for u, v, _ in steps if v), (1, 0))
                    ends.append((used, said * right))
        used, outcomes = np.array(ends).T
        means.append(used[used > 0].mean())
        print(
            f"| {name} | {len(ends)} | {(outcomes > 0).sum()} | {(outcomes < 0).sum()} | "
            f"{used.mean():.0%} | {means[-1]:.0%} of {(used > 0).sum()} |",
            flush=True,
        )
    return means[0] <= 0.5


def bias(queries, full, lists, trials=100):
    """Two entrants that are equal: for each query a coin gives each the list of one or another."""
    luck = np.random.default_rng(0)
    firsts, gaps = Counter(), []
    for _ in range(trials):
        sources = [lists[name] for name in luck.choice(list(lists), 2, replace=False)]
        coins = luck.integers(2, size=len(queries))
        two = {
            name: [sources[coin ^ side][query] for query, coin in enumerate(coins)]
            for side, name in enumerate(("old", "new"))
        }
        steps = list(labelling(queries, full, two, 10))
        firsts[next((said for _, said, _ in steps if said), 0)] += 1
        gaps.append([_gaps(stored) for _, _, stored in steps[::2]])
    print(f"\nOf {trials} equal pairs, stopped at the first verdict of {STEPS + 1} looks:", end=" ")
    print(f"the pool's entrant is taken {firsts[1]} times, and the other {firsts[-1]}.")
    print("Its mean lead, in nDCG and on the labelled results, at each fifth of the holes:")
    print(", ".join(f"{plain:+.3f} / {other:+.3f}" for plain, other in np.mean(gaps, axis=0)))


def _gaps(stored):
    keys = [Key("vectors", metric, "old") for metric in (holes.PLAIN, holes.CONDENSED)]
    return [stored[key].value - stored[key.of("new")].value for key in keys]


if __name__ == "__main__":
    cranfield = entrants(Path(os.environ["EVALSTORE_TEST_DATA"]))
    passed = [pools(*cranfield), effort(*cranfield)]
    bias(*cranfield)
    sys.exit(not all(passed))
