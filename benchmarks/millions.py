"""A default `score` of two million stored vectors, beside scikit-learn's silhouette of 100,000."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from benchmarks.harness import Row, timed, timed_evalstore
from evalstore import ArrowStore
from evalstore.vectors.metrics import measure

ARTICLES, PEER_ARTICLES, DIMENSIONS, CATEGORIES = 2_000_000, 100_000, 300, 11


def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Vectors and labels: unequal categories that overlap, each with subjects of its own."""
    rng, shares = np.random.default_rng(0), np.arange(2, CATEGORIES + 2)
    centres = rng.normal(1, 0.15, (CATEGORIES, 1, DIMENSIONS))
    subjects = rng.normal(centres, 0.15, (CATEGORIES, 20, DIMENSIONS)).astype(np.float32)
    for _ in range(ARTICLES // PEER_ARTICLES):
        labels = rng.choice(CATEGORIES, PEER_ARTICLES, p=shares / shares.sum())
        noise = rng.standard_normal((PEER_ARTICLES, DIMENSIONS), np.float32)
        noise *= rng.uniform(0.5, 1.5, (PEER_ARTICLES, 1))
        yield subjects[labels, rng.integers(20, size=PEER_ARTICLES)] + noise, labels


def write_inputs(folder: Path) -> None:
    """Every article is evaluated, where the default split would evaluate 30%."""
    shape, labels = (ARTICLES, DIMENSIONS), []
    with (folder / "vectors.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for vectors, some in batches():
            vectors.tofile(file)
            labels += some.tolist()
    ids = [f"a{number}" for number in range(ARTICLES)]
    (folder / "ids.txt").write_text("\n".join(ids))
    articles = {"id": ids, "title": ids, "category": labels, "split": ["eval"] * ARTICLES}
    pq.write_table(pa.table(articles), folder / "articles.parquet")


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as temporary:
        write_inputs(folder := Path(temporary))
        store, vectors = (
            folder / "store.duckdb",
            [folder / "vectors.npy", "--ids", folder / "ids.txt"],
        )
        loading, loading_peak = timed_evalstore(
            store,
            ["ingest", "articles", folder / "articles.parquet"],
            ["ingest", "vectors", *vectors, "--name", "given"],
        )
        seconds, peak = timed_evalstore(store, ["score"])
        (row,) = ArrowStore(store).leaderboard("vectors", metric="silhouette").to_pylist()

    raw, labels = next(batches())
    unit, labels = normalize(raw[labels.argsort()]), np.sort(labels)
    theirs, exact = timed(lambda: silhouette_score(unit, labels))
    found = measure(unit, labels, np.arange(len(unit)), ["silhouette"], seed=0, resamples=0)
    if not (error := abs(found.estimates["silhouette"].value - exact)) < 0.001:
        raise AssertionError(f"{found} against scikit-learn's {exact}")
    size, margin = f"{ARTICLES:,} × {DIMENSIONS}", (row["ci_high"] - row["ci_low"]) / 2
    remark = f"{peak:.2f} GB; silhouette ±{margin:.5f}, and off by {error:.0e} on the peer's data"
    peer = f"scikit-learn's silhouette alone, on {PEER_ARTICLES:,}"
    return [
        Row(
            f"`ingest` of {size} vectors and their articles",
            loading,
            remark=f"{loading_peak:.2f} GB",
        ),
        Row(f"A default `score` of {size} vectors", seconds, peer, theirs, remark),
    ]
