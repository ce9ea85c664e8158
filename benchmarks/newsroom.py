"""Inputs of every kind at any size, made from Reuters stories. Labels and ratings are random."""

from pathlib import Path

import numpy as np
import pandas as pd

_DIMENSIONS = 128
_SUMMARY_WORDS = {"prod": 40, "long": 60, "short": 20, "terse": 10}
_RATED_SHARE = 0.2
_RESULTS = 100
_CLICKS_PER_ARTICLE = 10


def stories(data: Path, count: int) -> pd.DataFrame:
    """Past the real ones, each story gets the ending of another, so that none is a copy."""
    real = pd.read_json(data / "reuters/articles.jsonl.gz", lines=True).dropna()
    real = real[(real["body"].str.len() > 300) & (real["tags"].str.len() > 0)]
    rng = np.random.default_rng(0)
    first = real.iloc[np.arange(count) % len(real)].reset_index(drop=True)
    second = real.iloc[rng.integers(len(real), size=count)].reset_index(drop=True)
    return pd.DataFrame(
        {
            "id": [f"a{number}" for number in range(count)],
            "title": first["title"],
            "body": first["body"].str[:600] + " " + second["body"].str[-300:],
            "category": first["tags"].str[0],
            "published_at": first["published_at"],
        }
    )


def write_summaries(data: Path, folder: Path, topics: int) -> None:
    """runs.csv with four systems, next.csv with a new version of one, rules.csv and choices.csv."""
    rng, articles = np.random.default_rng(0), stories(data, topics)
    words = articles["body"].str.split()

    def outputs(system: str, version: str, length: int) -> pd.DataFrame:
        quality = rng.normal(2.5 + length / 50, 1, topics)
        ratings = quality.round().clip(1, 5)
        return pd.DataFrame(
            {
                "topic": articles["id"],
                "system": system,
                "version": version,
                "text": words.str[:length].str.join(" "),
                "article": articles["body"],
                "headline": articles["title"],
                "desk": np.where(articles["category"] == "earn", "earnings", "markets"),
                "useful": np.where(np.arange(topics) < _RATED_SHARE * topics, ratings, np.nan),
                "judge": rng.normal(quality).round().clip(1, 5),
                "usd": rng.uniform(0.5, 1.5, topics) * length / 1e5,
            }
        )

    runs = [outputs(system, "v1", length) for system, length in _SUMMARY_WORDS.items()]
    pd.concat(runs).to_csv(folder / "runs.csv", index=False)
    outputs("prod", "v2", 30).to_csv(folder / "next.csv", index=False)
    (folder / "rules.csv").write_text("rule,check,value\nshort,max_words,50\n")
    choices = {"topic": articles["id"], "a": "long@v1", "b": "short@v1"}
    choices["winner"] = rng.choice(["a", "b", "tie"], topics, p=[0.5, 0.3, 0.2])
    pd.DataFrame(choices).to_csv(folder / "choices.csv", index=False)


def write_articles(data: Path, folder: Path, count: int) -> None:
    """articles.csv, vectors.npy with ids.txt, queries.csv, relevance.csv, run.csv, clicks.csv."""
    rng, articles = np.random.default_rng(0), stories(data, count)
    ids = articles["id"].to_numpy()
    articles.to_csv(folder / "articles.csv", index=False)
    (folder / "ids.txt").write_text("\n".join(ids))
    categories, names = pd.factorize(articles["category"])
    centres = rng.normal(size=(len(names), _DIMENSIONS))
    np.save(folder / "vectors.npy", rng.normal(centres[categories], 3).astype(np.float32))

    sought = articles.sample(count // 50, random_state=0)
    queries = "q" + sought["id"]
    pd.DataFrame({"id": queries, "text": sought["title"]}).to_csv(
        folder / "queries.csv", index=False
    )
    pd.DataFrame({"query": queries, "article": sought["id"]}).to_csv(
        folder / "relevance.csv", index=False
    )
    nearby = (sought.index.to_numpy()[:, None] + np.arange(_RESULTS) - 5) % count
    run = {"query": queries.repeat(_RESULTS), "article": ids[nearby.ravel()]}
    run["score"] = rng.random(nearby.size)
    pd.DataFrame(run).to_csv(folder / "run.csv", index=False)

    # A click a second, on an article of the moment. Each reader makes ten in a row.
    seconds = np.arange(_CLICKS_PER_ARTICLE * count)
    clicked = (seconds // _CLICKS_PER_ARTICLE + rng.integers(200, size=len(seconds))) % count
    clicks = {"user": seconds // 10, "article": ids[clicked]}
    clicks["time"] = pd.to_datetime(seconds, unit="s", origin="2024-01-01")
    pd.DataFrame(clicks).to_csv(folder / "clicks.csv", index=False)
