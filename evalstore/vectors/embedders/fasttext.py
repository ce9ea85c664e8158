"""fastText: word2vec whose words are also made of their character n-grams."""

from dataclasses import dataclass

import numpy as np

from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Encoder, word2vec
from evalstore.vectors.embedders.checks import check_whole
from evalstore.vectors.embedders.pooling import pool
from evalstore.vectors.embedders.training import plan, train
from evalstore.vectors.embedders.word_tables import SubwordTable, ngrams

_BUCKETS_PER_NGRAM = 4
_BUCKET_BYTES = 512 * 2**20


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


def fit(corpus: Corpus, settings: Settings) -> Encoder:
    from gensim.models.fasttext import FastText

    planned, lengths = (
        plan(corpus, settings.epochs, settings.min_count),
        (settings.min_n, settings.max_n),
    )
    trained = {ngram for word in planned.vocabulary for ngram in ngrams(word, *lengths)}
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
    hashes = np.array(sorted(trained), np.int64)
    look_up = SubwordTable(
        model.index_to_key, model.vectors, model.vectors_ngrams, hashes, np.array(lengths)
    )
    fitted = {**planned.details, "buckets": buckets, "ngrams": len(trained)}
    return pool(corpus, look_up, settings.pooling, fitted, planned.counts)
