"""Building a set with a ready-made model, whose every text costs money or time.

Each distinct text is encoded once, and every batch is saved as it ends. A vector that any set has
from the same model and text is copied.
"""

import json
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from evalstore.endpoints import Bill, rough_tokens
from evalstore.errors import EvalstoreError
from evalstore.jobs.job import Job, Outcome
from evalstore.jobs.runner import Runner
from evalstore.stats.estimate import joined
from evalstore.store import spool, tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, read_parquet
from evalstore.store.digests import checksums
from evalstore.store.session import Session
from evalstore.vectors.embedders import Encoder
from evalstore.workflows.vectors import due, encoding, models
from evalstore.workflows.vectors.recipes import Recipe

# OpenAI takes 300,000 tokens in one request.
_TOKENS_PER_BATCH = 100_000
_LOCAL_BATCH = 256
_KNOWN = " union all ".join(
    f"""select input_key, {{}} from {table.name} where dataset = :dataset
        and vector_set in (
            select vector_set from vector_sets where dataset = :dataset and model = :model
        )
        and input_key in (select input_key from wanted)"""
    for table in encoding.TABLES
)
_EMPTY = 0
Batch = tuple[bool, list[int], list[str]]
"""Whether they are queries, the texts' keys, and the texts."""


class Backlog:
    """The texts in a file of `corpora.write_texts`, less those that the model has encoded."""

    def __init__(self, runner: Runner, job: Job, recipe: Recipe, model: str, path: Path) -> None:
        self._runner, self._job, self._recipe, self._model, self._path = (
            runner,
            job,
            recipe,
            model,
            path,
        )
        parts = [
            b.drop_columns("text").append_column("input_key", self._keys(b))
            for b in read_parquet(path)
        ]
        none = pa.schema(
            dict.fromkeys(("role", "id", "made_from"), pa.string()) | {"input_key": pa.int64()}
        )
        self._items = (
            pa.concat_tables([none.empty_table(), *parts]).sort_by("input_key").combine_chunks()
        )
        self._sorted = np.asarray(self._items["input_key"])
        with runner.reading(job.dataset) as session, session.viewing("wanted", self._items):
            self._known = set(session.column(_KNOWN.format(0, 0), model=model))
            self.dim: int | None = session.first(
                tables.vector_sets, "dim", model=model, where="dim > 0"
            )

    def _keys(self, batch: pa.Table) -> pa.Array:
        """Equal where the model is given the same. An empty text is never given to it."""
        settings, texts = self._recipe.settings, batch["text"].to_pylist()
        prefixes = {True: settings.get("query_prefix", "query"), False: settings.get("prefix", "")}
        asking = (role in encoding.AS_QUERIES for role in batch["role"].to_pylist())
        keys = checksums(
            f"{prefixes[a]!r}{text}".encode() for a, text in zip(asking, texts, strict=True)
        )
        return pa.array(np.where([not text.strip() for text in texts], _EMPTY, keys))

    def _batches(self) -> Iterator[Batch]:
        size = self._recipe.settings.get("batch_size", _LOCAL_BATCH)
        size = size if self._recipe.embedder.remote else max(size, _LOCAL_BATCH)
        seen, open_ = self._known | {_EMPTY}, {a: (list[int](), list[str]()) for a in (False, True)}
        tokens = dict.fromkeys(open_, 0)
        for batch in read_parquet(self._path):
            columns = (batch["role"], self._keys(batch), batch["text"])
            for role, key, text in zip(*(column.to_pylist() for column in columns), strict=True):
                if key in seen:
                    continue
                seen.add(key)
                keys, texts = open_[asks := role in encoding.AS_QUERIES]
                keys.append(key)
                texts.append(text)
                tokens[asks] += rough_tokens(text)
                if len(keys) >= size or tokens[asks] >= _TOKENS_PER_BATCH:
                    yield asks, keys, texts
                    open_[asks], tokens[asks] = ([], []), 0
        yield from ((asks, keys, texts) for asks, (keys, texts) in open_.items() if keys)

    @cached_property
    def bill(self) -> Bill:
        sizes = [(len(texts), sum(map(rough_tokens, texts))) for _, _, texts in self._batches()]
        return Bill(
            sum(count for count, _ in sizes), len(sizes), sum(tokens for _, tokens in sizes)
        )

    def clear(self) -> Encoder | None:
        """Copy what is known and encode the rest. Returns the model, if it had to be loaded."""
        runner, recipe, encoder = self._runner, self._recipe, None
        with runner.reading(self._job.dataset) as session, session.viewing("wanted", self._items):
            left, query = set(self._known), _KNOWN.format(*["vector, seconds, tokens, cut"] * 2)
            with session.batches(query, ROWS_PER_BATCH, model=self._model) as batches:
                for batch in batches:
                    rows = {
                        key: row
                        for row, key in enumerate(batch["input_key"].to_pylist())
                        if key in left
                    }
                    left -= rows.keys()
                    if rows:
                        self._save(
                            list(rows),
                            pa.table(batch).take(list(rows.values())).drop_columns("input_key"),
                        )
        if self.bill.texts:
            encoder = models.fit(recipe.embedder, recipe.settings, None, runner.endpoint)
            with runner.progress.bar(
                f"{self._job.dataset}: encoding for {self._job.name}", self.bill.texts
            ) as advance:
                calls = (
                    partial(self._encode, encoder, batch, advance) for batch in self._batches()
                )
                if runner.endpoint and recipe.embedder.remote:
                    runner.endpoint.run(calls)
                else:
                    with threadpool_limits(runner.workers.cores):
                        for call in calls:
                            call()
        # A model gives all empty texts one vector, which would make them each other's neighbours.
        if self.dim:
            self._save(
                [_EMPTY],
                pa.table({"vector": encoding.as_lists(np.zeros((1, self.dim), np.float32))}),
            )
        return encoder

    def _encode(self, encoder: Encoder, batch: Batch, advance: Any) -> None:
        asks, keys, texts = batch
        for found in encoding.in_parts(encoder, texts, queries=asks):
            self.dim = self.dim or len(found["vector"][0])
            if (dim := len(found["vector"][0])) != self.dim:
                raise EvalstoreError(f"its vectors now have {dim} dimensions, and had {self.dim}")
            self._save(keys[: len(found)], found)
            keys = keys[len(found) :]
            advance(len(found))

    def _save(self, keys: list[int], found: pa.Table) -> None:
        """Give each key's vector to all the items that have that key."""
        starts, stops = self._sorted.searchsorted(keys), self._sorted.searchsorted(keys, "right")
        items = self._items.take(np.concatenate(list(map(np.arange, starts, stops))))
        found = found.take(np.repeat(np.arange(len(keys)), stops - starts))
        folder = self._runner.database.workspace.folder(
            self._runner.database.workspace.outcomes.name
        )
        for table, rows in (
            encoding.rows(self._job.name, items, found).items() if len(items) else ()
        ):
            if len(rows):
                spool.add_vectors(folder, self._job.dataset, table.name, rows)


def build(runner: Runner, job: Job, backlog: Backlog, row: dict[str, Any]) -> Outcome:
    """Whatever was encoded is stored, however it ends."""
    try:
        encoder = backlog.clear()
    finally:
        job.owes = encoding.as_stored(row | {"dim": backlog.dim})
    runner.store()
    with runner.writing(job.dataset) as session:
        due.forget_outdated(session, job.name)
        cut, earlier = _cut(session, job.name), _earlier_details(session, job.name)
    details: dict[str, Any] = (
        earlier
        | getattr(encoder, "details", {})
        | {"dim": backlog.dim, "texts": backlog.bill.texts}
    )
    if encoder:
        details["remark"] = getattr(encoder, "note", None)
    return Outcome(job.owes, details, joined(details.get("remark"), cut))


def _cut(session: Session, name: str) -> str | None:
    cut, total = (session.count(tables.vectors, vector_set=name, **c) for c in ({"cut": True}, {}))
    return (
        f"{cut:,} of {total:,} articles ({cut / total:.1%}) were too long, and cut" if cut else None
    )


def _earlier_details(session: Session, name: str) -> dict[str, Any]:
    """What the model said of itself when it was last loaded."""
    query = session.select(tables.runs, "details", kind="embed", name=name, status="done")
    return dict(json.loads(session.value(query.order_by("started_at desc")) or "{}"))
