"""100 imported scorers × 20 criteria on 50 summaries: little data, and 38,000 ranked results."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import Row, timed_evalstore
from evalstore import ArrowStore

SYSTEMS, TOPICS, SCORERS, CRITERIA = 5, 10, 100, 20


def fill(path: Path) -> None:
    rng, cells = np.random.default_rng(0), np.arange(SYSTEMS * TOPICS)
    keys = {
        "topic": [f"t{n // SYSTEMS}" for n in cells],
        "system": [f"s{n % SYSTEMS}" for n in cells],
    }
    quality, store = rng.normal(cells % SYSTEMS / 4), ArrowStore(path, quiet=True)
    texts = [f"summary {n} " + "word " * rng.integers(5, 40) for n in cells]
    ratings = {f"c{n}": rng.normal(quality + 2.5).round().clip(1, 5) for n in range(CRITERIA)}
    scores = {f"m{n}": rng.normal(quality * n / SCORERS) for n in range(SCORERS)}
    for kind, columns in (
        ("summaries", {"text": texts}),
        ("judgments", ratings),
        ("scores", scores),
    ):
        store.ingest(kind, pa.table(keys | columns))


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        fill(path := Path(folder, "store.duckdb"))
        seconds, peak = timed_evalstore(path, ["score"])
        remark = f"{peak:.2f} GB; a store of {path.stat().st_size / 1e6:.0f} MB"
    return [Row(f"`score` of {SCORERS} scorers × {CRITERIA} criteria", seconds, remark=remark)]
