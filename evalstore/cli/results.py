"""The commands that read results."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalstore import workflows
from evalstore.cli.boards import print_board, print_board_as
from evalstore.cli.decisions import item_lines
from evalstore.cli.options import (
    BaseUrl,
    Board,
    By,
    Criteria,
    Format,
    Level,
    Metrics,
    Names,
    Output,
    Remote,
    option,
    split,
    with_store,
)
from evalstore.cli.printing import print_rows, print_side_by_side, say, tell
from evalstore.formats.reading.header import fold_name

if TYPE_CHECKING:
    from evalstore.api import ArrowStore


@with_store()
def leaderboard(
    store: "ArrowStore",
    board: Annotated[
        str | None,
        typer.Argument(help="vectors, scorers, systems, trend, metrics or raters; else headlines."),
    ] = None,
    metric: Annotated[Names, option("Only these vector metrics.", metavar="LIST")] = None,
    scorer: Annotated[Names, option("Only these scorers.", metavar="LIST")] = None,
    criterion: Annotated[Names, option("Only these criteria.", metavar="LIST")] = None,
    level: Annotated[
        Names, option("summary, system, global, within or all.", metavar="LIST")
    ] = None,
    measure: Annotated[
        Names, option("spearman (the default), others or all.", metavar="LIST")
    ] = None,
    by: By = None,
    format: Output = Format.table,
) -> None:
    """Print a board.

    Entrants of one tier cannot be told from the tier's leader. ci_low and ci_high bound the 95%
    interval.
    """
    filters = {"metric": split(metric), "scorer": split(scorer), "criterion": split(criterion)}
    filters |= {"level": split(level), "measure": split(measure)}
    filters["criterion"] = list(map(fold_name, filters["criterion"]))
    # The headline view's metrics, such as human:relevance, are on no other board.
    if board is None and metric and not by and ":" not in "".join(filters["metric"]):
        board = "vectors"
    usual = {
        name: [workflows.leaderboard.USUAL]
        for name in ("level", "measure")
        if not (filters[name] or by)
    }
    read: Callable[..., Any] = store.records if format == "table" else store.leaderboard
    rows = read(board, by=split(by), **filters | usual)
    if format == "table":
        print_board(store, rows)
    else:
        print_board_as(rows, format)


@with_store()
def sql(
    store: "ArrowStore",
    query: Annotated[str, typer.Argument(help="One query. SHOW TABLES lists what there is.")],
    format: Output = Format.table,
) -> None:
    """Run a read-only SQL query. --dataset keeps that dataset's rows of the result."""
    rows = store.sql(query)
    if store.dataset is not None:
        if "dataset" not in rows.column_names:
            raise typer.BadParameter(
                "the result has no dataset column; filter in the query", param_hint="--dataset"
            )
        kept = [name == store.dataset for name in rows["dataset"].to_pylist()]
        rows = rows.filter(kept) if kept else rows
    print_rows(rows, format)


@with_store()
def compare(
    store: "ArrowStore",
    a: Annotated[str, typer.Argument(help="A vector set, scorer or system.")],
    b: Annotated[str, typer.Argument(help="Another of the same kind.")],
    metric: Metrics = None,
    criterion: Criteria = None,
    level: Level = None,
    by: By = None,
    board: Board = None,
    items: Annotated[
        bool, option("List every item with its texts, a's largest losses first.", "--items")
    ] = False,
    format: Output = Format.table,
) -> None:
    """Test whether two entrants really differ."""
    rows = store.compare(
        a,
        b,
        board=board,
        metric=split(metric),
        criterion=split(criterion),
        level=level,
        by=split(by),
        items=items,
    )
    if format != "table":
        print_rows(rows, format)
        return
    if items:
        _print_items(rows.to_pylist(), (a, b))
        return
    places = [
        n for n in ("metric", "within", "sliced_by", "slice") if rows[n].null_count < len(rows)
    ]
    print_rows(rows.select(places + rows.column_names[2:-3]), format)
    of_slices = ", but the verdicts on slices are, for their number" if by else ""
    tell(
        f"\na = {a}, b = {b}. The test is two-sided, on a − b. Unlike a tier, it is not corrected "
        f"for other comparisons{of_slices}."
    )
    for note in filter(None, rows["note"].unique().to_pylist()):
        about = dict.fromkeys(row["metric"] for row in rows.to_pylist() if row["note"] == note)
        tell(f"{', '.join(about)}: {note}.")


def _print_items(rows: list[dict[str, Any]], names: tuple[str, str]) -> None:
    for ranking, group in groupby(rows, itemgetter("metric", "within")):
        items = list(group)
        losses = [row["loss"] for row in items if row["loss"] is not None]
        lost, won = sum(loss > 0 for loss in losses), sum(loss < 0 for loss in losses)
        say(
            f"On {':'.join(filter(None, ranking))}, {names[0]} loses {lost:,} items to {names[1]}, "
            f"wins {won:,} and ties {len(losses) - lost - won:,}:"
        )
        for row in items:
            say("\n".join(item_lines(row, names)))
        say("")


@with_store()
def neighbors(
    store: "ArrowStore",
    id: Annotated[str | None, typer.Argument(help="An article's id.")] = None,
    text: Annotated[str | None, option("A new query, in place of an id.", metavar="QUERY")] = None,
    k: Annotated[int, option("How many neighbours.", "-k", "--k", min=1)] = 5,
    vector_set: Annotated[Names, option("Only these vector sets.", metavar="LIST")] = None,
    remote: Remote = False,
    base_url: BaseUrl = None,
    format: Output = Format.table,
) -> None:
    """Show an article's nearest articles, or what each entrant finds for a query."""
    rows = store.neighbors(
        id, text=text, k=k, vector_set=split(vector_set), remote=remote, base_url=base_url
    )
    if format == "table":
        print_side_by_side(rows)
    else:
        print_rows(rows, format)


@with_store("jobs")
def report(
    store: "ArrowStore",
    output: Annotated[Path, option("The file to write.", "--output", "-o")] = Path("report.html"),
    audit: Annotated[bool, option("Include the audit, which reads every article.")] = True,
    language: Annotated[str, option("en or ja.")] = "en",
) -> None:
    """Write the results as one HTML file."""
    say(str(store.report(output, audit=audit, language=language)))
