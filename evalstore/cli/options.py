"""The options that commands share."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from evalstore.api import ArrowStore


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


def option(help: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=help, **settings)


DEFAULT_DB = Path("evalstore.duckdb")
DEFAULT_WAIT = 60.0

Db = Annotated[Path, option("The store's file.", envvar="EVALSTORE_DB", metavar="PATH")]
Dataset = Annotated[str | None, option("The dataset to use.", metavar="NAME")]
Output = Annotated[Format, option("How to print rows.")]
Wait = Annotated[
    float,
    option(
        "Seconds to wait while another process holds the store.", envvar="EVALSTORE_WAIT", min=0
    ),
]
Jobs = Annotated[int | None, option("Cores to use; by default all.", min=1)]
Scheduler = Annotated[str | None, option("Run jobs on this Dask scheduler.", metavar="ADDRESS")]
Names = list[str] | None


def open_store(
    db: Path,
    dataset: str | None,
    wait: float,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> "ArrowStore":
    from evalstore.api import ArrowStore

    return ArrowStore(db, dataset=dataset, wait=wait, jobs=jobs, scheduler=scheduler)


def split(given: Names | str) -> list[str]:
    """The items of an option that may be repeated, a comma list, or both."""
    lists = [given] if isinstance(given, str) else given or []
    rows = csv.reader([" ".join(items.splitlines()) for items in lists], skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]


def pairs(given: Names, flag: str) -> dict[str, str]:
    for item in given or []:
        if "=" not in item:
            raise typer.BadParameter(f"write it as NAME=VALUE, not {item!r}", param_hint=flag)
    return dict(item.split("=", 1) for item in given or [])
