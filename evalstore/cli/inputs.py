"""`ingest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore.cli import signals
from evalstore.cli.options import Names, option, pairs, split, with_store

if TYPE_CHECKING:
    from evalstore.api import ArrowStore

_KINDS = (
    "articles, summaries, references, judgments, scores, similarities, vectors; or a public "
    "layout: livedoor, summeval, tac."
)


@with_store()
def ingest(
    store: "ArrowStore",
    kind: Annotated[str, typer.Argument(help=_KINDS)],
    paths: Annotated[list[str], typer.Argument(help="Files or folders; - is standard input.")],
    replace: Annotated[bool, option("Overwrite rows that have changed.", "--replace")] = False,
    dry_run: Annotated[bool, option("Check and count, but store nothing.", "--dry-run")] = False,
    language: Annotated[str | None, option("Such as ja or en; by default from the script.")] = None,
    name: Annotated[str | None, option("The vector set that these vectors form.")] = None,
    ids: Annotated[Path | None, option("The article id of each row of a .npy, one a line.")] = None,
    rater: Annotated[str | None, option("Who gave the ratings that name no rater.")] = None,
    lower_is_better: Annotated[
        Names, option("A scorer where less is better.", metavar="NAME")
    ] = None,
    higher_is_better: Annotated[Names, option("Undo --lower-is-better.", metavar="NAME")] = None,
    column: Annotated[Names, option("Map a column, as in body=本文.", metavar="OURS=YOURS")] = None,
    columns: Annotated[str | None, option("The columns of a file with no header: a,b,c.")] = None,
    encoding: Annotated[str | None, option("Such as cp932 or utf-16; by default UTF-8.")] = None,
    delimiter: Annotated[str | None, option("One character, or tab.")] = None,
    quotechar: Annotated[str | None, option("One character, or none.")] = None,
    sheet: Annotated[str | None, option("The sheet of a workbook.")] = None,
    date_format: Annotated[str | None, option("Such as %d/%m/%Y; or unix, unix-ms, excel.")] = None,
    decimal: Annotated[str | None, option("The decimal mark: . or ,")] = None,
    format: Annotated[
        str | None, option("csv, tsv, json, jsonl, parquet, xlsx or npy, if the name does not say.")
    ] = None,
) -> None:
    """Check rows and store them, all or nothing."""
    from evalstore.cli.printing import say

    store.on_commit(signals.committing)
    counts = store.ingest(
        kind,
        *paths,
        name=name,
        replace=replace,
        dry_run=dry_run,
        language=language,
        lower_is_better=split(lower_is_better),
        higher_is_better=split(higher_is_better),
        column=pairs(column, "--column"),
        columns=None if columns is None else columns.split(","),
        encoding=encoding,
        delimiter=delimiter,
        quotechar=quotechar,
        sheet=sheet,
        date_format=date_format,
        decimal=decimal,
        format=format,
        ids=ids,
        rater=rater,
    )
    for row in counts.to_pylist():
        changes = [f"{row[n]:,} {n}" for n in ("added", "replaced", "unchanged") if row[n]]
        say(f"{row['dataset']}: {row['kind']}: {', '.join(changes)}" + " (dry run)" * dry_run)
