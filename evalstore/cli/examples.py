"""`demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from evalstore import workflows
from evalstore.cli import decisions
from evalstore.cli.options import Format, Output, option, with_store
from evalstore.cli.printing import exit_on_failure, print_choices, print_rows, say, tell

if TYPE_CHECKING:
    from evalstore.api import ArrowStore
    from evalstore.verdicts.choices import Choice

_SHOWN_ITEMS = 2
_VERSIONS = "prod@v2", "prod@v1"
_GATE: dict[str, Any] = {"scorer": "judge", "margin": 0.2, "at_least": "rule:no-refusal=1"}


@with_store("jobs", db="demo.duckdb")
def demo(
    store: "ArrowStore",
    copy: Annotated[
        Path | None, option("Only copy the examples' files to this new folder.", metavar="FOLDER")
    ] = None,
    format: Output = Format.table,
) -> None:
    """Score the bundled examples in a store of their own."""
    if copy:
        store.demo(copy=copy)
        tell(f"The examples are in {copy}.")
        return
    rows = store.demo()
    if format == "table":
        _print_verdicts(store)
        if workflows.demo.WEEKLY in rows["dataset"].to_pylist():
            _print_gate(store)
    else:
        print_rows(rows, format)
    named = shlex.quote(store.name)
    tell(
        "\nThe examples are model-written and model-labelled, so they are no evidence about any "
        f"method. Next:\n  evalstore leaderboard --db {named}\n  evalstore report --db {named}"
    )
    exit_on_failure(store)


def _print_verdicts(store: "ArrowStore") -> None:
    """One of each kind. The report has the others."""
    first_of_each: dict[str, Choice] = {}
    for choice in store.choices():
        if choice.dataset != workflows.demo.WEEKLY:
            first_of_each.setdefault(choice.board, choice)
    print_choices(list(first_of_each.values()))


def _print_gate(store: "ArrowStore") -> None:
    weekly = workflows.demo.WEEKLY
    decision = store.gate(*_VERSIONS, **_GATE, dataset=weekly)
    command = ["evalstore", "gate", *_VERSIONS]
    for name, value in (_GATE | {"dataset": weekly, "db": store.name}).items():
        command += [f"--{name.replace('_', '-')}", str(value)]
    say(f"\n{weekly} · May the new prompt ship?")
    say(f"$ {shlex.join(command)}")
    say(decision.message)
    for row in decision.items.to_pylist()[:_SHOWN_ITEMS]:
        say("\n".join(decisions.item_lines(row, decision.names)))
