"""A source of any format as records under our column names."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from evalstore.errors import InputError
from evalstore.formats.reading.cells import CellTooLargeError, Record, is_blank
from evalstore.formats.reading.header import Form, Header
from evalstore.formats.reading.problems import BadValueError, Reading, Row, listing, plural, quote

HEAD_ROWS = 30
"""The header is looked for in this many rows."""

_TOTAL = re.compile(r"(grand |sub)?totals?:?|[合総小]計", re.IGNORECASE)
_AGGREGATE = re.compile(r"sum|average|avg|mean|計|平均", re.IGNORECASE)

Lines = Iterator[tuple[int, list[Any]]]
"""The rows of a CSV file or a sheet, each with its line."""


@dataclass
class FileTable:
    file: str
    columns: list[str]
    """Grows while JSON is read, since a later record may bring a new key."""
    records: Iterator[tuple[int, Record]]
    unit: str = "row"
    semicolons: bool = False
    batches: Iterator[pa.RecordBatch] | None = None
    """The same rows as `records`, where the source is columnar. Read only one of the two."""
    typed: bool = True
    """Whether its format can say that a value is missing, as a table of text cannot."""
    short: bool = False
    """Whether its rows lack the header's last fields."""
    mapped: set[str] = field(default_factory=set)
    """The columns that --column names."""
    used: set[str] = field(default_factory=set)
    """Those that other options name."""

    def place(self, line: int) -> str:
        return f"{self.file}, {self.unit} {line}"

    def rows(
        self, reading: Reading, convert: Callable[[Record, int], Iterable[Row]]
    ) -> Iterator[Row]:
        """Convert each record, noting the bad ones. A bad one gives no row at all."""
        record: Record = {}
        line, refused = 0, False
        for line, record in self.records:
            refused = False
            try:
                rows = [row | {"file": self.file, "line": line} for row in convert(record, line)]
            except BadValueError as error:
                refused = True
                reading.bad_row(self.place(line), _totals_row(record) or error)
            except CellTooLargeError:
                raise CellTooLargeError(self.place(line)) from None
            else:
                yield from rows
        if not line and not reading.problem_count:
            raise no_rows(self.file)
        if not refused and (problem := _totals_row(record)):
            reading.refuse(self.place(line), problem)

    def report_ignored(self, form: Form, reading: Reading, used: Iterable[str] = ()) -> None:
        used = {*used, *self.used}
        if ignored := [name for name in self.columns if form.is_extra(name) and name not in used]:
            reading.notify(
                f"{self.file}: ignored {plural(len(ignored), 'column')}: {listing(ignored)}."
            )


def no_rows(file: str) -> InputError:
    return InputError(
        f"{file} holds no rows. Check that it is the right file, and was saved whole."
    )


def _totals_row(record: Record) -> str | None:
    """A row of a word such as Total, then only numbers. `Mean` may be an id, so needs a gap too."""
    cells = [
        str(cell).strip()
        for name, cell in record.items()
        if not (is_blank(cell) or name.endswith(" "))
    ]
    if not cells or len(record) == 1:
        return None
    has_gap = any(map(is_blank, record.values()))
    if not (_TOTAL.fullmatch(cells[0]) or (has_gap and _AGGREGATE.fullmatch(cells[0]))):
        return None
    if not all(re.fullmatch(r"[-+\d.,e]+", cell) for cell in cells[1:]):
        return None
    return f"{quote(cells[0])} looks like a totals row. Delete the row."


def filled(grid: Lines) -> Lines:
    return (row for row in grid if not all(map(is_blank, row[1])))


def best_fit(head: Sequence[tuple[int, list[Any]]], header: Header) -> tuple[tuple[bool, int], int]:
    """The fit and the index of the first row that looks most like the header."""
    fits = [header.fit(cells) for _, cells in head] or [(False, 0)]
    return max(fits), fits.index(max(fits))


def split_header(
    grid: Lines, header: Header, file: str, reading: Reading
) -> tuple[list[Any], list[str], Lines]:
    """The header's cells, our names for them, and the rows below. A title above is skipped."""
    head = list(islice(grid, HEAD_ROWS))
    if not head:
        raise no_rows(file)
    if reading.options.columns is not None:
        cells = list(reading.options.columns)
        names = header.checked_names(cells)
        if header.names(head[0][1]) == names:
            head = head[1:]
        return cells, names, chain(head, grid)
    _, index = best_fit(head, header)
    cells = head[index][1]
    names = header.checked_names(cells, " If the file has no header, name them all with --columns.")
    if index:
        reading.notify(f"{file}: skipped {plural(index, 'row')} above the header.")
    # Files that were joined end to end repeat their header.
    return cells, names, (row for row in chain(head[index + 1 :], grid) if row[1] != cells)
