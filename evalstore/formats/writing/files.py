"""Rows to files. A file appears whole or not at all."""

import io
import math
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from rich.cells import cell_len

from evalstore.errors import EvalstoreError, UsageError
from evalstore.formats.reading.cells import escape_formula
from evalstore.formats.writing.rendering import (
    csv_lines,
    exact_text,
    json_objects,
    python_rows,
    render,
)

UNFINISHED: set[Path] = set()
"""The files being written, for a process that must end at once to delete."""

_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_SHEET_CELL = 32_767
_COLUMN_WIDTHS = (10, 70)


def write(batches: pa.Table | pa.RecordBatchReader, path: Path) -> None:
    """Write the rows in the format that the path's suffix names, replacing any file there."""
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise UsageError(f"Cannot tell the format of {path}. End it in {', '.join(_WRITERS)}.")
    reader = batches.to_reader() if isinstance(batches, pa.Table) else batches
    try:
        with replacing(path) as stream:
            writer(reader, stream)
    except pa.ArrowNotImplementedError as error:
        raise UsageError(
            f"{path} cannot hold these rows ({error}). Write .jsonl instead."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    unfinished = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        stream = unfinished.open("xb")
        UNFINISHED.add(unfinished)
        try:
            with stream:
                yield stream
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
            UNFINISHED.discard(unfinished)
    except OSError as error:
        raise EvalstoreError(
            f"{path} cannot be written: {error.strerror or error}. Choose another path."
        ) from None


def _slices(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Few enough rows at a time that they fit in memory as Python objects."""
    for batch in reader:
        yield from (batch.slice(start, 1024) for start in range(0, len(batch), 1024))


def _parquet(reader: pa.RecordBatchReader, stream: IO[bytes]) -> None:
    with pq.ParquetWriter(stream, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)


def _jsonl(reader: pa.RecordBatchReader, stream: IO[bytes]) -> None:
    for rows in _slices(reader):
        stream.writelines(f"{line}\n".encode() for line in json_objects(rows))


def _csv(reader: pa.RecordBatchReader, stream: IO[bytes]) -> None:
    # Without a byte-order mark, Excel reads the file in the system's legacy encoding.
    stream.write(f"\ufeff{next(csv_lines([reader.schema.names]))}\r\n".encode())
    for rows in _slices(reader):
        stream.writelines(f"{line}\r\n".encode() for line in csv_lines(python_rows(rows)))


def _rendered(format: str, reader: pa.RecordBatchReader, stream: IO[bytes]) -> None:
    stream.write(f"{render(reader.read_all(), format)}\n".encode())


def _xlsx(reader: pa.RecordBatchReader, stream: IO[bytes]) -> None:
    import xlsxwriter

    table = reader.read_all()
    if len(table) >= _SHEET_ROWS or table.num_columns > _SHEET_COLUMNS:
        raise UsageError(f"{len(table):,} rows do not fit in a sheet. Write .csv or .parquet.")
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        top = {"valign": "top"}
        styles = {
            "plain": book.add_format(top),
            "text": book.add_format(top | {"text_wrap": True}),
            # With the prefix, such text stays text even after its cell has been edited.
            "formula": book.add_format(top | {"text_wrap": True, "quote_prefix": True}),
            "date": book.add_format(top | {"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        bold = book.add_format({"bold": True, "bottom": 1})
        widths = [cell_len(name) for name in table.schema.names]
        for column, name in enumerate(table.schema.names):
            sheet.write_string(0, column, _sheet_text(name), bold)
        for row, cells in enumerate(python_rows(table), 1):
            for column, cell in enumerate(cells):
                shown = _write_cell(sheet, row, column, cell, styles)
                widths[column] = max(widths[column], cell_len(shown[: _COLUMN_WIDTHS[1]]))
        for column, width in enumerate(widths):
            sheet.set_column(
                column, column, min(max(width + 2, _COLUMN_WIDTHS[0]), _COLUMN_WIDTHS[1])
            )
        sheet.freeze_panes(1, 0)
    stream.write(packed.getvalue())


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[str, Any]) -> str:
    """Write one cell, and return text about as wide as it will be shown."""
    if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return ""
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell, styles["plain"])
        return str(cell)
    # A spreadsheet keeps 15 digits, so a longer whole number is written as text.
    if isinstance(cell, float) or (isinstance(cell, int | Decimal) and -1e15 < cell < 1e15):
        sheet.write_number(row, column, float(cell), styles["plain"])
        return f"{cell:.10g}"
    if isinstance(cell, date) and cell.year > 1900:
        if isinstance(cell, datetime) and cell.tzinfo:
            cell = cell.astimezone(UTC).replace(tzinfo=None)
        sheet.write_datetime(row, column, cell, styles["date"])
        return "2024-01-31 00:00:00"
    text = _sheet_text(exact_text(cell))
    sheet.write_string(
        row, column, text, styles["text" if escape_formula(text) == text else "formula"]
    )
    return text


def _sheet_text(text: str) -> str:
    units = text.encode("utf-16-le")  # Excel counts an emoji as two characters.
    if len(units) // 2 >= _SHEET_CELL:
        text = units[: 2 * (_SHEET_CELL - 1)].decode("utf-16-le", errors="ignore") + "…"
    return text


_WRITERS: dict[str, Callable[[pa.RecordBatchReader, IO[bytes]], None]] = {
    ".parquet": _parquet,
    ".jsonl": _jsonl,
    ".json": partial(_rendered, "json"),
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".md": partial(_rendered, "markdown"),
    ".tex": partial(_rendered, "latex"),
}
