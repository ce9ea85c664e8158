"""Tokenised articles on disk, keyed by the digest of their text, so each is tokenised once."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalstore.store.arrow_files import in_order, read_parquet
from evalstore.store.workspace import Workspace, file_name, flush


class TokenCache:
    """Parquet files of text_digest and columns such as title_raw or body_noun."""

    def __init__(self, workspace: Workspace, dataset: str, tokenizer_signature: str) -> None:
        self.workspace = workspace
        self.folder = workspace.cache(dataset) / f"tokens-{file_name(tokenizer_signature)}"

    def digests(self) -> pa.Table:
        none = pa.table({"text_digest": pa.array([], pa.string())})
        return pa.concat_tables([none, *self._parts(["text_digest"])])

    def add(self, tokens: pa.Table) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self.folder / "unfinished"
        pq.write_table(tokens, unfinished, compression="zstd")
        flush(unfinished)
        unfinished.rename(self.folder / f"{uuid.uuid4().hex}.parquet")

    def joined(
        self, articles: pa.Table, columns: dict[str, list[str]], scratch: Path
    ) -> pa.RecordBatchReader:
        """The rows of `beside` in order of digest.

        That order is a shuffle, which training needs, and depends on nothing but the articles.
        """
        return in_order(self.beside(articles, columns), scratch)

    def beside(self, articles: pa.Table, columns: dict[str, list[str]]) -> pa.RecordBatchReader:
        """`articles` in any order, with each new column made of the named cached ones."""
        articles = articles.sort_by([("text_digest", "ascending"), ("id", "ascending")])
        articles = articles.append_column("position", pa.array(np.arange(len(articles))))
        digests, rest = _keys(articles), articles.drop_columns("text_digest").combine_chunks()
        cached = [name for parts in columns.values() for name in parts]

        def batches() -> Iterator[pa.RecordBatch]:
            for tokens in self._parts(["text_digest", *cached]):
                # Articles with the same text lie side by side, and each gets that text's tokens.
                keys = _keys(tokens)
                starts, stops = digests.searchsorted(keys), digests.searchsorted(keys, "right")
                texts = tokens.take(np.repeat(np.arange(len(tokens)), stops - starts))
                rows = rest.take(np.concatenate(list(map(np.arange, starts, stops))))
                for name, parts in columns.items():
                    text = pc.binary_join_element_wise(*texts.select(parts).columns, " ")
                    rows = rows.append_column(name, pc.utf8_trim(text, " "))
                yield from rows.to_batches()

        schema = pa.schema([*rest.schema, *(pa.field(name, pa.string()) for name in columns)])
        return pa.RecordBatchReader.from_batches(schema, batches())

    def _parts(self, columns: list[str]) -> Iterator[pa.Table]:
        for part in sorted(self.folder.glob("*.parquet")):
            yield from read_parquet(part, columns)


def _keys(rows: pa.Table) -> np.ndarray:
    return np.array(rows["text_digest"].to_pylist(), "S")
