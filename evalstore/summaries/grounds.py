"""Where in its source a summary's sentence may come from, going by their content words."""

from functools import cache

from evalstore.summaries.topic import Text, Topic
from evalstore.text.tokens import Tokenizer

_QUOTED_CHARACTERS = 300
_LISTED_WORDS = 10
_tokenizer = cache(Tokenizer)


def covering(words: set[str], topic: Topic, most: int) -> list[int]:
    """Source sentences, each of which adds most of the words that those before it lack.

    There is at least one. Of two that add alike, the earlier is taken.
    """
    held = topic.derive(_content_words)
    chosen: list[int] = []
    while len(chosen) < most:
        gains = [len(words & sentence) for sentence in held]
        best = gains.index(max(gains))
        if chosen and not gains[best]:
            break
        chosen.append(best)
        words = words - held[best]
    return chosen


def shares(summary: Text, topic: Topic) -> list[float]:
    """For each sentence, the share of its content words that its nearest source sentence holds."""
    held = topic.derive(_content_words)
    found = []
    for words in map(set, summary.sentence_ngrams(1)):
        shared = max(len(words & sentence) for sentence in held)
        found.append(shared / len(words) if words else 1.0)
    return found


def explanation(summary: Text, topic: Topic, place: int) -> str:
    """The summary's sentence at that place, its nearest source sentence, and what that lacks."""
    words = set(summary.sentence_ngrams(1)[place])
    (nearest,) = covering(words, topic, 1)
    lacking = words - topic.derive(_content_words)[nearest]
    said = f"Weakest sentence: {_quoted(summary.sentences[place])}"
    if words and lacking == words:
        return f"{said} None of its content words is in the source."
    said += f" Nearest in the source: {_quoted(topic.source.sentences[nearest])}"
    if not lacking:
        return said
    return f"{said} That lacks: {', '.join(_unstemmed(summary, place, lacking)[:_LISTED_WORDS])}."


def _content_words(topic: Topic) -> list[set[str]]:
    return [set(words) for words in topic.source.sentence_ngrams(1)]


def _unstemmed(summary: Text, place: int, stems: set[str]) -> list[str]:
    whole_words = _tokenizer(summary.language, stem=False).tokens(summary.sentences[place])
    pairs = zip(summary.tokens[place], whole_words, strict=True)
    return list(dict.fromkeys(word.term for stemmed, word in pairs if stemmed.term in stems))


def _quoted(sentence: str) -> str:
    line = " ".join(sentence.split())
    return f'"{line[:_QUOTED_CHARACTERS]}…"' if len(line) > _QUOTED_CHARACTERS else f'"{line}"'
