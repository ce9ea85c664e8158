"""Ratings, scores and costs: numbers, pass or fail, and lists of them."""

import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from evalstore.errors import UsageError
from evalstore.formats.reading.cells import Record, take, to_text
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.numbers import NotANumberError, NumberReader
from evalstore.formats.reading.options import Named, pairs
from evalstore.formats.reading.placeholders import Extremes
from evalstore.formats.reading.problems import (
    AmbiguousError,
    BadValueError,
    Reading,
    listing,
    plain_spelling,
    plural,
    quote,
)
from evalstore.formats.reading.table import FileTable

_VERDICTS = dict.fromkeys(
    ["true", "yes", "pass", "passed", "ok", "合格", "👍", "○", "〇", "◯", "⭕"], 1.0
)
_VERDICTS |= dict.fromkeys(
    ["false", "no", "fail", "failed", "ng", "不合格", "👎", "×", "✕", "✖", "❌"], 0.0
)
_SKIN_TONES = re.compile("[\ufe0f\U0001f3fb-\U0001f3ff]")
# A point and its label, as forms show them: 4 - good, 4 (good), 4: good.
_LABELLED = re.compile(r"(-?\d+)\s*[-–—:.=)(]\s*[^\W\d][^\d]*")
_NOT_RATED = re.compile(r"\b(n/a|na|not applicable|skip(ped)?|該当なし)\)?$", re.IGNORECASE)
_MOST_WORDS = 12
"""A column with more distinct words than this is free text."""


def to_verdict(cell: object) -> float | None:
    """1 or 0 for a pass or a fail, and None for anything else."""
    if isinstance(cell, str):
        return _VERDICTS.get(
            _SKIN_TONES.sub("", unicodedata.normalize("NFKC", cell)).strip().casefold()
        )
    return float(cell) if isinstance(cell, bool) else None


class ValueReader:
    """Reads the values of one table, and remembers what each criterion or scorer has held."""

    def __init__(self, table: FileTable, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.counts, self.empty = Counter[str](), Counter[str]()
        self.kinds = defaultdict[str, set[str]](set)
        """For each name, which of `verdicts` and `other numbers` than 0 and 1 it has held."""
        self._missing = {plain_spelling(word) for _, word in pairs(reading.options.missing)}
        self._meanings = _meanings(reading.options.values)
        self._unknown_words = defaultdict[str, dict[str, str]](dict)
        self._extremes = defaultdict[str, Extremes](Extremes)
        self._numbers = NumberReader(reading.options.decimal, table.semicolons)

    def read(self, record: Record, column: str, name: str) -> list[float | None]:
        """A cell's values, of which a list has several. None is a missing one."""
        values = take(record, column, partial(self._values, name))
        found = len(values) - values.count(None)
        self.counts[name] += found
        self.empty[name] += not found
        return values

    def check_settled(self) -> None:
        """Refuse numbers that only the whole table could have made clear."""
        try:
            self._numbers.check_settled()
        except AmbiguousError as error:
            self.reading.refuse(self.table.file, error)

    def refuse_placeholders(self, scaled: Collection[str] = ()) -> None:
        """Refuse a number that may stand for no value, unless the name's scale is known."""
        if "nothing" in self._missing or "text_digest" in self.table.columns:
            return
        for name, extremes in self._extremes.items():
            if name not in scaled and extremes.placeholders:
                values = ",".join(f"{value:g}" for value in extremes.placeholders)
                self.reading.refuse(
                    self.table.file,
                    f"{name} holds {values}, which often stands for no value. If it does here, "
                    f"pass --missing={values}; if not, --missing=nothing.",
                )

    def ask_for_meanings(
        self, names: Collection[str] | None = None, *, always: bool = False
    ) -> None:
        """If the table is refused, show the option that gives numbers to its words, or to those
        under some names."""
        words: dict[str, str] = {}
        for name in self._unknown_words if names is None else names:
            words |= self._unknown_words[name]
        if not ((always or self.reading.problem_count) and 0 < len(words) <= _MOST_WORDS):
            return
        blanks = [f"{word}={number:g}" for word, number in self._meanings.items()]
        blanks += [f"{word}=NUMBER" for word in words.values()]
        listed = ",".join(f'"{blank}"' if "," in blank else blank for blank in blanks)
        self.reading.refuse(
            self.table.file,
            "if these words are ratings or scores, fill in their numbers:\n"
            f"  --values {shlex.quote(listed)}",
        )

    def tell_of_gaps(self, named: Sequence[str] = ()) -> None:
        file = self.table.file
        if unfilled := [name for name in named if not self.counts[name]]:
            self.reading.notify(f"{file}: no row has a value for {listing(unfilled)}.")
        if empty := sum(count for name, count in self.empty.items() if self.counts[name]):
            stay = "; what is stored for them stays" if self.reading.context.corrections else ""
            self.reading.notify(f"{file}: {plural(empty, 'empty cell')} left out as missing{stay}.")

    def _values(self, name: str, cell: object) -> list[float | None]:
        value = unpacked(cell)
        items = value if isinstance(value, list) else [value]
        fields = {str(field) for item in items if isinstance(item, Mapping) for field in item}
        if len(fields) > 1:
            raise NotANumberError(
                f"has the fields {listing(sorted(fields))}. Name one after a dot."
            )
        return [self._value(name, item) for item in items]

    def _value(self, name: str, cell: object) -> float | None:
        if isinstance(cell, Mapping):
            if len(cell) != 1:
                raise NotANumberError(
                    f"is a record of {listing(cell)}. Name one of its fields after a dot."
                )
            return self._value(name, next(iter(cell.values())))
        if (self._missing or self._meanings) and isinstance(cell, str | int | float):
            word = plain_spelling(to_text(cell))
            if word in self._missing:
                return None
            if word in self._meanings:
                return self._meanings[word]
        verdict = to_verdict(cell)
        if verdict is not None:
            self._note_kind(name, "verdicts")
            return verdict
        number = self._number(name, cell)
        if number is None or f"{number:g}" in self._missing:
            return None
        self._extremes[name].add(number)
        if number not in (0, 1):
            self._note_kind(name, "other numbers")
        return number

    def _number(self, name: str, cell: object) -> float | None:
        """A cell's number, which may have a label after it. None if it says that it has none."""
        text = unicodedata.normalize("NFKC", cell).strip() if isinstance(cell, str) else ""
        labelled = _LABELLED.fullmatch(text)
        if labelled and _NOT_RATED.search(text):
            return None
        try:
            return self._numbers(labelled[1] if labelled else cell)
        except NotANumberError:
            if text and len(self._unknown_words[name]) <= _MOST_WORDS:
                self._unknown_words[name].setdefault(plain_spelling(text), text)
            raise NotANumberError(
                "is not a number. Write a number, pass or fail; or name it with --values or "
                "--missing."
            ) from None

    def _note_kind(self, name: str, kind: str) -> None:
        self.kinds[name].add(kind)
        if len(self.kinds[name]) > 1:
            raise AmbiguousError(
                f"does not fit {quote(name)}, which mixes pass and fail with numbers. Use one."
            )


def _meanings(given: Named) -> dict[str, float]:
    """The number of each word of --values."""
    meanings = {}
    for word, typed in pairs(given):
        try:
            number = NumberReader(None)(typed)
        except BadValueError:
            number = None
        if not word or number is None:
            raise UsageError("--values is WORD=NUMBER for each word, as in good=1,bad=0.")
        meanings[plain_spelling(word)] = number
    return meanings
