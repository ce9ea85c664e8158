"""A user's files or frames to batches of checked rows."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from evalstore.errors import InputError, UsageError
from evalstore.formats import layouts, ratings, texts
from evalstore.formats.delimited import DELIMITERS
from evalstore.formats.folders import folder_articles
from evalstore.formats.intake import Intake, Row, quote
from evalstore.formats.options import ReadOptions
from evalstore.formats.schemas import LAYOUTS, SCHEMAS
from evalstore.formats.sources import FORMATS, Source, open_table, path_of
from evalstore.formats.streams import STDIN
from evalstore.formats.vectors import VectorReader

__all__ = ["Source", "read"]

_BATCH_ROWS = 16_384
_BATCH_CHARACTERS = 8_000_000
_STDIN_HINT = "Standard input is read as CSV, unless --format names another."

_TABLES = {
    "articles": (texts.ARTICLES, texts.article_rows),
    "summaries": (texts.SUMMARIES, texts.summary_rows),
    "references": (texts.REFERENCES, texts.reference_rows),
    "judgments": (ratings.JUDGMENTS, ratings.judgment_rows),
    "scores": (ratings.SCORES, ratings.score_rows),
    "similarities": (ratings.SIMILARITIES, ratings.similarity_rows),
}
_LAYOUTS = {"livedoor": layouts.livedoor, "summeval": layouts.summeval, "tac": layouts.tac}


def read(
    kind: str, sources: Sequence[Source], options: ReadOptions, notify: Callable[[str], None]
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Stream (table kind, batch) pairs, each batch in that kind's schema.

    Bad rows are raised together as one InputError once everything has been read, so a caller
    must keep no batch until the iterator has ended.
    """
    _check_usage(kind, sources, options)
    intake = Intake(options, notify)
    vectors = VectorReader(intake)
    try:
        for source in sources:
            if kind == "vectors":
                batches = (("vectors", batch) for batch in vectors.read(source))
                yield from (pair for pair in batches if not intake.problem_count)
            else:
                yield from _batched(_rows(kind, source, intake), intake)
    except InputError as error:
        if path_of(source) == STDIN and options.format is None:
            raise intake.refusal(str(error), _STDIN_HINT) from None
        raise intake.refusal(str(error)) from None
    if intake.problem_count:
        raise intake.refusal()


def _rows(kind: str, source: Source, intake: Intake) -> Iterator[tuple[str, Row]]:
    path = path_of(source)
    if kind in _LAYOUTS:
        yield from _LAYOUTS[kind](source, intake)
    elif kind == "articles" and path is not None and path.is_dir():
        yield from ((kind, row) for row in folder_articles(path, intake))
    else:
        form, rows = _TABLES[kind]
        with open_table(source, form, intake) as table:
            yield from ((kind, row) for row in rows(table, intake))


def _batched(
    rows: Iterator[tuple[str, Row]], intake: Intake
) -> Iterator[tuple[str, pa.RecordBatch]]:
    pending: defaultdict[str, list[Row]] = defaultdict(list)

    def flush() -> Iterator[tuple[str, pa.RecordBatch]]:
        for kind, schema in SCHEMAS.items():
            if (some := pending.pop(kind, None)) and not intake.problem_count:
                yield kind, pa.record_batch(list(zip(*some, strict=True)), schema=schema)

    characters = 0
    for kind, row in rows:
        pending[kind].append(row)
        # In every schema, the texts that can be long are the second and third values.
        characters += len(row[1] or "") + len(row[2] or "")
        if len(pending[kind]) >= _BATCH_ROWS or characters >= _BATCH_CHARACTERS:
            yield from flush()
            characters = 0
    yield from flush()


def _check_usage(kind: str, sources: Sequence[Source], options: ReadOptions) -> None:
    if kind not in (*SCHEMAS, *LAYOUTS):
        raise UsageError(
            f"Cannot ingest {quote(kind)}. Choose from {', '.join([*SCHEMAS, *LAYOUTS])}."
        )
    if not sources:
        raise UsageError("There is nothing to ingest. Name a file.")
    if options.format not in (None, *FORMATS):
        raise UsageError(f"--format {options.format} is not known. Use {', '.join(FORMATS)}.")
    if options.decimal not in (None, ".", ","):
        raise UsageError('--decimal is "." or ",".')
    for flag, mark, words in (
        ("--delimiter", options.delimiter, ("tab", "\\t")),
        ("--quotechar", options.quotechar, ("none",)),
    ):
        if mark not in (None, *words) and (len(mark or "") != 1 or mark in ("\r", "\n")):
            raise UsageError(f"{flag} is one character, or the word {words[0]}.")
    if (options.quotechar or '"') in (options.delimiter, *DELIMITERS, " "):
        raise UsageError("--quotechar cannot be a space, or a mark that may be the --delimiter.")
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except LookupError:
        raise UsageError(
            f"--encoding {options.encoding} is not known. Use a name such as cp932 or utf-16."
        ) from None
