"""Which words an article holds, and how common each is among the training articles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstore.vectors.corpus import Corpus


class Bags(NamedTuple):
    """`counts[i, j]` is how often text i holds `words[j]`."""

    words: list[str]
    counts: "csr_array[np.float32]"


def bags(texts: list[str]) -> Bags:
    """Count the tokens of a batch.

    The words are sorted, so that a text's terms are added in one order whatever batch it is in,
    and copies get vectors that are equal to the last bit.
    """
    from scipy.sparse import csr_array

    lists = pc.split_pattern(pa.array([text or None for text in texts], pa.large_string()), " ")
    tokens = lists.flatten().dictionary_encode()
    order = pc.sort_indices(tokens.dictionary).to_numpy()
    columns = np.argsort(order)[tokens.indices.to_numpy()]
    counts = csr_array(
        (np.ones(len(columns), np.float32), columns, lists.offsets.to_numpy().copy()),
        shape=(len(texts), len(order)),
    )
    counts.sum_duplicates()
    return Bags(tokens.dictionary.take(order).to_pylist(), counts)


if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class WordCounts:
    articles: int
    tokens: int
    occurrences: Counter[str]
    holders: Counter[str]
    """The number of articles that hold each word."""

    def idf(self, words: Sequence[str]) -> NDArray[np.float64]:
        """ln((1 + articles) / (1 + holders)) + 1, as in scikit-learn."""
        holders = np.array([self.holders.get(word, 0) for word in words], np.float64)
        return np.log((1 + self.articles) / (1 + holders)) + 1

    def probability(self, words: Sequence[str]) -> NDArray[np.float64]:
        occurrences = np.array([self.occurrences.get(word, 0) for word in words], np.float64)
        return occurrences / self.tokens


def count_words(corpus: Corpus) -> WordCounts:
    occurrences: Counter[str] = Counter()
    holders: Counter[str] = Counter()
    for texts in corpus.batches():
        words, counts = bags(texts)
        totals = np.bincount(counts.indices, counts.data).astype(np.int64)
        occurrences.update(dict(zip(words, totals.tolist(), strict=True)))
        holders.update(dict(zip(words, np.bincount(counts.indices).tolist(), strict=True)))
    return WordCounts(len(corpus), occurrences.total(), occurrences, holders)
