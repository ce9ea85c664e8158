"""Tokens for article vectors and for summary scorers."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from itertools import chain, pairwise
from typing import NamedTuple
from unicodedata import category

import regex

from evalstore.errors import UsageError
from evalstore.text import mecab
from evalstore.text.normalize import fold
from evalstore.text.stop_words import stop_words

# Raise this with any change to the tokens that a text gives: cached tokens are keyed by it.
_VERSION = 1
_REMEMBERED_WORDS = 200_000

# Soft hyphens, direction marks and variation selectors change how a word looks, not which it is.
_INVISIBLE = re.compile(
    "[\xad\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
)
_SEPARATOR = re.compile("[\x00-\x1f\x7f-\x9f\u1680\u200b\u2028\u2029\ud800-\udfff]")
_PTB_BRACKET = re.compile("-[lr][rsc]b-")
_NEGATION = re.compile(r"(?:\b(ca|wo|sha))?n['’]t\b")
_AUXILIARIES = {"ca": "can", "wo": "will", "sha": "shall"}

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]]"
_UNSPACED_LETTER = rf"[[\p{{L}}\p{{N}}]&&[{_UNSPACED}]]\p{{M}}*"
_WORD = "|".join(
    [
        rf"{_LETTER}(?:\.{_LETTER}(?<!\d)\b)+",  # u.s, p.m
        rf"{_LETTER}(?:{_LETTER}|[\p{{M}}\u200c\u200d]|(?<=\d)[.,](?=\d))*",
        rf"(?:{_UNSPACED_LETTER})+",
        r"[%\p{Sc}]",
    ]
)


class Words(NamedTuple):
    """Three selections of a text's tokens, each joined by spaces."""

    raw: str
    content: str
    noun: str


class Token(NamedTuple):
    term: str
    stop: bool


@dataclass(frozen=True)
class Tokenizer:
    """Folded tokens: MeCab's morphemes for Japanese, else words or character bigrams.

    `dictionary` is the folder of a MeCab system dictionary (by default IPAdic), and
    `user_dictionary` a compiled .dic or a CSV file. `stem` applies the language's Snowball stemmer.
    """

    language: str
    dictionary: str | None = None
    user_dictionary: str | None = None
    stem: bool = True

    def __post_init__(self) -> None:
        if self.language != "ja" and (self.dictionary or self.user_dictionary):
            raise UsageError(
                f'A MeCab dictionary is for Japanese, and the language is "{self.language}". '
                "Leave the dictionary out."
            )

    @cached_property
    def signature(self) -> str:
        """Names all that decides the tokens, such as `ja:mecab-v1:ipadic-1.0.0`."""
        if self.language != "ja":
            parts = [self.language, f"words-v{_VERSION}"]
            if self.stem and _stemmer(self.language):
                parts.append(f"snowball-{_installed('pystemmer')}")
            if self.language != "en" and stop_words(self.language):
                parts.append(f"stop-{_installed('stopwordsiso')}")
            return ":".join(parts)
        parts = ["ja", f"mecab-v{_VERSION}"]
        if self.dictionary:
            parts.append(f"dic-{mecab.digest(mecab.dictionary_files(self.dictionary, None))}")
        else:
            parts.append(f"ipadic-{_installed('ipadic')}")
        if self.user_dictionary:
            parts.append(f"user-{mecab.digest(mecab.dictionary_files(None, self.user_dictionary))}")
        return ":".join(parts)

    def words(self, text: str) -> Words:
        """Every token; those that are no stop word or symbol; and, in Japanese, the nouns."""
        entries = self._entries(text)
        return Words(
            " ".join([entry.term for entry in entries]),
            " ".join([entry.term for entry in entries if entry.content]),
            " ".join([entry.term for entry in entries if entry.noun]),
        )

    def tokens(self, sentence: str) -> list[Token]:
        """The terms of a sentence, stop words marked. Punctuation is no token."""
        return [entry.token for entry in self._entries(sentence) if entry.token]

    def _entries(self, text: str) -> list["_Entry"]:
        # The signature tells apart two states of a dictionary file that was edited in between.
        analyse = _analyser(self, self.signature, threading.get_ident())
        text = fold(_INVISIBLE.sub("", _SEPARATOR.sub(" ", text)))
        return analyse(_PTB_BRACKET.sub(" ", text))


@dataclass(frozen=True, slots=True)
class _Entry:
    """All that is known of one word, worked out once however often it occurs."""

    term: str
    content: bool
    noun: bool
    token: Token | None


def _entry(term: str, stop: bool, noun: bool = False) -> _Entry:
    # Characters decide what is a symbol: IPAdic tags those that it does not know as nouns.
    if any(map(str.isalnum, term)):
        return _Entry(term, not stop, noun, Token(term, stop))
    # IPAdic also runs them together, as in "%、".
    symbols = "".join(filter(_is_symbol, term))
    return _Entry(term, False, False, Token(symbols, True) if symbols else None)


def _is_symbol(character: str) -> bool:
    """Unicode files % as punctuation, and ~ and | as mathematics; news uses them otherwise."""
    return character == "%" or (category(character) in ("Sc", "Sm", "So") and character not in "~|")


@lru_cache(maxsize=16)
def _analyser(tokenizer: Tokenizer, signature: str, thread: int) -> Callable[[str], list[_Entry]]:
    """Neither MeCab nor Snowball may be shared between threads, so each has its own."""
    return _morphemes(tokenizer) if tokenizer.language == "ja" else _unicode_words(tokenizer)


def _morphemes(tokenizer: Tokenizer) -> Callable[[str], list[_Entry]]:
    tagger = mecab.Tagger(tokenizer.dictionary, tokenizer.user_dictionary)

    @lru_cache(_REMEMBERED_WORDS)
    def look_up(node: str) -> _Entry | None:
        surface, stop, noun = mecab.read_node(node)
        return _entry(surface, stop, noun) if surface else None

    return lambda text: list(filter(None, map(look_up, tagger.nodes(text))))


def _unicode_words(tokenizer: Tokenizer) -> Callable[[str], list[_Entry]]:
    word_pattern = regex.compile(_WORD, regex.VERSION1)
    unspaced_letter = regex.compile(_UNSPACED_LETTER, regex.VERSION1)
    stops = stop_words(tokenizer.language)
    # Chinese function words are one character, so they are found only within bigrams.
    particles = set("的了是在和" if tokenizer.language == "zh" else "")
    stem = _stemmer(tokenizer.language) if tokenizer.stem else None

    @lru_cache(_REMEMBERED_WORDS)
    def look_up(chunk: str) -> list[_Entry]:
        if tokenizer.language == "en":
            chunk = _NEGATION.sub(lambda match: f"{_AUXILIARIES.get(match[1], '')} not", chunk)
        entries = []
        for word in word_pattern.findall(chunk):
            if letters := unspaced_letter.findall(word):
                bigrams = [first + second for first, second in pairwise(letters)] or letters
                entries += [_entry(b, b in stops or not particles.isdisjoint(b)) for b in bigrams]
            else:
                term = stem(word) if stem and "." not in word else word
                entries.append(_entry(term or word, word in stops))
        return entries

    def analyse(text: str) -> list[_Entry]:
        # Tokenised corpora write "ca n't"; rejoined, it is read as "can't" is.
        return list(chain.from_iterable(map(look_up, text.replace(" n't", "n't").split())))

    return analyse


def _stemmer(language: str) -> Callable[[str], str] | None:
    from Stemmer import Stemmer  # type: ignore[import-not-found]

    with suppress(KeyError):
        stem: Callable[[str], str] = Stemmer(language, 0).stemWord
        return stem
    return None


@cache
def _installed(package: str) -> str:
    return version(package)
