"""Lists and records within a cell, whether the file holds them as such or as text."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from evalstore.formats.reading.limits import MAX_CELL

ABSENT: Any = object()
"""What a path leads to where the record has no such field."""
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# NumPy prints no commas, and Python would read the strings of such a list as one.
_STRINGS = re.compile(rf"\[\s*(?:{_STRING}[\s,]*)++\]", re.DOTALL)
_FILTER = re.compile(r"\[([^=\]]+)=([^\]]*)\](?:\.(.*))?")
_LONGEST_LITERAL = 100_000


def unpacked(cell: Any) -> Any:
    """The list or record that a cell spells in JSON or as Python prints it; else the cell."""
    if isinstance(cell, tuple):
        return list(cell)
    if not isinstance(cell, str):
        return cell
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}") or len(text) > MAX_CELL:
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    value = _python_literal(text)
    return value if isinstance(value, list | dict) else cell


def _python_literal(text: str) -> Any:
    """The value that Python or NumPy prints as this text, or None."""
    with (
        warnings.catch_warnings(),
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
    ):
        warnings.simplefilter("ignore")  # Of a backslash that escapes nothing.
        if _STRINGS.fullmatch(text):
            return [ast.literal_eval(item) for item in re.findall(_STRING, text, re.DOTALL)]
        if len(text) <= _LONGEST_LITERAL:
            return ast.literal_eval(text)
    return None


def splits(path: str) -> list[tuple[str, str | None]]:
    """Each way to read a path as a name and the rest, since a name may itself hold dots."""
    dots = [place for place, character in enumerate(path) if character == "."]
    return [(path, None), *((path[:place], path[place + 1 :]) for place in reversed(dots))]


def reach(cell: Any, path: str | None) -> Any:
    """What a dotted path leads to within a cell, or `ABSENT`."""
    if path is None:
        return cell
    value = unpacked(cell)
    if isinstance(value, Mapping):
        return _in_record(value, path)
    if isinstance(value, list):
        return _in_list(value, path)
    return ABSENT


def _in_record(record: Mapping[Any, Any], path: str) -> Any:
    """A field that is spelled just as in the path goes before one that differs in case."""
    folded = {str(name).strip().casefold(): field for name, field in record.items()}
    for name, rest in splits(path):
        key = name.strip().casefold()
        if key in folded:
            return reach(record.get(name, folded[key]), rest)
    return ABSENT


def _in_list(items: list[Any], path: str) -> Any:
    """A number picks one item, `[field=value]` picks the records that have that value, and a name
    picks from each record."""
    if condition := _FILTER.fullmatch(path):
        return _in_matches(items, *condition.groups())
    step, dot, rest = path.partition(".")
    if step.isdecimal():
        if int(step) >= len(items):
            return ABSENT
        return reach(items[int(step)], rest if dot else None)
    fields = [reach(item, path) for item in items]
    if all(field is ABSENT for field in fields):
        return ABSENT
    return [None if field is ABSENT else field for field in fields]


def _in_matches(items: list[Any], field: str, value: str, rest: str | None) -> Any:
    """A single match stands for itself, unless the path goes on to pick by number."""
    wanted = value.strip().casefold()
    matches = [item for item in items if str(reach(item, field)).casefold() == wanted]
    picks_by_number = rest is not None and rest[:1].isdecimal()
    if len(matches) == 1 and not picks_by_number:
        return reach(matches[0], rest)
    return reach(matches, rest)
