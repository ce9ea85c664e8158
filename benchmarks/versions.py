"""What one more version costs once 50 are stored, beside what the second cost."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, timed_evalstore
from evalstore import Store

ROWS, VERSIONS, REPEATS = 2000, 50, 3
FRESH_ARTICLES = 200
"""So many of each version's articles are new, and as many old ones are dropped."""
ROLES = {"source": "article", "reference": "reference", "score": "judge", "cost": "usd"}


def week(sentences: np.ndarray, number: int) -> pd.DataFrame:
    """Each summary is two of its article's twelve sentences, and says which week it is of."""
    luck, rows = np.random.default_rng(number), []
    for topic in range(number * FRESH_ARTICLES, number * FRESH_ARTICLES + ROWS):
        article = np.random.default_rng([1, topic]).choice(sentences, 12)
        text = " ".join(luck.choice(article, 2, replace=False))
        row = {"topic": topic, "system": "prod", "text": f"{text} Week {number}."}
        row |= {"article": " ".join(article), "reference": article[0]}
        rows.append(row | {"judge": luck.integers(1, 6), "usd": luck.random() / 100})
    return pd.DataFrame(rows)


def one_more(store: Path, rows: pd.DataFrame) -> float:
    """The seconds of `ingest` and `score`, on a copy of the store."""
    copy, file = store.with_name("copy.duckdb"), store.with_name("week.parquet")
    shutil.rmtree(f"{copy}.work", ignore_errors=True)
    shutil.copy(store, copy)
    rows.to_parquet(file)
    roles = [word for role, column in ROLES.items() for word in (f"--{role}", column)]
    ingest = ["ingest", "summaries", file, "--version", "new", *roles]
    return timed_evalstore(copy, ingest, ["score"])[0]


def run(data: Path) -> list[Row]:
    texts = pd.read_csv(data / "ag_news/test.csv", header=None).iloc[:, -1]
    sentences = texts[~texts.str.contains("[&<#]")].str.rstrip(". ").add(".").to_numpy()
    with tempfile.TemporaryDirectory() as folder:
        one, many = Path(folder, "one.duckdb"), Path(folder, "many.duckdb")
        store = Store(many, quiet=True)
        for number in range(VERSIONS):
            store.ingest("summaries", week(sentences, number), version=str(number), **ROLES)
            store.score()
            if number == 0:
                shutil.copy(many, one)
        turns = [
            (one_more(one, week(sentences, 1)), one_more(many, week(sentences, VERSIONS)))
            for _ in range(REPEATS)
        ]
    second, last = np.min(turns, axis=0)
    work = f"`ingest` and `score` of {ROWS:,} rows, with {VERSIONS} versions stored"
    return [Row(work, last, "The same with one", second, f"{last / second:.2f} times as long")]
