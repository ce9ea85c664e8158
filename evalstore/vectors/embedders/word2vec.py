"""word2vec trained on the user's own articles, as in the Gunosy study."""

from dataclasses import dataclass

from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.embedders.checks import (
    POOLINGS,
    check_choice,
    check_dim,
    check_seed,
    check_whole,
)
from evalstore.vectors.embedders.pooling import pool
from evalstore.vectors.embedders.training import plan, train
from evalstore.vectors.embedders.word_tables import WordTable


@dataclass(frozen=True)
class Settings:
    """`epochs` and `min_count` follow the corpus's size when None.

    With more than one worker, the same seed no longer gives the same vectors.
    """

    dim: int = 300
    architecture: str = "cbow"
    window: int = 5
    epochs: int | None = None
    min_count: int | None = None
    pooling: str = "sum"
    seed: int = 0
    workers: int = 1

    def __post_init__(self) -> None:
        check_dim(self.dim)
        check_choice("architecture", self.architecture, ("cbow", "skipgram"))
        check_whole("window", self.window, 1, 10_000)
        if self.epochs is not None:
            check_whole("epochs", self.epochs, 1, 10_000)
        if self.min_count is not None:
            check_whole("min-count", self.min_count, 1, 1_000_000)
        check_choice("pooling", self.pooling, POOLINGS)
        check_seed(self.seed)
        check_whole("workers", self.workers, 1, 256)


def fit(corpus: Corpus, settings: Settings) -> Encoder:
    from gensim.models import Word2Vec

    planned = plan(corpus, settings.epochs, settings.min_count)
    words = train(Word2Vec, corpus, planned, settings)
    look_up = WordTable(words.index_to_key, words.vectors)
    return pool(corpus, look_up, settings.pooling, planned.details, planned.counts)
