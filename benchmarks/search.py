"""Exact search against faiss's flat index, and a whole board against NumPy with ranx."""

import tempfile
from pathlib import Path

import faiss
import numpy as np
import pandas as pd

from benchmarks.harness import Row, python_with_ranx, timed, timed_command, timed_evalstore
from evalstore import Store
from evalstore.jobs.workers import Workers, one_core
from evalstore.vectors.matrix import FileMatrix, blocks, unit_length
from evalstore.vectors.metrics.retrieval import Judgments, by_vectors, ndcg

DIMENSIONS, QUERIES = 384, 1000
RANX = """
import sys, duckdb, numpy as np, ranx
db = duckdb.connect(sys.argv[1], read_only=True)
labels, runs = {}, []
for query, article in db.sql("select query, article from relevance").fetchall():
    labels[query] = {article: 1}

def read(table, key, name):
    rows = db.sql(f"select {key}, vector from {table} where vector_set = '{name}'").to_arrow_table()
    vectors = rows["vector"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
    return np.array(rows[key]), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

for (name,) in db.sql("select vector_set from vector_sets").fetchall():
    ids, vectors = read("vectors", "article_id", name)
    asked, queries = read("probes", "id", name)
    scores = queries @ vectors.T
    top = np.argpartition(-scores, 10, axis=1)[:, :10]
    found = {q: dict(zip(ids[t], s[t].tolist())) for q, s, t in zip(asked, scores, top)}
    runs.append(ranx.Run(found, name=name))
print(ranx.compare(ranx.Qrels(labels), runs, ["ndcg@10"], stat_test="fisher"))
"""


def stored(path: Path, articles: int, noises: list[float]) -> tuple[Path, np.ndarray, np.ndarray]:
    """A store in which each query is a noisy copy of one article, with the last set's vectors.

    Of several sets, the first is only there to have BM25 scored.
    """
    rng, store, ids = np.random.default_rng(0), Store(path, quiet=True), np.arange(articles)
    rows = rng.choice(articles, QUERIES, replace=False)
    store.ingest("articles", pd.DataFrame({"id": ids, "body": ids.astype(str)}), language="en")
    store.ingest("queries", pd.DataFrame({"id": range(QUERIES), "text": rows.astype(str)}))
    store.ingest("relevance", pd.DataFrame({"query": range(QUERIES), "article": rows}))
    for noise in noises:
        if noise != noises[0] and len(store.leaderboard()) == 0:
            # BM25 has no counterpart in the peer's run, so it is measured beforehand.
            store.score(metric="search_ndcg")
            store.remove("vector-set", f"noise-{noises[0]}")
        vectors = np.lib.format.open_memmap(
            file := path.with_suffix(".npy"), "w+", np.float32, (articles, DIMENSIONS)
        )
        for block in blocks(articles, 50_000):
            vectors[block] = unit_length(rng.standard_normal(vectors[block].shape, np.float32))
        queries = unit_length(
            vectors[rows] + noise * rng.standard_normal((QUERIES, DIMENSIONS), np.float32)
        )
        vectors.flush()
        store.ingest("vectors", file, ids=ids, name=f"noise-{noise}")
        store.ingest("vectors", queries, ids=range(QUERIES), name=f"noise-{noise}", of="queries")
    return file, queries, rows


def against_faiss(folder: Path) -> Row:
    file, queries, rows = stored(path := folder / "million.duckdb", 1_000_000, [0.2])
    whole, peak = timed_evalstore(path, ["score", "--metric", "search_ndcg"])
    vectors = np.load(file, mmap_mode="r")
    matrix = FileMatrix(folder / "raw", vectors.shape)
    vectors.tofile(matrix.path)
    judged, workers = (
        Judgments(np.arange(QUERIES), rows, np.ones(QUERIES), len(vectors)),
        Workers(None, None),
    )
    with one_core():
        ours, found = timed(lambda: by_vectors(judged, queries, matrix, workers.starmap))
    (index := faiss.IndexFlatIP(DIMENSIONS)).add(vectors)
    theirs, (_, top) = timed(lambda: index.search(queries, 100))
    expected = ((top[:, :10] == rows[:, None]) @ (1 / np.log2(np.arange(10) + 2))).mean()
    if abs(ndcg(found).mean() - expected) > 1e-4:
        raise AssertionError(f"nDCG is {ndcg(found).mean()}, and by faiss {expected}")
    remark = f"a whole `score`, with BM25, takes {whole:.0f} s and {peak:.2f} GB"
    return Row(
        "Exact search, 1,000 queries in 1,000,000 × 384", ours, "faiss, flat", theirs, remark
    )


def against_ranx(folder: Path) -> Row:
    stored(path := folder / "five.duckdb", 20_000, [0.1, 0.2, 0.22, 0.24, 0.26, 0.28])
    peer = [python_with_ranx(), "-W", "ignore", "-c", RANX, path]
    timed_command(peer)  # So that numba's compiled code is cached.
    theirs, _ = timed_command(peer)
    ours, _ = timed_evalstore(path, ["score", "--metric", "search_ndcg"])
    work = "Five stored sets to nDCG with tiers, 1,000 queries in 20,000 × 384"
    return Row(work, ours, "NumPy and ranx", theirs, "both as commands; ours adds intervals")


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        works = [against_faiss, against_ranx] if python_with_ranx() else [against_faiss]
        return [work(Path(folder)) for work in works]
