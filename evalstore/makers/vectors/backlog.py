"""The texts that a ready-made model has yet to encode, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.endpoints import Bill, rough_tokens
from evalstore.makers.vectors import encoding
from evalstore.makers.vectors.recipes import Recipe
from evalstore.store import tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, read_parquet
from evalstore.store.digests import checksums
from evalstore.store.session import Session
from evalstore.store.table import Table

EMPTY = 0
"""The key of an empty text, which no model is given."""
# OpenAI takes 300,000 tokens in one request.
_TOKENS_PER_BATCH = 100_000
_LOCAL_BATCH = 256
_ITEM = pa.schema(
    dict.fromkeys(("role", "id", "made_from"), pa.string()) | {"input_key": pa.int64()}
)


@dataclass
class Texts:
    """One batch."""

    are_queries: bool
    keys: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)

    def halves(self) -> list["Texts"]:
        middle = len(self.texts) // 2
        parts = slice(middle), slice(middle, None)
        return [Texts(self.are_queries, self.keys[part], self.texts[part]) for part in parts]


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
        unseen = set(self.known)
        query = _known("input_key, vector, seconds, tokens, cut")
        with (
            session.viewing("wanted", self._items),
            session.batches(query, ROWS_PER_BATCH, model=model) as batches,
        ):
            for batch in batches:
                keys = batch["input_key"].to_pylist()
                rows = {key: row for row, key in enumerate(keys) if key in unseen}
                unseen -= rows.keys()
                if rows:
                    yield list(rows), pa.table(batch).take(list(rows.values()))

    def batches(self) -> Iterator[Texts]:
        """The distinct texts that are not known. Queries go apart from the rest."""
        size = self._recipe.settings.get("batch_size", _LOCAL_BATCH)
        if not self._recipe.embedder.remote:
            size = max(size, _LOCAL_BATCH)
        seen = self.known | {EMPTY}
        filling = {is_query: Texts(is_query) for is_query in (False, True)}
        tokens = dict.fromkeys(filling, 0)
        for rows in read_parquet(self._path):
            columns = (rows["role"], self._keys(rows), rows["text"])
            for role, key, text in zip(*(column.to_pylist() for column in columns), strict=True):
                if key in seen:
                    continue
                seen.add(key)
                is_query = role in encoding.AS_QUERIES
                batch = filling[is_query]
                batch.keys.append(key)
                batch.texts.append(text)
                tokens[is_query] += rough_tokens(text)
                if len(batch.keys) >= size or tokens[is_query] >= _TOKENS_PER_BATCH:
                    yield batch
                    filling[is_query] = Texts(is_query)
                    tokens[is_query] = 0
        yield from (batch for batch in filling.values() if batch.keys)

    @cached_property
    def bill(self) -> Bill:
        texts = calls = tokens = 0
        for batch in self.batches():
            texts += len(batch.texts)
            calls += 1
            tokens += sum(map(rough_tokens, batch.texts))
        return Bill(texts, calls, tokens)

    def rows(self, name: str, keys: list[int], encoded: pa.Table) -> dict[Table, pa.Table]:
        """Give each key's row of `encoded` to all the items that have that key."""
        starts = self._sorted_keys.searchsorted(keys)
        stops = self._sorted_keys.searchsorted(keys, "right")
        items = self._items.take(np.concatenate(list(map(np.arange, starts, stops))))
        encoded = encoded.take(np.repeat(np.arange(len(keys)), stops - starts))
        return encoding.rows(name, items, encoded) if len(items) else {}

    def _keys(self, batch: pa.Table) -> pa.Array:
        """A key for each text, which is equal where the model is given the same."""
        settings = self._recipe.settings
        texts = batch["text"].to_pylist()
        inputs = []
        for role, text in zip(batch["role"].to_pylist(), texts, strict=True):
            if role in encoding.AS_QUERIES:
                prefix = settings.get("query_prefix", "query")
            else:
                prefix = settings.get("prefix", "")
            inputs.append(f"{prefix!r}{text}".encode())
        is_empty = [not text.strip() for text in texts]
        return pa.array(np.where(is_empty, EMPTY, checksums(inputs)))


def _known(columns: str) -> str:
    sets = "select vector_set from vector_sets where dataset = :dataset and model = :model"
    return " union all ".join(
        f"select {columns} from {table.name} where dataset = :dataset "
        f"and vector_set in ({sets}) and input_key in (select input_key from wanted)"
        for table in (*encoding.TABLES, tables.earlier_vectors)
    )
