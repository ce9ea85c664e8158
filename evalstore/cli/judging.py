"""`judge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore.cli.options import Names, option, split, with_store

if TYPE_CHECKING:
    from evalstore.api import ArrowStore


@with_store("jobs")
def judge(
    store: "ArrowStore",
    task: Annotated[
        str | None, typer.Argument(help="similarity or summaries, if the dataset allows both.")
    ] = None,
    criteria: Annotated[
        Names,
        option("What to rate summaries on.", "--criteria", "--criterion", metavar="LIST"),
    ] = None,
    scale: Annotated[
        str | None, option("By default 0-4 for similarity and 1-5 for summaries.")
    ] = None,
    limit: Annotated[int, option("How many queries or topics to have rated in all.")] = 50,
    overlap: Annotated[int, option("How many raters should rate each item.")] = 1,
    rater: Annotated[str | None, option("Who rates; else the page asks.", metavar="NAME")] = None,
    export: Annotated[
        Path | None, option("Write the tasks to an .xlsx or .csv file instead.", metavar="PATH")
    ] = None,
    host: Annotated[str, option("Beyond loopback, the page needs a token.")] = "127.0.0.1",
    port: Annotated[int, option("0 picks a free one.")] = 8741,
) -> None:
    """Collect ratings on a blind local page."""
    store.judge(
        task,
        criteria=split(criteria),
        scale=scale,
        limit=limit,
        overlap=overlap,
        rater=rater,
        export=export,
        host=host,
        port=port,
    )
