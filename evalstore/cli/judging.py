"""`judge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore.cli.options import HigherIsBetter, LowerIsBetter, Names, option, split, with_store

if TYPE_CHECKING:
    from evalstore.api import ArrowStore


@with_store("jobs")
def judge(
    store: "ArrowStore",
    task: Annotated[
        str | None, typer.Argument(help="similarity, relevance, summaries or preferences.")
    ] = None,
    criteria: Annotated[
        Names,
        option("What to rate summaries on.", "--criteria", "--criterion", metavar="LIST"),
    ] = None,
    scale: Annotated[
        str | None, option("Such as 1-5 or pass/fail. At first 0-4 for similarity, else 1-5.")
    ] = None,
    lower_is_better: LowerIsBetter = None,
    higher_is_better: HigherIsBetter = None,
    vector_set: Annotated[
        Names, option("Only what these sets or runs find.", metavar="LIST")
    ] = None,
    system: Annotated[Names, option("Only these systems' summaries.", metavar="LIST")] = None,
    limit: Annotated[
        int | None,
        option("How many queries or topics in all. At first 50; for relevance, all pairs."),
    ] = None,
    overlap: Annotated[int | None, option("How many raters for each item. At first 1.")] = None,
    rater: Annotated[str | None, option("Who rates; else the page asks.", metavar="NAME")] = None,
    export: Annotated[
        Path | None, option("Write the tasks to an .xlsx or .csv file instead.", metavar="PATH")
    ] = None,
    deal: Annotated[
        Names, option("Export a sheet for each of these raters.", metavar="LIST")
    ] = None,
    host: Annotated[str, option("Beyond loopback, the page needs a token.")] = "127.0.0.1",
    port: Annotated[int, option("0 picks a free one.")] = 8741,
) -> None:
    """Collect ratings on a blind local page."""
    store.judge(
        task,
        criteria=split(criteria),
        scale=scale,
        lower_is_better=split(lower_is_better),
        higher_is_better=split(higher_is_better),
        vector_set=split(vector_set),
        system=split(system),
        deal=split(deal),
        limit=limit,
        overlap=overlap,
        rater=rater,
        export=export,
        host=host,
        port=port,
    )
