"""What a pooled encoder knows of each word: its vector, and its weight."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalstore.vectors.embedders import Vectors

_HASHES = 2**32


@dataclass(frozen=True)
class WordTable:
    """Called with words, it gives one row each. An unknown word's row is zero."""

    words: list[str]
    vectors: Vectors

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def __call__(self, words: Sequence[str]) -> Vectors:
        found = np.array([self._rows.get(word, -1) for word in words], np.intp)
        chosen = np.asarray(self.vectors[found], np.float32)
        chosen[found < 0] = 0
        return chosen


@dataclass(frozen=True)
class SubwordTable(WordTable):
    """An unknown word is made of its character n-grams, as in fastText."""

    buckets: Vectors
    trained: NDArray[np.int64]
    """The hashes of the n-grams that were trained on, sorted."""
    lengths: NDArray[np.int64]
    """Of the shortest and the longest n-gram."""

    def __call__(self, words: Sequence[str]) -> Vectors:
        vectors = super().__call__(words)
        for row in np.flatnonzero(~vectors.any(axis=1)).tolist() if len(self.trained) else ():
            hashes = np.array(ngrams(words[row], *self.lengths.tolist()), np.int64)
            # The bucket of an n-gram that was never seen holds noise, or another n-gram.
            seen = self.trained.take(self.trained.searchsorted(hashes), mode="clip") == hashes
            if seen.any():
                vectors[row] = self.buckets[hashes[seen] % len(self.buckets)].sum(axis=0) / len(
                    hashes
                )
        return vectors


def ngrams(word: str, shortest: int, longest: int) -> list[int]:
    from gensim.models.fasttext import ft_ngram_hashes

    return list(ft_ngram_hashes(word, shortest, longest, _HASHES))


@dataclass(frozen=True)
class Weights:
    weighted: list[str]
    weights: NDArray[np.float64]
    """One for each of those words, then the one for any other."""

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.weighted)}

    def __call__(self, words: Sequence[str]) -> NDArray[np.float64]:
        return self.weights[np.array([self._places.get(word, -1) for word in words], np.intp)]
