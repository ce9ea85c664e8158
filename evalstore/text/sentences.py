"""Cutting text into sentences. Nothing but whitespace is ever dropped."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from unicodedata import east_asian_width

_ENDS_SENTENCE = re.compile(r"[.!?。．！？।؟…][\s\"'”’»)\]」』）]*$")
_BULLET = re.compile(r"[-*•・●■◆]|\d+[.)]\s")
_WORD_CHARACTER = re.compile(r"[^\W_]")
_WRAP_COLUMNS = range(30, 133)

# Tokenised corpora set a full stop apart from its word, which an abbreviation's never is.
_DETACHED_STOP = re.compile(r" \.(?![.\d])(?: (?:''|['”’)]|-rrb-|-RRB-)(?!\S))*")

_CLOSER_OF = dict(zip("「『（(【〈《“", "」』）)】〉》”", strict=True))
_BRACKET = re.compile("[「『（(【〈《“」』）)】〉》”]")
# "．" is also a decimal point, and "!" or "?" may be part of a name or an address.
_CJK_STOP = re.compile(
    r"(?:[。｡]|(?<![\dA-Za-zＡ-Ｚａ-ｚ])[．！？!?]|[！？!?](?=\s))[。｡．！？!?」』）)”]*+"
    r"(?:(?<![！？!?」』）)”])|(?![、，とのをがにで]|って))"
)
_BETWEEN_QUOTES = re.compile(r"[。！？!?][」”](?=\s*[「“])")


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences of a text, stripped. A line end closes one, except in hard-wrapped text."""
    sentences: list[str] = []
    for line in _lines(text):
        pieces = _split_cjk(line) if language in ("ja", "zh") else _split_spaced(line, language)
        sentences += _attach_punctuation(pieces)
    return sentences


def _lines(text: str) -> Iterator[str]:
    stripped = (line.strip() for line in text.splitlines())
    for filled, group in groupby(stripped, key=bool):
        if filled:
            paragraph = list(group)
            yield from _unwrap(paragraph)


def _unwrap(paragraph: list[str]) -> list[str]:
    """Join the lines of a paragraph that were broken only because they reached the margin.

    A paragraph is hard-wrapped when it ends a sentence and at least half of its line ends fall
    near the margin in mid-sentence. A single such line may be a headline, so it counts only if
    the next one goes on in lower case.
    """
    if len(paragraph) == 1 or max(map(len, paragraph)) > _WRAP_COLUMNS[-1]:
        return paragraph
    margin = max(map(_columns, paragraph))
    if margin not in _WRAP_COLUMNS or not _ENDS_SENTENCE.search(paragraph[-1]):
        return paragraph
    wrapped = [_reaches_margin(line, after, margin) for line, after in pairwise(paragraph)]
    continuations = [
        after
        for (line, after), full in zip(pairwise(paragraph), wrapped, strict=True)
        if full and not _ENDS_SENTENCE.search(line)
    ]
    if 2 * len(continuations) < len(wrapped):
        return paragraph
    if len(continuations) == 1 and not continuations[0][0].islower():
        return paragraph
    lines = paragraph[:1]
    for line, joins in zip(paragraph[1:], wrapped, strict=True):
        if not joins:
            lines.append(line)
        elif _columns(lines[-1][-1] + line[0]) == 4:
            lines[-1] += line
        else:
            lines[-1] += " " + line
    return lines


def _reaches_margin(line: str, after: str, margin: int) -> bool:
    next_word = after.split()[0] if after[0].isascii() else after[0]
    return not _BULLET.match(after) and _columns(f"{line} {next_word}") > 0.8 * margin


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _split_spaced(line: str, language: str) -> Iterator[str]:
    from sentencex import segment

    for piece in _cut(line, [stop.end() for stop in _DETACHED_STOP.finditer(line)]):
        yield from segment(language, piece)


def _split_cjk(line: str) -> Iterator[str]:
    """Cut at sentence marks outside brackets, and between one quoted sentence and the next.

    sentencex cuts 「…。」と述べた。 after the quote, and misses a 。 that a digit follows.
    """
    enclosed = _enclosed(line)
    ends = {stop.end() for stop in _CJK_STOP.finditer(line) if not enclosed[stop.start()]}
    ends |= {gap.end() for gap in _BETWEEN_QUOTES.finditer(line) if not enclosed[gap.end() - 1]}
    return _cut(line, sorted(ends))


def _enclosed(line: str) -> bytearray:
    """1 for each character between a pair of brackets. An unpaired bracket encloses nothing."""
    enclosed = bytearray(len(line))
    waiting: dict[str, list[int]] = {closer: [] for closer in _CLOSER_OF.values()}
    for bracket in _BRACKET.finditer(line):
        if bracket[0] in _CLOSER_OF:
            waiting[_CLOSER_OF[bracket[0]]].append(bracket.end())
        elif waiting[bracket[0]]:
            start = waiting[bracket[0]].pop()
            enclosed[start : bracket.start()] = b"\1" * (bracket.start() - start)
    return enclosed


def _cut(line: str, ends: list[int]) -> Iterator[str]:
    return (line[start:end] for start, end in pairwise([0, *ends, len(line)]) if start < end)


def _attach_punctuation(pieces: Iterator[str]) -> list[str]:
    """Keep a piece that holds no word, such as a stray quote, with the sentence beside it."""
    sentences: list[str] = []
    for piece in pieces:
        if sentences and not all(map(_WORD_CHARACTER.search, (piece, sentences[-1]))):
            sentences[-1] += piece
        else:
            sentences.append(piece)
    return [sentence.strip() for sentence in sentences]
