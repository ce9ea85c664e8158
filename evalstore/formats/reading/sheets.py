"""xlsx workbooks."""

import zipfile
import zlib
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Uncalculated, is_blank
from evalstore.formats.reading.header import Header
from evalstore.formats.reading.problems import Reading, listing, quote
from evalstore.formats.reading.sheet_limits import check_workbook, uncalculated
from evalstore.formats.reading.table import (
    HEAD_ROWS,
    FileTable,
    Lines,
    best_fit,
    filled,
    split_header,
)


def read_workbook(stream: IO[bytes], header: Header, file: str, reading: Reading) -> FileTable:
    try:
        check_workbook(stream, file)
        stream.seek(0)
        workbook = CalamineWorkbook.from_filelike(stream)
        name = _choose_sheet(workbook, header, file, reading)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        grid = filled(_grid(sheet, uncalculated(stream, name)))
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError) as error:
        raise InputError(
            f"{file} cannot be read as a workbook ({error}). Save it again as .xlsx with no "
            "password, or name its format with --format."
        ) from None
    if len(workbook.sheet_names) > 1:
        file = f"{file}, sheet {quote(name)}"
    cells, names, rows = split_header(grid, header, file, reading)
    body = list(rows)
    if any(_holds(row[len(names) :]) for _, row in body):
        raise InputError(f"{file} has more columns than --columns names. Name them all.")
    columns = [
        name
        for position, name in enumerate(names)
        if not is_blank(cells[position])
        or any(_holds(row[position : position + 1]) for _, row in body)
    ]
    return FileTable(
        file,
        columns,
        ((line, dict(zip(names, row, strict=False))) for line, row in body),
        typed=False,
    )


def _holds(cells: list[Any]) -> bool:
    return not all(map(is_blank, cells))


def _choose_sheet(workbook: CalamineWorkbook, header: Header, file: str, reading: Reading) -> str:
    names, wanted = workbook.sheet_names, reading.options.sheet
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if chosen := (wanted if wanted in names else by_number.get(str(wanted))):
            return chosen
        raise InputError(f"{file} has no sheet {quote(wanted)}. Its sheets are {listing(names)}.")
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return visible[0]
    fits = {}
    for name in visible:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        if head := list(islice(filled(_grid(sheet, {})), HEAD_ROWS)):
            fits[name] = best_fit(head, header)[0]
    fitting = [name for name, (fit, _) in fits.items() if fit or reading.options.columns]
    if len(fitting) > 1:
        raise InputError(
            f"{file} has several sheets that may hold {header.form.kind}: {listing(fitting)}. "
            "Name one with --sheet."
        )
    if not fits:
        raise InputError(
            f"{file} holds no rows in a visible sheet. Name a hidden one with --sheet."
        )
    chosen = max(fits, key=fits.__getitem__)
    if others := [name for name in fits if name != chosen]:
        reading.notify(f"{file}: read the sheet {quote(chosen)}, and not {listing(others)}.")
    return chosen


def _grid(sheet: Any, formulas: dict[tuple[int, int], Uncalculated]) -> Lines:
    rows = sheet.to_python(skip_empty_area=True, preserve_errors=True)
    top, left = sheet.start or (0, 0)
    for (row, column), formula in formulas.items():
        if 0 <= row - top < len(rows) and 0 <= column - left < sheet.width:
            rows[row - top][column - left] = formula
    # A cell that is merged downwards shows its value beside every row that it spans.
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    numbered = enumerate(rows, top + 1)
    return ((n, [c.value if isinstance(c, CellError) else c for c in row]) for n, row in numbered)
