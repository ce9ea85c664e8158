"""JSON, JSON Lines and lists of dicts."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, is_blank
from evalstore.formats.reading.header import Header
from evalstore.formats.reading.limits import MAX_NESTING, MAX_RECORD
from evalstore.formats.reading.problems import Reading, quote
from evalstore.formats.reading.table import FileTable, no_rows

_GAP = re.compile(r"[\s,\ufeff]*")
_CHUNK = 2**20
_HEAD_RECORDS = 100


class JsonScanner:
    """Streams the values of a JSON array, or of JSON Lines, each with the line where it starts.

    The parsing is the standard library's. Streaming parsers such as ijson refuse the NaN that
    Python writes, a tab within a string or a trailing comma, and know no line numbers.
    """

    def __init__(self, text: IO[str], file: str) -> None:
        self._text, self._file = text, file
        self._buffer, self._position, self._line = "", 0, 1
        self._decoder = json.JSONDecoder(strict=False)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        in_array = False
        while character := self._peek():
            if character == ("]" if in_array else "["):
                in_array = not in_array
                self._position += 1
            else:
                yield self._line, self._value()
        if in_array:
            raise self._error("the file ends before its array is closed. Save it again, whole.")

    def _error(self, problem: str, lines_on: int = 0) -> InputError:
        return InputError(f"{self._file}, line {self._line + lines_on}: {problem}")

    def _read_more(self) -> bool:
        rest = self._buffer[self._position :]
        more = self._text.read(min(max(_CHUNK, len(rest)), MAX_RECORD + 1 - len(rest)))
        self._buffer, self._position = rest + more, 0
        return bool(more)

    def _advance(self, end: int) -> None:
        self._line += self._buffer.count("\n", self._position, end)
        self._position = end

    def _peek(self) -> str:
        while True:
            if gap := _GAP.match(self._buffer, self._position):
                self._advance(gap.end())
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def _value(self) -> Any:
        too_deep = f"JSON is nested more than {MAX_NESTING} deep, which is the limit. Flatten it."
        while True:
            start = self._position
            try:
                value, end = self._decoder.raw_decode(self._buffer, start)
                break
            except RecursionError:
                raise self._error(too_deep) from None
            except json.JSONDecodeError as error:
                # The buffer may end inside a string, or inside a word such as -Infinity.
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 12
                lines_on = self._buffer.count("\n", start, error.pos)
                if cut and len(self._buffer) - start > MAX_RECORD:
                    raise self._error(
                        f"the record is longer than {MAX_RECORD:,} characters, which is the "
                        "limit. Give an array of records, or one record a line."
                    ) from None
                if not (cut and self._read_more()):
                    raise self._error(
                        f"this is not valid JSON ({error.msg.removesuffix(' at')}). "
                        "Mend it, or name the file's format with --format.",
                        0 if cut else lines_on,
                    ) from None
            except ValueError:
                raise self._error("a number has thousands of digits. Put it in quotes.") from None
        brackets = self._buffer.count("[", start, end) + self._buffer.count("{", start, end)
        if brackets > MAX_NESTING and _is_too_deep(value):
            raise self._error(too_deep)
        self._advance(end)
        return value


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_NESTING):
        items = chain.from_iterable(x.values() if isinstance(x, dict) else x for x in level)
        level = [item for item in items if isinstance(item, dict | list)]
    return bool(level)


def read_records(
    values: Iterable[tuple[int, Any]], header: Header, file: str, unit: str, reading: Reading
) -> FileTable:
    def objects() -> Iterator[tuple[int, Mapping[Any, Any]]]:
        for line, value in values:
            if not isinstance(value, Mapping):
                reading.bad_row(
                    f"{file}, {unit} {line}",
                    f'{quote(value)} is not a record. Write each row as {{"column": value, ...}}.',
                )
            elif not all(map(is_blank, value.values())):
                yield line, value

    rest = objects()
    head = list(islice(rest, _HEAD_RECORDS))
    if not head:
        raise InputError("No row is a record.") if reading.problem_count else no_rows(file)
    if (
        len(head) == 1
        and not header.mapped
        and all(isinstance(cell, dict | list) for cell in head[0][1].values())
    ):
        raise InputError(
            f"{file} holds one object of lists or objects, not one record for each row. "
            'Give an array of records, as pandas does with orient="records".'
        )
    first_keys = list(dict.fromkeys(key for _, value in head for key in value))
    # Two records may spell one key in two cases.
    spellings = dict(zip(header.names(first_keys), first_keys, strict=True))
    columns = header.checked_names(list(spellings.values()), all_known=False)

    def records() -> Iterator[tuple[int, Record]]:
        keys: list[Any] = []
        names: list[str] = []
        seen = set(columns)
        for line, value in chain(head, rest):
            if list(value) != keys:
                keys = list(value)
                names = header.distinct_names(keys)
                columns.extend(name for name in names if name not in seen)
                seen.update(names)
            yield line, dict(zip(names, value.values(), strict=True))

    return FileTable(file, columns, records(), unit)


def python_records(rows: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """Number a caller's dicts, with plain Python values for those of NumPy and pandas."""
    for number, row in enumerate(rows, 1):
        if isinstance(row, Mapping):
            yield number, {key: plain_value(cell) for key, cell in row.items()}
        else:
            yield number, row


def plain_value(cell: object) -> object:
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, np.datetime64):
        return cell.astype("datetime64[us]").item()
    return cell.tolist() if hasattr(cell, "tolist") else cell
