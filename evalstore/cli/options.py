"""The options that commands share."""

import csv
import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import evalstore


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"


def option(help: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=help, **settings)


Output = Annotated[Format, option("How to print rows.")]
Names = list[str] | None
By = Annotated[
    Names, option("Slice by kept columns, category, language, month or week.", metavar="LIST")
]
Metrics = Annotated[
    Names,
    option(
        "The vector metrics, measures or scorers to compare by.",
        *("--metric", "--measure", "--scorer"),
        metavar="LIST",
    ),
]
Criteria = Annotated[Names, option("Only these criteria.", metavar="LIST")]
Level = Annotated[str | None, option("For scorers: summary, system, global or within.")]
Board = Annotated[str | None, option("vectors, scorers or systems, if the names do not say.")]
Remote = Annotated[bool, option("Allow texts to be sent to the endpoint.", "--remote")]
BaseUrl = Annotated[
    str | None, option("The endpoint; else OPENAI_BASE_URL, else OpenAI's.", metavar="ADDRESS")
]
Concurrency = Annotated[int | None, option("Requests at once; by default 8.")]
Timeout = Annotated[float | None, option("Seconds to wait for an answer; by default 120.")]
DryRun = Annotated[bool, option("Only count the calls and tokens.", "--dry-run")]
Device = Annotated[str | None, option("Where a neural model runs: cpu, cuda, cuda:1, mps.")]
LowerIsBetter = Annotated[Names, option("A criterion where less is better.", metavar="NAME")]
HigherIsBetter = Annotated[Names, option("A criterion where more is better.", metavar="NAME")]
_WAIT = "Seconds to wait while another process holds the store."
# name -> (its type, its option, its default)
_OF_THE_STORE: dict[str, tuple[Any, Any, Any]] = {
    "jobs": (int | None, option("Cores to use; by default all.", min=1), None),
    "scheduler": (str | None, option("Run jobs on this Dask scheduler.", metavar="ADDRESS"), None),
    "dataset": (str | None, option("The dataset to use.", metavar="NAME"), None),
    "db": (
        Path,
        option("The store's file.", envvar="EVALSTORE_DB", metavar="PATH"),
        "evalstore.duckdb",
    ),
    "wait": (float, option(_WAIT, envvar="EVALSTORE_WAIT", min=0), 60.0),
}
Command = Callable[..., None]


def with_store(*more: str, **defaults: Any) -> Callable[[Command], Command]:
    """Give a command --dataset, --db, --wait and any `more`, and pass it the store they name."""
    names = [*more, "dataset", "db", "wait"]

    def decorate(function: Command) -> Command:
        @functools.wraps(function)
        def command(**given: Any) -> None:
            shared = {name: given.pop(name) for name in names}
            store = evalstore.ArrowStore(shared.pop("db"), **shared)
            with store.lingering():
                function(store, **given)

        parameters = list(inspect.signature(function).parameters.values())[1:]
        for name in names:
            type_, flag, default = _OF_THE_STORE[name]
            declared = {
                "default": defaults.get(name, default),
                "annotation": Annotated[type_, flag],
            }
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, **declared))
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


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
