"""The first `score` of 20,000 rated summaries beside 0.2.0, and what twenty more rows then cost."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from benchmarks.releases import installed, timed_with

ROWS = 20_000
NEW = 20
CRITERIA = ["coherence", "consistency", "fluency", "relevance"]


def pairs(data: Path) -> pd.DataFrame:
    """CLIFF, many times over: two systems, one criterion of pass or fail, and no references."""
    rows = pd.read_csv(data / "cliff/table.csv.gz", dtype={"id": str})
    names = {"id": "topic", "model_name": "system", "summ": "text", "doc": "source"}
    table = _repeated(rows.rename(columns=names))
    table["faithful"] ^= np.random.default_rng(0).random(len(table)) < 0.1
    return table


def tens(data: Path) -> pd.DataFrame:
    """SummEval, many times over: ten systems, four criteria from 1 to 5, and one reference."""
    summaries, judgments, articles, references = (
        pd.read_csv(data / "summeval" / f"{kind}.csv")
        for kind in ("summaries", "judgments", "articles", "references")
    )
    rows = summaries[summaries["system"].isin(summaries["system"].unique()[:10])]
    rows = rows.merge(judgments.query("rater == 'expert1'").drop(columns="rater"))
    rows["source"] = rows["topic"].map(articles.set_index("id")["body"])
    rows["reference"] = rows["topic"].map(references.groupby("topic")["text"].first())
    table = _repeated(rows)
    noise = np.random.default_rng(0).integers(-1, 2, (len(table), len(CRITERIA)))
    table[CRITERIA] = (table[CRITERIA] + noise).clip(1, 5)
    return table


def _repeated(rows: pd.DataFrame) -> pd.DataFrame:
    """Whole topics, for `ROWS` and `NEW` more. Each round has texts of its own."""
    rows = rows.sort_values(["topic", "system"])
    rounds = [
        rows.assign(
            topic=rows["topic"] + f"-{n}",
            source=rows["source"] + f" Story {n}.",
            text=rows["text"] + f" Take {n}.",
        )
        for n in range((ROWS + NEW) // len(rows) + 1)
    ]
    return pd.concat(rounds, ignore_index=True).head(ROWS + NEW)


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old = installed("0.2.0", folder)
        return [
            *_measured(old, folder / "pairs", "2 systems", pairs(data), ["faithful"]),
            *_measured(old, folder / "tens", "10 systems", tens(data), CRITERIA),
        ]


def _measured(
    old: Path, folder: Path, shape: str, table: pd.DataFrame, criteria: list[str]
) -> list[Row]:
    def scored(python: object, rows: pd.DataFrame, *, is_rated: bool) -> tuple[float, float]:
        """Ingest the rows, and time `score`."""
        store = folder / ("old.duckdb" if python is old else "new.duckdb")
        rows.to_parquet(path := folder / "rows.parquet", index=False)
        roles = ["--source", "source"]
        if "reference" in rows:
            roles += ["--reference", "reference"]
        if is_rated:
            roles += ["--judgment", ",".join(criteria)]
        timed_with(python, store, "ingest", "summaries", path, *roles)
        return timed_with(python, store, "score")

    folder.mkdir()
    theirs, _ = scored(old, table[:ROWS], is_rated=True)
    first, peak = scored(sys.executable, table[:ROWS], is_rated=True)
    rows = [
        Row(f"First `score` of {ROWS:,} rows, {shape}", first, "0.2.0", theirs, f"{peak:.2f} GB")
    ]
    for what, is_rated in (("new unrated rows", False), ("rows newly rated", True)):
        seconds, _ = scored(sys.executable, table[ROWS:], is_rated=is_rated)
        rows.append(
            Row(f"{NEW} {what}", seconds, "That first", first, f"{seconds / first:.1%} of it")
        )
    return rows
