"""Which columns hold ratings or scores, when the user has named none, and whether that is in doubt.

A doubt only ever leads to a refusal. No column is taken or left out for its name.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from evalstore.formats.reading.cells import Record, is_blank
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.numbers import NotANumberError
from evalstore.formats.reading.problems import BadValueError, listing, quote
from evalstore.formats.reading.values import ValueReader

_KEY = r"(.*[_.:-])?(id|idx|index|number|row|line|timestamp|date|at|#|番号)[_.]*|no\.?"
_COST = (
    r".*(cost|usd|price|latency|seconds|secs|elapsed|duration|time|tokens|cached)([_.-].*)?|.*_ms"
)
_PERSON = r"(.*[_.-])?(count|rater|annotator|worker|評価者|judge|llm|gpt\w*?)\d*([_.-].*)?"
_NO_SCORER = re.compile(f"{_KEY}|{_COST}")
_NO_CRITERION = re.compile(f"{_KEY}|{_COST}|{_PERSON}")
# Where a stray "no" is no rating. Such a column is in doubt if it holds mostly numbers.
_REMARKS = re.compile(r"(.*[_.-])?(comment|note|memo|remark|reason|explanation|備考|コメント)s?")
_RATER = re.compile(r"(rater|annotator|worker|評価者)_?(\d+|[a-d])")
# Passing over such a column would pool the ratings of all criteria as one.
_NAME_COLUMNS = ("criteria", "aspect", "dimension", "metric", "measure", "question")
_LIKE_A_RATING = re.compile(
    r"[\[{].*(\d|true|false).*|\d+ ?(/|of|out of) ?\d+|\d ?(stars?|points?|点)"
    r"|[★☆⭐ ]+|[a-f][+-]?|[◎△]|良い?|悪い?|普通"
    r"|(very |strongly |somewhat )?(good|bad|poor|fair|excellent|(dis)?agree|(in)?correct|neutral)",
    re.IGNORECASE | re.DOTALL,
)
_MOST_POINTS = 7
_HIGHEST_RATING = 100


@dataclass
class _Column:
    """What one column has held so far. Only its end tells whether it is a column of numbers."""

    numbers: int = 0
    low: float = float("inf")
    high: float = float("-inf")
    uneven: int = 0
    """How many numbers are neither whole nor halves."""
    counts_rows: bool = True
    words: int = 0
    first_word: tuple[int, BadValueError] | None = None
    like_ratings: int = 0
    labels: set[str] = field(default_factory=set)
    systems: set[str] = field(default_factory=set)
    by_key: dict[tuple[str, object], object] = field(default_factory=dict)
    repeated: set[str] = field(default_factory=set)
    varies: set[str] = field(default_factory=set)
    """Of topic, system and rater: those with several rows, and those within which it varies."""

    def add(self, value: float, record: Record) -> None:
        next_row_numbers = (self.high + 1,) if self.numbers else (0, 1)
        self.counts_rows &= value in next_row_numbers
        self.numbers += 1
        self.uneven += bool(value * 2 % 1)
        self.low = min(self.low, value)
        self.high = max(self.high, value)
        self._compare(value, record)

    def add_word(self, cell: object, record: Record) -> None:
        text = str(cell).strip()
        self.words += 1
        self.like_ratings += bool(_LIKE_A_RATING.fullmatch(text))
        if len(self.labels) <= _MOST_POINTS:
            self.labels.add(text)
        if len(self.labels) <= _MOST_POINTS:
            self._compare(cell, record)

    def add_remark(self, cell: object) -> None:
        self.words += not is_blank(cell)
        self.like_ratings += str(cell).strip().isdecimal()

    def _compare(self, value: object, record: Record) -> None:
        """Note whether the value is that of the earlier rows of its topic, system and rater."""
        self.systems.add(str(record.get("system")))
        for key in {"topic", "system", "rater"} & record.keys() - self.varies:
            group = key, str(record[key])
            if group in self.by_key:
                self.repeated.add(key)
            if self.by_key.setdefault(group, value) != value:
                self.varies.add(key)

    @property
    def describes(self) -> set[str]:
        """What it is a property of. With one system, raters who agree explain that as well."""
        constant = self.repeated - self.varies
        return constant if len(self.systems) > 1 else constant - {"topic", "system"}

    @property
    def might_rate(self) -> bool:
        few = 1 < len(self.labels) <= min(_MOST_POINTS, self.words / 2)
        dates = any(label[:4].isdecimal() for label in self.labels)
        return 2 * self.like_ratings > self.words or (few and not dates and not self.describes)

    @property
    def is_measured(self) -> bool:
        """Whether it looks like a measurement, and not like points, a share or a mean of points."""
        return 2 * self.uneven > self.numbers and self.high > 10


class Guess:
    """Reads every other column that holds numbers, and finds the reasons to doubt that."""

    def __init__(self, values: ValueReader, form: Form, known: Collection[str], what: str) -> None:
        self._values, self._form, self._known, self._what = values, form, known, what
        self._columns: dict[str, _Column] = {}

    def read(self, record: Record, line: int) -> Iterator[tuple[str, list[float | None]]]:
        """The name and the values of each of the record's cells that holds numbers."""
        used = self._values.table.used
        for name in record:
            if not self._form.is_extra(name) or name in used or name.endswith(" "):
                continue
            values = self._read_cell(record, name, line)
            if values is not None and not name.startswith("unnamed"):
                yield name, values

    def _read_cell(self, record: Record, name: str, line: int) -> list[float | None] | None:
        """Add a cell to what its column has held. Returns its values, or None if it has words."""
        cell = record[name]
        column = self._columns.setdefault(name, _Column())
        is_stated = self._is_stated(name)
        if not is_stated and _REMARKS.fullmatch(name):
            column.add_remark(cell)
            return None
        try:
            if not (is_stated or is_blank(cell)) and isinstance(unpacked(cell), list | dict):
                raise NotANumberError(f"{name} {quote(cell)} is not one number. Name its role.")
            values = self._values.read(record, name, name)
        except NotANumberError as error:
            if is_stated or column.numbers:
                raise
            column.first_word = column.first_word or (line, error)
            column.add_word(cell, record)
            return None

        numbers = [value for value in values if value is not None]
        if numbers and column.first_word and not column.numbers:
            # Only now is it known that the word stood in a column of numbers.
            word_line, word_error = column.first_word
            self._values.reading.refuse(self._values.table.place(word_line), word_error)
        for number in numbers:
            column.add(number, record)
        return values

    def _is_stated(self, name: str) -> bool:
        """Whether the store or an option already says that the column holds values."""
        return name in self._known or name in self._values.table.mapped

    @property
    def names(self) -> list[str]:
        """The columns that were read. One with no name can be no criterion or scorer."""
        return [n for n, c in self._columns.items() if c.numbers and not n.startswith("unnamed")]

    @property
    def worded(self) -> list[str]:
        """The columns that hold only a few distinct words."""
        return [n for n, c in self._columns.items() if 0 < len(c.labels) <= _MOST_POINTS]

    @property
    def likely(self) -> list[str]:
        """The best guess, to be shown as a command and never acted on."""
        rated = [
            n for n, c in self._columns.items() if 2 * c.like_ratings > c.words and not c.numbers
        ]
        sound = [name for name in self.names if not self._not_a_value(name)]
        small = [n for n in sound if self._columns[n].high <= 10 and not self._columns[n].uneven]
        return rated + ((small or sound) if self._what == "criterion" else sound)

    def misshapen(self) -> str | None:
        """Why no choice of columns would do."""
        if self._what == "criterion" and (raters := list(filter(_RATER.fullmatch, self.names))):
            return (
                f"the columns {listing(raters)} seem to be raters, not criteria. Name each as the "
                f"same criterion, as in --judgment {','.join(f'quality={r}' for r in raters)}."
            )
        labels = [n for n in _NAME_COLUMNS if n in self._columns and self._columns[n].words]
        if labels and len(self.names) == 1:
            return (
                f"the column {quote(labels[0])} seems to name the {self._what}. Pass --column "
                f"{self._what}={labels[0]} --column value={self.names[0]}, or delete the column."
            )
        return None

    def doubt(self) -> str | None:
        names, table = self.names, self._values.table
        if table.short:
            return "its rows lack the header's last fields"
        if names and set(names) <= set(self._known):
            return None
        for name, column in self._columns.items():
            if name.startswith("unnamed") and column.numbers and not column.counts_rows:
                return f"the column {quote(name)} has numbers but no name"
            if not column.numbers and column.might_rate:
                return f"the column {quote(name)} would be left out, and might hold ratings"
        for name in names:
            if reason := self._not_a_value(name):
                return f"the column {quote(name)} {reason}"
        if self._what == "criterion" and not _share_a_scale([self._columns[n] for n in names]):
            ranges = (f"{n} {self._columns[n].low:g} to {self._columns[n].high:g}" for n in names)
            return f"its columns do not share one scale: {listing(ranges)}"
        return None

    def _not_a_value(self, name: str) -> str | None:
        column = self._columns[name]
        if self._is_stated(name):
            return None
        # Twenty, because a few ratings may well run 1, 2, 3, or be alike within each topic.
        if column.numbers >= 20 and column.counts_rows:
            return "only numbers the rows"
        if column.numbers >= 20 and "topic" in column.describes and column.low < column.high:
            return "is the same throughout each topic"
        if self._what != "criterion":
            return "may be no scorer" if _NO_SCORER.fullmatch(name) else None
        others = [other for other in self.names if other != name]
        is_flag = "verdicts" in self._values.kinds[name] and column.low == column.high
        odd = (
            column.high > _HIGHEST_RATING
            or (column.is_measured and any(c.words for c in self._columns.values()))
            or (is_flag and column.numbers > 2 and bool(others))
            or any(name.endswith(f"_{other}") or name.startswith(f"{other}_") for other in others)
        )
        return "may be no criterion" if odd or _NO_CRITERION.fullmatch(name) else None


def _share_a_scale(columns: list[_Column]) -> bool:
    """Points, shares and measurements are unlike, and so are ranges of very different size."""
    measured = {
        2 * column.uneven > column.numbers
        for column in columns
        if column.low < column.high or column.uneven
    }
    if len(measured) > 1 or (measured == {True} and any(not column.uneven for column in columns)):
        return False
    five = [column.low >= 1 and column.high <= 5 for column in columns]
    if all(five):
        return True
    settled = any(fits and column.numbers >= 20 for fits, column in zip(five, columns, strict=True))
    sizes = [max(-column.low, column.high, 1) for column in columns]
    return max(sizes) <= 2 * min(sizes) and not (settled and max(sizes) > 5)
