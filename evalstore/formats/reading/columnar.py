"""Parquet files, Arrow tables and data frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, is_blank
from evalstore.formats.reading.header import Header
from evalstore.formats.reading.limits import MAX_PARQUET_EXPANSION, check_expansion
from evalstore.formats.reading.problems import quote
from evalstore.formats.reading.records import plain_value
from evalstore.formats.reading.table import FileTable

_BATCH_BYTES = 8 * 2**20
_BATCH_ROWS = 8192
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


@contextmanager
def _explained(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{file} cannot be read as a table ({str(error).strip()[:200]}). "
            "Save it again, or name its format with --format."
        ) from None


def read_parquet(stream: IO[bytes], header: Header, file: str) -> FileTable:
    return _table(*_opened_parquet(stream, file), header, file)


def parquet_shards(folder: Path) -> list[Path]:
    """The Parquet files in and below a folder, but for the hidden ones that writers leave."""
    paths = sorted(path for path in folder.rglob("*.parquet") if path.is_file())
    return [
        path
        for path in paths
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]


def read_shards(folder: Path, header: Header, file: str) -> FileTable:
    """A folder of Parquet files as one table. A folder named `desk=city` gives a column too."""
    shards = parquet_shards(folder)

    def partitions(shard: Path, held: Sequence[str]) -> dict[str, str | None]:
        parts = (part.partition("=") for part in shard.relative_to(folder).parent.parts)
        return {
            name: None if value == _NO_PARTITION else unquote(value)
            for name, equals, value in parts
            if equals and name not in held
        }

    with shards[0].open("rb") as stream:
        held, _ = _opened_parquet(stream, str(shards[0]))
    names = [*held, *partitions(shards[0], held)]

    def batches() -> Iterator[pa.RecordBatch]:
        for shard in shards:
            with shard.open("rb") as stream:
                held, rows = _opened_parquet(stream, str(shard))
                constants = partitions(shard, held)
                if {*held, *constants} != set(names):
                    raise InputError(
                        f"{shard} has other columns than {shards[0]}. Give each table a folder."
                    )
                for batch in rows:
                    for name, value in constants.items():
                        column = pa.repeat(pa.scalar(value, pa.string()), len(batch))
                        batch = batch.append_column(name, column)
                    yield batch.select(names)

    return _table(names, batches(), header, file)


def _opened_parquet(stream: IO[bytes], file: str) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    """The names of its columns, and its rows."""
    size = stream.seek(0, 2)
    with _explained(file):
        footer = pq.ParquetFile(stream, pre_buffer=False)
        metadata, schema = footer.metadata, footer.schema_arrow
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        # On a damaged footer, `group.column` aborts the process. Reading no rows raises instead.
        for index in range(len(groups)):
            next(footer.reader.iter_batches(0, [index], use_threads=False), None)
        # A run of equal values takes no room in the file, and 4 bytes or more each in memory.
        sizes = [
            sum(
                max(chunk.total_uncompressed_size, 4 * chunk.num_values)
                for chunk in map(group.column, range(group.num_columns))
            )
            for group in groups
        ]
        check_expansion(file, size, sum(sizes), MAX_PARQUET_EXPANSION)
        parquet = pq.ParquetFile(
            stream,
            metadata=metadata,
            buffer_size=2**20,
            pre_buffer=False,
            read_dictionary=_small_text_columns(groups),
        )

    def batches() -> Iterator[pa.RecordBatch]:
        unpacked = 0
        for index, group in enumerate(groups):
            rows = _batch_rows(group.num_rows, sizes[index])
            for batch in parquet.iter_batches(rows, row_groups=[index], use_threads=False):
                unpacked += _decoded_size(batch)
                check_expansion(file, size, unpacked, MAX_PARQUET_EXPANSION)
                yield batch

    return schema.names, batches()


def _small_text_columns(groups: list[Any]) -> list[int]:
    """Those to read as dictionaries, so that a text that rows share is measured, not copied.

    Large columns are left out, because a dictionary keeps every text of its row group in memory.
    """
    small, large = set[int](), set[int]()
    for group in groups:
        for index, chunk in enumerate(map(group.column, range(group.num_columns))):
            if chunk.physical_type == "BYTE_ARRAY":
                is_small = chunk.total_uncompressed_size <= 2 * _BATCH_BYTES
                (small if is_small else large).add(index)
    return list(small - large)


def _decoded_size(batch: pa.RecordBatch) -> int:
    return sum(map(_column_size, batch.columns))


def _column_size(column: pa.Array) -> int:
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _column_size(column.flatten())
    if pa.types.is_struct(kind):
        return sum(map(_column_size, column.flatten()))
    if pa.types.is_dictionary(kind) and kind.value_type in _TEXT_TYPES:
        lengths = pc.binary_length(column.dictionary).take(column.indices)
        return int(pc.sum(lengths, min_count=0).as_py())
    return int(column.nbytes)


def _batch_rows(rows: int, size: int) -> int:
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES * rows // max(size, 1)))


def read_arrow(source: Any, header: Header, file: str) -> FileTable:
    """Anything that speaks the Arrow PyCapsule protocol, such as a polars frame."""
    with _explained(file):
        reader = pa.RecordBatchReader.from_stream(source)
    return _table(reader.schema.names, iter(reader), header, file)


def read_pandas(frame: Any, header: Header, file: str) -> FileTable:
    """pandas' own export fails on a column of mixed types, so each column is converted alone."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if levels:
        frame = frame.reset_index(level=levels)
    names = [str(name) for name in frame.columns]
    ours = header.names(names)

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(0, len(frame), _BATCH_ROWS):
            part = frame.iloc[start : start + _BATCH_ROWS]
            columns = [
                _from_pandas(column, name in header.form.names, file)
                for name, (_, column) in zip(ours, part.items(), strict=True)
            ]
            yield from pa.table(columns, names=names).to_batches()

    return _table(names, batches(), header, file)


def _from_pandas(column: Any, is_read: bool, file: str) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        cells = [plain_value(cell) for cell in column]
    if is_read and len({isinstance(c, list | tuple | dict) for c in cells if not is_blank(c)}) > 1:
        raise InputError(
            f"{file} mixes lists and single values in the column {quote(column.name)}. "
            "Give one or the other."
        )
    return pa.array([None if is_blank(cell) else _mixed_text(cell) for cell in cells], pa.string())


def _mixed_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _table(
    theirs: Sequence[str], source: Iterator[pa.RecordBatch], header: Header, file: str
) -> FileTable:
    names = header.checked_names(theirs)
    kept = [position for position, name in enumerate(names) if header.reads(name)]

    def batches() -> Iterator[pa.RecordBatch]:
        with _explained(file):
            for whole in source:
                batch = whole.select(kept).rename_columns([names[position] for position in kept])
                rows = _batch_rows(len(batch), _decoded_size(batch))
                for start in range(0, len(batch), rows):
                    yield batch.slice(start, rows)

    def records() -> Iterator[tuple[int, Record]]:
        line = 0
        for batch in batches():
            with _explained(file):
                columns = [python_values(column) for column in batch.columns]
            kept_names = batch.schema.names
            for cells in zip(*columns, strict=True):
                line += 1
                if not all(map(is_blank, cells)):
                    yield line, dict(zip(kept_names, cells, strict=True))

    return FileTable(file, names, records(), batches=batches())


def decoded(column: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(column.type):
        return column
    if column.type.value_type == pa.string_view():
        # This is how polars gives categories, and Arrow cannot decode it as it is.
        column = column.cast(pa.dictionary(column.type.index_type, pa.large_string()))
    return column.dictionary_decode()


def python_values(column: pa.Array) -> list[Any]:
    column = decoded(column)
    if pa.types.is_timestamp(column.type):
        # Arrow holds UTC under any zone, and Python has no nanoseconds.
        column = column.cast(pa.timestamp("us"), safe=False)
    values: list[Any] = column.to_pylist()
    return values
