"""The commands that look after a store."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalstore import workflows
from evalstore.cli import signals
from evalstore.cli.options import BaseUrl, Format, Output, Remote, option, with_store
from evalstore.cli.printing import print_rows, say, tell

if TYPE_CHECKING:
    from evalstore.api import ArrowStore

_TARGETS = (
    "dataset, article, vector-set, run, metric, system, scorer, criterion, rater, label; or, with "
    "no name, duplicates, references, preferences, similarities, queries, relevance, related, "
    "clicks or rules."
)


@with_store()
def status(store: "ArrowStore", format: Output = Format.table) -> None:
    """Show what is stored and what is outdated."""
    print_rows(store.status(), format)


@with_store()
def export(
    store: "ArrowStore",
    what: Annotated[
        str, typer.Argument(help="inputs (all, to a folder), a kind of input, a view, or model.")
    ],
    path: Annotated[
        Path,
        typer.Argument(help="Ends in .parquet, .jsonl, .csv, .xlsx, .md, .tex, .npy or .trec."),
    ],
    name: Annotated[str | None, option("Whose vectors, run or model.")] = None,
    format: Annotated[str, option("For inputs: parquet or jsonl. For vectors: npy.")] = "parquet",
    force: Annotated[bool, option("Overwrite files that exist.", "--force")] = False,
    remote: Remote = False,
    base_url: BaseUrl = None,
) -> None:
    """Write inputs or a board to files, or a winner's results, vectors or model."""
    files = store.export(
        what, path, name=name, format=format, force=force, remote=remote, base_url=base_url
    )
    for file in files.to_pylist():
        say(f"{file['path']}: {file['holds']}" + (f" of {file['name']}" if file["name"] else ""))


@with_store()
def remove(
    store: "ArrowStore",
    what: Annotated[str, typer.Argument(help=_TARGETS)],
    names: Annotated[list[str] | None, typer.Argument(help="One or more names or ids.")] = None,
    yes: Annotated[bool, option("Delete ratings without asking.", "--yes", "-y")] = False,
    dry_run: Annotated[bool, option("Only say what would go.", "--dry-run")] = False,
) -> None:
    """Delete a thing and what depends on it."""
    counts = {r["rows"]: r["count"] for r in store.remove(what, names, dry_run=True).to_pylist()}
    listing = ", ".join(f"{rows} ({count:,})" for rows, count in counts.items()) or "nothing"
    if dry_run:
        say(f"This would remove: {listing}.")
        return
    if not yes and counts.keys() & workflows.remove.RATINGS:
        tell(f"This would remove: {listing}.")
        if sys.stdin.isatty():
            yes = typer.confirm(
                "The store may be the ratings' only copy. Go on?", abort=True, err=True
            )
    store.on_commit(signals.committing)
    store.remove(what, names, yes=yes)
    say(f"Removed: {listing}.")
    if counts and what != "dataset":
        tell("Results that depended on them are unranked until evalstore score renews them.")


@with_store()
def check(
    store: "ArrowStore",
    repair: Annotated[
        bool, option("Accept edited inputs, and forget their results.", "--repair")
    ] = False,
    format: Output = Format.table,
) -> None:
    """Verify the store's digests and references."""
    problems = store.check(repair=repair)
    if problems.num_rows or format != "table":
        print_rows(problems, format)
    else:
        say("The store is whole: all digests and references agree.")
    if problems.num_rows:
        tell("The store was edited outside evalstore. Undo that, or accept it with --repair.")
        raise typer.Exit(1)
