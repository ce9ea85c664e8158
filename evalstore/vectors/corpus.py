"""The file of texts that an embedder reads.

It is Parquet with the columns `id`, `train` and `text`, in row groups of about 1,000 rows. A text
is tokens joined by single spaces or, for a model with its own tokenizer, the text as written.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from evalstore.errors import UsageError

_REMEMBERED_TOKENS = 200_000


class Corpus:
    """The training articles, and no others: nothing may be fitted on evaluation articles.

    Iterating gives each article's tokens, as often as needed, so gensim takes it as it is.
    `folder` is scratch space.
    """

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)
        self.folder = self._path.parent
        self._length = sum(
            int(group["train"].to_numpy().sum()) for group in _row_groups(path, ["train"])
        )

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[list[str]]:
        return (text.split() for texts in self.batches() for text in texts)

    def batches(self) -> Iterator[list[str]]:
        """The texts, about a thousand at a time. No batch is empty."""
        for group in _row_groups(self._path, ["train", "text"]):
            if texts := group["text"].filter(group["train"]).to_pylist():
                yield texts


def dropping(phrases: Sequence[Sequence[str]], patterns: Sequence[str]) -> Callable[[str], str]:
    """A function that takes tokens out of a text of tokens.

    A token goes if it lies within an occurrence of a phrase, or wholly matches a pattern. Both
    are looked for in the text as given, so their order does not matter.
    """
    expressions = [_compile(pattern) for pattern in patterns]
    starting_with: defaultdict[str, list[list[str]]] = defaultdict(list)
    for phrase in filter(None, phrases):
        starting_with[phrase[0]].append(list(phrase))

    @lru_cache(_REMEMBERED_TOKENS)
    def matches(token: str) -> bool:
        return any(expression.fullmatch(token) for expression in expressions)

    def drop(text: str) -> str:
        tokens = text.split()
        kept = []
        covered = 0
        for start, token in enumerate(tokens):
            for phrase in starting_with.get(token, ()):
                if tokens[start : start + len(phrase)] == phrase:
                    covered = max(covered, start + len(phrase))
            if start >= covered and not matches(token):
                kept.append(token)
        return " ".join(kept)

    return drop if starting_with or expressions else lambda text: text


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        # Tokens are case-folded, so a pattern typed with capitals would otherwise never match.
        return re.compile(pattern, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise UsageError(
            f'The pattern "{pattern}" is not a regular expression: {error}. '
            "Put a backslash before a symbol that is meant as it stands."
        ) from None


def _row_groups(path: str | Path, columns: list[str]) -> Iterator[pa.Table]:
    # One group at a time: `iter_batches` reads ahead, and keeps what it has read.
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)
