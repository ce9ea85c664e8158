"""One cell to text, a key or a keyword."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, TypeVar
from uuid import UUID

from evalstore.errors import InputError
from evalstore.formats.reading.limits import MAX_CELL
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, Reading, quote

T = TypeVar("T")
Record = dict[str, Any]
"""A row as the file holds it, under our column names."""

_MISSING = frozenset(["", "n/a", "na", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "-"])
_NO_LABEL = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N", "-")
_PADDING = "\0\ufeff\u200b \t\n\u3000"
_FORMULA = re.compile(r"'*[=+\-@＝＋－＠\t\r\n]")

FLAGS = dict.fromkeys(["true", "yes", "1"], True) | dict.fromkeys(["false", "no", "0"], False)


class CellTooLargeError(InputError):
    def __init__(self, place: str = "") -> None:
        super().__init__(
            f"{place} holds a cell of more than {MAX_CELL:,} characters, which is the limit. "
            "Shorten it, or look for a quote that is never closed."
        )


@dataclass(frozen=True)
class Uncalculated:
    """A spreadsheet's formula that no program has worked out."""

    formula: str

    def __str__(self) -> str:
        return f"={self.formula}"


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell or cell.isspace()
    return cell is None or (isinstance(cell, float) and cell != cell)


def to_text(cell: object) -> str:
    """The cell as NFC text, trimmed, with `\\n` for line ends. A spreadsheet's 7.0 is `7`."""
    text = cell if isinstance(cell, str) else _spell(cell)
    if len(text) > MAX_CELL:
        raise CellTooLargeError
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.isascii():
        return text.strip()
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadValueError("holds half of a Unicode character. Mend or delete it.") from None
    return unicodedata.normalize("NFC", text).strip()


def _spell(cell: object) -> str:
    if is_blank(cell):
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, int | Decimal | UUID | date | time | timedelta):
        return str(cell)
    if isinstance(cell, Uncalculated):
        raise AmbiguousError("is a formula that was never calculated. Save it from a spreadsheet.")
    if isinstance(cell, Mapping | list):
        raise BadValueError("is not one text. Name a part of it by a dotted path.")
    raise BadValueError(f"is of type {type(cell).__name__}, not text. Give one string.")


def to_prose(cell: object) -> str:
    """Text, which may also be given as a list of sentences."""
    if isinstance(items := unpacked(cell), list) and all(isinstance(item, str) for item in items):
        cell = "\n".join(filter(None, map(str.strip, items)))
    return to_text(cell)


def to_key(cell: object) -> str | None:
    """An id or a name as typed, or None for an empty cell."""
    if isinstance(cell, float) and abs(cell) >= 1e15:
        raise BadValueError("is a number too long to have kept its digits. Save it as text.")
    key = to_text(cell)
    if not key.isprintable():
        key = key.replace("\N{NO-BREAK SPACE}", " ").strip(_PADDING)
        if "\n" in key:
            raise BadValueError("holds a line break. Remove it, or close the quote before it.")
    return key or None


def required(read: Callable[[object], T | None], cell: object) -> T:
    """What `read` makes of a cell that must not be empty."""
    value = read(cell)
    if value is None:
        raise BadValueError("is empty. Fill it in, or delete the row.")
    return value


def to_required_key(cell: object) -> str:
    return required(to_key, cell)


def to_topic(cell: object) -> str | None:
    """A topic may be named by its prompt, whose lines are then joined."""
    if isinstance(cell, str) and ("\n" in cell or "\r" in cell):
        cell = " ".join(cell.split())
    return to_key(cell)


def take_topic(record: Record, reading: Reading) -> str:
    return take_name({"topic": take(record, "topic", to_topic)}, "topic", reading)


def to_plain(cell: object) -> str | None:
    """The cell in NFKC, for a number, date or keyword. None where it is empty or says n/a."""
    text = unicodedata.normalize("NFKC", to_text(cell))
    return None if text.casefold() in _MISSING else text


def one_of(meanings: Mapping[str, T]) -> Callable[[object], T | None]:
    """A reader of cells that hold one of a few keywords."""
    expected = " or ".join(dict.fromkeys(str(meaning).lower() for meaning in meanings.values()))

    def to_keyword(cell: object) -> T | None:
        word = None if cell is None else to_plain(cell)
        if word is None:
            return None
        if word.casefold() not in meanings:
            raise BadValueError(f"is not known. Write {expected}.")
        return meanings[word.casefold()]

    return to_keyword


to_flag = one_of(FLAGS)


def take(record: Record, column: str, convert: Callable[[Any], T]) -> T:
    """Convert one cell of a record, naming the column and the value if that fails."""
    cell = record.get(column)
    try:
        return convert(cell)
    except BadValueError as error:
        shown = "" if is_blank(cell) else f" {quote(cell)}"
        raise type(error)(f"{column.strip()}{shown} {error}") from None


def take_name(record: Record, column: str, reading: Reading) -> str:
    """A key that many rows share, and that all of them must spell alike."""
    name = take(record, column, to_required_key)
    reading.check_spelling(column, name)
    return name


def to_label(cell: object, missing: str | Sequence[str] | None, typed: bool) -> str | None:
    """A category or the like. `NA` may be one, or mean that there is none: --missing says.

    `typed` is for a format such as JSON, which has a way of its own to say that.
    """
    label = to_key(cell)
    if missing is not None:
        return None if label in ([missing] if isinstance(missing, str) else missing) else label
    if label in ("-1", "-1.0") or (not typed and label in _NO_LABEL):
        raise AmbiguousError(
            f"may mean that there is none. Pass --missing={label} if so, or else --missing=nothing."
        )
    return label


def escape_formula(text: str) -> str:
    """Put an apostrophe before CSV text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
