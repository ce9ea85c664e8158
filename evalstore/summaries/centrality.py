"""Scorers that weigh each source sentence, and pay a summary for the sentences that it takes."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evalstore.errors import TooLittleDataError
from evalstore.summaries.counts import Floats, SourceNgrams
from evalstore.summaries.objectives import Coverage
from evalstore.summaries.topic import Text, Topic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DAMPING = 0.85
# Past this many sentences, iterative solvers beat dense ones and need no sentences² array.
_DENSE_SENTENCES = 400
# Prose has a few dozen leading axes at any length. More take a full decomposition, which is cubic.
_ITERATED_AXES = (32, 128)
_FULL_SVD_SENTENCES = 2000
_ROUNDING = 1e-9


class SentenceVectors:
    """The TF-IDF vectors of the source sentences. Get it from `topic.derive(SentenceVectors)`."""

    def __init__(self, topic: Topic) -> None:
        self._source = topic.source
        self.terms = topic.derive(SourceNgrams, 1)
        self.matrix = self.terms.matrix
        self.tfidf = self.matrix.counts * self.terms.idf[self.matrix.columns]
        self.norms = np.sqrt(self.matrix.row_sums(self.tfidf**2))
        self.unit = self.tfidf / self.norms[self.matrix.rows]
        self._first: dict[tuple[str, ...], int] = {}
        sentences = enumerate(self._source.sentence_ngrams(1))
        self.same_as = np.array([self._first.setdefault(tuple(s), i) for i, s in sentences])
        """For each sentence, the first that has the same content words in the same order."""

    def closest(self, terms: list[str]) -> tuple[int, float]:
        """The source sentence nearest to a sentence's content words, and their cosine."""
        if terms and tuple(terms) in self._first:
            return self._first[tuple(terms)], 1.0
        counts = Counter(terms)
        vector = self.terms.count(counts) * self.terms.idf
        if not vector.any():
            return 0, 0.0
        unseen = sum(count**2 for term, count in counts.items() if term not in self.terms.index)
        norm = math.sqrt(vector @ vector + unseen * self.terms.unseen_idf**2)
        cosines = self.matrix.row_sums(self.unit * vector[self.matrix.columns]) / norm
        nearest = int(np.argmax(cosines >= cosines.max() - _ROUNDING))
        return nearest, float(cosines[nearest])

    @cached_property
    def cosines(self) -> Floats:
        """The cosine of every two sentences."""
        dense = np.zeros(self.matrix.shape)
        dense[self.matrix.rows, self.matrix.columns] = self.unit
        return dense @ dense.T

    def sparse(self, entries: Floats) -> "csr_array[np.float64]":
        from scipy.sparse import csr_array

        return csr_array((entries, (self.matrix.rows, self.matrix.columns)), self.matrix.shape)


def matches(summary: Text, topic: Topic) -> list[tuple[int, float]]:
    """`SentenceVectors.closest` for each sentence. Get it from `summary.derive(matches, topic)`."""
    return list(map(topic.derive(SentenceVectors).closest, summary.sentence_ngrams(1)))


@dataclass(frozen=True)
class SentenceScorer:
    """Σ over source sentences of weight × the best cosine of a summary sentence nearest to it."""

    weigh: Callable[[Topic], Floats]

    def __call__(self, summary: Text, topic: Topic) -> float:
        weights = topic.derive(self.weigh)
        best = dict(sorted(summary.derive(matches, topic)))
        return float(sum(weights[sentence] * cosine for sentence, cosine in best.items()))

    def coverage(self, topic: Topic) -> Coverage:
        return Coverage.additive(topic.derive(self.weigh), topic.derive(SentenceVectors).same_as)


def page_ranks(topic: Topic) -> Floats:
    """Continuous LexRank (Erkan and Radev 2004) of the sentences that hold a content word.

    With cosines W (no self-links) and their row sums D, PageRank is proportional to
    D (D − 0.85 W)⁻¹ 1. A sentence with no link passes its rank to all alike.
    """
    vectors = topic.derive(SentenceVectors)
    matrix = vectors.matrix
    nodes = (vectors.norms > 0).astype(np.float64)
    if not nodes.any():
        return nodes
    centroid = np.bincount(matrix.columns, vectors.unit)
    degrees = matrix.row_sums(vectors.unit * (centroid[matrix.columns] - vectors.unit))
    degrees[degrees == 0] = 1
    diagonal = degrees + _DAMPING * nodes
    if len(nodes) <= _DENSE_SENTENCES:
        solution = np.linalg.solve(np.diag(diagonal) - _DAMPING * vectors.cosines, nodes)
    else:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import aslinearoperator, cg

        unit = aslinearoperator(vectors.sparse(vectors.unit))
        system = aslinearoperator(diags_array(diagonal)) - _DAMPING * (unit @ unit.T)
        solution, _ = cg(system, nodes, rtol=1e-13, M=diags_array(1 / degrees))
    ranks: Floats = degrees * solution / (degrees @ solution)
    return ranks


def latent_lengths(topic: Topic) -> Floats:
    """‖(σₖ uₖ)‖ for each sentence, over the σₖ ≥ σ₁ / 2 (Steinberger and Ježek 2004)."""
    vectors = topic.derive(SentenceVectors)
    if not vectors.norms.any():
        return vectors.norms
    if len(vectors.norms) <= _DENSE_SENTENCES:
        squares, axes = np.linalg.eigh(vectors.cosines * np.outer(vectors.norms, vectors.norms))
    else:
        squares, axes = _leading_axes(vectors.sparse(vectors.tfidf))
    kept = squares >= squares.max() * (0.25 - _ROUNDING)
    lengths: Floats = np.sqrt(axes[:, kept] ** 2 @ squares[kept])
    # A sentence outside the kept axes has length 0, not the noise of the decomposition.
    return np.where(lengths > _ROUNDING * lengths.max(), lengths, 0)


def _leading_axes(tfidf: "csr_array[np.float64]") -> tuple[Floats, Floats]:
    """Eigenpairs of the sentences' Gram matrix, down to below a quarter of the largest."""
    from scipy.sparse.linalg import aslinearoperator, eigsh

    sentences = tfidf.shape[0]
    gram = aslinearoperator(tfidf) @ aslinearoperator(tfidf.T)
    start = np.random.default_rng(0).random(sentences)
    for wanted in _ITERATED_AXES:
        squares, axes = eigsh(gram, wanted, v0=start)
        if squares.min() < squares.max() * (0.25 - _ROUNDING):
            return squares, axes
    if sentences > _FULL_SVD_SENTENCES:
        raise TooLittleDataError(
            f"The topic's {sentences:,} sentences have {wanted} or more leading singular values, "
            f"and lsa then takes at most {_FULL_SVD_SENTENCES:,} sentences. "
            "Divide its articles among smaller topics."
        )
    return np.linalg.eigh((tfidf @ tfidf.T).toarray())
