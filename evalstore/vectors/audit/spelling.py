"""From a phrase of tokens, such as "daili servic", back to the words that people wrote."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from evalstore.text.tokens import Tokenizer

_EXCERPTS = 3
_CHARACTERS_BESIDE = 200


class Spelling(NamedTuple):
    usual: str
    """The commonest that gives the same tokens again. If none does, the tokens themselves."""
    excerpts: tuple[str, ...]


def spell(phrase: str, texts: Iterable[str], tokenizers: Sequence[Tokenizer]) -> Spelling:
    """The `texts` are in NFKC, as tokens are."""
    first, *rest = map(_forms, phrase.split())
    # The groups are atomic, or a phrase of dashes would take exponential time on a line of them.
    pattern = re.compile(first + "".join(rf"(?>[\W_]{{0,8}}?{each})" for each in rest), re.I)
    matches = [match for text in texts for match in pattern.finditer(text)]

    def readings(text: str) -> list[str]:
        return [tokenizer.words(text).raw for tokenizer in tokenizers]

    spellings = Counter(match[0] for match in matches).most_common()
    usual = next((each for each, _ in spellings if phrase in readings(each)), phrase)
    passages = (
        m.string[max(0, m.start() - _CHARACTERS_BESIDE) : m.end() + _CHARACTERS_BESIDE]
        for m in [match for match in matches if match[0] == usual] or matches
    )
    holding = (p for p in passages if any(f" {phrase} " in f" {read} " for read in readings(p)))
    return Spelling(" ".join(usual.split()), tuple(islice(holding, _EXCERPTS)) or (usual,))


def _forms(token: str) -> str:
    """A stem's last letter may not be its word's, as in "daili"."""
    if re.fullmatch("[a-z]+", token):
        return rf"(?<![a-z]){token[:-1] or token}[a-z]*"
    return re.escape(token)
