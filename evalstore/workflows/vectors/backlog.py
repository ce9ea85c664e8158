"""The texts that a ready-made model has yet to encode, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.endpoints import Bill, rough_tokens
from evalstore.store import tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, read_parquet
from evalstore.store.digests import checksums
from evalstore.store.session import Session
from evalstore.workflows.vectors import encoding
from evalstore.workflows.vectors.recipes import Recipe

EMPTY = 0
"""The key of an empty text, which no model is given."""
# OpenAI takes 300,000 tokens in one request.
_TOKENS_PER_BATCH = 100_000
_LOCAL_BATCH = 256
_ITEM = pa.schema(
    dict.fromkeys(("role", "id", "made_from"), pa.string()) | {"input_key": pa.int64()}
)


@dataclass
class Batch:
    are_queries: bool
    keys: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def halves(self) -> list["Batch"]:
        middle = len(self.texts) // 2
        parts = slice(middle), slice(middle, None)
        return [Batch(self.are_queries, self.keys[part], self.texts[part]) for part in parts]


class Backlog:
    """The texts in a file of `corpora.write_texts`. Those with equal keys get one vector."""

    def __init__(self, recipe: Recipe, path: Path) -> None:
        self._recipe = recipe
        self._path = path
        parts = [
            batch.drop_columns("text").append_column("input_key", self._keys(batch))
            for batch in read_parquet(path)
        ]
        items = pa.concat_tables([_ITEM.empty_table(), *parts])
        self._items = items.sort_by("input_key").combine_chunks()
        self._sorted_keys = np.asarray(self._items["input_key"])
        self.known: set[int] = set()
        """The keys whose vectors some set of the same model has, or had."""

    def look_up(self, session: Session, model: str) -> None:
        """Find the `known` keys. Call this before anything else."""
        with session.viewing("wanted", self._items):
            self.known = set(session.column(_known("input_key"), model=model))

    def known_vectors(self, session: Session, model: str) -> Iterator[tuple[list[int], pa.Table]]:
        """The `known` keys, some at a time, with a row for each."""
        left = set(self.known)
        query = _known("input_key, vector, seconds, tokens, cut")
        with (
            session.viewing("wanted", self._items),
            session.batches(query, ROWS_PER_BATCH, model=model) as batches,
        ):
            for batch in batches:
                keys = batch["input_key"].to_pylist()
                rows = {key: row for row, key in enumerate(keys) if key in left}
                left -= rows.keys()
                if rows:
                    yield list(rows), pa.table(batch).take(list(rows.values()))

    def batches(self) -> Iterator[Batch]:
        """The distinct texts that are not known. Queries go apart from the rest."""
        size = self._recipe.settings.get("batch_size", _LOCAL_BATCH)
        if not self._recipe.embedder.remote:
            size = max(size, _LOCAL_BATCH)
        seen = self.known | {EMPTY}
        filling = {asks: Batch(asks) for asks in (False, True)}
        tokens = dict.fromkeys(filling, 0)
        for rows in read_parquet(self._path):
            columns = (rows["role"], self._keys(rows), rows["text"])
            for role, key, text in zip(*(column.to_pylist() for column in columns), strict=True):
                if key in seen:
                    continue
                seen.add(key)
                asks = role in encoding.AS_QUERIES
                batch = filling[asks]
                batch.keys.append(key)
                batch.texts.append(text)
                tokens[asks] += rough_tokens(text)
                if len(batch.keys) >= size or tokens[asks] >= _TOKENS_PER_BATCH:
                    yield batch
                    filling[asks] = Batch(asks)
                    tokens[asks] = 0
        yield from (batch for batch in filling.values() if batch.keys)

    @cached_property
    def bill(self) -> Bill:
        texts = calls = tokens = 0
        for batch in self.batches():
            texts += len(batch.texts)
            calls += 1
            tokens += sum(map(rough_tokens, batch.texts))
        return Bill(texts, calls, tokens)

    def rows(self, name: str, keys: list[int], found: pa.Table) -> dict[tables.Table, pa.Table]:
        """Give each key's row of `found` to all the items that have that key."""
        starts = self._sorted_keys.searchsorted(keys)
        stops = self._sorted_keys.searchsorted(keys, "right")
        items = self._items.take(np.concatenate(list(map(np.arange, starts, stops))))
        found = found.take(np.repeat(np.arange(len(keys)), stops - starts))
        return encoding.rows(name, items, found) if len(items) else {}

    def _keys(self, batch: pa.Table) -> pa.Array:
        """Equal where the model is given the same."""
        settings, texts = self._recipe.settings, batch["text"].to_pylist()
        prefixes = {True: settings.get("query_prefix", "query"), False: settings.get("prefix", "")}
        asking = (role in encoding.AS_QUERIES for role in batch["role"].to_pylist())
        keys = checksums(
            f"{prefixes[asks]!r}{text}".encode() for asks, text in zip(asking, texts, strict=True)
        )
        return pa.array(np.where([not text.strip() for text in texts], EMPTY, keys))


def _known(columns: str) -> str:
    sets = "select vector_set from vector_sets where dataset = :dataset and model = :model"
    return " union all ".join(
        f"select {columns} from {table.name} where dataset = :dataset "
        f"and vector_set in ({sets}) and input_key in (select input_key from wanted)"
        for table in (*encoding.TABLES, tables.earlier_vectors)
    )
