"""The numbers of a table: one `value` column and a column of names, or a column for each name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from evalstore.errors import InputError
from evalstore.formats.reading.cells import (
    Record,
    take,
    to_required_key,
)
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.numbers import NotANumberError, NumberReader
from evalstore.formats.reading.problems import BadValueError, Reading, Row, listing, plural, quote
from evalstore.formats.reading.table import FileTable

# Passing over such a column would pool the ratings of all criteria as one.
_NAME_COLUMNS = ("criteria", "aspect", "dimension", "metric", "measure", "question")
_RATER = re.compile(r"(rater|annotator|worker|評価者)_?(\d+|[a-d])")
# As a rating sheet writes it: 1 (poor) to 5 (excellent).
_SCALE = re.compile(r"(\d+) \(.+\) to (\d+) \(.+\)")


@dataclass
class _Column:
    """What one column has held so far. Only its end tells whether it is a column of numbers."""

    numbers: int = 0
    empty: int = 0
    words: list[tuple[int, str]] = field(default_factory=list)
    previous: float | None = None
    counts_rows: bool = True

    def add(self, value: float) -> None:
        expected = (0, 1) if self.previous is None else (self.previous + 1,)
        self.counts_rows = self.counts_rows and value in expected
        self.previous = value
        self.numbers += 1


class Values:
    """Reads a table's numbers, from a `value` column or else from a column for each name."""

    def __init__(
        self, table: FileTable, form: Form, name_column: str | None, reading: Reading
    ) -> None:
        self._table, self._form, self._reading = table, form, reading
        self._name_column = name_column
        self._numbers = NumberReader(reading.options.decimal, table.semicolons)
        self._columns: defaultdict[str, _Column] = defaultdict(_Column)
        self._is_wide = name_column is not None and name_column not in table.columns
        self._candidates: list[str] = []
        self._columns_seen = 0
        if name_column and self._is_wide == ("value" in table.columns):
            has, lacks = ("value", name_column) if self._is_wide else (name_column, "value")
            raise InputError(
                f"{table.file} has a {has} column but no {lacks} column. Map one with "
                f"--column {lacks}=NAME, or give each {name_column} a column under its own name."
            )

    def of(self, record: Record, line: int) -> Iterator[tuple[str, float]]:
        scale = _SCALE.fullmatch(str(record.get("scale")).strip())
        for name, value in self._numbers_of(record, line):
            if scale and not int(scale[1]) <= value <= int(scale[2]):
                raise BadValueError(f"{name} {value:g} is off the scale, {scale[0]}. Correct it.")
            yield name, value

    def _numbers_of(self, record: Record, line: int) -> Iterator[tuple[str, float]]:
        if self._is_wide:
            yield from self._wide(record, line)
        elif (value := take(record, "value", self._numbers)) is None:
            self._columns["value"].empty += 1
        else:
            self._columns["value"].numbers += 1
            yield self._name(record), value

    def _name(self, record: Record) -> str:
        if self._name_column is None:
            return "value"
        name = fold_name(take(record, self._name_column, to_required_key))
        self._reading.check_spelling(self._name_column, name)
        return name

    def _wide(self, record: Record, line: int) -> Iterator[tuple[str, float]]:
        if self._columns_seen != len(self._table.columns):
            self._columns_seen = len(self._table.columns)
            self._candidates = list(filter(self._form.may_hold_numbers, self._table.columns))
        for name in self._candidates:
            column = self._columns[name]
            try:
                value = take(record, name, self._numbers)
            except NotANumberError as error:
                if column.numbers:
                    self._reading.refuse(self._table.place(line), error)
                elif len(column.words) < 1000:
                    column.words.append((line, str(error)))
                continue
            if value is None:
                column.empty += 1
                continue
            while column.words:
                word_line, problem = column.words.pop(0)
                self._reading.refuse(self._table.place(word_line), problem)
            column.add(value)
            yield name, value

    def _check_columns(self, used: dict[str, _Column]) -> None:
        """Refuse what only the whole of a column shows."""
        table, reading = self._table, self._reading
        try:
            self._numbers.check_settled()
        except BadValueError as error:
            reading.refuse(table.file, error)
        for name, column in used.items():
            # Twenty, because a few ratings may well run 1, 2, 3.
            if self._is_wide and column.counts_rows and column.numbers >= 20:
                reading.refuse(
                    table.file,
                    f"the column {quote(name)} only numbers the rows. Delete it, or if it is a "
                    f"{self._name_column}, use the columns {self._name_column} and value.",
                )
        if "rater" in self._form.names and (raters := list(filter(_RATER.fullmatch, used))):
            reading.refuse(
                table.file,
                f"the columns {listing(raters)} seem to be raters, not criteria. Give each rater "
                "their own row, with their name in a rater column.",
            )
        labels = [n for n in _NAME_COLUMNS if n in self._columns and self._columns[n].words]
        if labels and len(used) == 1:
            reading.refuse(
                table.file,
                f"the column {quote(labels[0])} seems to name the {self._name_column}. Pass "
                f"--column {self._name_column}={labels[0]} --column value={next(iter(used))}, "
                "or delete the column.",
            )

    def rows(self, convert: Callable[[Record, int], Iterator[Row]]) -> Iterator[Row]:
        table, reading, kind = self._table, self._reading, self._form.kind
        yield from table.rows(reading, convert)
        used = {name: column for name, column in self._columns.items() if column.numbers}
        self._check_columns(used)
        if reading.problem_count:
            return
        if not used and not self._is_wide:
            raise InputError(f"{table.file} holds no {kind}: every value is empty. Fill them in.")
        if not used:
            raise InputError(
                f"{table.file} holds no {kind}: none of the columns {listing(table.columns)} "
                "has a rating or score in it. Write them as numbers, under a name other than "
                "label, category, id or the like."
            )
        if self._is_wide:
            reading.notify(f"{table.file}: {kind} of {listing(used)}.")
        table.report_ignored(self._form, reading, used)
        if empty := sum(column.empty for column in used.values()):
            reading.notify(f"{table.file}: {plural(empty, 'empty cell')} left out as missing.")
