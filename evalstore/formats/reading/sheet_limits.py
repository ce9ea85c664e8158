"""What calamine cannot be asked: a workbook's size, since it aborts when memory runs out, and its
formulas, for which it gives whatever value was cached."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import ParseError, fromstring

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Uncalculated
from evalstore.formats.reading.limits import MAX_SHEET_CELLS, MAX_WORKBOOK, check_expansion

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,8})(\d{1,12})["'][^<>/]*>""")
_SHARED_STRING_USE = re.compile(rb""" t=["']s["'][^<]*<(?:\w+:)?v>\s*(\d{1,12})""")
_SHARED_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_FORMULA = re.compile(
    rb""" r=["'](?P<column>[A-Z]{1,3})(?P<row>\d{1,7})["'](?P<rest>[^<>]*)>"""
    rb"""\s*<(?:\w+:)?f\b[^<>]*?"""
    rb"""(?:/>|>(?P<formula>[^<]*)</(?:\w+:)?f>)\s*(?:<(?:\w+:)?v>(?P<value>[^<]*))?"""
)
_REMEDY = "which is the limit for a workbook. Delete stray cells, or save the sheet as CSV."


def check_workbook(stream: IO[bytes], file: str) -> None:
    packed = stream.seek(0, 2)
    with zipfile.ZipFile(stream) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
        unpacked = sum(part.file_size for part in parts)
        check_expansion(file, packed, unpacked)
        _check_unpacked(file, unpacked)
        lengths: list[int] = []
        for part in parts:
            if "sharedstrings" in part.filename.lower():
                lengths = list(map(len, _SHARED_STRING_END.split(archive.read(part))))
        for part in parts:
            rows = columns = 0
            for xml in _pieces(archive.open(part)):
                if b"<!ENTITY" in xml:
                    raise InputError(
                        f"{file} declares XML entities, which are never expanded. "
                        "Save it again from a spreadsheet program."
                    )
                # A shared string is stored once, and copied to every cell that uses it.
                uses = map(int, _SHARED_STRING_USE.findall(xml))
                unpacked += sum(lengths[index] for index in uses if index < len(lengths))
                _check_unpacked(file, unpacked)
                if addresses := _FILLED_CELL.findall(xml):
                    letters, digits = zip(*addresses, strict=True)
                    rows = max(rows, *map(int, set(digits)))
                    columns = max(columns, *map(_column_number, set(letters)))
                if rows * columns > MAX_SHEET_CELLS:
                    raise InputError(
                        f"{file} has a sheet that spans over {MAX_SHEET_CELLS:,} cells, {_REMEDY}"
                    )


def uncalculated(stream: IO[bytes], sheet: str) -> dict[tuple[int, int], Uncalculated]:
    """A sheet's formulas that have no result, by row and column from 0.

    A program that only writes workbooks caches nothing or 0, and asks for all to be calculated.
    """
    with zipfile.ZipFile(stream) as archive:
        try:
            book, links = (
                fromstring(archive.read(f"xl/{n}"))
                for n in ("workbook.xml", "_rels/workbook.xml.rels")
            )
            (entry,) = (e for e in book.iterfind(".//{*}sheet") if e.get("name") == sheet)
            (target,) = (
                link.attrib["Target"]
                for link in links
                if link.get("Id") in [v for k, v in entry.items() if k.endswith("}id")]
            )
            part = archive.open(target[1:] if target.startswith("/") else f"xl/{target}")
        except (KeyError, ParseError) as error:
            raise ValueError(error) from None
        distrusted = any(
            e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr")
        )
        return {
            (int(cell["row"]) - 1, _column_number(cell["column"]) - 1): Uncalculated(
                (cell["formula"] or b"").decode(errors="replace")
            )
            for xml in _pieces(part)
            for cell in _FORMULA.finditer(xml)
            if (cell["value"] or b"") in ((b"", b"0") if distrusted else (b"",))
            and (distrusted or b"str" not in cell["rest"])
        }


def _check_unpacked(file: str, unpacked: int) -> None:
    if unpacked > MAX_WORKBOOK:
        raise InputError(f"{file} unpacks to more than {MAX_WORKBOOK >> 20} MB, {_REMEDY}")


def _pieces(part: IO[bytes]) -> Iterator[bytes]:
    """XML in pieces that end where a row does."""
    rest = b""
    with part:
        while more := part.read(max(2**22, len(rest))):
            piece, end, rest = (rest + more).rpartition(b"row>")
            yield piece + end
    yield rest


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + letter - ord("A") + 1
    return number
