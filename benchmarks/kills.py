"""kill -9 at seeded random moments of `ingest` and `score`.

    python benchmarks/kills.py [--kills 100]

After each kill, `check` must pass, and the resumed leaderboards must equal an undisturbed run's.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import evalstore
from evalstore import ArrowStore

EXAMPLES = Path(evalstore.__file__).parent / "examples"
VIEWS = ("vector_leaderboard", "scorer_leaderboard", "system_leaderboard", "summary_scores")
# A child says when it has imported everything, so that no kill is spent on Python's start.
CHILD = """
import runpy, sys, gensim.models, sklearn.cluster
script = runpy.run_path(sys.argv[1])
print(flush=True)
script[sys.argv[2]](script["open_store"](sys.argv[3]))
"""


def open_store(path: Path | str) -> ArrowStore:
    return ArrowStore(path, jobs=1, quiet=True)


def ingest(store: ArrowStore) -> None:
    store.ingest("articles", EXAMPLES / "news-ja/articles.csv", dataset="news")
    store.ingest("vectors", EXAMPLES / "news-ja/vectors.csv", dataset="news", name="keywords")
    for kind in ("articles", "summaries", "judgments"):
        store.ingest(kind, EXAMPLES / f"briefs-ja/{kind}.csv", dataset="briefs")


def score(store: ArrowStore) -> None:
    store.embed("word2vec", dim=16, epochs=5, dataset="news")
    store.score(dataset="news", resamples=100)
    store.score(dataset="briefs", scorer="js1", level="summary", resamples=100)


def boards(store: ArrowStore) -> list[list[dict[str, object]]]:
    return [store.sql(f"from {view}").to_pylist() for view in VIEWS]


def run_until(step: str, path: Path, seconds: float | None) -> tuple[float, bool]:
    """How long the step ran, and whether it was killed before it ended."""
    command = [sys.executable, "-c", CHILD, __file__, step, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        child.stdout.readline()
        started = time.monotonic()
        try:
            if child.wait(seconds):
                raise subprocess.CalledProcessError(child.returncode, command)
        except subprocess.TimeoutExpired:
            os.kill(child.pid, signal.SIGKILL)
        return time.monotonic() - started, child.wait() != 0


def survived(kills: int, folder: Path, seed: int = 0) -> Counter[str]:
    """How many kills of each step were survived. Raises at the first that is not."""
    whole, ingested = folder / "whole.duckdb", folder / "ingested.duckdb"
    durations = {"ingest": run_until("ingest", whole, None)[0]}
    shutil.copy(whole, ingested)
    durations["score"] = run_until("score", whole, None)[0]
    expected, moments, counts = boards(open_store(whole)), random.Random(seed), Counter[str]()
    while counts.total() < kills:
        step = "ingest" if counts.total() % 3 == 0 else "score"
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            path = Path(scratch, "killed.duckdb")
            if step == "score":
                shutil.copy(ingested, path)
            if not run_until(step, path, moments.random() * durations[step])[1]:
                continue
            store = open_store(path)
            if path.exists() and (problems := store.check().to_pylist()):
                raise AssertionError(f"After a kill of {step}: {problems}")
            if step == "ingest":
                ingest(store)
            score(store)
            if boards(store) != expected:
                raise AssertionError(f"After a kill of {step}, the leaderboards differ")
            counts[step] += 1
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Kill ingest and score at random moments.")
    parser.add_argument("--kills", type=int, default=100)
    with tempfile.TemporaryDirectory() as temporary:
        print("Survived:", dict(survived(parser.parse_args().kills, Path(temporary))))
