"""A million articles of 4 KB from a file to their neighbours, and neighbours among wide vectors.

EVALSTORE_THREADS=16 shows the memory of a larger machine.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import Row, timed_evalstore

ARTICLES, CATEGORIES, WORDS, VOCABULARY = 1_000_000, 10, 500, 50_000
WIDE = ((20_000, 3072), (500_000, 300))


def write_articles(path: Path, count: int) -> None:
    """Made-up words of seven letters, as common as Zipf's law has it, shifted in each category."""
    rng = np.random.default_rng(0)
    letters = rng.integers(ord("a"), ord("z") + 1, (VOCABULARY, 7), np.uint8)
    words = pa.array(letters.view("S7").ravel()).cast(pa.string())
    schema = pa.schema(dict.fromkeys(("id", "category", "body"), pa.string()))
    with pq.ParquetWriter(path, schema) as writer:
        for numbers in np.arange(count).reshape(-1, 2000):
            ranks = (VOCABULARY ** rng.random((len(numbers), WORDS))).astype(int)
            shifted = (ranks + (ranks > 100) * 500 * (numbers[:, None] % CATEGORIES)) % VOCABULARY
            lists = pa.ListArray.from_arrays(
                np.arange(len(numbers) + 1) * WORDS, words.take(shifted.ravel())
            )
            columns = [
                numbers.astype(str),
                (numbers % CATEGORIES).astype(str),
                pc.binary_join(lists, " "),
            ]
            writer.write_table(pa.table(columns, schema))


def _row(work: str, store: Path, *commands: list[object]) -> Row:
    steps = [(command[0], *timed_evalstore(store, command)) for command in commands]
    remark = ", ".join(f"{name} {seconds:.0f} s in {peak:.2f} GB" for name, seconds, peak in steps)
    threads = os.environ.get("EVALSTORE_THREADS")
    return Row(
        work + (f", {threads} threads" if threads else ""), sum(s[1] for s in steps), remark=remark
    )


def wide(count: int, dimensions: int) -> Row:
    with tempfile.TemporaryDirectory() as temporary:
        folder, ids = Path(temporary), list(map(str, range(count)))
        pq.write_table(pa.table({"id": ids, "title": ids}), folder / "ids.parquet")
        np.save(
            folder / "v.npy",
            np.random.default_rng(0).standard_normal((count, dimensions), np.float32),
        )
        timed_evalstore(
            store := folder / "store.duckdb", ["ingest", "articles", folder / "ids.parquet"]
        )
        ingest = [
            "ingest",
            "vectors",
            folder / "v.npy",
            "--ids",
            folder / "ids.parquet",
            "--name",
            "v",
        ]
        return _row(f"{count:,} × {dimensions:,} vectors", store, ingest, ["neighbors", "7"])


def long(count: int) -> Row:
    with tempfile.TemporaryDirectory() as temporary:
        write_articles(path := Path(temporary, "articles.parquet"), count)
        return _row(
            f"{count:,} articles of 4 KB",
            Path(temporary, "store.duckdb"),
            ["ingest", "articles", path],
            ["embed", "word2vec", "--pos", "raw", "--dim", 8, "--epochs", 1],
            ["score"],
            ["neighbors", "7"],
        )


def run(data: Path) -> list[Row]:
    return [*(wide(*shape) for shape in WIDE), long(ARTICLES)]
