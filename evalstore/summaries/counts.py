"""Sparse counts of what each source sentence holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from evalstore.summaries.topic import Text, Topic

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Counts:
    """A sentences × items matrix, as one entry for each cell that is not zero, sorted by row.

    Building one of SciPy's sparse arrays takes longer than most work on a news article.
    """

    rows: Ints
    columns: Ints
    counts: Ints
    shape: tuple[int, int]

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], index: dict[str, int]) -> "Counts":
        """Count each sentence's items, all of which have a column in `index`."""
        width = len(index)
        rows = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
        columns = np.fromiter(map(index.__getitem__, chain.from_iterable(sentences)), np.intp)
        cells, counts = np.unique(rows * width + columns, return_counts=True)
        return cls(cells // width, cells % width, counts, (len(sentences), width))

    def row_sums(self, entries: Floats | Ints) -> Floats:
        """For each sentence, the sum of a value given for each entry."""
        return np.bincount(self.rows, entries, self.shape[0]).astype(np.float64, copy=False)

    def totals(self, sentences: Sequence[int]) -> Ints:
        """For each item, its count in these sentences together."""
        starts, uses = self._uses
        taken = [uses[starts[sentence] : starts[sentence + 1]] for sentence in sentences]
        return np.bincount(np.concatenate(taken) if taken else uses[:0], minlength=self.shape[1])

    @cached_property
    def _uses(self) -> tuple[list[int], Ints]:
        """Where each sentence starts in a list of columns, each repeated as often as it counts."""
        starts = np.searchsorted(self.rows.repeat(self.counts), np.arange(self.shape[0] + 1))
        return starts.tolist(), self.columns.repeat(self.counts)


class SourceNgrams:
    """The n-grams of a topic's sources. Get it from `topic.derive(SourceNgrams, n)`."""

    def __init__(self, topic: Topic, n: int) -> None:
        sentences = topic.source.sentence_ngrams(n)
        self.index = numbered(sentences)
        self.matrix = Counts.of(sentences, self.index)

    @cached_property
    def frequency(self) -> Floats:
        """How often each n-gram occurs."""
        return np.bincount(self.matrix.columns, self.matrix.counts).astype(np.float64)

    @cached_property
    def sentence_frequency(self) -> Floats:
        """How many sentences hold each n-gram."""
        return np.bincount(self.matrix.columns).astype(np.float64)

    @cached_property
    def idf(self) -> Floats:
        """1 + ln((1 + sentences) / (1 + sentences that hold it)), scikit-learn's smooth IDF."""
        return self.unseen_idf - np.log1p(self.sentence_frequency)

    @cached_property
    def unseen_idf(self) -> float:
        return 1 + float(np.log1p(self.matrix.shape[0]))

    def count(self, ngrams: dict[str, int]) -> Floats:
        """Counts of n-grams as a vector. Those that the source lacks are left out."""
        vector = np.zeros(len(self.index))
        shared = [ngram for ngram in ngrams if ngram in self.index]
        vector[[self.index[ngram] for ngram in shared]] = [ngrams[ngram] for ngram in shared]
        return vector


def source_counts(summary: Text, topic: Topic, n: int) -> Floats:
    """How often a summary holds each n-gram of its sources. Get it from `summary.derive`."""
    return topic.derive(SourceNgrams, n).count(summary.ngrams(n))


def numbered(sentences: Sequence[Sequence[str]]) -> dict[str, int]:
    """A number for each distinct item, in order of appearance."""
    distinct = dict.fromkeys(chain.from_iterable(sentences))
    return dict(zip(distinct, range(len(distinct)), strict=True))
