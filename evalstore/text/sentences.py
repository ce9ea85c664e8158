"""Cutting text into sentences. Nothing but whitespace is ever dropped."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from unicodedata import east_asian_width

_ENDS_SENTENCE = re.compile(r"[.!?。．！？।؟…][\s\"'”’»)\]」』）]*$")
_BULLET = re.compile(r"[•・●■◆※]|(?:[-*]|\d{1,2}[.)])\s")
_WORD_CHARACTER = re.compile(r"[^\W_]")
_WRAP_COLUMNS = range(30, 101)

# Tokenised corpora set a sentence's last mark apart, and sentencex misreads their quotes.
_DETACHED_STOP = re.compile(r" \.(?![.\d])(?: (?:''|['”’)]|-rrb-|-RRB-)(?!\S))*| [?!](?= \w)")
_DETACHED_ABBREVIATION = re.compile(
    r"(?<!\S)(?<!’ )(?:[a-z]|dr|mrs?|ms|prof|gov|sen|lt|st) \.\s*$", re.IGNORECASE
)

_CLOSER_OF = dict(zip("「『（(【〈《“", "」』）)】〉》”", strict=True))
_BRACKET = re.compile("[「『（(【〈《“」』）)】〉》”]")
# "．" is also a decimal point. "!" and "?" end no sentence in a name (Yahoo!) or before a particle.
_CJK_STOP = re.compile(
    r"(?:[。｡]|(?<![\dA-Za-zＡ-Ｚａ-ｚ！？!?])[．！？!?]|[！？!?](?=\s))[。｡．！？!?」』）)”]*+"
    r"(?:(?<![！？!?」』）)”])|(?![、，とのをがにで]|って))"
)
_BETWEEN_QUOTES = re.compile(r"[。！？!?][」”](?=\s*[「“])")


def split_sentences(text: str, language: str) -> list[str]:
    """The sentences of a text, stripped. A line end closes one, except in hard-wrapped text."""
    sentences: list[str] = []
    for line in _lines(text):
        pieces = _split_cjk(line) if language in ("ja", "zh") else _split_spaced(line, language)
        sentences += _rejoin(pieces)
    return sentences


def _lines(text: str) -> Iterator[str]:
    for filled, paragraph in groupby(map(str.strip, text.splitlines()), key=bool):
        if filled:
            yield from _unwrap(list(paragraph))


def _unwrap(paragraph: list[str]) -> list[str]:
    """Join the lines of a hard-wrapped paragraph, but not its headline or its list items."""
    if len(paragraph) == 1 or max(map(len, paragraph)) > _WRAP_COLUMNS[-1]:
        return paragraph
    margin = max(map(_columns, paragraph))
    if margin not in _WRAP_COLUMNS or not _is_wrapped(paragraph, margin):
        return paragraph
    lines = paragraph[:1]
    for line, after in pairwise(paragraph):
        if _BULLET.match(after) or not (after[0].islower() or _is_full(line, after, margin)):
            lines.append(after)
        elif _columns(line[-1]) == _columns(after[0]) == 2:
            lines[-1] += after
        else:
            lines[-1] += " " + after
    return lines


def _is_wrapped(paragraph: list[str], margin: int) -> bool:
    """Whether a paragraph that ends a sentence breaks its lines in mid-sentence.

    One line that goes on in lower case shows it, in text that has capitals. Otherwise
    it takes two lines, and half of all, that reach the margin: one may be a headline.
    """
    if not _ENDS_SENTENCE.search(paragraph[-1]):
        return False
    breaks = [pair for pair in pairwise(paragraph) if not _ENDS_SENTENCE.search(pair[0])]
    full = [after for line, after in breaks if _is_full(line, after, margin)]
    if not paragraph[0].islower() and any(after.split()[0].islower() for after in full):
        return True
    return len(full) >= max(2, (len(paragraph) - 1) / 2)


def _is_full(line: str, after: str, margin: int) -> bool:
    """Whether the next word would have taken a line near the margin, which is often ragged."""
    if _columns(line[-1] + after[0]) > 2:
        return _columns(line) >= margin - 4
    return _columns(f"{line} {after.split()[0]}") > 0.75 * margin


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


def _rejoin(pieces: Iterator[str]) -> list[str]:
    """Undo the cuts that leave a piece with no word, or that follow a tokenised abbreviation."""
    sentences: list[str] = []
    for piece in pieces:
        if sentences and (
            not all(map(_WORD_CHARACTER.search, (piece, sentences[-1])))
            or _DETACHED_ABBREVIATION.search(sentences[-1][-12:])
        ):
            sentences[-1] += piece
        else:
            sentences.append(piece)
    return [sentence.strip() for sentence in sentences]
