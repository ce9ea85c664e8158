"""How long a user waits for the everyday commands."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Row, timed, timed_evalstore


def run(data: Path) -> list[Row]:
    def quick(*arguments: object) -> float:
        command = [sys.executable, "-m", "evalstore", *map(str, arguments)]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True), 5)[0]

    kinds = ("articles", "summaries", "references", "judgments")
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "summeval.duckdb")
        timed_evalstore(store, *(["ingest", k, data / "summeval" / f"{k}.csv"] for k in kinds))
        seconds, peak = timed_evalstore(store, ["score"])
        return [
            Row("A default `score` of SummEval", seconds, remark=f"{peak:.2f} GB"),
            Row("A second `score` of it", quick("score", "--db", store)),
            Row("`leaderboard`", quick("leaderboard", "--db", store)),
            Row("`--help`", quick("--help")),
            Row("`demo`", timed_evalstore(Path(folder, "demo.duckdb"), ["demo"])[0]),
        ]
