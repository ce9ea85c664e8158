"""evalstore and its peers, side by side in one run.

EVALSTORE_TEST_DATA=<folder of public data> python -m benchmarks [NAME ...]
"""

import os
import sys
from importlib import import_module
from pathlib import Path

BENCHMARKS = (
    "metrics",
    "silhouette",
    "summaries",
    "commands",
    "many_scorers",
    "livedoor",
    "weekly",
    "twenty_rows",
    "versions",
    "verdicts",
    "pages",
    "search",
    "runs",
    "grading",
    "growth",
    "millions",
    "large_inputs",
    "long_articles",
)

if __name__ == "__main__":
    names = sys.argv[1:] or BENCHMARKS
    if not set(names) <= set(BENCHMARKS) or not os.environ.get("EVALSTORE_TEST_DATA"):
        sys.exit(f"{__doc__}\nNames: {', '.join(BENCHMARKS)}")
    print("| Work | evalstore | Peer | Its time | Ratio | Remarks |\n|---|---|---|---|---|---|")
    for name in names:
        for row in import_module(f"benchmarks.{name}").run(Path(os.environ["EVALSTORE_TEST_DATA"])):
            print(row.markdown(), flush=True)
