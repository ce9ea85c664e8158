"""The audit's two passes over the articles: a sketch of each, then the text of a sample."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstore.vectors.audit.duplicates import Sketches, sketch
from evalstore.vectors.audit.tokens import Tokens, hashes, split

Batches = Callable[[], Iterator[pa.RecordBatch]]

_BATCH_ROWS = 1024
_SAMPLE_TOKENS = 6_000_000
_LEAST_QUOTA = 50


@dataclass
class Vocabulary:
    trained: set[str] = field(default_factory=set)
    evaluated: Counter[str] = field(default_factory=Counter)

    def add(self, tokens: Tokens, train: NDArray[np.bool_]) -> None:
        in_training = np.repeat(train, tokens.lengths)
        trained = np.flatnonzero(np.bincount(tokens.codes[in_training]))
        self.trained.update(tokens.words.take(trained).to_pylist())
        counts = np.bincount(tokens.codes[~in_training])
        held = np.flatnonzero(counts)
        words = tokens.words.take(held).to_pylist()
        self.evaluated.update(dict(zip(words, counts[held].tolist(), strict=True)))


@dataclass(frozen=True)
class Survey:
    """The arrays have one entry for each article."""

    ids: pa.ChunkedArray
    train: NDArray[np.bool_]
    categories: NDArray[np.int32]
    """Indices into `names`, or -1 for an article with no category."""
    originals: NDArray[np.intp]
    """The first article that has the same text."""
    sketches: Sketches
    names: list[str]
    tokens: int
    titles: Vocabulary
    full_texts: Vocabulary

    def sizes(self, among: NDArray[np.bool_] | bool = True) -> NDArray[np.int64]:
        chosen = self.categories[(self.categories >= 0) & among]
        return np.bincount(chosen, minlength=len(self.names))


def take_survey(batches: Batches) -> Survey | None:
    """None if there is no article."""
    kept = []
    sketches = bytearray()
    tokens = 0
    titles, full_texts = Vocabulary(), Vocabulary()
    for batch in _pieces(batches):
        train = batch["train"].to_numpy(zero_copy_only=False)
        joined = pc.binary_join_element_wise(batch["title"], batch["body"], " ")
        full = split(pc.utf8_trim(joined, " "))
        titles.add(split(batch["title"]), train)
        full_texts.add(full, train)
        tokens += len(full.codes)
        sketches += sketch(full).tobytes()
        keys = batch["copy_key"]
        key = pa.array(hashes(keys.cast(pa.string()).fill_null("")), mask=np.array(keys.is_null()))
        kept.append(batch.select(["id", "train", "category"]).append_column("key", key))
    if not kept:
        return None
    table = pa.Table.from_batches(kept)
    names = pc.unique(table["category"]).drop_null().sort()
    keyed = np.flatnonzero(table["key"].is_valid())
    _, first, text = np.unique(table["key"].drop_null(), return_index=True, return_inverse=True)
    originals = np.arange(table.num_rows)
    originals[keyed] = keyed[first[text]]
    return Survey(
        ids=table["id"],
        train=table["train"].to_numpy(),
        categories=pc.index_in(table["category"], names).fill_null(-1).to_numpy(),
        originals=originals,
        sketches=np.frombuffer(sketches, np.uint8).reshape(table.num_rows, -1),
        names=names.to_pylist(),
        tokens=tokens,
        titles=titles,
        full_texts=full_texts,
    )


def take_sample(batches: Batches, survey: Survey) -> pa.Table:
    """The `title`, `body` and category `code` of articles that have a category.

    Past about six million tokens, the categories share that budget equally. An article is drawn
    by its id's hash, so the sample does not depend on the order of the batches.
    """
    sizes = survey.sizes()
    budget = _SAMPLE_TOKENS * len(survey.train) / max(survey.tokens, 1)
    rates = np.ones(len(sizes))
    if sizes.sum() > budget:
        # Among very many categories, the smallest share one quota, and serve as the background.
        largest = np.argsort(-sizes, kind="stable")[: max(2, int(budget / _LEAST_QUOTA))]
        quota = budget / len(largest)
        rates[:] = quota / max(sizes.sum() - sizes[largest].sum(), 1)
        rates[largest] = quota / sizes[largest]
    names = pa.array(survey.names, pa.string())
    chosen = []
    for batch in _pieces(batches):
        codes = pc.index_in(batch["category"], names).fill_null(-1).to_numpy()
        drawn = (codes >= 0) & (hashes(batch["id"]) / 2**64 < rates[codes])
        texts = batch.select(["title", "body"]).append_column("code", pa.array(codes))
        chosen.append(texts.filter(drawn))
    return pa.Table.from_batches(chosen)


def _pieces(batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches():
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            piece = batch.slice(start, _BATCH_ROWS)
            columns = {name: piece[name] for name in ("id", "train", "copy_key")}
            columns["category"] = piece["category"].cast(pa.string())
            for name in ("title", "body"):
                columns[name] = piece[name].cast(pa.string()).fill_null("")
            yield pa.record_batch(columns)
