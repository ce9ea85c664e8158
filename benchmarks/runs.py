"""Three TREC runs from files to a board, beside ranx; and a log of ten million clicks."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import Row, python_with_ranx, timed_command, timed_evalstore
from evalstore import Store

QUERIES, RESULTS, PASSAGES = 7000, 1000, 8_800_000
CLICKS, ARTICLES, USERS, DAYS, DIM = 10_000_000, 100_000, 1_000_000, 60, 300
RANX = """
import sys, ranx
labels, *runs = sys.argv[1:]
qrels = ranx.Qrels.from_file(labels, kind="trec")
for run in runs:
    found = ranx.Run.from_file(run, kind="trec")
    print(ranx.evaluate(qrels, found, ["ndcg@10", "recall@100", "mrr@10"]))
"""
_BARE = pa.csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")


def trec_files(folder: Path, queries: int) -> list[Path]:
    """Labels with one answer to each query, as MS MARCO has, and three runs."""
    luck = np.random.default_rng(0)
    paths = [folder / f"{name}.txt" for name in ("qrels", "a", "b", "c")]
    answers = luck.integers(PASSAGES, size=queries)
    ones = np.ones(queries, int)
    pa.csv.write_csv(
        pa.table([np.arange(queries), 0 * ones, answers, ones], list("qrav")), paths[0], _BARE
    )
    for path, skill in zip(paths[1:], (0.1, 0.12, 0.15), strict=True):
        steps = luck.integers(1, PASSAGES // RESULTS, (queries, RESULTS)).cumsum(axis=1)
        articles = (answers[:, None] + luck.permuted(steps, axis=1)) % PASSAGES
        articles[np.arange(queries), luck.geometric(skill, queries) - 1] = answers
        scores = -np.sort(-luck.random((queries, RESULTS)) * 30, axis=1).round(6)
        count = queries * RESULTS
        columns = [
            np.repeat(np.arange(queries), RESULTS),
            pa.repeat("Q0", count),
            articles.ravel(),
            np.tile(np.arange(RESULTS) + 1, queries),
            scores.ravel(),
            pa.repeat(path.stem, count),
        ]
        pa.csv.write_csv(pa.table(columns, list("q0arsn")), path, _BARE)
    return paths


def runs(folder: Path) -> Row:
    python = python_with_ranx()
    peer = [python, "-W", "ignore", "-c", RANX]
    if python:
        timed_command([*peer, *trec_files(folder, 10)])  # So that numba's compiled code is cached.
    labels, *files = trec_files(folder, QUERIES)
    ingests = [["ingest", "run", path, "--name", path.stem] for path in files]
    commands = ["ingest", "relevance", labels], *ingests, ["score"]
    ours, peak = timed_evalstore(folder / "runs.duckdb", *commands)
    theirs, their_peak = timed_command([*peer, labels, *files]) if python else (None, 0)
    work = f"Three runs of {QUERIES:,} × {RESULTS:,}, from files to a board"
    return Row(work, ours, "ranx", theirs, f"{peak:.2f} GB against {their_peak:.2f} GB")


def vector_store(path: Path, count: int, *, with_categories: bool) -> np.ndarray:
    """Articles with one set of vectors. Returns the day on which each was published."""
    luck = np.random.default_rng(0)
    days = np.sort(luck.random(count)) * DAYS
    ids = pa.array(np.arange(count)).cast(pa.string())
    topics = luck.integers(20, size=count)
    columns = {"id": ids, "title": pa.repeat("An article", count), "published_at": _moments(days)}
    if with_categories:
        columns["category"] = topics
    store = Store(path, quiet=True)
    store.ingest("articles", pa.table(columns))
    vectors = luck.standard_normal((count, DIM), np.float32)
    vectors[np.arange(count), topics] += 5
    store.ingest("vectors", vectors, ids=ids.to_pylist(), name="given")
    return days


def _moments(days: np.ndarray) -> pa.Array:
    return pa.array(np.datetime64("2024-01-01") + (days * 86400).astype("timedelta64[s]"))


def click_log(published: np.ndarray) -> pa.Table:
    """Visits of five clicks, mostly on the articles of the last two days."""
    luck = np.random.default_rng(1)
    visits = CLICKS // 5
    days = np.repeat(np.sort(luck.random(visits)) * DAYS, 5) + np.tile(np.arange(5), visits) / 1440
    wanted = days - luck.exponential(2, CLICKS)
    articles = np.searchsorted(published, wanted).clip(max=len(published) - 1)
    users = pa.array(np.repeat(luck.integers(USERS, size=visits), 5)).cast(pa.string())
    users = pc.binary_join_element_wise("user", users, "-")
    return pa.table({"user": users, "article": articles, "time": _moments(days)})


def clicks(folder: Path) -> list[Row]:
    vector_store(folder / "million.duckdb", 1_000_000, with_categories=True)
    theirs, _ = timed_evalstore(folder / "million.duckdb", ["score"])
    rows = []
    for suffix, write in ((".parquet", pq.write_table), (".csv", pa.csv.write_csv)):
        path = folder / f"clicks{suffix}.duckdb"
        log = click_log(vector_store(path, ARTICLES, with_categories=False))
        write(log, folder / f"clicks{suffix}")
        del log
        ingest, peak = timed_evalstore(path, ["ingest", "clicks", folder / f"clicks{suffix}"])
        score, score_peak = timed_evalstore(path, ["score", "--metric", "click_ndcg"])
        work = f"{CLICKS:,} clicks on {ARTICLES:,} articles, from {suffix} to a board"
        remark = f"{ingest:.0f} s to ingest; {max(peak, score_peak):.2f} GB"
        rows.append(Row(work, ingest + score, "`score` of 1,000,000 vectors", theirs, remark))
    return rows


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        return [runs(Path(folder)), *clicks(Path(folder))]
