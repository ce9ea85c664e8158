"""`ingest`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore.cli import signals
from evalstore.cli.options import Names, option, pairs, split, with_store
from evalstore.cli.printing import say

if TYPE_CHECKING:
    from evalstore.api import ArrowStore

_KINDS = (
    "articles, summaries, references, judgments, preferences, criteria, scores, rules, labels, "
    "similarities, queries, relevance, run, related, clicks, vectors, replies, settings, pools; "
    "another tool's results: inspect, promptfoo; or a public layout: beir, livedoor, summeval, tac."
)


# The groups of the help.
_summaries = partial(option, rich_help_panel="Summaries: what else their table holds")
_role = partial(_summaries, metavar="[NAME=]COLUMN,…")
_ratings = partial(option, rich_help_panel="Ratings and scores")
_preferences = partial(option, rich_help_panel="Preferences")
_articles = partial(option, rich_help_panel="Articles and other texts")
_vectors = partial(option, rich_help_panel="Vectors and search")
_file = partial(option, rich_help_panel="Any file: how it is written")
_stored = partial(option, rich_help_panel="Rows that are stored already")


@with_store()
def ingest(
    store: "ArrowStore",
    kind: Annotated[str, typer.Argument(help=_KINDS)],
    paths: Annotated[list[str], typer.Argument(help="Files or folders; - is standard input.")],
    source: Annotated[Names, _role("The article that was summarised.")] = None,
    reference: Annotated[Names, _role("Reference summaries.")] = None,
    judgment: Annotated[Names, _role("Ratings by people.")] = None,
    score: Annotated[Names, _role("Values of an automatic scorer.")] = None,
    explanation: Annotated[Names, _role("A scorer's reasons.", metavar="SCORER=COLUMN,…")] = None,
    cost: Annotated[Names, _role("Money, time or size.")] = None,
    keep: Annotated[Names, _role("Labels of an article or topic.")] = None,
    system: Annotated[str | None, _summaries("The system of the rows that name none.")] = None,
    version: Annotated[
        str | None, _summaries("These rows are one version of their system.", metavar="NAME")
    ] = None,
    rater: Annotated[str | None, _ratings("Who gave the ratings that name no rater.")] = None,
    scale: Annotated[Names, _ratings("Their scale.", metavar="[NAME=]1-5")] = None,
    values: Annotated[
        Names, _ratings("What words among them stand for.", metavar="WORD=NUMBER,…")
    ] = None,
    lower_is_better: Annotated[
        Names, _ratings("A scorer or criterion where less is better.", metavar="NAME")
    ] = None,
    higher_is_better: Annotated[
        Names, _ratings("A scorer or criterion where more is better.", metavar="NAME")
    ] = None,
    winner: Annotated[
        Names, _preferences("What a word for the winner means.", metavar="WORD=a|b|tie")
    ] = None,
    judge: Annotated[
        str | None, _preferences("A model made them: the scorer NAME.", metavar="NAME")
    ] = None,
    language: Annotated[
        str | None, _articles("Such as ja or en; by default from each text.")
    ] = None,
    markup: Annotated[
        str | None, _articles("Of HTML and reasoning blocks.", metavar="strip|keep")
    ] = None,
    separator: Annotated[str | None, _articles("What stands between tags, or none.")] = None,
    name: Annotated[str | None, _vectors("The name of the vector set or the run.")] = None,
    ids: Annotated[Path | None, _vectors("The id of each row of a .npy, one a line.")] = None,
    of: Annotated[str | None, _vectors("Vectors of articles (the default) or queries.")] = None,
    precision: Annotated[
        str | None, _vectors("float32, float16, int8, or binary for packed bits.")
    ] = None,
    labels: Annotated[
        str | None, _vectors("For beir: which labels; by default test.", "--split")
    ] = None,
    column: Annotated[Names, _file("Map a column, as in body=本文.", metavar="OURS=YOURS")] = None,
    columns: Annotated[str | None, _file("The columns of a file with no header: a,b,c.")] = None,
    where: Annotated[Names, _file("Take only such rows.", metavar="COLUMN=VALUE")] = None,
    missing: Annotated[
        Names, _file("A word that stands for no value, such as NA.", metavar="WORD")
    ] = None,
    skip_bad_rows: Annotated[
        bool, _file("Store the good rows, and count the rest.", "--skip-bad-rows")
    ] = False,
    encoding: Annotated[str | None, _file("Such as cp932 or utf-16; by default UTF-8.")] = None,
    delimiter: Annotated[str | None, _file("One character, or tab.")] = None,
    quotechar: Annotated[str | None, _file("One character, or none.")] = None,
    sheet: Annotated[str | None, _file("The sheet of a workbook.")] = None,
    date_format: Annotated[str | None, _file("Such as %d/%m/%Y; or unix, unix-ms, excel.")] = None,
    decimal: Annotated[str | None, _file("The decimal mark: . or ,")] = None,
    format: Annotated[
        str | None, _file("csv, tsv, json, jsonl, parquet, xlsx or npy, if the name does not say.")
    ] = None,
    replace: Annotated[bool, _stored("Overwrite rows that have changed.", "--replace")] = False,
    patch: Annotated[
        bool, _stored("Overwrite these summaries, and keep the system's others.", "--patch")
    ] = False,
    prune: Annotated[
        bool, _stored("Remove the stored articles or rules that these files lack.", "--prune")
    ] = False,
    keep_ratings: Annotated[
        bool, _stored("Changed texts are corrections: their ratings hold.", "--keep-ratings")
    ] = False,
    dry_run: Annotated[bool, option("Check and count, but store nothing.", "--dry-run")] = False,
) -> None:
    """Check rows and store them, all or nothing."""
    store.on_commit(signals.committing)
    counts = store.ingest(
        kind,
        *paths,
        name=name,
        replace=replace,
        patch=patch,
        prune=prune,
        keep_ratings=keep_ratings,
        dry_run=dry_run,
        where=where,
        skip_bad_rows=skip_bad_rows,
        source=split(source),
        reference=split(reference),
        judgment=split(judgment),
        score=split(score),
        explanation=split(explanation),
        cost=split(cost),
        keep=split(keep),
        system=system,
        version=version,
        scale=split(scale),
        values=split(values),
        winner=split(winner),
        language=language,
        markup=markup,
        separator=separator,
        missing=split(missing) or None,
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
        of=of,
        precision=precision,
        split=labels,
        rater=rater,
        judge=judge,
    )
    for row in counts.to_pylist():
        changes = [f"{row[n]:,} {n}" for n in ("added", "replaced", "unchanged") if row[n]]
        outcome = ", ".join(changes) or "nothing new"
        if dry_run:
            outcome += " (dry run)"
        say(f"{row['dataset']}: {row['kind']}: {outcome}")
