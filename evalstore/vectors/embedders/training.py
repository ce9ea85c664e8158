"""Training that suits the corpus's size, shared by word2vec and fastText."""

import math
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from evalstore.errors import TooLittleDataError
from evalstore.vectors.corpus import Corpus
from evalstore.vectors.embedders.counts import WordCounts, count_words

if TYPE_CHECKING:
    from evalstore.vectors.embedders.word2vec import Settings

# gensim's default of five epochs is kept from this many tokens up.
_LARGE_CORPUS = 1_000_000
_USUAL_EPOCHS = 5
_USUAL_MIN_COUNT = 5
_MAX_EPOCHS = 200
_MAX_LEFT_OUT = 0.1
# Training holds two float32 matrices of this many rows: 600 MB at 300 dimensions.
_MAX_VOCABULARY = 250_000
_GENSIM_BATCH = 10_000
# No token holds a control character.
_FILLER = "\x01"


@dataclass(frozen=True)
class Plan:
    counts: WordCounts
    epochs: int
    min_count: int
    vocabulary: dict[str, int]

    @property
    def details(self) -> dict[str, object]:
        return {
            "epochs": self.epochs,
            "min_count": self.min_count,
            "vocabulary": len(self.vocabulary),
            "training_articles": self.counts.articles,
            "training_tokens": self.counts.tokens,
        }


def default_epochs(tokens: int) -> int:
    """Enough passes to read as many tokens as five passes over a large corpus would.

    Vectors start at random and each token moves them one small step, so it is the number of
    steps, not of passes, that takes them away from their start.
    """
    return min(_MAX_EPOCHS, max(_USUAL_EPOCHS, math.ceil(_USUAL_EPOCHS * _LARGE_CORPUS / tokens)))


def default_min_count(counts: WordCounts) -> int:
    """Five, or less where the rarer words are over a tenth of the text, or more to fit memory."""
    occurrences = np.sort(np.fromiter(counts.occurrences.values(), np.int64))
    min_count = _USUAL_MIN_COUNT
    while occurrences[occurrences < min_count].sum() > _MAX_LEFT_OUT * counts.tokens:
        min_count -= 1
    if len(occurrences) > _MAX_VOCABULARY:
        return max(min_count, int(occurrences[-_MAX_VOCABULARY - 1]) + 1)
    return min_count


def plan(corpus: Corpus, epochs: int | None, min_count: int | None) -> Plan:
    counts = count_words(corpus)
    if not any(len(tokens) > 1 for tokens in corpus):
        raise TooLittleDataError(
            "No training article has two words, so no word has a context to learn from. "
            "Add training articles, or choose a longer text."
        )
    min_count = min_count or default_min_count(counts)
    vocabulary = {word: n for word, n in sorted(counts.occurrences.items()) if n >= min_count}
    if len(vocabulary) < 2:
        raise TooLittleDataError(
            f"Fewer than two words occur {min_count:,} or more times in the training articles. "
            "Add training articles, or lower --min-count."
        )
    return Plan(counts, epochs or default_epochs(counts.tokens), min_count, vocabulary)


def train(
    model_class: Any, corpus: Corpus, planned: Plan, settings: "Settings", **options: int
) -> Any:
    """Train a gensim model from a file, which needs no Python per word, and return its vectors."""
    model = model_class(
        vector_size=settings.dim,
        sg=int(settings.architecture == "skipgram"),
        window=settings.window,
        min_count=planned.min_count,
        seed=settings.seed,
        workers=settings.workers,
        **options,
    )
    model.build_vocab_from_freq(planned.vocabulary)
    with TemporaryDirectory(dir=corpus.folder) as folder:
        path = Path(folder, "tokens.txt")
        written = write_tokens(corpus, path)
        # On Windows gensim spins forever on a path that is not ASCII, so it gets only the name.
        is_ascii = str(path).isascii()
        with nullcontext() if is_ascii else chdir(folder):
            file = str(path) if is_ascii else path.name
            model.train(corpus_file=file, total_words=written, epochs=planned.epochs)
    return model.wv


def write_tokens(corpus: Corpus, path: Path) -> int:
    """Write one article a line, so that gensim trains on every token. Returns the file's tokens.

    gensim reads whole lines until it has more than 10,000 tokens, and then silently drops the
    known words past 10,000: the end of a long article, or of any that closes a batch. So each
    10,000 tokens end a line here, and an unknown word follows as the one to be dropped.
    """
    batches = filled = 0
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for text in filter(None, chain.from_iterable(corpus.batches())):
            length = text.count(" ") + 1
            if filled + length < _GENSIM_BATCH:
                file.write(f"{text}\n")
                filled += length
                continue
            tokens = text.split(" ")
            start = 0
            for end in range(_GENSIM_BATCH - filled, length + 1, _GENSIM_BATCH):
                file.write(f"{' '.join(tokens[start:end])}\n{_FILLER}\n")
                start = end
                batches += 1
            file.write(f"{' '.join(tokens[start:])}\n")
            filled = length - start
    return batches * (_GENSIM_BATCH + 1) + filled
