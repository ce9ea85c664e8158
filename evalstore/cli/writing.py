"""`summarize` and `grade`: the commands that write summaries, and that have an LLM judge them."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalstore.cli.options import (
    BaseUrl,
    Concurrency,
    DryRun,
    Format,
    HigherIsBetter,
    LowerIsBetter,
    Names,
    Output,
    Timeout,
    option,
    split,
    with_store,
)
from evalstore.cli.printing import exit_on_failure, print_rows

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstore.api import ArrowStore


class Unit(StrEnum):
    words = "words"
    chars = "chars"


def _by_llm(help: str, *flags: str, **settings: Any) -> Any:
    return option(help, *flags, rich_help_panel="Written by an LLM", **settings)


def _extract(help: str, **settings: Any) -> Any:
    return option(help, rich_help_panel="Extracted from the source", **settings)


@with_store("jobs", "scheduler")
def summarize(
    store: "ArrowStore",
    name: Annotated[
        str | None, option("The system's name; by default MODEL, or THETA-OPTIMIZER.")
    ] = None,
    version: Annotated[
        str | None, option("Make this one version of the system.", metavar="NAME")
    ] = None,
    model: Annotated[str | None, _by_llm("The model, as the endpoint names it.")] = None,
    prompt: Annotated[Path | None, _by_llm("A file of instructions, with {source} in it.")] = None,
    samples: Annotated[int | None, _by_llm("Summaries of each topic; by default 1.")] = None,
    temperature: Annotated[float | None, _by_llm("By default the endpoint's own.")] = None,
    max_tokens: Annotated[int | None, _by_llm("A longer reply is cut off, and fails.")] = None,
    price: Annotated[
        str | None, _by_llm("Dollars for a million tokens, for the cost usd.", metavar="IN,OUT")
    ] = None,
    limit: Annotated[int | None, _by_llm("Make only so many calls, as a trial.")] = None,
    every_article: Annotated[
        bool, _by_llm("Also those that no imported system has.", "--every-article")
    ] = False,
    budget: Annotated[int | None, _extract("The most that a summary may hold.", min=1)] = None,
    theta: Annotated[str | None, _extract("The scorer to maximise, such as icsi or js1.")] = None,
    optimizer: Annotated[
        str | None, _extract("ilp, greedy (the default), genetic; or, with no θ, lead or random.")
    ] = None,
    unit: Annotated[Unit | None, _extract("What the budget counts; by default words.")] = None,
    time_limit: Annotated[float | None, _extract("Seconds for each topic; by default 10.")] = None,
    seed: Annotated[int | None, _extract("For genetic and random; by default 0.")] = None,
    base_url: BaseUrl = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    dry_run: DryRun = False,
    format: Output = Format.table,
) -> None:
    """Write summaries as a new system. --model sends the articles to the endpoint."""
    rows = store.summarize(
        name=name,
        version=version,
        model=model,
        prompt=prompt,
        samples=samples,
        temperature=temperature,
        max_tokens=max_tokens,
        price=price,
        limit=limit,
        every_article=every_article,
        budget=budget,
        theta=theta,
        optimizer=optimizer,
        unit=None if unit is None else unit.value,
        time_limit=time_limit,
        seed=seed,
        base_url=base_url,
        concurrency=concurrency,
        timeout=timeout,
        dry_run=dry_run,
    )
    print_rows(rows, format)
    exit_on_failure(store, _next_step(rows, dry_run, "evalstore score ranks it."))


@with_store()
def grade(
    store: "ArrowStore",
    criterion: Annotated[
        str, typer.Argument(help="A stored one, or faithfulness, relevance, coherence or fluency.")
    ],
    model: Annotated[str, option("The judge, as the endpoint names it.")],
    pairs: Annotated[
        Names, option("Choose between these two systems' summaries instead.", metavar="A,B")
    ] = None,
    name: Annotated[str | None, option("The scorer's name; by default MODEL:CRITERION.")] = None,
    prompt: Annotated[
        Path | None, option("Your own, with {source}, {summary}, {reference} and {question}.")
    ] = None,
    scale: Annotated[str | None, option("For a new criterion: 1-5, pass/fail and so on.")] = None,
    max_tokens: Annotated[int | None, option("The most that a reply may hold.")] = None,
    limit: Annotated[int | None, option("Make only so many calls, as a trial.")] = None,
    lower_is_better: LowerIsBetter = None,
    higher_is_better: HigherIsBetter = None,
    base_url: BaseUrl = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    dry_run: DryRun = False,
    format: Output = Format.table,
) -> None:
    """Have an LLM grade the summaries. This sends their texts to the endpoint."""
    rows = store.grade(
        criterion,
        model=model,
        pairs=split(pairs),
        name=name,
        prompt=prompt,
        scale=scale,
        max_tokens=max_tokens,
        limit=limit,
        lower_is_better=split(lower_is_better),
        higher_is_better=split(higher_is_better),
        dry_run=dry_run,
        base_url=base_url,
        concurrency=concurrency,
        timeout=timeout,
    )
    print_rows(rows, format)
    exit_on_failure(store, _next_step(rows, dry_run, "evalstore score ranks by it."))


def _next_step(rows: "pa.Table", dry_run: bool, when_done: str) -> str:
    if dry_run:
        return "Nothing was sent."
    return "Without --limit, this does the rest." if rows.to_pylist()[0].get("due") else when_done
