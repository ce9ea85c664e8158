"""Another tool's results, read as a table of summaries whose columns have their roles already."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.header import Header, fold_name
from evalstore.formats.reading.named import with_named
from evalstore.formats.reading.options import ReadOptions
from evalstore.formats.reading.problems import Reading, Row, listing
from evalstore.formats.reading.records import read_records
from evalstore.formats.reading.sources import Source, path_of
from evalstore.formats.reading.streams import display_name, explained
from evalstore.inputs.summaries import Summaries
from evalstore.store.tables import WRITERS_COSTS


@dataclass(kw_only=True)
class Result:
    """One output, with all that the tool knows of it."""

    topic: str
    system: str
    sample: int | None
    text: str
    """Empty if the tool got none."""
    source: str | None = None
    references: list[str] = field(default_factory=list)
    scores: dict[str, Any] = field(default_factory=dict)
    reasons: dict[str, str | None] = field(default_factory=dict)
    """By the name of their score."""
    costs: dict[str, float | None] = field(default_factory=dict)
    others: dict[str, Any] = field(default_factory=dict)
    """What else an option may name, such as `metadata`."""


Tool = Callable[[Path, Callable[[str], None]], list[Result]]
"""Reads one file, and may tell the user of something."""


def as_rows(tool: Tool, source: Source, reading: Reading) -> Iterator[Row]:
    path = path_of(source)
    if path is None:
        raise UsageError("Name the file that the tool wrote.")
    file = display_name(path)
    results = _results(tool, path, reading)
    for result in results:
        result.scores = _apart(result.scores)
        result.reasons = _apart(result.reasons)
    options = reading.options
    systems = list(dict.fromkeys(result.system for result in results))
    if options.system and len(systems) > 1:
        raise UsageError(f"--system names one system, and {file} has {listing(systems)}.")

    reading.options = _with_roles(options, results)
    kind = Summaries()
    header = Header(kind.form_for(reading), reading.options, file)
    records = enumerate((_record(result, options.system) for result in results), 1)
    table = with_named(read_records(records, header, file, "result", reading), header, reading)
    table.used.update(table.columns)  # What has no role here is no oversight of the user's.
    for row in kind.rows(table, reading):
        yield {"kind": kind.name} | row
    reading.options = options


def _results(tool: Tool, path: Path, reading: Reading) -> list[Result]:
    file = display_name(path)
    with explained(file, reading.options.encoding):
        try:
            results = tool(path, lambda notice: reading.notify(f"{file}: {notice}"))
        except UnicodeError:
            raise
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise InputError(
                f"{file} is not as that tool writes its results, or is cut short. Give the tool's "
                "own file, whole. A table of your own is for ingest summaries."
            ) from None
    if not results:
        raise InputError(f"{file} holds no outputs. Have the tool log its samples.")
    return results


def _apart(by_score: dict[str, Any]) -> dict[str, Any]:
    """A score that has the name of another column gets `_score` after it."""
    taken = {*Summaries.form.names, *WRITERS_COSTS, "input", "target", "metadata", "vars"}
    return {f"{n}_score" if fold_name(n) in taken else n: value for n, value in by_score.items()}


def _record(result: Result, system: str | None) -> dict[str, Any]:
    """Each score stands under its own name, so that `--score NEW=OLD` can rename it."""
    record = {**result.others, **result.costs, **result.scores}
    record |= {_reason_of(name): reason for name, reason in result.reasons.items()}
    record |= {"topic": result.topic, "system": system or result.system, "sample": result.sample}
    return record | {"text": result.text, "input": result.source, "target": result.references}


def _reason_of(score: str) -> str:
    return f"{score}_reason"


def _with_roles(options: ReadOptions, results: list[Result]) -> ReadOptions:
    """The user's options, with the tool's own columns in each role that they leave open."""

    def with_values(part: str) -> list[str]:
        cells = (cell for result in results for cell in getattr(result, part).items())
        return list(dict.fromkeys(name for name, value in cells if value is not None))

    scores = options.roles.get("score") or [(name, name) for name in with_values("scores")]
    explained_scores = {fold_name(name): name for name in with_values("reasons")}
    reasons = {
        name: _reason_of(explained_scores[fold_name(column)])
        for name, column in scores
        if fold_name(column) in explained_scores
    }
    has_sources = any(result.source for result in results)
    has_references = any(result.references for result in results)
    return replace(
        options,
        source=options.source or (["input"] if has_sources else []),
        reference=options.reference or (["target"] if has_references else []),
        score=dict(scores),
        explanation=options.explanation or reasons,
        cost=options.cost or with_values("costs"),
    )
