"""Chooses the reader for a path or a Python object."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.columnar import (
    parquet_shards,
    read_arrow,
    read_pandas,
    read_parquet,
    read_shards,
)
from evalstore.formats.reading.delimited import read_delimited
from evalstore.formats.reading.header import Form, Header
from evalstore.formats.reading.named import with_named
from evalstore.formats.reading.options import FORMATS
from evalstore.formats.reading.problems import Reading
from evalstore.formats.reading.records import JsonScanner, python_records, read_records
from evalstore.formats.reading.sheets import read_workbook
from evalstore.formats.reading.streams import STDIN, display_name, explained, open_bytes, open_text
from evalstore.formats.reading.table import FileTable

Source = Any
"""A path (`-` is standard input), a data frame, an Arrow table or reader, dicts, or an array."""

_OTHER_SUFFIXES = {"ndjson": "jsonl", "pq": "parquet", "xlsm": "xlsx", "tab": "tsv"}


def path_of(source: Source) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def format_of(path: Path) -> str | None:
    """The format that a file's name implies."""
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    return suffix if suffix in FORMATS else _OTHER_SUFFIXES.get(suffix)


@contextmanager
def open_table(
    source: Source, form: Form, reading: Reading, format: str | None = None
) -> Iterator[FileTable]:
    path = path_of(source)
    file = display_name(path) if path else f"the {type(source).__name__}"
    header = Header(form, reading.options, file)
    with (
        _opened(path, header, file, reading, format)
        if path
        else nullcontext(_object_table(source, header, file, reading)) as table
    ):
        table.mapped = set(header.mapped)
        yield with_named(table, header, reading)


@contextmanager
def _opened(
    path: Path, header: Header, file: str, reading: Reading, format: str | None
) -> Iterator[FileTable]:
    options, form = reading.options, header.form
    format = format or options.format or ("csv" if path == STDIN else format_of(path))
    with explained(file, options.encoding):
        if path != STDIN and path.is_dir():
            if not parquet_shards(path):
                raise InputError(f"{file} is a folder. Name the files of {form.kind} in it.")
            yield read_shards(path, header, file)
        elif format in ("csv", "tsv"):
            with open_text(path, options.encoding) as text:
                yield read_delimited(text, "," if format == "csv" else "\t", header, file, reading)
        elif format in ("json", "jsonl"):
            with open_text(path, options.encoding) as text:
                yield read_records(JsonScanner(text, file), header, file, "line", reading)
        elif format in ("parquet", "xlsx"):
            with open_bytes(path) as stream:
                whole = stream if stream.seekable() else io.BytesIO(stream.read())
                if format == "parquet":
                    yield read_parquet(whole, header, file)
                else:
                    yield read_workbook(whole, header, file, reading)
        else:
            path.stat()
            raise InputError(
                f"{file} is not named as a table of {form.kind}. Save it as CSV, TSV, JSON, "
                "JSONL, Parquet or xlsx, or say which it is with --format."
            )


def _object_table(source: Source, header: Header, file: str, reading: Reading) -> FileTable:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return read_pandas(source, header, file)
    if hasattr(source, "__arrow_c_stream__"):
        return read_arrow(source, header, file)
    if isinstance(source, Iterable) and not isinstance(source, Mapping | bytes | io.IOBase):
        return read_records(python_records(source), header, file, "row", reading)
    raise UsageError(
        f"Cannot read {header.form.kind} from {file}. "
        "Give a path, a data frame, an Arrow table or a list of dicts."
    )
