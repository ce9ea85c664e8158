"""The commands that read results."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore.cli.options import Format, Names, Output, option, split, with_store
from evalstore.errors import UsageError

if TYPE_CHECKING:
    from evalstore.api import ArrowStore


class Board(StrEnum):
    vectors = "vectors"
    scorers = "scorers"
    systems = "systems"
    metrics = "metrics"
    raters = "raters"


@with_store()
def leaderboard(
    store: "ArrowStore",
    board: Annotated[
        Board | None, typer.Argument(help="By default, the headline rankings.")
    ] = None,
    metric: Annotated[Names, option("Only these vector metrics.", metavar="LIST")] = None,
    scorer: Annotated[Names, option("Only these scorers.", metavar="LIST")] = None,
    criterion: Annotated[Names, option("Only these criteria.", metavar="LIST")] = None,
    level: Annotated[
        Names, option("summary (the default), system, global or all.", metavar="LIST")
    ] = None,
    measure: Annotated[
        Names, option("spearman (the default), others or all.", metavar="LIST")
    ] = None,
    format: Output = Format.table,
) -> None:
    """Print a board.

    Entrants of one tier cannot be told from the tier's leader. ci_low and ci_high bound the 95%
    interval.
    """
    from evalstore.cli.printing import print_board
    from evalstore.formats.reading.header import fold_name

    filters = {"metric": split(metric), "scorer": split(scorer), "criterion": split(criterion)}
    filters |= {"level": split(level), "measure": split(measure)}
    filters["criterion"] = list(map(fold_name, filters["criterion"]))
    # The headline view's metrics, such as human:relevance, are on no other board.
    if board is None and any(filters.values()) and ":" not in "".join(filters["metric"]):
        board = Board.vectors if metric else Board.scorers
    for name, headline in (("level", "summary"), ("measure", "spearman")):
        if "all" in filters[name]:
            filters[name] = []
        elif board == Board.scorers and not filters[name]:
            filters[name] = [headline]
    rows = store.leaderboard(board, **filters)  # type: ignore[arg-type]
    if not rows.num_rows and (whole := store.leaderboard(board)).num_rows:
        for name, values in filters.items():
            known = list(dict.fromkeys(filter(None, whole[name].to_pylist()))) if values else []
            if unknown := [value for value in values if value not in known]:
                raise UsageError(
                    f'The board has no {name} "{unknown[0]}". It has {", ".join(known)}.'
                )
    beside = format == "table" and board in (None, Board.scorers)
    print_board(rows, format, raters=store.leaderboard("raters") if beside else None)


@with_store()
def sql(
    store: "ArrowStore",
    query: Annotated[str, typer.Argument(help="One query. SHOW TABLES lists what there is.")],
    format: Output = Format.table,
) -> None:
    """Run a read-only SQL query. --dataset keeps that dataset's rows of the result."""
    from evalstore.cli.printing import print_rows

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
    metric: Annotated[
        Names,
        option(
            "The vector metrics, measures or scorers to compare by.",
            *("--metric", "--measure", "--scorer"),
            metavar="LIST",
        ),
    ] = None,
    level: Annotated[str, option("For scorers: summary, system or global.")] = "summary",
    board: Annotated[
        str | None, option("vectors, scorers or systems, if the names do not say.")
    ] = None,
    format: Output = Format.table,
) -> None:
    """Test whether two entrants really differ."""
    from evalstore.cli.printing import print_rows, tell

    rows = store.compare(a, b, board=board, metric=split(metric), level=level)
    print_rows(rows, format)
    if format == "table":
        tell(
            f"\na = {a}, b = {b}. The test is two-sided, on a − b over its standard error under "
            "paired resampling. Unlike a tier, it is not corrected for other comparisons."
        )


@with_store()
def neighbors(
    store: "ArrowStore",
    id: Annotated[str, typer.Argument(help="An article's id.")],
    k: Annotated[int, option("How many neighbours.", "-k", "--k", min=1)] = 5,
    vector_set: Annotated[Names, option("Only these vector sets.", metavar="LIST")] = None,
    format: Output = Format.table,
) -> None:
    """Show an article's nearest articles, set by set."""
    from evalstore.cli.printing import print_rows, print_side_by_side

    rows = store.neighbors(id, k=k, vector_set=split(vector_set))
    if format == "table":
        print_side_by_side(rows)
    else:
        print_rows(rows, format)


@with_store("jobs")
def report(
    store: "ArrowStore",
    output: Annotated[Path, option("The file to write.", "--output", "-o")] = Path("report.html"),
    audit: Annotated[bool, option("Include the audit, which reads every article.")] = True,
) -> None:
    """Write the results as one HTML file."""
    from evalstore.cli.printing import say

    say(str(store.report(output, audit=audit)))
