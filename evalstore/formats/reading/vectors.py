"""Tables and arrays of vectors. Arrays and Arrow lists are checked a block at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstore.errors import InputError
from evalstore.formats.reading.arrays import array_blocks, as_array, plain_ids, read_ids
from evalstore.formats.reading.cells import Record, is_blank, take, to_required_key
from evalstore.formats.reading.columnar import python_values
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.limits import MAX_DIMENSION, check_dimension
from evalstore.formats.reading.numbers import NumberReader
from evalstore.formats.reading.precision import Precision
from evalstore.formats.reading.problems import (
    AmbiguousError,
    BadValueError,
    Reading,
    Row,
    listing,
    quote,
)
from evalstore.formats.reading.sources import Source, format_of, open_table, path_of
from evalstore.formats.reading.streams import display_name
from evalstore.formats.reading.table import FileTable

VECTORS = Form("vectors", (("id", "article_id"),), ("vector",), ("vector_set",), wide=True)

# Row numbers, ids and labels that stand beside a table's dimensions.
_NO_DIMENSION = re.compile(
    r"(.*_)?id|unnamed:?_\d+|_*index(_level_\d+__)?|level_\d|idx|#|no\.?|番号|row(_?(no|num|number))?"
    r"|line|timestamp|date|.*_at|comments?|memo|備考"
    r"|dataset|category|label|split|topic|.* \(overridden\)"
)
_WRAPPED = re.compile(r"(?:np|numpy)\.\w+(?=\()|^\w+(?=\(\[)|,\s*(?:dtype|device)=[^,)]*|[()]")
_BYTE = re.compile(r"\s*-?[0-9]{1,3}\s*")
_BLOCK_VALUES = 2**20


class VectorReader:
    """Reads the sources of one vector set, which share one dimension."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._dimension = 0
        self._precision = Precision(reading.options.precision)

    def read(self, source: Source) -> Iterator[pa.RecordBatch]:
        path, options = path_of(source), self._reading.options
        if path is not None and (options.format or format_of(path)) == "npy":
            yield from self._from_array(path, display_name(path))
        elif (array := as_array(source)) is not None:
            yield from self._from_array(array, "the array")
        elif options.ids is not None and _is_list_of_lists(source):
            yield from self._from_array(_to_array(source), "the list")
        else:
            with open_table(source, VECTORS, self._reading) as table:
                yield from self._from_table(table)

    def _from_array(self, source: Source, file: str) -> Iterator[pa.RecordBatch]:
        ids = read_ids(file, self._reading)
        table, start = FileTable(file, [], iter(())), 0
        for block in array_blocks(source, len(ids), file):
            lines = np.arange(start, start + len(block)) + 1
            yield from self._checked(table, ids[start : start + len(block)], block, lines)
            start += len(block)

    def _from_table(self, table: FileTable) -> Iterator[pa.RecordBatch]:
        id_column = "id" if "id" in table.columns else "article_id"
        names = ["vector"]
        if "vector" not in table.columns:
            names = _dimension_columns(table)
        first = next(table.batches, None) if table.batches else None
        if first is None:
            yield from self._from_records(table, id_column, names)
        else:
            batches = chain([first], table.batches or ())
            yield from self._from_batches(table, batches, id_column, names)
        if names != ["vector"]:
            self._reading.notify(f"{table.file}: the dimensions are the columns {listing(names)}.")
        table.report_ignored(VECTORS, self._reading, names)

    def _from_batches(
        self, table: FileTable, batches: Iterator[pa.RecordBatch], id_column: str, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        start = 1
        for batch in batches:
            ids, block = plain_ids(batch[id_column]), _block(batch.select(names))
            if ids is not None and block is not None:
                yield from self._checked(table, ids, block, np.arange(start, start + len(batch)))
            else:
                columns = map(python_values, batch.columns)
                rows = (
                    dict(zip(batch.schema.names, row, strict=True))
                    for row in zip(*columns, strict=True)
                )
                yield from self._from_records(
                    replace(table, records=enumerate(rows, start)), id_column, names
                )
            start += len(batch)

    def _from_records(
        self, table: FileTable, id_column: str, names: list[str]
    ) -> Iterator[pa.RecordBatch]:
        numbers = NumberReader(self._reading.options.decimal, table.semicolons)
        plain = NumberReader(None)

        def convert(record: Record, line: int) -> Iterator[Row]:
            id = take(record, id_column, to_required_key)
            if names == ["vector"]:
                cells = _listed(record.get("vector"), id)
                check_dimension(table.place(line), len(cells))
                vector = _to_vector(cells, None, plain, id)
            else:
                vector = _to_vector([record.get(name) for name in names], names, numbers, id)
            self._dimension = self._dimension or len(vector)
            if len(vector) != self._dimension:
                raise AmbiguousError(self._wrong_dimension(id, len(vector)))
            yield {"id": id, "vector": vector}

        rows: list[Row] = []
        for row in chain(table.rows(self._reading, convert), [None]):
            if rows and (row is None or len(rows) * self._dimension > _BLOCK_VALUES):
                ids, vectors, lines = ([r[name] for r in rows] for name in ("id", "vector", "line"))
                yield from self._checked(table, pa.array(ids), np.stack(vectors), np.array(lines))
                rows = []
            if row is not None:
                rows.append(row)

    def _wrong_dimension(self, id: str, dimension: int) -> str:
        return (
            f"the vector of {quote(id)} has {dimension} dimensions, and earlier ones have "
            f"{self._dimension}. Give vectors from one model."
        )

    def _checked(
        self, table: FileTable, ids: pa.Array, block: NDArray[Any], lines: NDArray[Any]
    ) -> Iterator[pa.RecordBatch]:
        count, dimension = block.shape
        check_dimension(table.place(lines[0]), dimension)
        self._dimension = self._dimension or dimension
        if dimension != self._dimension:
            for id, line in zip(ids.to_pylist(), lines, strict=True):
                self._reading.refuse(table.place(line), self._wrong_dimension(id, dimension))
            return
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.ascontiguousarray(block, dtype=np.float32)
        for index in np.flatnonzero(bad := ~np.isfinite(values).all(axis=1)):
            fault = "NaN, infinity or an empty value"
            if np.isfinite(block[index]).all():
                fault = "a number too large for 32 bits"
            self._reading.bad_row(
                table.place(lines[index]),
                f"the vector of {quote(ids[index].as_py())} holds {fault}. Mend or drop it.",
            )
        values = self._precision.numbers(values, block.dtype, table.file)
        offsets = np.arange(count + 1, dtype=np.int32) * values.shape[1]
        vectors = pa.ListArray.from_arrays(offsets, values.ravel())
        columns = [ids, vectors, pa.repeat(table.file, count), pa.array(lines, pa.int64())]
        batch = pa.record_batch(columns, names=["id", "vector", "file", "line"])
        yield from filter(len, [batch.filter(~bad) if bad.any() else batch])


def _is_list_of_lists(source: Source) -> bool:
    return isinstance(source, list) and all(
        isinstance(row, list) or as_array(row) is not None for row in source
    )


def _to_array(rows: list[Any]) -> NDArray[Any]:
    try:
        return np.array([row if isinstance(row, list) else as_array(row) for row in rows])
    except ValueError:
        raise InputError("The vectors differ in length. Give vectors from one model.") from None


def _dimension_columns(table: FileTable) -> list[str]:
    """The columns of a wide table: its series such as d0, d1, ..., or else all that may be."""
    names = [
        n
        for n in table.columns
        if VECTORS.is_extra(n) and not (_NO_DIMENSION.fullmatch(n) or n in table.used)
    ]
    series: dict[str, list[tuple[str, int, str]]] = {}
    for name in names:
        if match := re.fullmatch(r"(\D*)(\d{1,9})(?:\.0)?", name):
            series.setdefault(match[1], []).append((match[1], int(match[2]), name))
    runs = [numbered for numbered in series.values() if len(numbered) > 1]
    if sum(map(len, runs)) > len(names) / 2:
        names = [name for _, _, name in sorted(chain(*runs))]
    if not series and (len(names) < 2 or any("embedding" in name for name in names)):
        raise InputError(
            f"{table.file} has no vector column and no number columns. Its columns are "
            f"{listing(table.columns)}. Map one with --column vector=NAME."
        )
    check_dimension(table.file, len(names))
    return names


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _block(batch: pa.RecordBatch) -> NDArray[Any] | None:
    """The batch as a matrix, or None where its rows must be looked at one by one."""
    if batch.schema.names != ["vector"]:
        if not all(map(_is_numeric, batch.schema.types)):
            return None
        return np.column_stack([each.to_numpy(zero_copy_only=False) for each in batch.columns])
    lists = batch["vector"]
    if not hasattr(lists, "value_lengths") or lists.null_count:
        return None
    lengths = pc.min_max(pc.list_value_length(lists)).as_py()
    if not _is_numeric(lists.type.value_type) or not 0 < lengths["min"] == lengths["max"]:
        return None
    values: NDArray[Any] = lists.flatten().to_numpy(zero_copy_only=False)
    return values.reshape(len(lists), -1)


def _listed(cell: object, id: str) -> Sequence[Any]:
    """A vector's values, from a list or from text such as `[0.1, 0.2]`."""
    if isinstance(cell, str):
        if "..." in cell or "…" in cell:
            raise AmbiguousError(
                f"the vector of {quote(id)} was cut short with ... when it was printed. Save the "
                "vectors as Parquet or .npy, or write each with tolist()."
            )
        inner = _WRAPPED.sub("", cell.strip()).strip("[]{} \n")
        cell = inner.split("," if "," in inner else None, MAX_DIMENSION)
    if is_blank(cell) or not isinstance(cell, list | tuple) or not cell:
        raise BadValueError(f"the vector of {quote(id)} is not a list of numbers. Give one.")
    return cell


def _to_vector(
    cells: Sequence[Any], names: list[str] | None, numbers: NumberReader, id: str
) -> NDArray[Any]:
    """Whole numbers that may be bytes stay integers."""
    types = set(map(type, cells))
    if all(_BYTE.fullmatch(str(cell)) for cell in cells):
        return np.array(cells, np.int16)
    if types <= {float, int} or (types == {str} and numbers.mark == "."):
        try:
            return np.array(cells, dtype=np.float64)
        except (ValueError, OverflowError):
            pass  # The reader below takes more spellings, and names the cell that it cannot.
    record = dict(zip(names or (f"value {n + 1}" for n in range(len(cells))), cells, strict=True))
    try:
        return np.array([take(record, name, numbers) for name in record], dtype=np.float64)
    except BadValueError as error:
        problem = str(error).replace(", or leave the cell empty", "")
        raise BadValueError(f"in the vector of {quote(id)}, {problem}") from None
