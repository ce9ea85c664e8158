"""JSON of the form {query: {article: number}}, in which ranx and MTEB save runs and labels."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record
from evalstore.formats.reading.problems import Reading, quote
from evalstore.formats.reading.sources import format_of
from evalstore.formats.reading.streams import display_name, explained, open_text
from evalstore.formats.reading.table import FileTable

_OPENING = re.compile(r'\ufeff?\s*\{\s*"((?:[^"\\]|\\.)*)"\s*:\s*\{')


def is_in(path: Path, reading: Reading, columns: tuple[str, ...]) -> bool:
    """pandas saves a table alike, but its first key is the name of one of the `columns`."""
    if format_of(path) != "json" or reading.options.column or not path.is_file():
        return False
    encoding = reading.options.encoding
    with explained(display_name(path), encoding), open_text(path, encoding) as text:
        opening = _OPENING.match(text.read(4096))
    return opening is not None and opening[1].casefold() not in columns


def table(path: Path, reading: Reading, number: str) -> FileTable:
    """`number` names the third column, after query and article."""
    file, encoding = display_name(path), reading.options.encoding
    with explained(file, encoding), open_text(path, encoding) as text:
        content = text.read().removeprefix("\ufeff")
    try:
        # As pairs, so that a repeated key is not lost.
        queries = json.loads(content, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON ({error}). Save it again.") from None

    def records() -> Iterator[Record]:
        for query, articles in queries:
            if not isinstance(articles, tuple):
                raise InputError(f"{file}: query {quote(query)} holds no object of articles.")
            yield from ({"query": query, "article": id_, number: value} for id_, value in articles)

    return FileTable(file, ["query", "article", number], enumerate(records(), 1), "entry")
