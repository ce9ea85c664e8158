import csv
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from evalstore.stats.agreement import agreement
from evalstore.summaries.topic import Topic


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """On matrices this small, BLAS's other threads only spin."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def summeval(public_data):
    """`pairs` is each (summary, topic), system by system, as `ratings` and `spearman` expect."""

    def rows(name):
        with (public_data / "summeval" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    references, judgments = defaultdict(list), defaultdict(list)
    for row in rows("references"):
        references[row["topic"]].append(row["text"])
    for row in rows("judgments"):
        judgments[row["system"], row["topic"]].append(row)
    topics = {r["id"]: Topic([r["body"]], references[r["id"]], "en") for r in rows("articles")}
    texts = {(row["system"], row["topic"]): row["text"] for row in rows("summaries")}
    keys = sorted(texts)

    def ratings(criterion):
        return np.array([[float(row[criterion]) for row in judgments[key]] for key in keys]).mean(1)

    def spearman(scores, human):
        sides = (np.reshape(side, (16, 100)) for side in (scores, human))
        found = agreement(*sides, level="summary", measures=["spearman"], resamples=0, seed=0)
        return found["spearman"].value

    pairs = [(topics[key[1]].summary(texts[key]), topics[key[1]]) for key in keys]
    return SimpleNamespace(
        topics=list(topics.values()), pairs=pairs, ratings=ratings, spearman=spearman
    )
