"""Rows that are too many for memory, as Arrow and Parquet files that are read a batch at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS_PER_BATCH = 1000
_BYTES_PER_RUN = 64 << 20
_BYTES_PER_READ = 1 << 20


def write_arrow(rows: pa.Table | pa.RecordBatchReader, path: Path) -> Path:
    with pa.ipc.new_stream(str(path), rows.schema) as writer:
        for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
            writer.write_batch(batch)
    return path


def read_arrow(path: Path) -> pa.RecordBatchReader:
    def batches() -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(path)) as file:
            yield from pa.ipc.open_stream(file)

    with pa.OSFile(str(path)) as file:
        return pa.RecordBatchReader.from_batches(pa.ipc.open_stream(file).schema, batches())


def write_parquet(batches: pa.RecordBatchReader, path: Path) -> Path:
    """Write one row group a batch, so that it can be read back in as little memory."""
    with pq.ParquetWriter(path, batches.schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)
    return path


def read_parquet(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    """The file's row groups, one at a time."""
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns=columns, use_threads=False)


class Cursor:
    """Hands out, a stretch at a time, rows that are sorted by their `position`."""

    def __init__(self, rows: pa.RecordBatchReader) -> None:
        self._rows, self._held = rows, rows.schema.empty_table()

    def below(self, stop: int) -> pa.Table:
        while not len(self._held) or self._held["position"][-1].as_py() < stop:
            if (batch := next(self._rows, None)) is None:
                break
            self._held = pa.concat_tables([self._held, pa.table(batch)])
        count = int(np.searchsorted(self._held["position"].to_numpy(), stop))
        taken, self._held = self._held[:count], self._held[count:]
        return taken


def in_order(batches: pa.RecordBatchReader, folder: Path) -> pa.RecordBatchReader:
    """The rows sorted by their whole number `position`, through sorted runs on disk.

    DuckDB cannot spill a sort or a join of long texts. So only keys are sorted there, into
    positions, and the texts are put in that order here.
    """

    def merged() -> Iterator[pa.RecordBatch]:
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
            cursors, last = [], -1
            for number, run in enumerate(_runs(batches)):
                last = max(last, run["position"][-1].as_py())
                small = run.to_reader(max(1, len(run) * _BYTES_PER_READ // run.nbytes))
                cursors.append(Cursor(read_arrow(write_arrow(small, Path(scratch, str(number))))))
            for stop in range(ROWS_PER_BATCH, last + 1 + ROWS_PER_BATCH, ROWS_PER_BATCH):
                rows = pa.concat_tables(cursor.below(stop) for cursor in cursors)
                yield from rows.sort_by("position").combine_chunks().to_batches()

    return pa.RecordBatchReader.from_batches(batches.schema, filter(len, merged()))


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (size := size + batch.nbytes) >= _BYTES_PER_RUN:
            yield pa.Table.from_batches(held).sort_by("position")
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held).sort_by("position")
