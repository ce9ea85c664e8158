"""The columns that options name: finding each in every record, and picking rows by --where."""

from collections.abc import Iterator
from dataclasses import replace

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, is_blank
from evalstore.formats.reading.header import Header
from evalstore.formats.reading.nested import ABSENT, reach
from evalstore.formats.reading.problems import Reading, listing, plural, quote
from evalstore.formats.reading.table import FileTable

_VALUES_SHOWN = 12


def key_of(column: str) -> str:
    """What a record holds a named column under. No folded name has such a space."""
    return f"{column} "


def with_named(table: FileTable, header: Header, reading: Reading) -> FileTable:
    """The table with each named column in its records, less the rows that --where leaves out."""
    reading.named_columns = True
    options = reading.options
    conditions = {key_of(column): set(map(_plain, v)) for column, v in options.conditions.items()}
    wanted = {key_of(column): column for column in header.named}
    wanted |= {ours: column for ours, column in header.mapped.items() if ours not in table.columns}
    if not wanted:
        return table
    places = {key: header.places(column) for key, column in wanted.items()}
    table.columns.extend(wanted.keys() & header.mapped.keys())
    table.used.update(name for found in places.values() for name, _ in found)

    def records() -> Iterator[tuple[int, Record]]:
        lacking, left_out, kept, seen = set(wanted), 0, 0, dict[str, None]()
        unmet = {(key, value) for key, values in conditions.items() for value in values}
        for line, record in table.records:
            for key, found in places.items():
                cell = next((reach(record[n], path) for n, path in found if n in record), ABSENT)
                if cell is not ABSENT:
                    record[key] = cell
                    lacking.discard(key)
            if all(_plain(record.get(key)) in values for key, values in conditions.items()):
                kept += 1
                unmet.difference_update((key, _plain(record.get(key))) for key in conditions)
                yield line, record
                continue
            left_out += 1
            if len(seen) < _VALUES_SHOWN:
                seen[", ".join(str(record.get(key)) for key in conditions)] = None
        if lacking and (kept or left_out):
            raise header.no_column(wanted[min(lacking)], table.columns)
        if left_out and not kept:
            raise InputError(f"{table.file}: --where picks no row. Its rows have {listing(seen)}.")
        for key, value in sorted(unmet) if kept else ():
            reading.notify(f"{table.file}: no row was picked by {quote(f'{key.strip()}={value}')}.")
        if left_out:
            names = ", ".join(map(quote, options.conditions))
            reading.notify(f"{table.file}: --where left out {plural(left_out, 'row')}, by {names}.")

    return replace(table, records=records(), batches=None)


def _plain(cell: object) -> str:
    text = "" if is_blank(cell) else str(cell).strip().casefold()
    return text.removesuffix(".0") if text.replace(".", "").lstrip("-").isdecimal() else text
