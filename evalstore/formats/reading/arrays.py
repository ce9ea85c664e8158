"""NumPy arrays and .npy files, and the ids that go with their rows."""

from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import Record, take, to_required_key
from evalstore.formats.reading.columnar import decoded
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.limits import check_dimension
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, Reading, Row, plural
from evalstore.formats.reading.records import plain_value
from evalstore.formats.reading.sources import format_of, open_table, path_of
from evalstore.formats.reading.streams import (
    display_name,
    explained,
    lines_of,
    open_text,
    plain_file,
)
from evalstore.formats.reading.table import FileTable, no_rows

_BLOCK_VALUES = 2**21
_IDS = Form("ids", (("id",),))


def as_array(source: Any) -> NDArray[Any] | None:
    """A NumPy array or another library's tensor as an array. None for anything else."""
    if isinstance(source, np.ndarray):
        return source
    if hasattr(source, "detach") and hasattr(source, "is_floating_point"):
        # PyTorch's may be on a GPU, track gradients, or have a type that NumPy lacks.
        tensor = source.detach().cpu()
        return np.asarray(tensor.float() if tensor.is_floating_point() else tensor)
    is_table = hasattr(source, "columns") or hasattr(source, "__arrow_c_stream__")
    return np.asarray(source) if hasattr(source, "__array__") and not is_table else None


def plain_ids(column: pa.Array) -> pa.Array | None:
    """The column as text, or None unless every id is sure to need no cleaning."""
    column = decoded(column)
    texts = (pa.string(), pa.large_string(), pa.string_view())
    if column.null_count or not (pa.types.is_integer(column.type) or column.type in texts):
        return None
    ids = column.cast(pa.string())
    plain = pc.match_substring_regex(ids, r"^[!-~]([ -~]*[!-~])?$")
    return ids if pc.all(plain, skip_nulls=False).as_py() else None


def read_ids(file: str, reading: Reading) -> pa.Array:
    """The ids of an array's rows: a sequence, a table's id column, or a file of one id a line."""
    given: Any = reading.options.ids
    if given is None:
        raise UsageError(f"{file} does not say which article each row is. Pass --ids FILE.")
    if isinstance(given, set | frozenset):
        raise UsageError("The ids are a set, which has no order. Give a list, one id for each row.")
    path = path_of(given)
    if path is None:
        if hasattr(given, "to_pylist"):
            cells = given.to_pylist()
        else:
            cells = given.tolist() if hasattr(given, "tolist") else list(given)
        ids = _clean_ids(cells, "the ids", "row", reading)
    elif format := format_of(path):
        if reading.options.where:
            raise UsageError("--where cannot pick rows of an array.")
        with open_table(path, _IDS, reading, format) as table:
            ids = _table_ids(table, reading)
    else:
        name, encoding = display_name(path), reading.options.encoding
        with explained(name, encoding), open_text(path, encoding) as text:
            cells = [line.strip() for line in lines_of(text, name)]
        while cells and not cells[-1]:
            cells.pop()
        ids = _clean_ids(cells, name, "line", reading)
    if reading.problem_count:
        raise InputError("Each row of the array needs an id.")
    return ids


def _clean_ids(cells: list[Any], file: str, unit: str, reading: Reading) -> pa.Array:
    try:
        ids = plain_ids(pa.array(cells))
    except (pa.ArrowException, OverflowError, UnicodeError):
        ids = None
    if ids is not None:
        return ids
    records = ((line, {"id": plain_value(cell)}) for line, cell in enumerate(cells, 1))
    return _table_ids(FileTable(file, ["id"], records, unit), reading)


def _table_ids(table: FileTable, reading: Reading) -> pa.Array:
    def convert(record: Record, line: int) -> Iterator[Row]:
        try:
            yield {"id": take(record, "id", to_required_key)}
        except BadValueError as error:  # Skipping it would shift all later rows.
            raise AmbiguousError(error) from None

    return pa.array([row["id"] for row in table.rows(reading, convert)], pa.string())


def array_blocks(source: Path | NDArray[Any], ids: int, file: str) -> Iterator[NDArray[Any]]:
    """The rows of an array or a .npy file, a few MB at a time."""
    if not isinstance(source, Path):
        step = _checked_step(source.shape, source.dtype, ids, file)
        array = np.ma.filled(source, np.nan) if source.dtype.kind == "f" else source
        yield from (np.asarray(array[start : start + step]) for start in range(0, ids, step))
        return
    with explained(file), plain_file(source) as path:
        whole = _mapped(path, file)
        step = _checked_step(whole.shape, whole.dtype, ids, file)
        # Mapped anew for each block, since the pages that were read count as memory until then.
        yield from (np.array(_mapped(path, file)[n : n + step]) for n in range(0, ids, step))


def _mapped(path: Path, file: str) -> NDArray[Any]:
    """NumPy maps no array of objects, so nothing is ever unpickled."""
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, TypeError, SyntaxError, OverflowError, TokenError):
        raise InputError(
            f"{file} is not a whole .npy file of numbers. Save the array again with numpy.save."
        ) from None


def _checked_step(shape: tuple[int, ...], dtype: np.dtype[Any], ids: int, file: str) -> int:
    if dtype.kind not in "fiu" or len(shape) != 2 or shape[1] < 1:
        raise InputError(
            f"{file} holds {dtype} values in the shape {shape}. "
            "Give a matrix of numbers, with one row for each article."
        )
    check_dimension(file, shape[1])
    if not shape[0]:
        raise no_rows(file)
    if shape[0] != ids:
        raise InputError(
            f"{file} has {plural(shape[0], 'row')}, but --ids gives {plural(ids, 'id')}. "
            "Give one id for each row, in order, with no header in a text file."
        )
    return _BLOCK_VALUES // shape[1]
