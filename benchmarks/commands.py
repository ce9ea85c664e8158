"""How long a user waits for the everyday commands, beside release 0.1.0 with the same libraries."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from uv import find_uv_bin

from benchmarks.harness import Row, timed, timed_command
from evalstore import Store
from evalstore.workflows.demo import EXAMPLES

ROOT, RELEASED = Path(__file__).parents[1], "85ff4ca"
KINDS = ("articles", "summaries", "references", "judgments")


def run(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, theirs = (
            everyday(python, data, folder / side)
            for side, python in (("ours", sys.executable), ("theirs", released(folder / "venv")))
        )
        few, many = (idle_score(folder / f"{n}.duckdb", n) for n in (3, 30))
    return [
        *(Row(work, seconds, "0.1.0", theirs[work]) for work, seconds in ours.items()),
        Row("A second `score` of 30 small datasets", many, "The same of 3", few),
    ]


def released(folder: Path) -> Path:
    uv, python = find_uv_bin(), folder / "bin/python"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    options = ["--quiet", "--compile-bytecode", "--constraint", ROOT / "requirements-dev.txt"]
    source = f"git+{ROOT.as_uri()}@{RELEASED}"
    subprocess.run([uv, "pip", "install", "--python", python, *options, source], check=True)
    return python


def command(python: object, *arguments: object) -> list[str]:
    """-P keeps the working directory's own evalstore off the path."""
    return list(map(str, [python, "-P", "-m", "evalstore", *arguments]))


def shortest(python: object, *arguments: object, repeats: int = 5) -> float:
    call = partial(subprocess.run, command(python, *arguments), check=True, capture_output=True)
    return timed(call, repeats)[0]


def everyday(python: object, data: Path, folder: Path) -> dict[str, float]:
    folder.mkdir()
    store = ("--db", folder / "summeval.duckdb")
    for kind in KINDS:
        timed_command(command(python, "ingest", kind, data / "summeval" / f"{kind}.csv", *store))
    return {
        "A default `score` of SummEval": shortest(python, "score", *store, repeats=1),
        "A second `score` of it": shortest(python, "score", *store),
        "`leaderboard`": shortest(python, "leaderboard", *store),
        "`--help`": shortest(python, "--help"),
        "`demo`": min(shortest(python, "demo", "--db", folder / name, repeats=1) for name in "ab"),
    }


def idle_score(path: Path, datasets: int) -> float:
    store = Store(path, quiet=True)
    for number in range(datasets):
        for kind in KINDS:
            store.ingest(kind, EXAMPLES / "briefs-en" / f"{kind}.csv", dataset=f"week-{number}")
    store.score()
    return shortest(sys.executable, "score", "--db", path)
