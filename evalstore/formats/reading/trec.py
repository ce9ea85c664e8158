"""TREC's files of labels and of results: no header, and any white space between fields."""

import re
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record
from evalstore.formats.reading.limits import MAX_RECORD
from evalstore.formats.reading.problems import Reading
from evalstore.formats.reading.sources import format_of
from evalstore.formats.reading.streams import STDIN, display_name, explained, open_text
from evalstore.formats.reading.table import FileTable

_BLOCK_CHARACTERS = 1 << 20
_BLOCKS_AHEAD = 16


class Layout(NamedTuple):
    fields: tuple[str | None, ...]
    """Our name for each. None is one that nobody reads."""
    line: str
    """A pattern that tells its lines from a table's header."""
    rule: str


QRELS = Layout(
    ("query", None, "article", "value"),
    r"\S+ Q?[\d.]+ \S+ -?[\d.]+",
    "TREC's qrels have four fields",
)
RUN = Layout(
    ("query", None, "article", "rank", "score", None),
    r"\S+ \S+ \S+ \d+ [-+\d.eE]+ \S+",
    "a TREC run has six fields: query, Q0, article, rank, score and a name",
)


def is_in(layout: Layout, path: Path, reading: Reading) -> bool:
    """These files go by many names, so a `.tsv` or `.csv` is known by its first line."""
    options = reading.options
    if path == STDIN or path.is_dir() or options.format or options.columns:
        return False
    if format_of(path) not in ("tsv", "csv"):
        return format_of(path) is None
    with closing(_split_lines(path, reading)) as blocks:
        first: list[str] = next((fields[0].as_py() for _, fields in blocks if len(fields)), [])
    return bool(re.fullmatch(layout.line, " ".join(first)))


def table(layout: Layout, path: Path, reading: Reading) -> FileTable:
    file = display_name(path)
    columns = [name for name in layout.fields if name]

    def batches() -> Iterator[pa.RecordBatch]:
        for lines, fields in _split_lines(path, reading):
            counts = np.asarray(fields.value_lengths())
            if (counts != len(layout.fields)).any():
                wrong = np.argmax(counts != len(layout.fields))
                raise InputError(
                    f"{file}, line {lines[wrong]}: {layout.rule}, and this has {counts[wrong]}. "
                    "If the file is a table, say which kind with --format."
                )
            cells = [pc.list_element(fields, layout.fields.index(name)) for name in columns]
            yield pa.record_batch([*cells, lines], [*columns, "line"])

    def records() -> Iterator[tuple[int, Record]]:
        for batch in batches():
            yield from ((record.pop("line"), record) for record in batch.to_pylist())

    return FileTable(file, columns, records(), "line", batches=batches())


def _split_lines(path: Path, reading: Reading) -> Generator[tuple[np.ndarray, pa.Array]]:
    """The numbers and the fields of the lines that are neither empty nor comments, in blocks."""
    file, encoding = display_name(path), reading.options.encoding
    first_number = 1
    with (
        explained(file, encoding),
        open_text(path, encoding) as text,
        ThreadPoolExecutor(2) as pool,
    ):
        while blocks := list(islice(_blocks(text, file), _BLOCKS_AHEAD)):
            for is_row, fields in pool.map(_split, blocks):
                yield first_number + np.flatnonzero(is_row), fields
                first_number += len(is_row)


def _blocks(text: IO[str], file: str) -> Iterator[str]:
    """Each ends with a line."""
    while block := text.read(_BLOCK_CHARACTERS):
        rest = text.readline(MAX_RECORD + 1)
        if len(rest) > MAX_RECORD:
            raise InputError(f"{file} has a line of over {MAX_RECORD:,} characters. Mend it.")
        yield (block + rest).replace("\ufeff", "").removesuffix("\n")


def _split(block: str) -> tuple[np.ndarray, pa.Array]:
    """Which of its lines are rows, and the fields of those."""
    lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([block]), "\n").flatten())
    is_row = pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "#"))
    return np.asarray(is_row), pc.ascii_split_whitespace(lines.filter(is_row))
