"""Checked rows wait in a file until all have been read, so that the store is held only briefly."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.store.artifacts import with_digests


@dataclass(frozen=True)
class ArrowFile:
    """Record batches on disk, which can be read many times in little memory."""

    path: Path

    @classmethod
    def write(cls, path: Path, rows: pa.Table | pa.RecordBatchReader) -> "ArrowFile":
        with pa.ipc.new_file(str(path), rows.schema) as writer:
            for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
                writer.write_batch(batch)
        return cls(path)

    def batches(self) -> Iterator[pa.RecordBatch]:
        with pa.OSFile(str(self.path)) as file:
            reader = pa.ipc.open_file(file)
            for index in range(reader.num_record_batches):
                yield reader.get_batch(index)

    def reader(
        self, without: Iterable[str] = (), rows: np.ndarray | None = None
    ) -> pa.RecordBatchReader:
        """All but the named columns; with `rows`, only the rows at those sorted positions."""
        with pa.OSFile(str(self.path)) as file:
            schema = pa.ipc.open_file(file).schema
        schema = pa.schema([field for field in schema if field.name not in set(without)])

        def selected() -> Iterator[pa.RecordBatch]:
            start = 0
            for batch in self.batches():
                stop, batch = start + batch.num_rows, batch.select(schema.names)
                if rows is not None:
                    first, last = np.searchsorted(rows, [start, stop])
                    if last - first < batch.num_rows:
                        batch = batch.take(rows[first:last] - start)
                start = stop
                yield batch

        return pa.RecordBatchReader.from_batches(schema, selected())


def stage(parts: Iterable[tuple[str, pa.RecordBatch]], folder: Path) -> dict[str, ArrowFile]:
    """Write each kind of row to its own file, with its digests and its `position` there."""
    writers, counts = {}, dict[str, int]()
    with ExitStack() as stack:
        for kind, batch in parts:
            if not batch.num_rows:
                continue
            start = counts.get(kind, 0)
            counts[kind] = start + batch.num_rows
            batch = with_digests(kind, batch)
            batch = batch.append_column("position", pa.array(np.arange(start, counts[kind])))
            if kind not in writers:
                writer = pa.ipc.new_file(str(folder / kind), batch.schema)
                writers[kind] = stack.enter_context(writer)
            writers[kind].write_batch(batch)
    return {kind: ArrowFile(folder / kind) for kind in writers}
