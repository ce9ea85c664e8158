"""How long a user waits for the everyday commands, beside release 0.2.0 with the same libraries."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, timed
from benchmarks.releases import installed
from evalstore import Store
from evalstore.workflows.demo import EXAMPLES

KINDS = ("articles", "summaries", "references", "judgments")


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = everyday([sys.executable, installed("0.2.0", folder)], data, folder)
        few, many = (idle_score(folder / f"{n}.duckdb", n) for n in (3, 30))
    return [*rows, Row("A second `score` of 30 small datasets", many, "The same of 3", few)]


def seconds(python: object, *words: object) -> float:
    command = list(map(str, [python, "-P", "-m", "evalstore", *words]))
    return timed(partial(subprocess.run, command, check=True, capture_output=True))[0]


def everyday(pythons: list[object], data: Path, folder: Path) -> list[Row]:
    def row(work: str, repeats: int, verb: str) -> Row:
        """The best of each side. They take turns, so that a slow minute falls on both."""
        times = []
        for turn in range(repeats):
            name = f"demo-{turn}" if verb == "demo" else "summeval"
            times.append(
                [seconds(p, verb, "--db", folder / f"{name}-{n}.duckdb") for n, p in sides]
            )
        ours, theirs = map(min, zip(*times, strict=True))
        return Row(work, ours, "0.2.0", theirs)

    sides = list(enumerate(pythons))
    for side, python in sides:
        for kind in KINDS:
            file = data / "summeval" / f"{kind}.csv"
            seconds(python, "ingest", kind, file, "--db", folder / f"summeval-{side}.duckdb")
    return [
        row("A default `score` of SummEval", 1, "score"),
        row("A second `score` of it", 5, "score"),
        row("`leaderboard`", 5, "leaderboard"),
        row("`demo`", 5, "demo"),
    ]


def idle_score(path: Path, datasets: int) -> float:
    store = Store(path, quiet=True)
    for number in range(datasets):
        for kind in KINDS:
            store.ingest(kind, EXAMPLES / "briefs-en" / f"{kind}.csv", dataset=f"week-{number}")
    store.score()
    return min(seconds(sys.executable, "score", "--db", path) for _ in range(5))
