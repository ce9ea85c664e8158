"""Two texts, each in stretches that the other has too or lacks."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

# A word with the space after it. In Japanese, a run of one script stands for a word.
_TOKEN = re.compile(r"(?:[ぁ-ゖ]+|[ァ-ヺー]+|[一-鿿々]+|[^\W一-鿿々ぁ-ゖァ-ヺー]+|\S)\s*|\s+")
# Two unrelated sentences share "the" and "of". Between differences, that is no likeness.
_FEWEST_SHARED = 3
"""In tokens."""


class Stretch(NamedTuple):
    text: str
    differs: bool


def marked(a: str, b: str) -> tuple[list[Stretch], list[Stretch]]:
    """The stretches of each text. Joined, they are the text again."""
    tokens_a, tokens_b = _TOKEN.findall(a), _TOKEN.findall(b)
    words_a, words_b = ([token.strip() for token in tokens] for tokens in (tokens_a, tokens_b))
    shared_a, shared_b = set[int](), set[int]()
    matcher = SequenceMatcher(None, words_a, words_b, autojunk=False)
    for start_a, start_b, size in matcher.get_matching_blocks():
        is_at_start = start_a == start_b == 0
        is_at_end = (start_a + size, start_b + size) == (len(words_a), len(words_b))
        if size >= _FEWEST_SHARED or is_at_start or is_at_end:
            shared_a.update(range(start_a, start_a + size))
            shared_b.update(range(start_b, start_b + size))
    return _stretches(tokens_a, shared_a), _stretches(tokens_b, shared_b)


def _stretches(tokens: list[str], shared: set[int]) -> list[Stretch]:
    stretches: list[Stretch] = []
    for place, token in enumerate(tokens):
        differs = place not in shared
        if stretches and stretches[-1].differs == differs:
            token = stretches.pop().text + token
        stretches.append(Stretch(token, differs))
    return stretches
