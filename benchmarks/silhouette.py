"""A whole `score --metric silhouette`, start-up included, beside scikit-learn's one call."""

import tempfile
from pathlib import Path

import pyarrow as pa
from sklearn.metrics import silhouette_score

from benchmarks import growth, metrics
from benchmarks.harness import Row, timed, timed_evalstore
from evalstore import ArrowStore

ARTICLES = 48_000


def run(data: Path) -> list[Row]:
    unit, labels = metrics.articles(ARTICLES)
    ids = [f"a{number}" for number in range(ARTICLES)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.duckdb")
        store = ArrowStore(path, quiet=True)
        real = [row["title"] for row in growth.livedoor(data, Path(folder))]
        titles = [f"{real[number % len(real)]} {number}" for number in range(ARTICLES)]
        articles = {"id": ids, "title": titles, "category": labels, "split": ["eval"] * ARTICLES}
        vectors = pa.FixedSizeListArray.from_arrays(unit.ravel(), metrics.DIMENSIONS)
        store.ingest("articles", pa.table(articles))
        store.ingest("vectors", pa.table({"id": ids, "vector": vectors}), name="given")
        ours, peak = timed_evalstore(path, ["score", "--metric", "silhouette"])
        (row,) = store.leaderboard("vectors", metric="silhouette").to_pylist()

    theirs, expected = timed(lambda: silhouette_score(unit, labels))
    if not abs(row["value"] - expected) < 1e-5:
        raise AssertionError(f"{row['value']} against scikit-learn's {expected}")
    work = f"A whole `score --metric silhouette` of {ARTICLES:,} × {metrics.DIMENSIONS}"
    return [Row(work, ours, "scikit-learn's call", theirs, f"{peak:.2f} GB")]
