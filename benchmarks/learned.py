"""How well `learned` agrees with people on SummEval and REALSumm, out of fold.

EVALSTORE_TEST_DATA=<folder of public data> python benchmarks/learned.py
"""

import csv
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from evalstore.summaries.counts import Floats, Ints
from evalstore.summaries.features import FEATURES, features
from evalstore.summaries.learned import LinearModel, fit_learned
from evalstore.summaries.topic import Topic

CRITERIA = {
    "summeval": ["coherence", "consistency", "fluency", "relevance"],
    "realsumm": ["pyramid"],
}
SEEDS = range(5)


def read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def mean_ratings(folder: Path, summaries: list[dict[str, str]], criterion: str) -> Floats:
    ratings = defaultdict(list)
    for row in read(folder / "judgments.csv"):
        ratings[row["topic"], row["system"]].append(float(row.get(criterion) or row["value"]))
    return np.array([np.mean(ratings[row["topic"], row["system"]]) for row in summaries])


def summary_level(scores: Floats | None, ratings: Floats, topics: Ints) -> float:
    """Mean Spearman within topics, leaving out those whose ratings are all equal."""
    assert scores is not None
    groups = [topics == topic for topic in np.unique(topics)]
    varied = [rows for rows in groups if np.ptp(ratings[rows]) > 0]
    return float(np.mean([spearmanr(scores[rows], ratings[rows]).statistic for rows in varied]))


def spread(values: list[float]) -> str:
    return f"{values[0]:.3f} ({min(values):.3f}–{max(values):.3f})"


def main(data: Path) -> None:
    print("Summary-level Spearman at seed 0, with the range over five seeds.\n")
    print("| Dataset | Criterion | Topics held out | Systems too | `length` | CPU s a fit |")
    print("|---|---|---|---|---|---|")
    models: dict[str, LinearModel] = {}
    cases: dict[str, tuple[Floats, Floats, Ints]] = {}
    for dataset, criteria in CRITERIA.items():
        folder = data / dataset
        by_id = {row["id"]: Topic([row["body"]], [], "en") for row in read(folder / "articles.csv")}
        summaries = read(folder / "summaries.csv")
        texts = [(row["text"], by_id[row["topic"]]) for row in summaries]
        rows = np.array([features(topic.summary(text), topic) for text, topic in texts])
        topics, systems = (
            np.unique([row[key] for row in summaries], return_inverse=True)[1]
            for key in ("topic", "system")
        )
        for criterion in criteria:
            ratings = mean_ratings(folder, summaries, criterion)
            start = time.process_time()
            fits = [fit_learned(rows, ratings, topics, systems, seed=seed) for seed in SEEDS]
            seconds = (time.process_time() - start) / len(fits)
            by_topic = [summary_level(fit.by_topic, ratings, topics) for fit in fits]
            by_both = [summary_level(fit.by_topic_and_system, ratings, topics) for fit in fits]
            length = summary_level(rows[:, FEATURES.index("length")], ratings, topics)
            cells = [dataset, criterion, spread(by_topic), spread(by_both), f"{length:.3f}"]
            print(f"| {' | '.join(cells)} | {seconds:.2f} |")
            models[criterion], cases[criterion] = fits[0].model, (rows, ratings, topics)
    print()
    for fitted, applied in (("relevance", "pyramid"), ("pyramid", "relevance")):
        rows, ratings, topics = cases[applied]
        value = summary_level(models[fitted].predict(rows), ratings, topics)
        print(f"Fitted to {fitted}, against the other dataset's {applied}: {value:.3f}")


if __name__ == "__main__":
    if not (folder_name := os.environ.get("EVALSTORE_TEST_DATA")):
        sys.exit("Set EVALSTORE_TEST_DATA to the folder that holds summeval/ and realsumm/.")
    main(Path(folder_name))
