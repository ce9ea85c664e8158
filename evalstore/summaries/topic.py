"""What a scorer is given: a summary, and the topic that it summarises."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, compress
from typing import Any, Self, TypeVar, TypeVarTuple, cast

from evalstore.errors import TooLittleDataError
from evalstore.text.sentences import split_sentences
from evalstore.text.tokens import Token, Tokenizer

MAX_SOURCE_CHARACTERS = 2_000_000
MAX_SOURCE_SENTENCES = 10_000

# Unicode's paragraph separator: a line end that is never taken for a hard wrap.
_PARAGRAPH = "\u2029"
_NEVER_A_STOP = r"""\s,'‘’"“”`()\[\]/$£€%&#@–—-"""
# A mark that may end a sentence in some script, with a word after it.
_INNER_PUNCTUATION = re.compile(rf"[^\w{_NEVER_A_STOP}][{_NEVER_A_STOP}]*\w")

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")
_tokenizer = cache(Tokenizer)


class _Memo:
    def __init__(self) -> None:
        self._derived: dict[Hashable, Any] = {}

    def derive(
        self, build: Callable[[Self, *_Arguments], _Result], *arguments: *_Arguments
    ) -> _Result:
        """`build(self, *arguments)`, worked out once and shared, so not to be changed."""
        key = (build, arguments)
        if key not in self._derived:
            self._derived[key] = build(self, *arguments)
        return cast(_Result, self._derived[key])


class Text(_Memo):
    """A summary, a reference or an article. Each analysis is made when it is first asked for."""

    def __init__(self, text: str, language: str) -> None:
        super().__init__()
        self._text = text
        self.language = language

    @property
    def text(self) -> str:
        return self._text

    @cached_property
    def sentences(self) -> list[str]:
        parts = self.text.split(_PARAGRAPH)
        return [sentence for part in parts for sentence in split_sentences(part, self.language)]

    @cached_property
    def tokens(self) -> list[list[Token]]:
        """The tokens of each sentence."""
        return list(map(_tokenizer(self.language).tokens, self.sentences))

    @cached_property
    def words(self) -> list[str]:
        """Every folded and stemmed word in order, stop words too."""
        return [token.term for sentence in self.tokens for token in sentence]

    def sentence_ngrams(self, n: int, *, keep_stop: bool = False) -> list[list[str]]:
        """Each sentence's n-grams, as terms joined by spaces, less those of stop words alone."""
        return self.derive(_sentence_ngrams, n, keep_stop)

    def ngrams(self, n: int, *, keep_stop: bool = False) -> Counter[str]:
        """How often each n-gram of `sentence_ngrams` occurs."""
        return self.derive(_ngrams, n, keep_stop)


class Topic(_Memo):
    """The source articles and references that a group of summaries share."""

    def __init__(self, sources: Sequence[str], references: Sequence[str], language: str) -> None:
        super().__init__()
        self.language = language
        self.sources: list[Text] = [_Article(text, language) for text in sources if text.strip()]
        self.references = [Text(text, language) for text in references if text.strip()]

    def summary(self, text: str) -> Text:
        return Text(text, self.language)

    @cached_property
    def source(self) -> Text:
        """All source articles as one text. Optimisers pick from its sentences, by index."""
        characters = sum(len(article.text) for article in self.sources)
        _check_size(characters, MAX_SOURCE_CHARACTERS, "characters")
        sentences = [sentence for article in self.sources for sentence in article.sentences]
        _check_size(len(sentences), MAX_SOURCE_SENTENCES, "sentences")
        source = Text("\n\n".join(article.text for article in self.sources), self.language)
        source.sentences = sentences
        source.tokens = [tokens for article in self.sources for tokens in article.tokens]
        if not any(source.tokens):
            raise TooLittleDataError("The topic has no source text. Ingest its articles.")
        return source

    def extract(self, indices: Iterable[int]) -> Text:
        """The summary made of these source sentences in the order given, one to a line."""
        return _Extract(self.source, list(indices))


class _Article(Text):
    @cached_property
    def sentences(self) -> list[str]:
        return list(_settle(Text(self.text, self.language).sentences, self.language))


class _Extract(Text):
    """Borrows the source's analysis, which is what splitting its text again would give."""

    def __init__(self, source: Text, indices: list[int]) -> None:
        super().__init__("", source.language)
        self.sentences = [source.sentences[index] for index in indices]
        self.tokens = [source.tokens[index] for index in indices]

    @cached_property
    def text(self) -> str:
        lines = "\n".join(self.sentences)
        if split_sentences(lines, self.language) == self.sentences:
            return lines
        return _PARAGRAPH.join(self.sentences)


def _settle(sentences: list[str], language: str) -> Iterator[str]:
    """Split until each sentence is still one when it stands alone, as it will in an extract.

    A quotation mark that opened earlier in the paragraph can hide a sentence end.
    """
    for sentence in sentences:
        parts = split_sentences(sentence, language) if _INNER_PUNCTUATION.search(sentence) else []
        if len(parts) > 1:
            yield from _settle(parts, language)
        else:
            yield sentence


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise TooLittleDataError(
            f"The topic's sources have {size:,} {unit}, and the limit is {limit:,}. "
            "Divide its articles among smaller topics."
        )


def _sentence_ngrams(text: Text, n: int, keep_stop: bool) -> list[list[str]]:
    if n == 1:
        return [[term for term, stop in tokens if keep_stop or not stop] for tokens in text.tokens]
    if keep_stop:
        sentences = text.sentence_ngrams(1, keep_stop=True)
        return [list(map(" ".join, _windows(terms, n))) for terms in sentences]
    sentences = []
    for ngrams, tokens in zip(text.sentence_ngrams(n, keep_stop=True), text.tokens, strict=True):
        has_content = map(any, _windows([not stop for _, stop in tokens], n))
        sentences.append(list(compress(ngrams, has_content)))
    return sentences


def _windows(items: list[_Result], n: int) -> Iterator[tuple[_Result, ...]]:
    return zip(*[items[start:] for start in range(n)], strict=False)


def _ngrams(text: Text, n: int, keep_stop: bool) -> Counter[str]:
    return Counter(chain.from_iterable(text.sentence_ngrams(n, keep_stop=keep_stop)))


Theta = Callable[[Text, Topic], float]
"""θ(summary, topic), higher is better."""
