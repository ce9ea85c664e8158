"""Turning texts into rows of the tables of vectors."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.endpoints.failures import TooLargeError
from evalstore.errors import EvalstoreError
from evalstore.inputs import KINDS
from evalstore.store import tables
from evalstore.store.table import Table
from evalstore.vectors.embedders import Encoded, Encoder

TABLES = (tables.vectors, tables.probes)
AS_QUERIES = ["query", "title"]
"""The roles of texts that ask, rather than answer."""


def encoded(encoder: Encoder, texts: list[str], *, queries: bool) -> pa.Table:
    """The rows of `at_once`, all finite, in as many parts as an endpoint needs."""
    try:
        result = at_once(encoder, texts, queries=queries)
    except TooLargeError:
        halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
        return pa.concat_tables(encoded(encoder, half, queries=queries) for half in halves)
    finite = np.isfinite(as_matrix(result["vector"])).all(axis=1)
    if not finite.all():
        raise EvalstoreError(f'the vector of "{texts[int(finite.argmin())][:40]}" is not finite')
    return result


def at_once(encoder: Encoder, texts: list[str], *, queries: bool) -> pa.Table:
    """vector, seconds, tokens, cut and the model that answered, for each text."""
    started = time.perf_counter()
    given = (getattr(encoder, "queries", encoder) if queries else encoder)(texts)
    seconds = (time.perf_counter() - started) / len(texts)
    if not isinstance(given, Encoded):
        given = Encoded(given, np.full(len(texts), np.nan), np.zeros(len(texts), bool))
    vectors = np.ascontiguousarray(given.vectors, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.shape[1]:
        raise EvalstoreError(f"it gave an array of shape {vectors.shape} for {len(texts)} texts")
    costs = {"seconds": np.full(len(texts), seconds), "cut": given.cut}
    tokens = pa.array(given.tokens, mask=np.isnan(given.tokens))
    model = pa.repeat(pa.scalar(given.model, pa.string()), len(texts))
    return pa.table({"vector": as_lists(vectors), "tokens": tokens, "model": model, **costs})


def as_lists(vectors: np.ndarray) -> pa.Array:
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return lists.cast(tables.vectors.arrow.field("vector").type)


def as_matrix(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.list_flatten(lists)).reshape(len(lists), -1)


def rows(name: str, items: pa.Table, encoded: pa.Table) -> dict[Table, pa.Table]:
    """The rows of each table. `items` has role, id and made_from, and `encoded` their vectors."""
    columns = {"vector_set": pa.repeat(name, len(items))}
    for part in (items, encoded):
        columns |= {column: part[column].combine_chunks() for column in part.column_names}
    columns["article_id"] = columns["id"]
    both = pa.table(KINDS["vectors"].with_digests(pa.record_batch(columns)))
    is_article = pc.field("role") == "article"
    return {
        tables.vectors: _in_full(both.filter(is_article), tables.vectors),
        tables.probes: _in_full(both.filter(~is_article), tables.probes),
    }


def _in_full(rows: pa.Table, table: Table) -> pa.Table:
    """The rows with just the table's columns, and NULL in any that they lack."""
    columns = {
        name: rows[name] if name in rows.column_names else pa.nulls(len(rows))
        for name in table.arrow.names
    }
    return pa.table(columns).cast(table.arrow)


class Files(ExitStack):
    """Arrow files for the two tables."""

    def __init__(self, vectors: Path, probes: Path) -> None:
        super().__init__()
        self.dims = set[int]()
        self._writers = {
            table: self.enter_context(pa.ipc.new_stream(str(path), table.arrow))
            for table, path in zip(TABLES, (vectors, probes), strict=True)
        }

    def write(self, name: str, items: pa.Table, encoded: pa.Table) -> None:
        self.dims.add(len(encoded["vector"][0]))
        for table, table_rows in rows(name, items, encoded).items():
            self._writers[table].write_table(table_rows)


def files_in(folder: Path, run_id: str) -> dict[str, Path]:
    """The paths for a job's `Files`, by the name of their table."""
    return {table.name: folder / f"{run_id}-{table.name}" for table in TABLES}


def as_stored(row: Mapping[str, Any]) -> dict[str, pa.Table]:
    """A set's own row, for the outcome of the run that will be its maker."""
    table = pa.Table.from_pylist([row], tables.vector_sets.arrow)
    return {tables.vector_sets.name: table.drop_columns("run_id")}
