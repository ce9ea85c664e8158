"""Article vectors as weighted sums of word vectors."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from evalstore.errors import TooLittleDataError
from evalstore.notes import Notes, as_stored, from_stored
from evalstore.vectors import array_file
from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Vectors
from evalstore.vectors.embedders.counts import WordCounts, bags, count_words
from evalstore.vectors.embedders.word_tables import SubwordTable, Weights, WordTable

# The value of `a` in Arora, Liang and Ma (2017).
_SIF_SMOOTHING = 1e-3
# Below this share of a vector's length, what SIF leaves of it is rounding error.
_SIF_RESIDUE = 1e-5


@dataclass
class PooledEncoder:
    """Σ count × weight × word vector, over its norm."""

    look_up: WordTable
    fitted: dict[str, object]
    note: Notes = ()
    weigh: Weights | None = None
    log_counts: bool = False
    """Whether a word that occurs n times counts 1 + ln n."""
    common_direction: Vectors | None = None
    _tokens: int = field(default=0, init=False)
    _unknown_tokens: int = field(default=0, init=False)

    def __call__(self, texts: list[str]) -> Vectors:
        sums, lengths, known_lengths = self.sums(texts)
        self._tokens += int(lengths.sum())
        self._unknown_tokens += int((lengths - known_lengths).sum())
        norms = np.linalg.norm(sums, axis=1, keepdims=True)
        floor = norms * _SIF_RESIDUE
        if self.common_direction is not None:
            # No BLAS here: its rounding depends on a row's place in the batch.
            along = (sums * self.common_direction).sum(axis=1, keepdims=True)
            sums -= along * self.common_direction
            norms = np.linalg.norm(sums, axis=1, keepdims=True)
        units: Vectors = np.divide(sums, norms, out=np.zeros_like(sums), where=norms > floor)
        return units

    def sums(self, texts: list[str]) -> tuple[Vectors, NDArray[np.int64], NDArray[np.int64]]:
        """Each text's weighted sum, its number of tokens, and how many of those are known."""
        words, counts = bags(texts)
        vectors = self.look_up(words)
        lengths = counts @ np.ones(len(words), np.float32)
        known_lengths = counts @ np.asarray(vectors.any(axis=1), np.float32)
        if self.log_counts:
            counts.data = 1 + np.log(counts.data)
        if self.weigh:
            counts.data *= self.weigh(words)[counts.indices]
        return counts @ vectors, lengths.astype(np.int64), known_lengths.astype(np.int64)

    @property
    def details(self) -> dict[str, object]:
        rate = self._unknown_tokens / self._tokens if self._tokens else 0.0
        return {**self.fitted, "out_of_vocabulary_rate": rate}

    def save(self, path: Path) -> None:
        parts = [part for part in (self.look_up, self.weigh) if part]
        arrays = {each.name: getattr(part, each.name) for part in parts for each in fields(part)}
        if self.common_direction is not None:
            arrays["common_direction"] = self.common_direction
        facts = {"fitted": self.fitted, "note": as_stored(self.note), "log_counts": self.log_counts}
        array_file.save(path, arrays, facts)

    @classmethod
    def load(cls, path: Path) -> "PooledEncoder":
        arrays, facts = array_file.load(path)
        facts["note"] = from_stored(facts["note"])

        def part(kind: Any) -> Any:
            names = [each.name for each in fields(kind)]
            return kind(*map(arrays.get, names)) if arrays.keys() >= set(names) else None

        table, direction = part(SubwordTable) or part(WordTable), arrays.get("common_direction")
        return cls(table, weigh=part(Weights), common_direction=direction, **facts)


def pool(
    corpus: Corpus,
    look_up: WordTable,
    pooling: str,
    fitted: dict[str, object],
    counts: WordCounts | None = None,
) -> PooledEncoder:
    """Fit the weights of `pooling` on the corpus. Pass its `counts` if they are at hand."""
    encoder = PooledEncoder(look_up, fitted)
    if pooling == "sum":
        return encoder
    known = counts or count_words(corpus)
    if not known.tokens:
        raise TooLittleDataError(
            f"{pooling} pooling takes its weights from the training articles, which hold no "
            "words. Add training articles, or use --pooling sum."
        )
    # No token is empty, so that stands for a word that was never seen.
    words = [*known.holders, ""]
    if pooling == "tfidf":
        encoder.weigh = Weights(words[:-1], known.idf(words))
    else:
        encoder.weigh = Weights(
            words[:-1], _SIF_SMOOTHING / (_SIF_SMOOTHING + known.probability(words))
        )
        encoder.common_direction = _common_direction(corpus, encoder)
    return encoder


def _common_direction(corpus: Corpus, encoder: PooledEncoder) -> Vectors:
    """The first singular vector of the articles' weighted means, from their d × d products."""
    dim = encoder.look_up([]).shape[1]
    products = np.zeros((dim, dim))
    articles = 0
    with threadpool_limits(1):
        for texts in corpus.batches():
            sums, _, known_lengths = encoder.sums(texts)
            means = sums / np.maximum(known_lengths, 1)[:, None]
            products += means.T @ means
            articles += int(np.count_nonzero(known_lengths))
        if articles < 2:
            raise TooLittleDataError(
                "sif pooling needs two or more training articles with a known word. "
                "Add training articles, or use --pooling sum."
            )
        direction: Vectors = np.linalg.eigh(products).eigenvectors[:, -1].astype(np.float32)
    return direction
