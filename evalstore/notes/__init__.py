"""Notes: what a board says beside a value, or in place of one.

A note is a code and its values. `en.toml` and `ja.toml` word each code, so no code has to read a
sentence to know what it says.
"""

import tomllib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from string import Formatter
from typing import Any

LANGUAGES = ("en", "ja")
_SEPARATORS = {"en": "; ", "ja": "。"}
_FULL_STOPS = {"en": ".", "ja": "。"}
_COLONS = (": ", "：")


@dataclass(frozen=True, init=False)
class Note:
    code: str
    values: tuple[tuple[str, str], ...]
    """The text of each blank in its wording."""

    def __init__(self, code: str, /, **values: object) -> None:
        """Whole numbers get thousands separators. Format any other number first."""
        texts = tuple((name, _as_text(value)) for name, value in sorted(values.items()))
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "values", texts)

    def worded(self, language: str = "en") -> str:
        """The blank `on` names a ranking, for which the table may have plain words."""
        table = wordings(language)
        values = dict(self.values)
        if "on" in values:
            values["on"] = table.get(f"on_{values['on']}", values["on"])
        return filled(table[self.code], values)

    @property
    def leads_in(self) -> bool:
        """Whether the note that follows it completes its sentence."""
        return wordings("en")[self.code].endswith(_COLONS)


Notes = tuple[Note, ...]
Given = Note | Iterable[Note] | str | None


@cache
def wordings(language: str) -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text("utf-8"))


def filled(wording: str, values: Mapping[str, str]) -> str:
    """A wording with its blanks filled in. Japanese keeps a space beside a blank only for a value
    in Latin letters or digits."""
    text = ""
    for words, blank, _, _ in Formatter().parse(wording):
        if _is_japanese(text[-1:]) and _is_japanese(words[1:2]):
            words = words.removeprefix(" ")
        value = values[blank] if blank else ""
        if _is_japanese(words[-2:-1]) and _is_japanese(value[:1]):
            words = words.removesuffix(" ")
        text += words + value
    return text


def _is_japanese(character: str) -> bool:
    return bool(character) and unicodedata.east_asian_width(character) in "WF"


def joined(*given: Given) -> Notes:
    """All the notes that are given. A string, such as a plugin's remark, is kept as it is."""
    notes: list[Note] = []
    for part in filter(None, given):
        if isinstance(part, str):
            notes.append(Note("text", text=part))
        elif isinstance(part, Note):
            notes.append(part)
        else:
            notes.extend(part)
    return tuple(notes)


def worded(notes: Iterable[Note], language: str = "en") -> str | None:
    """The notes as one text, or None. A wording that ends in a colon leads into the next."""
    text = ""
    for note in notes:
        if text and not text.endswith(_COLONS):
            text += _SEPARATORS[language]
        text += note.worded(language)
    return text or None


def as_sentences(notes: Iterable[Note], language: str = "en") -> list[str]:
    """A sentence for each note, with those that lead into it."""
    sentences = []
    begun = ""
    for note in notes:
        begun += note.worded(language)
        if not note.leads_in:
            sentences.append(begun + _FULL_STOPS[language])
            begun = ""
    return sentences


def first_sentence(notes: Sequence[Note]) -> Notes:
    """The first note that is complete in itself, after those that lead into it."""
    ends = [place for place, note in enumerate(notes) if not note.leads_in]
    return tuple(notes[: ends[0] + 1]) if ends else ()


def as_stored(notes: Notes) -> list[dict[str, Any]] | None:
    """The form that tables and files hold. It has the English too, which the views show."""
    stored = [
        {"code": note.code, "blanks": dict(note.values), "english": note.worded()} for note in notes
    ]
    return stored or None


def from_stored(stored: Iterable[Mapping[str, Any]] | str | None) -> Notes:
    if stored is None or isinstance(stored, str):
        return joined(stored)
    return tuple(_from_stored(note) for note in stored)


def _from_stored(note: Mapping[str, Any]) -> Note:
    if note["code"] not in wordings("en"):
        # Another release wrote it.
        return Note("text", text=note["english"])
    return Note(note["code"], **dict(note["blanks"]))


def _as_text(value: object) -> str:
    return f"{value:,}" if isinstance(value, Integral) else str(value)
