"""Rows as text: for a terminal, a document or another program."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, set_cell_size

from evalstore.errors import UsageError
from evalstore.formats.reading.cells import escape_formula

if TYPE_CHECKING:
    import pyarrow as pa

_TEXT_WIDTH = 80
_LIST_ITEMS = 6

# Control codes, line separators, and the marks that reverse the direction of what follows.
_UNSAFE = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore within a word is not emphasis, and column names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def printable(text: str) -> str:
    """Text that cannot steer a terminal: control codes are spelled out, and newlines kept."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\t", " "))


def render(table: "pa.Table", format: str) -> str:
    """The table as table, csv, json, markdown or latex, with no newline at the end."""
    if format not in RENDERERS:
        raise UsageError(f"--format {format} is not known. Use {', '.join(RENDERERS)}.")
    return RENDERERS[format](table)


def python_rows(rows: "pa.Table | pa.RecordBatch") -> Iterator[tuple[Any, ...]]:
    return zip(*map(_python_values, rows.columns), strict=True)


def _python_values(column: "pa.Array") -> list[Any]:
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        # Python has no nanoseconds and no year past 9999, which SQL's 'infinity' is.
        return [_python_value(column.slice(index, 1)) for index in range(len(column))]


def _python_value(single: "pa.Array") -> Any:
    try:
        return single[0].as_py()
    except (OverflowError, ValueError):
        return " ".join(single.to_string().split()).strip("[] ")


def json_value(cell: Any) -> Any:
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if cell is None or isinstance(cell, str | int):
        return cell
    if type(cell).__name__ == "MonthDayNano":
        return f"P{cell.months}M{cell.days}DT{Decimal(cell.nanoseconds) / 10**9:f}S"
    if isinstance(cell, list | tuple):
        return [json_value(item) for item in cell]
    if isinstance(cell, dict):
        return {str(key): json_value(item) for key, item in cell.items()}
    if isinstance(cell, Decimal):
        return int(cell) if cell.as_tuple().exponent == 0 else float(cell)
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def to_json(value: Any) -> str:
    text = json.dumps(json_value(value), ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def json_objects(rows: "pa.Table | pa.RecordBatch") -> Iterator[str]:
    keys: list[str] = []
    for name in rows.schema.names:
        # A join may return two columns of one name, and an object would keep only one.
        key, number = name, 0
        while key in keys:
            key = f"{name}_{(number := number + 1)}"
        keys.append(key)
    return (to_json(dict(zip(keys, row, strict=True))) for row in python_rows(rows))


def _json(table: "pa.Table") -> str:
    return "[" + ",\n ".join(json_objects(table)) + "]"


def exact_text(cell: Any) -> str:
    """A cell in full, for a file that holds only text."""
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    if isinstance(cell, float):
        return repr(cell)
    value = json_value(cell)
    return "" if value is None else value if isinstance(value, str) else to_json(value)


def csv_lines(rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    for row in rows:
        line = io.StringIO()
        cells = (escape_formula(c) if isinstance(c, str) else exact_text(c) for c in row)
        csv.writer(line).writerow(cells)
        yield line.getvalue().removesuffix("\r\n")


def _csv(table: "pa.Table") -> str:
    return "\n".join(csv_lines(chain([table.schema.names], python_rows(table))))


def _short(cell: Any, decimals: int = 4) -> str:
    """A cell for people to read: on one line, with few digits."""
    if isinstance(cell, float):
        plain = cell == 0 or 10.0**-decimals <= abs(cell) < 1e12
        return f"{cell + 0.0:.{decimals}f}" if plain else f"{cell:.2e}"
    if isinstance(cell, list):
        rest = [f"… {len(cell):,} in all"] if len(cell) > _LIST_ITEMS else []
        return "[" + ", ".join([*map(_short, cell[:_LIST_ITEMS]), *rest]) + "]"
    text = str(cell).partition(".")[0] if isinstance(cell, date) else exact_text(cell)
    return printable(re.sub(r"[\r\n]+", " ", text))


def _short_column(cells: Sequence[Any]) -> list[str]:
    """Small numbers throughout, such as prices, get the decimals that they need."""
    largest = max((abs(cell) for cell in cells if isinstance(cell, float)), default=0)
    decimals = 2 - math.floor(math.log10(largest)) if 1e-5 <= largest < 0.01 else 4
    return [_short(cell, decimals) for cell in cells]


def render_columns(columns: Mapping[str, Sequence[Any]]) -> str:
    """For a terminal, of Python's own values."""
    return _laid_out(list(columns), list(columns.values()), "simple", _clipped)


def _of_arrow(table: "pa.Table", style: str, spell: Callable[[str, str], str]) -> str:
    return _laid_out(table.schema.names, list(map(_python_values, table.columns)), style, spell)


def _laid_out(
    names: Sequence[str],
    columns: Sequence[Sequence[Any]],
    style: str,
    spell: Callable[[str, str], str],
) -> str:
    """A table in one of tabulate's styles. `spell` gets each cell's text and its column."""
    import tabulate

    cells = [map(_short, names), *zip(*map(_short_column, columns), strict=True)]
    header, *rows = (list(map(spell, row, names)) for row in cells)
    numeric = ({*map(type, column)} & {int, float, Decimal} for column in columns)
    sides = ["right" if kinds else "left" for kinds in numeric]
    # One very long cell sticks out, rather than padding every other row to its length.
    long = [max(map(len, column)) > 2 * _TEXT_WIDTH for column in zip(header, *rows, strict=True)]
    aligned = ["" if ragged else side for ragged, side in zip(long, sides, strict=True)]
    usual, tabulate.MIN_PADDING = tabulate.MIN_PADDING, 0
    try:
        # With no row at all, tabulate would give LaTeX no columns.
        rows = rows or [[""] * len(header)]
        return tabulate.tabulate(rows, header, style, disable_numparse=True, colalign=aligned)
    finally:
        tabulate.MIN_PADDING = usual


def _clipped(text: str, column: str) -> str:
    if column in ("note", "verdict") or cell_len(text[: 4 * _TEXT_WIDTH]) <= _TEXT_WIDTH:
        return text
    return set_cell_size(text[: 4 * _TEXT_WIDTH], _TEXT_WIDTH - 1).rstrip() + "…"


def as_markdown(text: str) -> str:
    """One line that Markdown shows as it is written."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


RENDERERS: dict[str, Callable[["pa.Table"], str]] = {
    "table": lambda table: _of_arrow(table, "simple", _clipped),
    "csv": _csv,
    "json": _json,
    "markdown": lambda table: _of_arrow(table, "pipe", lambda text, _: as_markdown(text)),
    "latex": lambda table: _of_arrow(table, "latex_raw", lambda t, _: t.translate(_LATEX)),
}


def amount(value: float) -> str:
    """A cost, with four digits or as a whole number, and never with an exponent."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{Decimal(f'{value:.4g}'):f}"
