"""Reading a user's files into checked rows, which wait on disk until all have been read.

That keeps an ingest all or nothing, and the store is held only briefly.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.options import ReadOptions
from evalstore.formats.reading.problems import Context, Reading, Row, quote
from evalstore.formats.reading.sources import Source, path_of
from evalstore.formats.reading.streams import STDIN
from evalstore.inputs import KINDS
from evalstore.inputs.kind import InputKind
from evalstore.inputs.layouts import LAYOUTS
from evalstore.inputs.texts import Texts
from evalstore.inputs.tools import TOOLS
from evalstore.inputs.tools.results import as_rows

_BATCH_ROWS = 16_384
_BATCH_CHARACTERS = 8_000_000
Batches = Iterator[tuple[str, pa.RecordBatch]]
"""Each with the name of its kind."""


def read(
    kind: str,
    sources: Sequence[Source],
    options: ReadOptions,
    notify: Callable[[str], None],
    context: Context | None = None,
) -> Batches:
    """Bad rows are raised together once everything has been read, so a caller must keep no batch
    until the iterator has ended."""
    if kind not in (*KINDS, *TOOLS, *LAYOUTS):
        raise UsageError(
            f"Cannot ingest {quote(kind)}. Choose from {', '.join([*KINDS, *TOOLS, *LAYOUTS])}."
        )
    if not sources:
        raise UsageError("There is nothing to ingest. Name a file.")
    _check_options(kind, options)
    reading = Reading(options, notify, context or Context())
    if kind in KINDS:
        rows = KINDS[kind].read(sources, reading)
    elif kind in TOOLS:
        rows = (row for source in sources for row in as_rows(TOOLS[kind], source, reading))
    else:
        rows = (row for source in sources for row in LAYOUTS[kind](source, reading))
    try:
        yield from _batched(rows, kind, reading)
    except InputError as error:
        lines = [str(error)]
        if options.format is None and STDIN in map(path_of, sources):
            lines.append("Standard input is read as CSV, unless --format names another.")
        raise reading.refusal(*lines) from None
    if reading.problem_count:
        raise reading.refusal()
    if (options.roles or options.where) and not reading.named_columns:
        raise UsageError("--where and --keep name the columns of a table, and this is none.")
    reading.tell_of_skipped()


def _check_options(kind: str, options: ReadOptions) -> None:
    taker = "summaries" if kind in TOOLS else kind
    for flag in dict.fromkeys(flag for each in KINDS.values() for flag in each.takes):
        takers = [name for name, each in KINDS.items() if flag in each.takes]
        if getattr(options, flag) and taker not in takers:
            # A model's preferences are ingested as preferences, with --judge.
            named = dict.fromkeys(name.removeprefix("model-") for name in takers)
            raise UsageError(f"--{flag} is for `ingest {'`, `'.join(named)}`, not {kind}.")
    if kind == "summaries" and not (options.judgment or options.score):
        for flag in ("scale", "values"):
            if getattr(options, flag):
                raise UsageError(f"--{flag} needs columns. Name them with --judgment or --score.")


def _batched(rows: Iterable[Row | pa.RecordBatch], usual: str, reading: Reading) -> Batches:
    """A row is of the `usual` kind, unless it names another."""
    pending, characters, texts = defaultdict[str, list[Row]](list), 0, Texts(reading)

    def flush() -> Batches:
        while pending:
            name, some = pending.popitem()
            if not reading.problem_count:
                yield name, _batch(KINDS[name], some)

    for row in rows:
        if isinstance(row, pa.RecordBatch):
            if len(row) and not reading.problem_count:
                yield usual, row
            continue
        for each in texts.prepare(KINDS[name := row.get("kind", usual)], row):
            pending[each.get("kind", usual)].append(each)
        characters += sum([len(cell) for cell in row.values() if isinstance(cell, str)])
        if len(pending[name]) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield from flush()
            characters = 0
    texts.finish()
    yield from flush()


def _batch(kind: InputKind, rows: list[Row]) -> pa.RecordBatch:
    """`file` and `line` say where a user would look for each row."""
    columns = {
        field.name: field.type for field in kind.table.arrow if field.name not in kind.digests
    }
    columns |= {**dict(kind.extra), "file": pa.string(), "line": pa.int64()}
    batch = pa.RecordBatch.from_pylist(rows, pa.schema(columns))
    if not kind.kept:
        return batch
    absent = [[name for name in kind.kept if name not in row] for row in rows]
    return batch.append_column("absent", pa.array(absent, pa.list_(pa.string())))


def stage(batches: Batches, folder: Path) -> dict[str, Path]:
    """Write each kind's rows to a file of its own, with their digests and `position` there."""
    writers, counts = {}, Counter[str]()
    with ExitStack() as stack:
        for kind, batch in batches:
            positions = pa.array(np.arange(len(batch)) + counts[kind])
            batch = KINDS[kind].with_digests(batch).append_column("position", positions)
            counts[kind] += len(batch)
            if kind not in writers:
                writer = pa.ipc.new_stream(str(folder / kind), batch.schema)
                writers[kind] = stack.enter_context(writer)
            writers[kind].write_batch(batch)
    return {name: folder / name for name in writers}
