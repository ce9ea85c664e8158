"""The rating page and the report, with 20,000 rated summaries in the store."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import Row
from benchmarks.releases import installed, timed_with
from benchmarks.twenty_rows import ROWS, pairs
from evalstore import Store

_KEYSTROKES = 60
_SECONDS_TO_READ = 0.25
_TIMED_KEY = """key => new Promise((done) => {
    const start = performance.now();
    new MutationObserver(() => done((performance.now() - start) / 1000))
        .observe(document.body, { attributeFilter: ["data-last"] });
    document.dispatchEvent(new KeyboardEvent("keydown", { key }));
})"""


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = folder / "table.parquet"
        pairs(data).head(ROWS).to_parquet(table, index=False)
        old = _report(installed("0.2.0", folder), table, folder / "old")
        new = _report(sys.executable, table, folder / "new")

        Store(folder / "demo", quiet=True).demo(dataset="briefs-en")
        small = _keystrokes(folder / "demo", "--criteria", "tone")
        # A second rater is due on every stored rating, which is the most work for the page.
        large = _keystrokes(folder / "new", "--criteria", "faithful", "--overlap", "2")
    slowest = [statistics.quantiles(times, n=10)[-1] for times in (large, small)]
    return [
        Row("`report` of 20,000 rows", new, "0.2.0", old),
        Row(
            "A keystroke on the rating page, with 20,000 rows to rate again",
            statistics.median(large),
            "On the demo",
            statistics.median(small),
            "medians; nine in ten take under {:.3f} s and {:.3f} s".format(*slowest),
        ),
    ]


def _report(python: object, table: Path, store: Path) -> float:
    """The best of three, on a store that the same release has filled and scored."""

    def evalstore(*words: object) -> float:
        return timed_with(python, store, *words)[0]

    roles = ["--source", "source", "--judgment", "faithful", "--keep", "origin", "--rater", "first"]
    evalstore("ingest", "summaries", table, *roles)
    evalstore("score", "--by", "origin")
    return min(evalstore("report", "--output", store.with_suffix(".html")) for _ in range(3))


def _keystrokes(store: Path, *options: str) -> list[float]:
    """The seconds from each key to the next screen, in Chromium."""
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "evalstore", "judge", "summaries", "--db", str(store)]
    command += ["--port", "0", "--rater", "second", *options]
    times = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(
                    executable_path=shutil.which("chromium")
                ).new_page()
                page.goto(server.stdout.readline())
                page.wait_for_selector("#item")
                for _ in range(_KEYSTROKES):
                    times.append(page.evaluate(_TIMED_KEY, "1"))
                    time.sleep(_SECONDS_TO_READ)
        finally:
            server.kill()
    return times
