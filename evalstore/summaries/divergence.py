"""Scorers that compare the n-gram distributions of summary and source (Louis and Nenkova 2013)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalstore.errors import TooLittleDataError
from evalstore.summaries.counts import Floats, Ints, SourceNgrams, source_counts
from evalstore.summaries.objectives import Objective
from evalstore.summaries.topic import Text, Topic

_SMOOTHING = 0.005
_UNRELATED_NGRAMS = 1000


@dataclass(frozen=True)
class JensenShannon:
    """−JS(source, summary) in nats, from −ln 2 (nothing shared, or no n-gram) to 0."""

    n: int

    def __call__(self, summary: Text, topic: Topic) -> float:
        counts = summary.derive(source_counts, topic, self.n)
        return topic.derive(_JensenShannon, self.n).score(counts, summary.ngrams(self.n).total())

    def objective(self, topic: Topic) -> Objective:
        return topic.derive(_JensenShannon, self.n)


@dataclass(frozen=True)
class KullbackLeibler:
    """−KL(source ‖ summary), with 0.005 added to the summary's count of each n-gram of either.

    Smoothing would make an empty summary uniform, which is close to most sources. It gets the
    floor instead: the value of a long summary that shares nothing with the source.
    """

    n: int

    def __call__(self, summary: Text, topic: Topic) -> float:
        counts = summary.derive(source_counts, topic, self.n)
        return topic.derive(_KullbackLeibler, self.n).score(counts, summary.ngrams(self.n))

    def objective(self, topic: Topic) -> Objective:
        return topic.derive(_KullbackLeibler, self.n)


class _Distribution(Objective):
    def __init__(self, topic: Topic, n: int) -> None:
        self.source = topic.derive(SourceNgrams, n)
        if not self.source.index:
            raise TooLittleDataError(f"The topic's sources hold no {n}-gram with a content word.")
        self.matrix = self.source.matrix
        self.p = self.source.frequency / self.source.frequency.sum()
        self.sizes = self.matrix.row_sums(self.matrix.counts)


class _JensenShannon(_Distribution):
    def value(self, chosen: Sequence[int]) -> float:
        held = self.matrix.totals(chosen)
        return self.score(held, held.sum())

    def extended(self, chosen: Sequence[int], candidates: Ints) -> Floats:
        held = self.matrix.totals(chosen)
        shared = held.nonzero()[0]
        sizes = np.maximum(held.sum() + self.sizes, 1)
        # A candidate dilutes the n-grams already held by its size alone, and then adds its own.
        distinct, which = np.unique(sizes, return_inverse=True)
        diluted = _overlap(self.p[shared], held[shared] / distinct[:, None]).sum(axis=1)[which]
        columns, size = self.matrix.columns, sizes[self.matrix.rows]
        before = _overlap(self.p[columns], held[columns] / size)
        after = _overlap(self.p[columns], (held[columns] + self.matrix.counts) / size)
        overlaps: Floats = diluted + self.matrix.row_sums(after - before)
        return overlaps[candidates] - math.log(2)

    def score(self, counts: Floats | Ints, size: int) -> float:
        shared = counts.nonzero()[0]
        overlap = float(_overlap(self.p[shared], counts[shared] / size).sum())
        return min(overlap - math.log(2), 0.0)


def _overlap(p: Floats, q: Floats) -> Floats:
    """An n-gram's share of ln 2 − JS, for p > 0. It is 0 where q is."""
    both = p + q
    overlap: Floats = (p * np.log(both / p) + q * np.log(both / np.where(q > 0, q, both))) / 2
    return overlap


class _KullbackLeibler(_Distribution):
    """−KL = H(p) + Σ p ln(count + α) − ln(size + α × vocabulary)."""

    # The shorter a summary, the more of it is smoothing: left alone, KL picks one tiny sentence.
    fills_budget = True

    def __init__(self, topic: Topic, n: int) -> None:
        super().__init__(topic, n)
        self.entropy = -float(self.p @ np.log(self.p))
        unrelated = max(_UNRELATED_NGRAMS, int(self.sizes.sum()))
        self.floor = self._formula(np.zeros(len(self.p)), unrelated, unrelated)

    def score(self, counts: Floats, ngrams: dict[str, int]) -> float:
        if not ngrams:
            return self.floor
        novel = len(ngrams) - int(np.count_nonzero(counts))
        return max(self._formula(counts, sum(ngrams.values()), novel), self.floor)

    def value(self, chosen: Sequence[int]) -> float:
        held = self.matrix.totals(chosen)
        return self._formula(held, held.sum(), 0) if held.any() else self.floor

    def extended(self, chosen: Sequence[int], candidates: Ints) -> Floats:
        held = self.matrix.totals(chosen)
        smoothed, columns = held + _SMOOTHING, self.matrix.columns
        gains = self.p[columns] * np.log1p(self.matrix.counts / smoothed[columns])
        fit = self.p @ np.log(smoothed) + self.matrix.row_sums(gains)[candidates]
        sizes = held.sum() + self.sizes[candidates]
        values = self.entropy + fit - np.log(sizes + _SMOOTHING * len(self.p))
        return np.where(sizes > 0, values, self.floor)

    def _formula(self, counts: Floats | Ints, size: int, novel: int) -> float:
        fit = float(self.p @ np.log(counts + _SMOOTHING))
        return self.entropy + fit - math.log(size + _SMOOTHING * (len(self.p) + novel))
