"""The loose forms in which `Store` takes its arguments, turned into those of the workflows."""

import functools
import inspect
import math
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

from evalstore import registry
from evalstore.endpoints import Endpoint
from evalstore.errors import UsageError, unknown
from evalstore.formats.reading.dates import to_moment
from evalstore.formats.reading.header import fold_name
from evalstore.formats.reading.problems import BadValueError

Method = TypeVar("Method", bound=Callable[..., Any])


def checked(*more: str) -> Callable[[Method], Method]:
    """Have a method refuse a mistyped keyword, and name the nearest. `more` are those that its
    `**` parameter takes."""

    def decorate(method: Method) -> Method:
        parameters = list(inspect.signature(method).parameters.values())[1:]
        named = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        known = [*named, *more]

        @functools.wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords:
                if name not in known:
                    raise unknown("argument", name, known)
            return method(*arguments, **keywords)

        return cast(Method, call)

    return decorate


def endpoint_of(remote: bool, connection: dict[str, Any]) -> Endpoint | None:
    given = {name: value for name, value in connection.items() if value is not None}
    if given and not remote:
        raise UsageError(f"--{min(given).replace('_', '-')} is for --remote, which sends texts.")
    return Endpoint(**given) if remote else None


def score_settings(by: Any, assist: Any, **settings: Any) -> dict[str, Any]:
    """Those of the dataset's settings that were given."""
    if columns := list(dict.fromkeys(map(fold_name, as_list(by)))):
        settings["sliced_by"] = [column for column in columns if column != "none"]
    if isinstance(assist, Mapping):
        assist = [f"{criterion}={scorer}" for criterion, scorer in assist.items()]
    if pairs := as_list(assist):
        settings["assisted"] = _assistants(pairs)
    return {name: value for name, value in settings.items() if value is not None}


def _assistants(pairs: list[str]) -> list[str]:
    parts = [pair.partition("=") for pair in pairs if pair != "none"]
    if not all(map(all, parts)):
        raise UsageError("--assist is CRITERION=SCORER, or none.")
    return [f"{c}={s}" for c, s in {fold_name(c): s.strip() for c, _, s in parts}.items()]


def numbers_by_name(given: Any, option: str) -> dict[str, float]:
    """From a mapping, or from texts like `NAME=0.05`. A number with no name gets the name ""."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [str(item).rpartition("=")[::2] for item in as_list(given)]
    numbers: dict[str, float] = {}
    for name, text in pairs:
        number = _number(text)
        if not math.isfinite(number):
            raise UsageError(f'{option}: "{text}" is not a number. Write 5% of a rate as 0.05.')
        if numbers.setdefault(str(name).strip(), number) != number:
            raise UsageError(
                f"{option} has two values for {name or 'all rankings'}. Write decimals as 0.05."
            )
    return numbers


def named_numbers(given: Any, option: str) -> dict[str, float]:
    """The same, where each number needs the name of its ranking."""
    numbers = numbers_by_name(given, option)
    if "" in numbers:
        raise UsageError(f"{option} names its ranking, as in human:faithful={numbers['']:g}.")
    return numbers


def kept_margins(given: Any) -> dict[str, float] | None:
    """None leaves the dataset's margins as they are, and "none" drops them."""
    if as_list(given) == ["none"]:
        return {}
    return named_numbers(given, "--margin") if given is not None and given != [] else None


def as_list(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def as_path(given: str | os.PathLike[str] | None) -> Path | None:
    return Path(given) if given else None


def only_given(**options: Any) -> dict[str, Any]:
    """The options that are neither None nor a flag that is off."""
    return {name: v for name, v in options.items() if v is not None and v is not False}


def refuse_any(options: Collection[str], why: str) -> None:
    """`why` follows the name of the first option."""
    if options:
        raise UsageError(f"--{next(iter(options)).replace('_', '-')} {why}")


def extraction(
    budget: int | None = None,
    theta: Any = None,
    optimizer: Any = "greedy",
    unit: str = "words",
    seed: int = 0,
    time_limit: float = 10,
) -> dict[str, Any]:
    """The recipe of an extractive system. Its θ and optimiser may be given as plugins."""
    if budget is None:
        raise UsageError("Give a --budget for extracts, or have an LLM write with --model.")
    return {
        "theta": None if theta is None else registry.name_of(registry.Scorer, theta),
        "optimizer": registry.name_of(registry.Optimizer, optimizer),
        "budget": budget,
        "unit": unit,
        "seed": seed,
        "time_limit": float(time_limit),
    }


def prices(given: Any) -> list[float] | None:
    """From two numbers, or from a text like `2.5,10`. What is no number becomes NaN."""
    if given is None:
        return None
    parts = given.split(",") if isinstance(given, str) else as_list(given)
    return [_number(str(part).strip().removeprefix("$")) for part in parts]


def _number(text: object) -> float:
    try:
        return float(unicodedata.normalize("NFKC", str(text)).replace("−", "-"))
    except ValueError:
        return math.nan


def split_moment(given: str | date | None) -> datetime | timedelta | None:
    """`30d` is that many days before the newest article."""
    if given is None:
        return None
    if days := re.fullmatch(r"([1-9]\d{0,3}) ?d(ays?)?", str(given).strip()):
        return timedelta(days=int(days[1]))
    try:
        return to_moment(given)
    except BadValueError:
        raise UsageError(
            f'--split-at "{given}" is not a clear date. Write it as 2024-01-31, or as 30d for the '
            "latest 30 days."
        ) from None
