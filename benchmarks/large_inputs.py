"""Three large jobs beside release 0.1.0, which checked less and kept less."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import growth, many_scorers, millions
from benchmarks.harness import Row
from benchmarks.releases import installed, timed_with

JAPANESE_ARTICLES = 200_000
Command = Sequence[object]


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old = installed("0.1.0", folder)

        millions.write_inputs(folder)
        vectors = [folder / "vectors.npy", "--ids", folder / "ids.txt", "--name", "given"]
        loading = [
            ["ingest", "articles", folder / "articles.parquet"],
            ["ingest", "vectors", *vectors],
        ]
        japanese = folder / "japanese.parquet"
        growth.write_articles(japanese, growth.livedoor(data, folder), JAPANESE_ARTICLES)
        return [
            _beside(old, f"`ingest` of {millions.ARTICLES:,} vectors and their articles", loading),
            _beside(
                old,
                f"`ingest` of {JAPANESE_ARTICLES:,} Japanese articles",
                [["ingest", "articles", japanese]],
            ),
            _beside(old, many_scorers.WORK, [["score"]], before=many_scorers.ingests(folder)),
        ]


def _beside(
    old: Path, work: str, commands: Sequence[Command], before: Sequence[Command] = ()
) -> Row:
    def measured(python: object) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "store.duckdb")
            for command in before:
                timed_with(python, store, *command)
            steps = [timed_with(python, store, *command) for command in commands]
        return sum(seconds for seconds, _ in steps), max(peak for _, peak in steps)

    theirs, their_peak = measured(old)
    ours, peak = measured(sys.executable)
    return Row(work, ours, "0.1.0", theirs, f"{peak:.2f} GB against {their_peak:.2f} GB")
