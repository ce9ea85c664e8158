"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any

from evalstore.errors import InputError
from evalstore.formats.reading.cells import CellTooLargeError, Record, is_blank, unescape_formula
from evalstore.formats.reading.header import Header
from evalstore.formats.reading.limits import MAX_CELL, MAX_COLUMNS
from evalstore.formats.reading.options import DELIMITERS
from evalstore.formats.reading.problems import Reading, listing, plural
from evalstore.formats.reading.streams import lines_of
from evalstore.formats.reading.table import (
    HEAD_ROWS,
    FileTable,
    Lines,
    best_fit,
    filled,
    split_header,
)

_HEAD_SIZE = 2**20
_MARKS_OF_EXPORTS = (
    {"text_digest"},
    {"vector"},
    {"article_id", "label"},
    {"low", "high", "labels"},
    {"rule", "check", "scorer"},
    {"request", "asked"},
)
"""Columns that tell an export. Only there is an apostrophe before a formula not the user's."""


def read_delimited(
    text: IO[str], usual: str, header: Header, file: str, reading: Reading
) -> FileTable:
    options = reading.options
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    lines = lines_of(text, file)
    head = _head(lines)
    stated = {"tab": "\t", "\\t": "\t"}.get(options.delimiter or "", options.delimiter)
    if head and (excel_hint := re.fullmatch(r"sep=([,;\t|])\s*", head[0])):
        stated, head[0] = stated or excel_hint[1], "\n"
    delimiter = stated or max(
        usual + DELIMITERS, key=lambda each: _fit(head, each, header, reading)
    )
    grid = filled(_grid(chain(head, lines), delimiter, file, reading))
    cells, names, rows = split_header(grid, header, file, reading)
    width = len(cells)
    while width > 1 and is_blank(cells[width - 1]):
        width -= 1
    head_rows = list(islice(rows, HEAD_ROWS))
    lengths = Counter(len(cells) for _, cells in head_rows)
    # A separator may end every row. One row that alone is longer has had its cells shifted.
    widest, usual_length = (
        max(len(cells), min(lengths, default=0)),
        max(lengths, key=lengths.__getitem__, default=width),
    )
    # Some tools leave out the last fields of most rows, where those are for someone to fill in.
    needed = [
        name
        for name in names[usual_length:width]
        if name in header.form.names or header.is_named(name)
    ]
    narrowest = usual_length if usual_length < width and not needed else width
    table = FileTable(
        file,
        names[:width],
        iter(()),
        "line",
        semicolons=delimiter == ";",
        typed=False,
        short=narrowest < width,
    )
    if table.short:
        reading.notify(
            f"{file}: rows that end before {listing(cells[narrowest:width])} are empty there."
        )
    table.records = _records(chain(head_rows, rows), table, (narrowest, widest), reading)
    return table


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, 4 * HEAD_ROWS):
        head.append(line)
        if (size := size + len(line)) > _HEAD_SIZE:
            break
    return head


def _reader(lines: Iterable[str], delimiter: str, quotechar: str | None) -> Any:
    mark = None if quotechar == "none" else quotechar or '"'
    # Without `strict`, a quote that is never closed swallows the rows below it.
    return csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=mark,
        quoting=csv.QUOTE_MINIMAL if mark else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )


def _fit(head: list[str], delimiter: str, header: Header, reading: Reading) -> tuple[Any, ...]:
    """How well the first lines read under a delimiter."""
    rows = []
    with suppress(csv.Error):
        lines = (line[:_HEAD_SIZE] for line in head)
        for row in filter(any, _reader(lines, delimiter, reading.options.quotechar)):
            rows.append((0, row[:MAX_COLUMNS]))
    if not rows:
        return ()
    if reading.options.columns is not None:
        return (sum(len(cells) == len(reading.options.columns) for _, cells in rows),)
    fit, index = best_fit(rows[:HEAD_ROWS], header)
    return (*fit, len(rows[index][1]))


def _grid(lines: Iterable[str], delimiter: str, file: str, reading: Reading) -> Lines:
    reader = _reader(lines, delimiter, reading.options.quotechar)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise InputError(
                    f"{file}, line {line}: the row has more than {MAX_COLUMNS:,} columns, which "
                    "is the limit. Put each record on its own line."
                )
            spans_lines = reader.line_num > line
            if spans_lines and not reading.options.quotechar and _holds_rows(cells, delimiter):
                reading.refuse(
                    f"{file}, line {line}",
                    f"a quoted cell runs to line {reader.line_num}, and its lines look like rows. "
                    """Pass --quotechar none if they are, or --quotechar '"' if they are not.""",
                )
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise CellTooLargeError(f"{file}, line {line}") from None
        raise InputError(
            f"{file}, line {line}: a quoted cell is not closed, or text or a space follows its "
            'closing quote. Close it and double each quote inside (""), or pass --quotechar none '
            "if quotes are ordinary text in this file."
        ) from None


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotes may have joined whole rows, which is still valid CSV."""
    lines = delimiter.join(cells).split("\n")
    return len(cells) > 1 and all(
        line.count(delimiter) == len(cells) - 1 and f"{delimiter} " not in line for line in lines
    )


def _records(
    rows: Lines, table: FileTable, lengths: tuple[int, int], reading: Reading
) -> Iterator[tuple[int, Record]]:
    names, (narrowest, widest) = list(table.columns), lengths
    width, ours = len(names), any(mark <= set(names) for mark in _MARKS_OF_EXPORTS)
    for line, cells in rows:
        if len(cells) in (width, narrowest) or (
            width < len(cells) <= widest and all(map(is_blank, cells[width:]))
        ):
            yield (
                line,
                dict(zip(names, map(unescape_formula, cells) if ours else cells, strict=False)),
            )
        else:
            remedy = (
                "Quote a cell that holds the delimiter, or name or delete the extra column."
                if len(cells) > width
                else "Add the missing fields, or delete the line if it is not a row."
            )
            problem = f"the row has {plural(len(cells), 'field')}, not {width}. {remedy}"
            reading.bad_row(table.place(line), problem)
