"""Turning texts into rows of the tables of vectors."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore import registry
from evalstore.endpoints.failures import TooLargeError
from evalstore.errors import EvalstoreError, TooLittleDataError
from evalstore.inputs import KINDS
from evalstore.jobs.job import Outcome
from evalstore.store import tables
from evalstore.store.arrow_files import read_parquet
from evalstore.store.workspace import flush
from evalstore.vectors.embedders import Encoded, Encoder
from evalstore.workflows.vectors import models

TABLES = (tables.vectors, tables.probes)
AS_QUERIES = ["query", "title"]
"""The roles of texts that ask, rather than answer."""


def encoded(encoder: Encoder, texts: list[str], *, queries: bool) -> pa.Table:
    """The rows of `at_once`, all finite, in as many parts as an endpoint needs."""
    try:
        found = at_once(encoder, texts, queries=queries)
    except TooLargeError:
        halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
        return pa.concat_tables(encoded(encoder, half, queries=queries) for half in halves)
    finite = np.isfinite(as_matrix(found["vector"])).all(axis=1)
    if not finite.all():
        raise EvalstoreError(f'the vector of "{texts[int(finite.argmin())][:40]}" is not finite')
    return found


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


def rows(name: str, items: pa.Table, found: pa.Table) -> dict[tables.Table, pa.Table]:
    """`items` has role, id and made_from, and `found` each one's vector."""
    columns = {n: table[n].combine_chunks() for table in (items, found) for n in table.column_names}
    columns |= {"vector_set": pa.repeat(name, len(items)), "article_id": columns["id"]}
    both = pa.table(KINDS["vectors"].with_digests(pa.record_batch(columns)))
    is_article = pc.field("role") == "article"

    def of(table: tables.Table, some: pa.Table) -> pa.Table:
        known = {
            n: some[n] if n in some.column_names else pa.nulls(len(some)) for n in table.arrow.names
        }
        return pa.table(known).cast(table.arrow)

    return {
        t: of(t, both.filter(is_article if t is tables.vectors else ~is_article)) for t in TABLES
    }


class Files(ExitStack):
    """Arrow files for the two tables."""

    def __init__(self, vectors: Path, probes: Path) -> None:
        super().__init__()
        self.dims = set[int]()
        self._writers = {
            table: self.enter_context(pa.ipc.new_stream(str(path), table.arrow))
            for table, path in zip(TABLES, (vectors, probes), strict=True)
        }

    def write(self, name: str, items: pa.Table, found: pa.Table) -> None:
        self.dims.add(len(found["vector"][0]))
        for table, some in rows(name, items, found).items():
            self._writers[table].write_table(some)


def with_model(
    embedder: registry.Embedder,
    settings: Mapping[str, Any],
    corpus: Path | None,
    model: Path,
    texts: Path,
    vectors: Path,
    probes: Path,
    row: dict[str, Any],
) -> Outcome:
    """Train on the `corpus` and keep the `model`, or with no corpus load it; then encode the texts.

    `row` is the set's own, which gets the dimension that its vectors turn out to have.
    """
    if corpus is None and embedder.load and embedder.trained:
        encoder = embedder.load(model)
    else:
        encoder = models.fit(embedder, settings, corpus)
        if embedder.load:
            encoder.save(model)  # type: ignore[attr-defined]
            flush(model)
    with Files(vectors, probes) as files:
        for batch in read_parquet(texts):
            asks = pc.is_in(batch["role"], pa.array(AS_QUERIES))
            for queries, some in (
                (True, batch.filter(asks)),
                (False, batch.filter(pc.invert(asks))),
            ):
                if len(some):
                    found = encoded(encoder, some["text"].to_pylist(), queries=queries)
                    files.write(row["vector_set"], some.drop_columns("text"), found)
    if len(files.dims) > 1:
        raise EvalstoreError(f"its vectors differ in length: {sorted(files.dims)}")
    if not (dim := next(iter(files.dims), row["dim"])):
        raise TooLittleDataError("there are no articles")
    details = getattr(encoder, "details", {}) | {"dim": dim}
    return Outcome(as_stored(row | {"dim": dim}), details, getattr(encoder, "note", None))


def as_stored(row: Mapping[str, Any]) -> dict[str, pa.Table]:
    """A set's own row, for the outcome of the run that will be its maker."""
    table = pa.Table.from_pylist([row], tables.vector_sets.arrow)
    return {tables.vector_sets.name: table.drop_columns("run_id")}
