"""How large an input may be. Each limit is far above real use, and is checked before the work."""

from evalstore.errors import InputError

MAX_CELL = 10_000_000
"""Characters in one cell, or bytes in one text file."""

MAX_RECORD = 20_000_000
"""Characters in one line of a CSV file, or in one JSON record."""

MAX_COLUMNS = 100_000
MAX_DIMENSION = 65_536
MAX_NESTING = 64

MAX_EXPANSION = 250
"""Unpacked size over packed size. Prose is near 3 and a table of ratings near 30.

A ratio rather than a size, because packed files are streamed and real ones unpack to many GB.
"""

MAX_PARQUET_EXPANSION = 1000
"""The same for Parquet, which stores a repeated value once."""

ALWAYS_UNPACKED = 32 * 2**20
"""Up to this many bytes, any expansion is allowed."""

MAX_WORKBOOK = 256 * 2**20
"""Unpacked bytes of an xlsx file, which cannot be streamed."""

MAX_SHEET_CELLS = 10_000_000
"""Cells from A1 to a sheet's last row and column. Empty ones take memory too."""


def check_expansion(file: str, packed: int, unpacked: int, limit: int = MAX_EXPANSION) -> None:
    if unpacked > max(ALWAYS_UNPACKED, limit * packed):
        raise InputError(
            f"{file} unpacks to more than {limit:,} times its size, which is the limit. "
            "If you trust it, unpack it or save it as plain CSV or JSONL, and ingest that."
        )


def check_dimension(place: str, dimension: int) -> None:
    if dimension > MAX_DIMENSION:
        raise InputError(
            f"{place}: a vector has more than {MAX_DIMENSION:,} dimensions, which is the limit. "
            "Give one row for each article, or reduce the dimension."
        )
