"""The columns that options name: finding each in every record, and picking rows by --where."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, is_blank
from evalstore.formats.reading.header import Header
from evalstore.formats.reading.nested import ABSENT, reach
from evalstore.formats.reading.problems import Reading, listing, plural, quote
from evalstore.formats.reading.table import FileTable

_VALUES_SHOWN = 12
Records = Iterator[tuple[int, Record]]
"""Each record with its line."""


def key_of(column: str) -> str:
    """What a record holds a named column under. No folded name has such a space."""
    return f"{column} "


def with_named(table: FileTable, header: Header, reading: Reading) -> FileTable:
    """The table with each named column in its records, less the rows that --where leaves out."""
    reading.named_columns = True
    wanted = {key_of(column): column for column in header.named}
    wanted |= {ours: column for ours, column in header.mapped.items() if ours not in table.columns}
    if not wanted:
        return table
    places = {key: header.places(column) for key, column in wanted.items()}
    table.columns.extend(wanted.keys() & header.mapped.keys())
    table.used.update(name for candidates in places.values() for name, _ in candidates)

    def filled() -> Records:
        lacking = set(wanted)
        has_rows = False
        for line, record in table.records:
            has_rows = True
            for key, candidates in places.items():
                cell = _cell(record, candidates)
                if cell is not ABSENT:
                    record[key] = cell
                    lacking.discard(key)
            yield line, record
        if lacking and has_rows:
            raise header.no_column(wanted[min(lacking)], table.columns)

    records = filled()
    if reading.options.conditions:
        records = _picked(records, table.file, reading)
    return replace(table, records=records, batches=None)


def _cell(record: Record, candidates: Iterable[tuple[str, str | None]]) -> object:
    """The cell at the first of the candidates, a field and a path in it, that the record has."""
    for name, path in candidates:
        if name in record:
            return reach(record[name], path)
    return ABSENT


def _picked(records: Records, file: str, reading: Reading) -> Records:
    """The records that meet --where. Once all are read, it says what was left out."""
    given = reading.options.conditions
    conditions = {key_of(column): set(map(_plain, values)) for column, values in given.items()}
    unmet = {(key, value) for key, values in conditions.items() for value in values}
    kept = left_out = 0
    other_values: dict[str, None] = {}
    for line, record in records:
        cells = {key: _plain(record.get(key)) for key in conditions}
        if all(cells[key] in values for key, values in conditions.items()):
            kept += 1
            unmet.difference_update(cells.items())
            yield line, record
        else:
            left_out += 1
            if len(other_values) < _VALUES_SHOWN:
                other_values[", ".join(str(record.get(key)) for key in conditions)] = None

    if left_out and not kept:
        raise InputError(f"{file}: --where picks no row. Its rows have {listing(other_values)}.")
    if kept:
        for key, value in sorted(unmet):
            reading.notify(f"{file}: no row was picked by {quote(f'{key.strip()}={value}')}.")
    if left_out:
        names = ", ".join(map(quote, given))
        reading.notify(f"{file}: --where left out {plural(left_out, 'row')}, by {names}.")


def _plain(cell: object) -> str:
    text = "" if is_blank(cell) else str(cell).strip().casefold()
    return text.removesuffix(".0") if text.replace(".", "").lstrip("-").isdecimal() else text
