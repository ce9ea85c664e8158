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
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    if len(text) > MAX_CELL:
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    with (
        warnings.catch_warnings(),
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
    ):
        warnings.simplefilter("ignore")  # Of a backslash that escapes nothing.
        if _STRINGS.fullmatch(text):
            return [ast.literal_eval(item) for item in re.findall(_STRING, text, re.DOTALL)]
        if len(text) <= _LONGEST_LITERAL and isinstance(
            found := ast.literal_eval(text), list | dict
        ):
            return found
    return cell


def splits(path: str) -> list[tuple[str, str | None]]:
    """Each way to read a path as a name and the rest, since a name may itself hold dots."""
    dots = [place for place, character in enumerate(path) if character == "."]
    return [(path, None), *((path[:place], path[place + 1 :]) for place in reversed(dots))]


def reach(cell: Any, path: str | None) -> Any:
    """Follow a dotted path. In a list, a number picks one item, `[field=value]` picks the records
    that have that value, and a name picks from each record."""
    if path is None:
        return cell
    value, (step, dot, rest) = unpacked(cell), path.partition(".")
    if isinstance(value, Mapping):
        fields = {str(name).strip().casefold(): field for name, field in value.items()}
        for name, below in splits(path):
            if (key := name.strip().casefold()) in fields:
                return reach(value.get(name, fields[key]), below)
    elif isinstance(value, list) and (picks := _FILTER.fullmatch(path)):
        wanted = picks[2].strip().casefold()
        some = [item for item in value if str(reach(item, picks[1])).casefold() == wanted]
        one = len(some) == 1 and not (picks[3] or "")[:1].isdecimal()
        return reach(some[0] if one else some, picks[3])
    elif isinstance(value, list) and step.isdecimal():
        return reach(value[int(step)], rest if dot else None) if int(step) < len(value) else ABSENT
    elif isinstance(value, list):
        found = [reach(item, path) for item in value]
        if any(item is not ABSENT for item in found):
            return [None if item is ABSENT else item for item in found]
    return ABSENT
