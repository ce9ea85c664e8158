"""`gate`."""

import os
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore.cli import decisions
from evalstore.cli.options import (
    Board,
    By,
    Criteria,
    Level,
    Metrics,
    Names,
    option,
    split,
    with_store,
)
from evalstore.cli.printing import print_rows, say, tell

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstore.api import ArrowStore
    from evalstore.verdicts.decision import Decision


class GateFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"
    junit = "junit"


@with_store()
def gate(
    store: "ArrowStore",
    candidate: Annotated[str, typer.Argument(help="A system, vector set or scorer.")],
    baseline: Annotated[
        str | None, typer.Argument(help="The one that it would replace. A bar needs none.")
    ] = None,
    margin: Annotated[
        Names,
        option(
            "The drop that you can accept, in the metric's own unit; else those that score keeps.",
            metavar="M|RANKING=M",
        ),
    ] = None,
    at_least: Annotated[Names, option("A bar to stay above.", metavar="RANKING=V")] = None,
    at_most: Annotated[Names, option("A bar to stay below.", metavar="RANKING=V")] = None,
    metric: Metrics = None,
    criterion: Criteria = None,
    level: Level = None,
    by: By = None,
    board: Board = None,
    format: Annotated[GateFormat, option("How to print the decision.")] = GateFormat.table,
) -> None:
    """Decide in CI whether a candidate may replace a baseline.

    Exits with 0 if it is shown to be no worse than the margin, 3 if it is shown to be worse, and 4
    if the evidence cannot tell. It uses the slices that the dataset keeps, unless --by none.
    """
    decision = store.gate(
        candidate,
        baseline,
        margin=split(margin),
        at_least=split(at_least),
        at_most=split(at_most),
        board=board,
        metric=split(metric),
        criterion=split(criterion),
        level=level,
        by=split(by),
    )
    try:
        _print(decision, format)
    except BrokenPipeError:
        # A reader that wanted only the first line must still get the decision's exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    raise typer.Exit(decision.exit_code)


def _print(decision: "Decision[pa.Table]", format: GateFormat) -> None:
    if format == "table":
        say(decisions.as_text(decision))
    elif format in decisions.DOCUMENTS:
        tell(decision.message)
        print(decisions.DOCUMENTS[format](decision))
    else:
        tell(decisions.as_text(decision))
        print_rows(decision.checks, format)
    sys.stdout.flush()
