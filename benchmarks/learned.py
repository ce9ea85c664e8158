"""How well `learned` agrees with people on SummEval and REALSumm, out of fold.

EVALSTORE_TEST_DATA=<folder of public data> python benchmarks/learned.py
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from evalstore.stats.agreement import agreement
from evalstore.summaries.counts import Floats
from evalstore.summaries.features import features
from evalstore.summaries.learned import Learned, fit_learned
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.scorers import length
from evalstore.summaries.topic import Topic

SEEDS = range(5)
KEY = ["system", "topic"]


class Dataset:
    """Every array has one row for each summary, system by system."""

    def __init__(self, folder: Path) -> None:
        articles, references, summaries, judgments = (
            pd.read_csv(
                folder / f"{name}.csv", keep_default_na=False, dtype={"id": str, "topic": str}
            )
            for name in ("articles", "references", "summaries", "judgments")
        )
        references = references.groupby("topic")["text"].agg(list)
        topics = {a.id: Topic([a.body], references[a.id], "en") for a in articles.itertuples()}
        texts = summaries.set_index(KEY)["text"].sort_index()
        pairs = [(topics[key].summary(text), topics[key]) for (_, key), text in texts.items()]
        if "criterion" in judgments:
            ratings = judgments.pivot_table("value", KEY, "criterion")
        else:
            ratings = judgments.groupby(KEY).mean(numeric_only=True)
        self.ratings = {
            name: column.to_numpy() for name, column in ratings.loc[texts.index].items()
        }
        self.shape = (len(texts) // len(topics), len(topics))
        self.features = np.array([features(*pair) for pair in pairs])
        self.length = np.array([length(*pair) for pair in pairs])
        self.rouge = {name: np.array([s(*p) for p in pairs]) for name, s in ROUGE_SCORERS.items()}

    def fit(self, ratings: Floats, seed: int) -> Learned:
        systems, topics = np.indices(self.shape).reshape(2, -1)
        return fit_learned(self.features, ratings, topics, systems, seed=seed)

    def spearman(self, scores: Floats, ratings: Floats) -> float:
        sides = (side.reshape(self.shape) for side in (scores, ratings))
        found = agreement(*sides, level="summary", measures=["spearman"], resamples=0, seed=0)
        return found["spearman"].value

    def cells(self, ratings: Floats) -> list[str]:
        fits = [self.fit(ratings, seed) for seed in SEEDS]
        shuffles = [np.random.default_rng(seed).permutation(ratings) for seed in SEEDS]
        shuffled = [self.spearman(self.fit(each, 0).by_topic, each) for each in shuffles]
        rouge, name = max((self.spearman(s, ratings), name) for name, s in self.rouge.items())
        return [
            spread([self.spearman(fit.by_topic, ratings) for fit in fits]),
            spread([self.spearman(fit.by_topic_and_system, ratings) for fit in fits]),
            f"{np.mean(shuffled):.3f}",
            f"{rouge:.3f} `{name}`",
            f"{self.spearman(self.length, ratings):.3f}",
        ]


def spread(values: list[float]) -> str:
    return f"{values[0]:.3f} ({min(values):.3f}–{max(values):.3f})"


def main(data: Path) -> None:
    summeval, realsumm = Dataset(data / "summeval"), Dataset(data / "realsumm")
    print("Summary-level Spearman at seed 0, with the range over five seeds.\n")
    print("| Criterion | Topics held out | Systems too | Shuffled | Best ROUGE | `length` |")
    print("|---" * 6 + "|")
    for name, dataset in (("SummEval", summeval), ("REALSumm", realsumm)):
        for criterion, ratings in dataset.ratings.items():
            print(f"| {name} {criterion} | {' | '.join(dataset.cells(ratings))} |", flush=True)
    print()
    sides = [(summeval, "relevance"), (realsumm, "pyramid")]
    for (home, fitted), (away, applied) in (sides, sides[::-1]):
        model = home.fit(home.ratings[fitted], seed=0).model
        value = away.spearman(model.predict(away.features), away.ratings[applied])
        print(f"Fitted to {fitted}, against the other dataset's {applied}: {value:.3f}")


if __name__ == "__main__":
    if not (folder_name := os.environ.get("EVALSTORE_TEST_DATA")):
        sys.exit("Set EVALSTORE_TEST_DATA to the folder that holds summeval/ and realsumm/.")
    main(Path(folder_name))
