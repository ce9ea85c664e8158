"""100 imported scorers × 20 criteria on 50 summaries: little data, and 38,000 ranked results."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Row, timed_evalstore

SYSTEMS, TOPICS, SCORERS, CRITERIA = 5, 10, 100, 20
WORK = f"`score` of {SCORERS} scorers × {CRITERIA} criteria"


def ingests(folder: Path) -> list[list[object]]:
    """Write the inputs, and give the commands that load them."""
    rng, cells = np.random.default_rng(0), np.arange(SYSTEMS * TOPICS)
    keys = {
        "topic": [f"t{n // SYSTEMS}" for n in cells],
        "system": [f"s{n % SYSTEMS}" for n in cells],
    }
    quality = rng.normal(cells % SYSTEMS / 4)
    texts = [f"summary {n} " + "word " * rng.integers(5, 40) for n in cells]
    ratings = {f"c{n}": rng.normal(quality + 2.5).round().clip(1, 5) for n in range(CRITERIA)}
    scores = {f"m{n}": rng.normal(quality * n / SCORERS) for n in range(SCORERS)}
    kinds = {"summaries": {"text": texts}, "judgments": ratings, "scores": scores}
    for kind, columns in kinds.items():
        pq.write_table(pa.table(keys | columns), folder / f"{kind}.parquet")
    return [["ingest", kind, folder / f"{kind}.parquet"] for kind in kinds]


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store.duckdb")
        timed_evalstore(store, *ingests(Path(folder)))
        seconds, peak = timed_evalstore(store, ["score"])
        remark = f"{peak:.2f} GB; a store of {store.stat().st_size / 1e6:.0f} MB"
    return [Row(WORK, seconds, remark=remark)]
