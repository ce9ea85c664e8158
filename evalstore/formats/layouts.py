"""Public data sets, as their users download them. Each yields rows of several kinds."""

import html
import io
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from evalstore.errors import InputError
from evalstore.formats.cells import Record, take, to_prose, to_required_key
from evalstore.formats.folders import file_as_article, is_article_file, text_files
from evalstore.formats.header import Form, fold_name
from evalstore.formats.intake import BadValueError, Intake, Row, quote
from evalstore.formats.numbers import NumberReader
from evalstore.formats.records import JsonScanner
from evalstore.formats.schemas import UNNAMED
from evalstore.formats.sources import Source, open_table
from evalstore.formats.table import Table

_SUMMEVAL = Form(
    "summeval records",
    required=(("id",), ("model_id",), ("decoded",)),
    optional=("text", "references", "expert_annotations", "turker_annotations"),
)
_PANELS = (("expert_annotations", "expert", ""), ("turker_annotations", "crowd", "crowd_"))


def livedoor(source: Source, intake: Intake) -> Iterator[tuple[str, Row]]:
    """`text/<category>/<id>.txt`, whose lines are the URL, the date, the title and the body."""
    found = False
    for path, file, text in text_files(source, is_article_file, intake):
        found = True
        lines = text.split("\n", 3)
        if len(lines) < 3 or not lines[0].startswith("http"):
            intake.refuse(
                f"{file}, line 1",
                "a livedoor article starts with a URL, a date and a title. "
                "Use `ingest articles` for a folder of plain text files.",
            )
            continue
        record = dict(zip(("url", "published_at", "title", "body"), lines, strict=False))
        record |= {"id": path.stem, "category": path.parent.name}
        yield from (("articles", row) for row in file_as_article(file, record, intake))
    if not found:
        raise InputError(
            f"{source} holds no text/<category>/<file>.txt. "
            "Give ldcc-20140209.tar.gz, or the folder that it unpacks to."
        )


def summeval(source: Source, intake: Intake) -> Iterator[tuple[str, Row]]:
    """One JSON record for each summary, which repeats its article and references."""
    seen: dict[tuple[str, str], list[str]] = {}

    def is_new(column: str, topic: str, texts: list[str]) -> bool:
        new = (column, topic) not in seen
        if seen.setdefault((column, topic), sorted(texts)) != sorted(texts):
            raise BadValueError(
                f"{column} differs from an earlier record of {quote(topic)}. Make them the same."
            )
        return new

    def convert(record: Record, line: int) -> Iterator[Row]:
        topic, system = (take(record, name, to_required_key) for name in ("id", "model_id"))
        if (body := take(record, "text", to_prose)) and is_new("text", topic, [body]):
            yield "articles", topic, None, body, None, None, None, topic
        references = take(record, "references", _to_references)
        if references and is_new("references", topic, references):
            yield from (("references", topic, text) for text in references)
        yield "summaries", topic, system, take(record, "decoded", to_prose)
        for column, panel, prefix in _PANELS:
            for number, ratings in enumerate(take(record, column, _to_panel), 1):
                rater = f"{panel}{number}"
                for name, value in ratings.items():
                    yield "judgments", topic, system, prefix + name, rater, value, None, False

    with open_table(source, _SUMMEVAL, intake) as table:
        yield from ((row[0], row[1:]) for row in table.rows(intake, convert))
        if "text" not in table.columns:
            intake.notify(
                f"{table.file} has no source articles, so scorers that need them will be skipped. "
                "The paired file has them."
            )


def _to_list(cell: object, of: type) -> list[Any]:
    if cell is None:
        return []
    if not isinstance(cell, list) or not all(isinstance(item, of) for item in cell):
        raise BadValueError(f"is not a list of {of.__name__}. Give the publisher's JSONL file.")
    return cell


def _to_references(cell: object) -> list[str]:
    return list(filter(None, map(to_prose, _to_list(cell, str))))


def _to_panel(cell: object) -> list[dict[str, float]]:
    return [_ratings(record) for record in _to_list(cell, dict)]


def _ratings(record: Record) -> dict[str, float]:
    values = {fold_name(name): take(record, name, NumberReader(None)) for name in record}
    return {name: value for name, value in values.items() if value is not None}


def tac(source: Source, intake: Intake) -> Iterator[tuple[str, Row]]:
    """`dataset/<topic>/<document>` in SGML, and `manual_annotations/<topic>` in JSON."""

    def is_annotation(path: PurePath) -> bool:
        return path.parent.name == "manual_annotations"

    def wanted(path: PurePath) -> bool:
        return is_annotation(path) or path.parent.parent.name == "dataset"

    found = False
    for path, file, text in text_files(source, wanted, intake):
        found = True
        if is_annotation(path):
            yield from _tac_summaries(path.name.removesuffix(".json"), file, text, intake)
            continue
        topic = path.parent.name
        record = {
            "id": f"{topic}/{path.name}",
            "topic": topic,
            "title": _paragraphs(_element(text, "HEADLINE") or ""),
            "body": _paragraphs(_element(text, "TEXT") or text),
        }
        yield from (("articles", row) for row in file_as_article(file, record, intake))
    if not found:
        raise InputError(
            f"{source} holds no dataset/<topic>/<document> or manual_annotations/<topic>. "
            "Give the folder that holds those two."
        )


def _element(sgml: str, tag: str) -> str | None:
    _, opened, rest = sgml.partition(f"<{tag}>")
    return rest.partition(f"</{tag}>")[0] if opened else None


def _paragraphs(sgml: str) -> str:
    """One paragraph a line. The files are wrapped in mid-sentence."""
    # Older newswire has no <P>, and starts a paragraph with an indent or an empty line.
    parts = re.split(r"</?P>" if "<P>" in sgml else r"\n(?=\s)", sgml)
    words = (html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", " ", part)).split() for part in parts)
    return "\n".join(" ".join(paragraph) for paragraph in words if paragraph)


def _tac_summaries(name: str, file: str, text: str, intake: Intake) -> Iterator[tuple[str, Row]]:
    position = 0

    def convert(record: Record, line: int) -> Iterator[Row]:
        nonlocal position
        position += 1
        if "summary" not in record:
            raise BadValueError("the record has no summary. Give its sentences as a list.")
        topic, system = to_required_key(name), f"{UNNAMED}{position:02}"
        yield "summaries", topic, system, take(record, "summary", to_prose)
        ratings = _ratings({key: cell for key, cell in record.items() if key != "summary"})
        for criterion, value in ratings.items():
            yield "judgments", topic, system, criterion, None, value, None, False

    values = JsonScanner(io.StringIO(text), file)
    records = ((line, value if isinstance(value, dict) else {}) for line, value in values)
    rows = Table(file, [], records, "line").rows(intake, convert)
    return ((row[0], row[1:]) for row in rows)
