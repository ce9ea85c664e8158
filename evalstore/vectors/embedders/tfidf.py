"""TF-IDF reduced by SVD (latent semantic analysis): the baseline to beat."""

from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from evalstore.errors import TooLittleDataError
from evalstore.notes import Note
from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Encoder, Vectors
from evalstore.vectors.embedders.checks import check_dim, check_seed
from evalstore.vectors.embedders.counts import WordCounts, bags, count_words
from evalstore.vectors.embedders.pooling import PooledEncoder
from evalstore.vectors.embedders.word_tables import Weights, WordTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_VOCABULARY = 100_000
_MAX_ARTICLES = 50_000
_MAX_CELLS = 15_000_000
# A singular value below this share of the largest is float32 rounding, and its direction arbitrary.
_RANK_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Settings:
    """`dim` is capped by the rank of the training articles' matrix."""

    dim: int = 300
    seed: int = 0

    def __post_init__(self) -> None:
        check_dim(self.dim)
        check_seed(self.seed)


def fit(corpus: Corpus, settings: Settings) -> Encoder:
    counts = count_words(corpus)
    if not counts.tokens:
        raise _too_little_data()
    words = sorted(counts.holders, key=lambda word: (-counts.holders[word], word))[:_MAX_VOCABULARY]
    columns = {word: column for column, word in enumerate(words)}
    sample = _sample(counts, settings.seed)
    axes = _axes(_matrix(corpus, sample, columns, counts.idf(words)), settings)
    dim, sampled = axes.shape[1], int(sample.sum())
    if dim < 2:
        raise _too_little_data()

    notes = []
    if dim < settings.dim:
        notes.append(Note("fewer_dimensions", count=dim))
    if sampled < len(corpus):
        notes.append(Note("svd_on_sample", some=sampled, all=len(corpus)))
    fitted: dict[str, object] = {
        "dim": dim,
        "vocabulary": len(words),
        "training_articles": len(corpus),
        "svd_articles": sampled,
    }
    # Projecting a TF-IDF row is pooling, with each word's loadings as its vector.
    idf = Weights(words, counts.idf([*words, ""]))
    return PooledEncoder(WordTable(words, axes), fitted, tuple(notes), idf, log_counts=True)


def _sample(counts: WordCounts, seed: int) -> NDArray[np.bool_]:
    """Marks as many training articles as the SVD can hold in memory."""
    fitting = _MAX_CELLS * counts.articles // counts.holders.total()
    return np.random.default_rng(seed).permutation(counts.articles) < min(_MAX_ARTICLES, fitting)


def _matrix(
    corpus: Corpus, sample: NDArray[np.bool_], columns: dict[str, int], idf: NDArray[np.float64]
) -> "csr_array[np.float32]":
    """The sample's rows of (1 + ln count) × IDF, each of unit length."""
    from scipy.sparse import csr_array, vstack
    from sklearn.preprocessing import normalize

    blocks = []
    start = 0
    for texts in corpus.batches():
        words, counts = bags(list(compress(texts, sample[start : start + len(texts)])))
        start += len(texts)
        found = np.array([columns.get(word, -1) for word in words], np.int32)
        known: Any = counts[:, np.flatnonzero(found >= 0)]
        indices = found[found >= 0][known.indices]
        weights = ((1 + np.log(known.data)) * idf[indices]).astype(np.float32)
        blocks.append(csr_array((weights, indices, known.indptr), (known.shape[0], len(columns))))
    matrix: csr_array[np.float32] = normalize(vstack(blocks, format="csr"), copy=False)
    return matrix


def _axes(matrix: "csr_array[np.float32]", settings: Settings) -> Vectors:
    """The leading right singular vectors, as columns."""
    from sklearn.utils.extmath import randomized_svd

    dim = min(settings.dim, *matrix.shape)
    # BLAS rounds differently with each number of threads.
    with threadpool_limits(1):
        _, values, axes = randomized_svd(matrix, dim, n_iter=5, random_state=settings.seed)
    return np.ascontiguousarray(axes[values > values[0] * _RANK_TOLERANCE].T)


def _too_little_data() -> TooLittleDataError:
    return TooLittleDataError(
        "tfidf needs two or more training articles that differ in their words. Add articles."
    )
