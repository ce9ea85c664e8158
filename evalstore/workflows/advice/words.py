"""Sentences in the reader's language. The English is in the code, and is the key in `ja.toml`."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from evalstore.errors import UsageError

_NAMED = 4
_BLANK = re.compile(r"\\{(\w+)\\}")


class Words:
    def __init__(self, language: str = "en") -> None:
        if language not in ("en", "ja"):
            raise UsageError("--language is en or ja.")
        self.language = language
        self._own = self._translations("ja.toml")

    def __call__(self, english: str, /, **values: object) -> str:
        return self._own.get(english, english).format_map({n: number(v) for n, v in values.items()})

    def note(self, english: str | None) -> str:
        """A board's note, which is stored in English. A part such as an error stays so."""
        return self("; ").join(map(self._part, (english or "").split("; ")))

    def _part(self, english: str) -> str:
        for form, own in self._notes:
            if found := form.fullmatch(english):
                blanks = found.groupdict()
                inner = {"note": self._part(blanks["note"])} if "note" in blanks else {}
                return own.format_map(blanks | inner)
        return english

    @cached_property
    def _notes(self) -> list[tuple[re.Pattern[str], str]]:
        """Of the forms that fit a note, the one with the most words of its own was meant."""
        own = {re.escape(form): text for form, text in self._translations("ja_notes.toml").items()}
        forms = sorted(own, key=lambda form: -len(_BLANK.sub("", form)))
        return [(re.compile(_BLANK.sub(r"(?P<\1>.*?)", form)), own[form]) for form in forms]

    def _translations(self, name: str) -> dict[str, str]:
        file = Path(__file__).with_name(name)
        return tomllib.loads(file.read_text("utf-8")) if self.language == "ja" else {}

    def names(self, names: Sequence[str]) -> str:
        *first, last = names
        if len(names) > _NAMED:
            first, last = first[: _NAMED - 1], self("{count} others", count=len(names) - _NAMED + 1)
        return self("{some} and {last}", some=self(", ").join(first), last=last) if first else last


def number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) < 10 else 1}f}".replace("-", "−") if value else "0"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
