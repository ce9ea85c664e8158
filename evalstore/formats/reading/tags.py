"""An article's category, which may be a list of tags."""

import re
from collections.abc import Sequence
from typing import Any

from evalstore.formats.reading.cells import Record, take, to_key, to_label
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import AmbiguousError, Reading, Row, quote
from evalstore.formats.reading.table import FileTable

# No name holds these, unless a space follows the comma or the semicolon ends an entity.
_SURE_MARK = re.compile(r"\||(?<!&amp);|,(?! )")
_POSSIBLE_MARKS = (",", "、", "/", "・", " ")
_BRACKETED = re.compile(r"(?:\[|\{|c?\()(.*)[\])}]")
_REMEMBERED = 10_000
_ADVICE = "Pass --separator '{}' if so, or else --separator none."


class CategoryColumn:
    def __init__(self, table: FileTable, reading: Reading) -> None:
        self._table, self._reading, self._separator = table, reading, reading.options.separator
        self._known: dict[object, Row] = {}
        self._whole: dict[str, int] = {}
        """The first line of each text that was taken as one category without being told to."""

    def of(self, record: Record, line: int) -> Row:
        """Its `tags`, and its `category` if it has just one. Nothing, if it does not say."""
        exported = "text_digest" in record
        # An export has both columns, and its category is empty where there are several tags.
        listed = unpacked(record.get("tags")) if exported and not record.get("category") else None
        several = isinstance(listed, list) and len(listed) > 1
        column = "tags" if several or "category" not in self._table.columns else "category"
        if column not in record:
            return {}
        if exported:
            return self._row(take(record, column, _as_stored))
        # A few categories fill millions of rows, so each is read once.
        key = (type(cell), cell) if isinstance(cell := record[column], str | int) else None
        if (row := self._known.get(key)) is None:
            row = self._row(take(record, column, lambda cell: self._tags(cell, line, column)))
            if key and len(self._known) < _REMEMBERED:
                self._known[key] = row
        return row

    def finish(self) -> None:
        """`grain, wheat` could be one name, but not where `grain` and `wheat` stand alone too."""
        for text, line in self._whole.items():
            for mark in _POSSIBLE_MARKS:
                if mark in text and all(part.strip() in self._whole for part in text.split(mark)):
                    problem = f"category {quote(text)} may be several tags. {_ADVICE.format(mark)}"
                    self._reading.refuse(self._table.place(line), problem)

    def _row(self, found: Sequence[str | None]) -> Row:
        tags = sorted(set(filter(None, found)))
        for tag in tags:
            self._reading.check_spelling("category", tag)
        return {"tags": tags or None, "category": tags[0] if len(tags) == 1 else None}

    def _tags(self, cell: object, line: int, column: str) -> list[str | None]:
        parts: Sequence[Any] = unpacked(cell)
        if listed := isinstance(parts, list):
            if len(parts) > 2 and all(part in (0, 1) for part in parts):
                raise AmbiguousError("is a flag for each category. Give the tags themselves.")
        else:
            parts = self._split(to_key(cell) or "", line, column)
        return [
            to_label(p, self._reading.options.missing, listed or self._table.typed) for p in parts
        ]

    def _split(self, text: str, line: int, column: str) -> list[str]:
        inner = _BRACKETED.fullmatch(text)
        if self._separator == "none":
            return [text]
        if self._separator:
            parts = (inner[1] if inner else text).split(self._separator)
            return [part.strip().strip("'\"") for part in parts] if inner else parts
        mark = _SURE_MARK.search(text) or ((inner or column == "tags") and re.search(",", text))
        if mark := mark or (inner and re.search(" ", text)):
            raise AmbiguousError(f"may be several tags. {_ADVICE.format(mark[0])}")
        self._whole.setdefault(text, line)
        return [text]


def _as_stored(cell: object) -> list[str | None]:
    return list(map(to_key, tags if isinstance(tags := unpacked(cell), list) else [cell]))
