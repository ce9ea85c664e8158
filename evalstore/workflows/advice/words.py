"""Sentences in the reader's language. The English is in the code, and is the key in `ja.toml`."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalstore.errors import UsageError

_NAMED = 4


class Words:
    def __init__(self, language: str = "en") -> None:
        if language not in ("en", "ja"):
            raise UsageError("--language is en or ja.")
        self.language, file = language, Path(__file__).with_name("ja.toml")
        self._own = tomllib.loads(file.read_text(encoding="utf-8")) if language == "ja" else {}

    def __call__(self, english: str, /, **values: object) -> str:
        return str(self._own.get(english, english)).format_map(
            {n: number(v) for n, v in values.items()}
        )

    def names(self, names: Sequence[str]) -> str:
        *first, last = names
        if len(names) > _NAMED:
            first, last = first[: _NAMED - 1], self("{count} others", count=len(names) - _NAMED + 1)
        return self("{some} and {last}", some=", ".join(first), last=last) if first else last


def number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) < 10 else 1}f}".replace("-", "−") if value else "0"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
