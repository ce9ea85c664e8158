"""Cells to numbers, under one decimal mark for the whole table."""

import math
import re
from decimal import Decimal

from evalstore.formats.reading.cells import Uncalculated, to_plain
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, quote

_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_NUMBER_LIKE = re.compile(r"[-+(]?[.,]?\d[\d.,' ]*(?:[eE][+-]?\d+)?[-)%]?")
_DOTTED = re.compile(r"\d+\.\d\d?(?:\.\d+)+")  # A date or a version.
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?"),
}
_ADVICE = 'Pass --decimal "," or --decimal "." to say which is the decimal mark.'


class NotANumberError(BadValueError):
    """The cell is a word, rather than a number that is written in a doubtful way."""


class NumberReader:
    """Reads the numbers of one table.

    The decimal mark is a point unless the user says otherwise. A semicolon file may use either
    mark, but only one: its first number that has a mark decides.
    """

    def __init__(self, decimal: str | None, semicolons: bool = False) -> None:
        self._stated = decimal is not None
        self._inferred = semicolons and decimal is None
        self.mark = decimal or (None if semicolons else ".")
        self._doubtful: str | None = None
        self._settled = False

    def __call__(self, cell: object) -> float | None:
        """The cell's finite value, or None where it is empty or says n/a."""
        if isinstance(cell, float | int | Decimal) and not isinstance(cell, bool):
            value = float(cell if isinstance(cell, float) else Decimal(cell))
        elif cell is None or isinstance(cell, str | Uncalculated):
            text = to_plain(cell)
            value = math.nan if text is None else self._parse(text.replace("−", "-"))
        else:
            raise NotANumberError("is not a number. Write a number, or leave the cell empty.")
        if math.isinf(value):
            raise BadValueError("is not finite. Write a number, or leave the cell empty.")
        return None if math.isnan(value) else value

    def _parse(self, text: str) -> float:
        if text.casefold().lstrip("+-") in ("inf", "infinity"):
            return math.inf
        if not _NUMBER_LIKE.fullmatch(text) or _DOTTED.fullmatch(text):
            raise NotANumberError("is not a number. Write a number, or leave the cell empty.")
        if self._inferred:
            self._infer_mark(text)
        mark = self.mark or "."
        other = "," if mark == "." else "."
        if self._stated and _GROUPED[mark].fullmatch(text):
            text = re.sub(f"[{other} ']", "", text)
        if other not in text and _NUMBER.fullmatch(pointed := text.replace(",", ".")):
            return float(pointed)
        if self._stated and other in text:
            raise AmbiguousError(f'does not fit --decimal "{mark}". Use one decimal mark.')
        if other in text and self._inferred and not _GROUPED[mark].fullmatch(text):
            raise AmbiguousError(
                f'has "{other}" where earlier numbers have "{mark}". Use one mark.'
            )
        if other in text or (not self._stated and _GROUPED[mark].fullmatch(text)):
            raise AmbiguousError(f"may hold a decimal comma or a thousands separator. {_ADVICE}")
        raise BadValueError("is not a plain number. Write it as in -1234.5.")

    def _infer_mark(self, text: str) -> None:
        if self.mark is None and ("," in text or "." in text):
            self.mark = "," if text.rfind(",") > text.rfind(".") else "."
        if "." in text and _MAYBE_THOUSANDS.fullmatch(text):
            self._doubtful = self._doubtful or text
        elif "." in text:
            self._settled = True

    def check_settled(self) -> None:
        """Refuse a semicolon file whose only points are like 1.500, which may be 1500."""
        if self.mark == "." and self._doubtful and not self._settled:
            raise AmbiguousError(
                f"the point in {quote(self._doubtful)} may group thousands. {_ADVICE}"
            )
