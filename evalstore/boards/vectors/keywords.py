"""The words of articles and queries, for keyword search."""

import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.jobs.runner import Runner
from evalstore.makers.vectors import corpora, texts_due
from evalstore.makers.vectors.recipes import Wording
from evalstore.makers.vectors.tokenising import tokenised
from evalstore.notes import Note, Notes
from evalstore.store import catalog, entrants
from evalstore.store.arrow_files import read_parquet, write_parquet
from evalstore.store.reader import Input, Reader

_WORDING = Wording(pos="content")


def write_words(runner: Runner, dataset: str, inputs: set[Input], folder: Path) -> Path:
    """A new file of every article's words."""
    with runner.reading(dataset) as session:
        reader = Reader(session, inputs)
        reader.depend(entrants.BM25, "texts")
        tokenizers = _WORDING.tokenizers(reader.languages())
        texts = texts_due.texts(reader, [texts_due.EVERY_ARTICLE], None)
    cache, _ = tokenised(runner, dataset, tokenizers, inputs=set())
    articles = pa.table({"id": texts["id"], "text_digest": texts["made_from"]})
    words = cache.beside(articles, {"text": [f"title_{_WORDING.pos}", f"body_{_WORDING.pos}"]})
    return write_parquet(words, folder / uuid.uuid4().hex)


def of_queries(runner: Runner, dataset: str, texts: pa.ChunkedArray) -> list[str]:
    with runner.reading(dataset) as session:
        read = corpora.reading(_WORDING, catalog.languages(session))
    return [read(text or "") for text in texts.to_pylist()]


def batches(words: Path, wanted: pa.Table) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """Some of the `wanted` articles at a time: their places there, and their words."""
    places = {id_: place for place, id_ in enumerate(wanted["id"].to_pylist())}
    for batch in read_parquet(words, ["id", "text"]):
        rows = np.array([places.get(id_, -1) for id_ in batch["id"].to_pylist()], np.int64)
        is_wanted = rows >= 0
        if is_wanted.any():
            yield rows[is_wanted], batch["text"].filter(is_wanted).combine_chunks()


def lacking(texts: pa.ChunkedArray) -> Notes:
    """The notes that unrank keyword search, if some queries have no text."""
    if not texts.null_count:
        return ()
    return Note("unranked"), Note("textless_queries", some=texts.null_count, all=len(texts))
