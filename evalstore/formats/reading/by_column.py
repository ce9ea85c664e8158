"""Reading a table of millions of short rows a column at a time, which is several times faster.

Arrow takes a column whose cells are all plain. Any other is read by the same function as ever.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.formats.reading.cells import CellTooLargeError, Record, take
from evalstore.formats.reading.columnar import decoded, python_values
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable, no_rows

_ROWS = 1 << 13
_LONGEST_PLAIN_KEY = 1000


class Column(NamedTuple):
    source: str
    """Its name in the table."""
    read: Callable[[Any], Any]
    type: pa.DataType
    is_standard: bool = True
    """False where an option gives its texts another meaning than they have in ISO's forms."""


def batches(
    table: FileTable, reading: Reading, columns: Mapping[str, Column]
) -> Iterator[pa.RecordBatch]:
    """The columns under their names here, and each row's `line`. No cell may be empty."""
    schema = pa.schema({name: c.type for name, c in columns.items()} | {"line": pa.int64()})

    def convert(record: Record, line: int) -> Iterator[Row]:
        yield {name: take(record, c.source, c.read) for name, c in columns.items()}

    has_rows = False
    for lines, cells in _chunks(table, [column.source for column in columns.values()]):
        has_rows = True
        try:
            values = [_read(column, cells[column.source]) for column in columns.values()]
        except (BadValueError, CellTooLargeError):
            rows = replace(table, records=_records(lines, cells)).rows(reading, convert)
            yield pa.RecordBatch.from_pylist(list(rows), schema)
        else:
            yield pa.record_batch([*values, lines], schema=schema)
    if not (has_rows or reading.problem_count):
        raise no_rows(table.file)


_Cells = dict[str, list[Any] | pa.Array]


def _chunks(table: FileTable, names: list[str]) -> Iterator[tuple[np.ndarray, _Cells]]:
    """Some rows at a time: their lines, and their cells by column."""
    if table.batches is None:
        while chunk := list(islice(table.records, _ROWS)):
            cells: _Cells = {name: [record.get(name) for _, record in chunk] for name in names}
            yield np.array([line for line, _ in chunk]), cells
        return
    count = 0
    for batch in filter(len, table.batches):
        lines = np.arange(len(batch)) + count + 1
        if table.unit == "line":
            lines = np.asarray(batch["line"])
        count += len(batch)
        yield lines, {name: decoded(batch[name]) for name in names}


def _records(lines: np.ndarray, cells: _Cells) -> Iterator[tuple[int, Record]]:
    columns = [c if isinstance(c, list) else python_values(c) for c in cells.values()]
    for line, *row in zip(lines.tolist(), *columns, strict=True):
        yield line, dict(zip(cells, row, strict=True))


def _read(column: Column, cells: list[Any] | pa.Array) -> pa.Array:
    if column.is_standard and (plain := _as_they_stand(cells, column.type)) is not None:
        return plain
    values = cells if isinstance(cells, list) else python_values(cells)
    return pa.array(list(map(column.read, values)), column.type)


def _as_they_stand(cells: list[Any] | pa.Array, wanted: pa.DataType) -> pa.Array | None:
    """The cells as the wanted type, if there is nothing in them to tidy or to refuse."""
    try:
        given = pa.array(cells, pa.string()) if isinstance(cells, list) else cells
        if given.null_count or not _may_stand_for(given, wanted):
            return None
        values = given.cast(wanted)
    except (pa.ArrowException, UnicodeError):
        return None
    if pa.types.is_floating(wanted) and not pc.all(pc.is_finite(values)).as_py():
        return None
    return values


def _may_stand_for(cells: pa.Array, wanted: pa.DataType) -> bool:
    is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
    is_whole = pa.types.is_integer(cells.type)
    if pa.types.is_timestamp(wanted):
        return is_text or bool(pa.types.is_timestamp(cells.type))
    if pa.types.is_floating(wanted):
        return is_text or is_whole or bool(pa.types.is_floating(cells.type))
    return is_whole or (is_text and _are_plain_keys(cells))


def _are_plain_keys(cells: pa.Array) -> bool:
    """Whether all are printable ASCII, with no space at either end."""
    lengths = np.asarray(pc.binary_length(cells))
    if not 0 < lengths.min() <= lengths.max() <= _LONGEST_PLAIN_KEY:
        return False
    is_trimmed = pc.ascii_trim_whitespace(cells).equals(cells)
    return bool(is_trimmed and pc.all(pc.ascii_is_printable(cells)).as_py())
