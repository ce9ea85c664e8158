"""Every feature through the command line, Python and SQL, on a small and a large store.

EVALSTORE_TEST_DATA=<folder of public data> python -m benchmarks.features

Each interface takes the steps in order, once, on a store of its own. Python's process has already
loaded its libraries. SQL is DuckDB alone, from opening the file to the last row.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import duckdb

from benchmarks import newsroom
from benchmarks.harness import timed
from evalstore import Store

TOPICS = (100, 5000)
ARTICLES = (1000, 100_000)
_DECIDED = (0, 3, 4)
"""The exit statuses of a command that ran: a gate need not pass."""
Writer = Callable[[Path, int], None]
"""Writes inputs of some size into a folder."""


@dataclass(frozen=True)
class Step:
    label: str
    words: str
    """The verb and its operands."""
    options: dict[str, object] = field(default_factory=dict)
    sql: str | None = None


_ROLES = {"source": "article", "reference": "headline", "judgment": "useful", "score": "judge"}
_ROLES |= {"cost": "usd", "keep": "desk"}
_LOSSES = """
    select item, a.value - b.value as gap
    from item_values a join item_values b using (dataset, board, metric, item)
    where metric = '{}' and a.entrant = '{}' and b.entrant = '{}' order by gap
"""
_UNASKED = {"model": "m", "base_url": "http://127.0.0.1/v1", "dry_run": True}
OF_SUMMARIES = [
    Step("`ingest` a table", "ingest summaries runs.csv", _ROLES),
    Step("`ingest rules`", "ingest rules rules.csv"),
    Step("`ingest preferences`", "ingest preferences choices.csv"),
    Step("First `score`", "score", {"by": "desk", "assist": "useful=judge"}),
    Step("`score` again", "score", sql="from verdicts"),
    Step("`leaderboard`", "leaderboard", sql="from leaderboard"),
    Step("`leaderboard scorers`", "leaderboard scorers", sql="from scorer_leaderboard"),
    Step("`leaderboard --by`", "leaderboard", {"by": "desk"}, "from slice_leaderboard"),
    Step("`compare`", "compare long short"),
    Step(
        "`compare --items`",
        "compare long short",
        {"scorer": "judge", "items": True},
        _LOSSES.format("judge", "long@v1", "short@v1"),
    ),
    Step("`export disagreements`", "export disagreements worst.parquet", sql="from disagreements"),
    Step("`ingest` a version", "ingest summaries next.csv", _ROLES),
    Step("`score` it", "score"),
    Step("`leaderboard trend`", "leaderboard trend", sql="from system_trend"),
    Step("`gate`", "gate prod prod@previous", {"scorer": "judge", "margin": 0.1}),
    Step("`grade --dry-run`", "grade faithfulness", _UNASKED),
    Step("`judge --export`", "judge summaries", {"criteria": "tone", "export": "sheet.xlsx"}),
    Step("`report`", "report"),
    Step("`status`", "status"),
    Step("`check`", "check"),
    Step("`export inputs`", "export inputs backup"),
    Step("`summarize`", "summarize", {"theta": "lexrank", "optimizer": "greedy", "budget": 40}),
    Step("`remove system`", "remove system terse", {"yes": True}),
]
OF_ARTICLES = [
    Step("`ingest articles`", "ingest articles articles.csv"),
    Step("`ingest vectors`", "ingest vectors vectors.npy", {"ids": "ids.txt", "name": "given"}),
    Step("`ingest queries`", "ingest queries queries.csv"),
    Step("`ingest relevance`", "ingest relevance relevance.csv"),
    Step("`ingest run`", "ingest run run.csv", {"name": "engine"}),
    Step("`ingest clicks`", "ingest clicks clicks.csv"),
    Step("`embed tfidf`", "embed tfidf", {"dim": 128, "name": "tfidf"}),
    Step("`embed shrink`", "embed shrink", {"from": "tfidf", "precision": "int8", "name": "int8"}),
    Step("`embed fuse`", "embed fuse", {"from": ["tfidf", "engine"], "name": "hybrid"}),
    Step("First `score`", "score"),
    Step("`leaderboard vectors`", "leaderboard vectors", sql="from vector_leaderboard"),
    Step("`compare`", "compare tfidf int8"),
    Step(
        "`compare --items`",
        "compare tfidf bm25",
        {"metric": "search_ndcg", "items": True},
        _LOSSES.format("search_ndcg", "tfidf", "bm25"),
    ),
    Step("`gate`", "gate int8 tfidf", {"margin": 0.01}),
    Step("`neighbors`", "neighbors a7", sql="from neighbors('a7')"),
    Step("`neighbors --text`", "neighbors", {"text": "cocoa harvest"}),
    Step("`audit`", "audit", sql="from duplicates"),
    Step("`judge --export`", "judge relevance", {"export": "sheet.xlsx", "limit": 500}),
    Step("`report`", "report"),
    Step("`export run`", "export run found.trec", {"name": "hybrid"}),
    Step("`export vectors`", "export vectors small.npy", {"name": "int8"}),
    Step("`export model`", "export model model", {"name": "tfidf"}),
    Step("`remove article`", "remove article a7", {"yes": True}),
]


def by_command(step: Step) -> None:
    command = [sys.executable, "-P", "-m", "evalstore", *step.words.split()]
    for name, value in step.options.items():
        command.append(f"--{name.replace('_', '-')}")
        if value is not True:
            command.append(",".join(value) if isinstance(value, list) else str(value))
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode not in _DECIDED:
        raise RuntimeError(f"{step.words}: {ended.stderr}")


def in_python(step: Step) -> None:
    verb, *operands = step.words.split()
    store = Store(quiet=True)
    getattr(store, verb)(*operands, **step.options)
    if store.progress.failures:
        raise RuntimeError(f"{step.words} had jobs that failed.")


def in_sql(query: str) -> None:
    with duckdb.connect("evalstore.duckdb", read_only=True) as connection:
        connection.sql(query).to_arrow_table()


def measured(
    steps: Sequence[Step], write_inputs: Writer, size: int, run: Callable[[Step], None]
) -> list[tuple[float, float | None]]:
    """Each step's seconds, and then those of its query."""
    times = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(Path(folder), size)
        for step in steps:
            seconds, _ = timed(partial(run, step))
            query_seconds = timed(partial(in_sql, step.sql))[0] if step.sql else None
            times.append((seconds, query_seconds))
    return times


def print_table(title: str, steps: Sequence[Step], write: Writer, sizes: Sequence[int]) -> None:
    measured(steps, write, sizes[0], in_python)  # This loads the libraries.
    commands = [measured(steps, write, size, by_command) for size in sizes]
    calls = [measured(steps, write, size, in_python) for size in sizes]
    print(f"\n| {title} | Command | Python | SQL |\n|---|---|---|---|")
    for number, step in enumerate(steps):
        cells = [
            _cell([times[number][0] for times in commands]),
            _cell([times[number][0] for times in calls]),
            _cell([times[number][1] for times in calls]),
        ]
        print(f"| {step.label} | {' | '.join(cells)} |", flush=True)


def _cell(times: Sequence[float | None]) -> str:
    return " / ".join(f"{t:.2f}" if t < 1 else f"{t:.1f}" for t in times if t is not None)


if __name__ == "__main__":
    data = Path(os.environ["EVALSTORE_TEST_DATA"]).resolve()
    rows = " / ".join(f"{4 * topics:,}" for topics in TOPICS)
    print_table(f"{rows} summaries", OF_SUMMARIES, partial(newsroom.write_summaries, data), TOPICS)
    articles = " / ".join(f"{count:,}" for count in ARTICLES)
    print_table(
        f"{articles} articles", OF_ARTICLES, partial(newsroom.write_articles, data), ARTICLES
    )
