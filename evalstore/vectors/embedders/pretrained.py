"""Word vectors that were trained elsewhere, pooled over each article."""

from dataclasses import dataclass
from pathlib import Path

from evalstore.errors import UsageError
from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders import Encoder
from evalstore.vectors.embedders.checks import POOLINGS, check_choice, check_whole
from evalstore.vectors.embedders.pooling import pool
from evalstore.vectors.embedders.word_files import load
from evalstore.vectors.embedders.word_tables import WordTable


@dataclass(frozen=True)
class Settings:
    """`format` is told from the content when None, but is never taken to be gensim's: that is a
    pickle, and loading one runs its code. `limit` reads only the first so many words.
    """

    path: str
    format: str | None = None
    pooling: str = "sum"
    limit: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str) or not self.path:
            raise UsageError("--path is the name of a file of word vectors, as text.")
        if self.format is not None:
            check_choice("format", self.format, ("text", "binary", "gensim"))
        check_choice("pooling", self.pooling, POOLINGS)
        if self.limit is not None:
            check_whole("limit", self.limit, 1, 1_000_000_000)


def fit(corpus: Corpus, settings: Settings) -> Encoder:
    rows, vectors = load(Path(settings.path), settings.format, settings.limit, corpus.folder)
    fitted: dict[str, object] = {"dim": vectors.shape[1], "vocabulary": len(rows)}
    return pool(corpus, WordTable(list(rows), vectors), settings.pooling, fitted)
