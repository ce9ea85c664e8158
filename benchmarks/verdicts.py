"""What verdicts add to a `score` of 20,000 rows, and how long a gate with its examples takes."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import Row, timed
from evalstore import ArrowStore
from evalstore.verdicts import answers

ROWS = 20_000


def table(data: Path, systems: int) -> pd.DataFrame:
    """SummEval's texts over again, with made-up ratings of half the topics, scores and costs."""
    rng = np.random.default_rng(0)
    summaries = pd.read_csv(data / "summeval/summaries.csv")["text"]
    sources = pd.read_csv(data / "summeval/articles.csv")["body"]
    topic, system = np.divmod(np.arange(ROWS), systems)
    quality = rng.normal(3 + system / systems, 1)
    rows = pd.DataFrame({"topic": topic, "system": [f"s{number}" for number in system]})
    rows["source"] = [f"{sources[number % 100]} Story {number}." for number in topic]
    rows["text"] = [f"{summaries[number % 1600]} Take {number}." for number in range(ROWS)]
    for criterion in ("faithful", "fluent"):
        rows[criterion] = np.where(topic % 2, rng.normal(quality, 0.5).round().clip(1, 5), np.nan)
    rows["rater"] = rng.choice(["r1", "r2", "r3"], ROWS)
    rows["desk"] = [f"d{number % 5}" for number in topic]
    return rows.assign(judge=rng.normal(quality), usd=rng.uniform(1, 2 + system))


def command(path: Path, *arguments: str) -> float:
    words = [sys.executable, "-m", "evalstore", *arguments, "--db", str(path)]
    return timed(partial(subprocess.run, words, capture_output=True), repeats=3)[0]


def measured(data: Path, path: Path, systems: int) -> list[Row]:
    store = ArrowStore(path, quiet=True)
    roles = {"judgment": ["faithful", "fluent"], "score": "judge", "cost": "usd", "keep": "desk"}
    store.ingest("summaries", table(data, systems), source="source", **roles)
    renew, seconds = answers.renew, []

    def timed_renew(*arguments: object) -> None:
        seconds.append(timed(partial(renew, *arguments))[0])

    with patch.object(answers, "renew", timed_renew):
        whole, _ = timed(partial(store.score, by="desk", margin={"faithful": 0.2}))
    names = "s0", f"s{systems - 1}"
    assert len(store.gate(*names).items) == 3
    work = f"{ROWS:,} rows of {systems} systems"
    share = f"They add {sum(seconds) / (whole - sum(seconds)):.1%}"
    gate, leaderboard = command(path, "gate", *names), command(path, "leaderboard")
    return [
        Row(f"{work}: the verdicts", sum(seconds), "The whole `score`", whole, share),
        Row(f"{work}: a gate that fails, with 5 slices", gate, "`leaderboard`", leaderboard),
    ]


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [row for n in (10, 100) for row in measured(data, Path(folder, f"{n}.duckdb"), n)]
