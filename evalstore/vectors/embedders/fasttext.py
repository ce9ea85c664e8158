"""fastText: word2vec whose words are also made of their character n-grams."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evalstore.vectors.embedders import Encoder, Vectors, word2vec
from evalstore.vectors.embedders.checks import check_whole

if TYPE_CHECKING:
    from evalstore.vectors.corpus import Corpus

_BUCKETS_PER_NGRAM = 4
_BUCKET_BYTES = 512 * 2**20
_HASHES = 2**32


@dataclass(frozen=True)
class Settings(word2vec.Settings):
    """`buckets`, the rows of the n-gram table, follows the number of n-grams when None."""

    min_n: int = 3
    max_n: int = 6
    buckets: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("min-n", self.min_n, 1, 20)
        check_whole("max-n", self.max_n, self.min_n, 20)
        if self.buckets is not None:
            check_whole("buckets", self.buckets, 1, 10_000_000)


def fit(corpus: "Corpus", settings: Settings) -> Encoder:
    from gensim.models.fasttext import FastText, ft_ngram_hashes

    from evalstore.vectors.embedders.pooling import look_up_in, pool
    from evalstore.vectors.embedders.training import plan, train

    def ngrams(word: str) -> list[int]:
        hashes: list[int] = ft_ngram_hashes(word, settings.min_n, settings.max_n, _HASHES)
        return hashes

    planned = plan(corpus, settings.epochs, settings.min_count)
    trained = {ngram for word in planned.vocabulary for ngram in ngrams(word)}
    # gensim's two million buckets would take 2.4 GB at 300 dimensions, whatever the corpus.
    buckets = settings.buckets or min(
        _BUCKETS_PER_NGRAM * len(trained) + 1, _BUCKET_BYTES // (4 * settings.dim)
    )
    model = train(
        FastText,
        corpus,
        planned,
        settings,
        min_n=settings.min_n,
        max_n=settings.max_n,
        bucket=buckets,
    )
    look_up_whole = look_up_in(model.key_to_index, model.vectors)

    def look_up(words: list[str]) -> Vectors:
        vectors = look_up_whole(words)
        for row in np.flatnonzero(~vectors.any(axis=1)):
            hashes = ngrams(words[row])
            # The bucket of an n-gram that was never seen holds noise, or another n-gram.
            if rows := [ngram % buckets for ngram in hashes if ngram in trained]:
                vectors[row] = model.vectors_ngrams[rows].sum(axis=0) / len(hashes)
        return vectors

    fitted = {**planned.details, "buckets": buckets, "ngrams": len(trained)}
    return pool(corpus, look_up, settings.pooling, fitted, planned.counts)
