"""Tokenised articles on disk, keyed by the digest of their text, so each is tokenised once."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from evalstore.store.reader import ARTICLES_PER_BATCH
from evalstore.store.session import connect, transaction
from evalstore.store.workspace import Workspace, file_name, flush, read_parquet


class TokenCache:
    """Parquet files of text_digest and columns such as title_raw or body_noun."""

    def __init__(self, workspace: Workspace, dataset: str, tokenizer_signature: str) -> None:
        self.workspace = workspace
        self.folder = workspace.cache(dataset) / f"tokens-{file_name(tokenizer_signature)}"

    def digests(self) -> pa.Table:
        return self._reader(["text_digest"]).read_all()

    def add(self, tokens: pa.Table) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.workspace.temporary() as folder:
            pq.write_table(tokens, folder / "part", compression="zstd")
            flush(folder / "part")
            (folder / "part").rename(self.folder / f"{uuid.uuid4().hex}.parquet")

    @contextmanager
    def joined(
        self, articles: pa.Table, columns: dict[str, list[str]]
    ) -> Iterator[pa.RecordBatchReader]:
        """`articles`, with each new column made of the named cached ones, in order of digest.

        That order is a shuffle, which training needs, and depends on nothing but the articles.
        """
        cached = [name for parts in columns.values() for name in parts]
        texts = [f"trim(concat_ws(' ', {', '.join(parts)})) as {n}" for n, parts in columns.items()]
        query = (
            f"select articles.* exclude (text_digest), {', '.join(texts)} "
            "from tokens join articles using (text_digest) order by text_digest, id"
        )
        with (
            self.workspace.temporary() as spill,
            transaction(connect(None, read_only=False, spill=spill)) as session,
            session.viewing("tokens", self._reader(["text_digest", *cached])),
            session.viewing("articles", articles),
            session.batches(query, ARTICLES_PER_BATCH) as batches,
        ):
            yield batches

    def _reader(self, columns: list[str]) -> pa.RecordBatchReader:
        batches = (
            batch
            for part in sorted(self.folder.glob("*.parquet"))
            for group in read_parquet(part, columns)
            for batch in group.to_batches()
        )
        schema = pa.schema([(column, pa.string()) for column in columns])
        return pa.RecordBatchReader.from_batches(schema, batches)
