"""ROUGE (Lin 2004) as Google's rouge-score computes it, averaged over a topic's references."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import regex

from evalstore.errors import TooLittleDataError
from evalstore.summaries.counts import Counts, numbered
from evalstore.summaries.objectives import Coverage
from evalstore.summaries.topic import Text, Theta, Topic
from evalstore.text.language import LANGUAGES_OF_SCRIPT, SAMPLE_CHARACTERS, detect_language

_VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
_NAMES = tuple(f"{variant}_{part}" for variant in _VARIANTS for part in "prf")
# The longest common subsequence takes a table of summary words × reference words.
_MAX_WORD_PAIRS = 400_000_000
# Up to either, letters of another script are symbols and names, and rouge-score is followed.
_FOREIGN_LETTERS, _FOREIGN_SHARE = 5, 0.1


@dataclass(frozen=True)
class Rouge:
    """One of the twelve values, all of which come from one computation for a summary."""

    name: str

    def __call__(self, summary: Text, topic: Topic) -> float:
        return summary.derive(_all_values, topic)[self.name]


class NgramRecall(Rouge):
    """ROUGE-1 or ROUGE-2 recall, whose maximum over extracts can be found exactly."""

    def coverage(self, topic: Topic) -> Coverage:
        return topic.derive(_recall_coverage, 1 if self.name == "rouge1_r" else 2)


class _References:
    """A topic's references with each word replaced by a number.

    rouge-score's tokeniser reads only ASCII. Numbers carry any language's words through it, and
    spare it stemming the same text once for each pair.
    """

    def __init__(self, topic: Topic) -> None:
        if not topic.references:
            raise TooLittleDataError("The topic has no reference. Ingest references for ROUGE.")
        self.language = _language(topic)
        self.words = [_words(reference, self.language) for reference in topic.references]
        distinct = numbered([sentence for reference in self.words for sentence in reference])
        self._numbers = {word: str(number) for word, number in distinct.items()}
        self.encoded = list(map(self.encode, self.words))
        self.longest = max(sum(map(len, reference)) for reference in self.words)

    def encode(self, sentences: list[list[str]]) -> str:
        number = self._numbers.get
        return "\n".join([" ".join([number(word, "x") for word in words]) for words in sentences])


def _language(topic: Topic) -> str:
    """English sources may have references in another language, whose letters must all count."""
    sample = " ".join(reference.text for reference in topic.references)[:SAMPLE_CHARACTERS]
    if topic.language != "en" or sample.isascii():
        return topic.language
    found = detect_language(sample)
    return found.language or LANGUAGES_OF_SCRIPT[found.script][0]


def _words(text: Text, language: str) -> list[list[str]]:
    """Each sentence's words: rouge-score's stems in English, else the language's tokens."""
    if language != text.language:
        return [Text(sentence, language).words for sentence in text.sentences]
    if language != "en":
        return text.sentence_ngrams(1, keep_stop=True)
    from rouge_score_rs.tokenizers import DefaultTokenizer

    tokenizer: Any = DefaultTokenizer
    return list(map(tokenizer(use_stemmer=True).tokenize, text.sentences))


def _foreign_words(summary: Text) -> list[str]:
    """rouge-score sees only Latin letters, so a drift into another script would cost nothing."""
    foreign = regex.compile(r"[^\P{L}\p{Latin}]").findall
    if len(foreign(summary.text)) <= max(_FOREIGN_LETTERS, _FOREIGN_SHARE * len(summary.text)):
        return []
    return list(filter(foreign, summary.words))


@cache
def _engine() -> Any:
    from rouge_score_rs import RougeScorer

    scorer: Any = RougeScorer
    return scorer(_VARIANTS)


def _all_values(summary: Text, topic: Topic) -> dict[str, float]:
    references = topic.derive(_References)
    words = _words(summary, references.language)
    if references.language == "en" and not summary.text.isascii():
        words = [*words, *filter(None, [_foreign_words(summary)])]
    if (size := sum(map(len, words))) * references.longest > _MAX_WORD_PAIRS:
        raise TooLittleDataError(
            f"A summary of {size:,} words and a reference of {references.longest:,} are too long "
            f"for ROUGE-L: their product may be at most {_MAX_WORD_PAIRS:,}."
        )
    encoded, score = references.encode(words), _engine().score
    results = (score(reference, encoded) for reference in references.encoded)
    rows = [[value for variant in _VARIANTS for value in result[variant]] for result in results]
    means = (math.fsum(column) / len(rows) for column in zip(*rows, strict=True))
    return dict(zip(_NAMES, means, strict=True))


def _recall_coverage(topic: Topic, n: int) -> Coverage:
    """The k-th use of an n-gram pays for each reference that holds it at least k times."""

    def ngrams(words: list[str]) -> list[str]:
        return words if n == 1 else list(map(" ".join, pairwise(words)))

    references = [
        ngrams([word for sentence in reference for word in sentence])
        for reference in topic.derive(_References).words
    ]
    index = numbered(references)
    counts = list(map(Counter, references))
    uses = np.arange(1 + max(max(count.values(), default=1) for count in counts))
    payoff = np.zeros((len(index), len(uses)))
    for reference in counts:
        share = 1 / (max(reference.total(), 1) * len(counts))
        for ngram, count in reference.items():
            payoff[index[ngram]] += np.minimum(uses, count) * share
    sentences = _words(topic.source, topic.derive(_References).language)
    held = [[ngram for ngram in ngrams(words) if ngram in index] for words in sentences]
    return Coverage(Counts.of(held, index), payoff, _joins(sentences, index) if n == 2 else {})


def _joins(sentences: list[list[str]], index: dict[str, int]) -> dict[tuple[int, int], int]:
    """ROUGE-2 also counts the bigram from one sentence's last word to the next one's first."""
    ending, starting = defaultdict(list), defaultdict(list)
    for position, words in enumerate(sentences):
        if words:
            ending[words[-1]].append(position)
            starting[words[0]].append(position)
    joins: dict[tuple[int, int], int] = {}
    for bigram, concept in index.items():
        last, first = bigram.split(" ")
        joins |= {(i, j): concept for i in ending[last] for j in starting[first] if i < j}
    return joins


ROUGE_SCORERS: dict[str, Theta] = {
    name: NgramRecall(name) if name in ("rouge1_r", "rouge2_r") else Rouge(name) for name in _NAMES
}
