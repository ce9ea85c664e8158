"""The fixed sentences of the report and the audit, in the reader's language.

The English is in the code, and is the key in `ja.toml`. What is stored is worded by `notes`.
"""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evalstore.errors import UsageError
from evalstore.notes import LANGUAGES, filled

_MOST_NAMED = 4


class Words:
    def __init__(self, language: str = "en") -> None:
        if language not in LANGUAGES:
            raise UsageError(f"--language is {' or '.join(LANGUAGES)}.")
        self.language = language
        self._translations: dict[str, str] = {}
        if language != "en":
            file = Path(__file__).with_name(f"{language}.toml")
            self._translations = tomllib.loads(file.read_text("utf-8"))

    def __call__(self, english: str, /, **values: object) -> str:
        sentence = self._translations.get(english, english)
        return filled(sentence, {name: number(value) for name, value in values.items()})

    def joined(self, sentences: Iterable[str]) -> str:
        return ("" if self.language == "ja" else " ").join(sentences)

    def names(self, names: Sequence[str]) -> str:
        """Such as "a, b and c". Of many, the first few and a count."""
        *first, last = names
        if len(names) > _MOST_NAMED:
            first = first[: _MOST_NAMED - 1]
            last = self("{count} others", count=len(names) - len(first))
        if not first:
            return last
        return self("{some} and {last}", some=self(", ").join(first), last=last)


def number(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if not value:
        return "0"
    decimals = 3 if abs(value) < 10 else 1
    return f"{value:,.{decimals}f}".replace("-", "−")
