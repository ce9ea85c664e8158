"""Public data sets, as their users download them. Each row says which `kind` it is of."""

import html
import io
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import Record, take, to_prose, to_required_key
from evalstore.formats.reading.folders import text_files
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.numbers import NumberReader
from evalstore.formats.reading.problems import BadValueError, Reading, Row, listing, plural, quote
from evalstore.formats.reading.records import JsonScanner
from evalstore.formats.reading.sources import Source, open_table, path_of
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.articles import file_as_article, is_article_file
from evalstore.inputs.search import Queries, Relevance
from evalstore.summaries.grid import UNNAMED

_SUMMEVAL = Form(
    "summeval records",
    required=(("id",), ("model_id",), ("decoded",)),
    optional=("text", "references", "expert_annotations", "turker_annotations"),
)
_BEIR_CORPUS = Form("BEIR articles", required=(("id",), ("text",)), optional=("title",))
_PANELS = (("expert_annotations", "expert", ""), ("turker_annotations", "crowd", "crowd_"))


def livedoor(source: Source, reading: Reading) -> Iterator[Row]:
    """`text/<category>/<id>.txt`, whose lines are the URL, the date, the title and the body."""
    found = False
    for path, file, text in text_files(source, is_article_file, reading):
        found = True
        lines = text.split("\n", 3)
        if len(lines) < 3 or not lines[0].startswith("http"):
            reading.refuse(
                f"{file}, line 1",
                "a livedoor article starts with a URL, a date and a title. "
                "Use `ingest articles` for a folder of plain text files.",
            )
            continue
        record = dict(zip(("url", "published_at", "title", "body"), lines, strict=False))
        del record["url"]
        record |= {"id": path.stem, "category": path.parent.name}
        yield from file_as_article(file, record, reading)
    if not found:
        raise InputError(
            f"{source} holds no text/<category>/<file>.txt. "
            "Give ldcc-20140209.tar.gz, or the folder that it unpacks to."
        )


def summeval(source: Source, reading: Reading) -> Iterator[Row]:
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
            yield {"kind": "articles", "id": topic, "body": body}
        references = take(record, "references", _to_references)
        if references and is_new("references", topic, references):
            yield from ({"kind": "references", "topic": topic, "text": t} for t in references)
        yield _summary(topic, system, take(record, "decoded", to_prose))
        for column, panel, prefix in _PANELS:
            for number, ratings in enumerate(take(record, column, _to_panel), 1):
                rater = f"{panel}{number}"
                for name, value in ratings.items():
                    yield _judgment(topic, system, prefix + name, value) | {"rater": rater}

    with open_table(source, _SUMMEVAL, reading) as table:
        yield from table.rows(reading, convert)
        if "text" not in table.columns:
            reading.notify(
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


def tac(source: Source, reading: Reading) -> Iterator[Row]:
    """`dataset/<topic>/<document>` in SGML, and `manual_annotations/<topic>` in JSON."""

    def is_annotation(path: PurePath) -> bool:
        return path.parent.name == "manual_annotations"

    def wanted(path: PurePath) -> bool:
        return is_annotation(path) or path.parent.parent.name == "dataset"

    found = False
    for path, file, text in text_files(source, wanted, reading):
        found = True
        if is_annotation(path):
            yield from _tac_summaries(path.name.removesuffix(".json"), file, text, reading)
            continue
        topic = path.parent.name
        record = {
            "id": f"{topic}/{path.name}",
            "topic": topic,
            "title": _paragraphs(_element(text, "HEADLINE") or ""),
            "body": _paragraphs(_element(text, "TEXT") or text),
        }
        yield from file_as_article(file, record, reading)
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


def _tac_summaries(name: str, file: str, text: str, reading: Reading) -> Iterator[Row]:
    position = 0

    def convert(record: Record, line: int) -> Iterator[Row]:
        nonlocal position
        position += 1
        if "summary" not in record:
            raise BadValueError("the record has no summary. Give its sentences as a list.")
        topic, system = to_required_key(name), f"{UNNAMED}{position:02}"
        yield _summary(topic, system, take(record, "summary", to_prose))
        ratings = _ratings({key: cell for key, cell in record.items() if key != "summary"})
        for criterion, value in ratings.items():
            yield _judgment(topic, system, criterion, value)

    values = JsonScanner(io.StringIO(text), file)
    records = ((line, value if isinstance(value, dict) else {}) for line, value in values)
    return FileTable(file, [], records, "line").rows(reading, convert)


def _summary(topic: str, system: str, text: str) -> Row:
    return {"kind": "summaries", "topic": topic, "system": system, "text": text}


def _judgment(topic: str, system: str, name: str, value: float) -> Row:
    rating = {"criterion": name, "value": value, "superseded": False, "blind": False}
    return {"kind": "judgments", "topic": topic, "system": system} | rating


def beir(source: Source, reading: Reading) -> Iterator[Row]:
    """A folder of `corpus.jsonl`, `queries.jsonl` and `qrels/<split>.tsv`."""
    folder, empty = path_of(source), list[str]()
    splits = sorted(path.stem for path in folder.glob("qrels/*.tsv")) if folder else []
    if folder is None or not splits:
        raise InputError(
            f"{source} holds no qrels/<split>.tsv. Give the unpacked folder of a BEIR set."
        )
    if (split := reading.options.split or "test") not in splits:
        raise UsageError(
            f"{source} has no split {quote(split)}. Choose with --split: {', '.join(splits)}."
        )

    def article(record: Record, line: int) -> Iterator[Row]:
        row = {"kind": "articles", "id": take(record, "id", to_required_key)}
        title, body = (take(record, name, to_prose) or None for name in ("title", "text"))
        if title or body:
            yield row | {"title": title, "body": body}
        else:
            empty.append(row["id"])

    with open_table(folder / "corpus.jsonl", _BEIR_CORPUS, reading) as table:
        yield from table.rows(reading, article)
    if empty:
        reading.notify(
            f"{table.file}: left out {plural(len(empty), 'empty article')}: {listing(empty)}."
        )
    for kind, file in ((Queries(), "queries.jsonl"), (Relevance(), f"qrels/{split}.tsv")):
        with open_table(folder / file, kind.form, reading) as table:
            yield from ({"kind": kind.name} | row for row in kind.rows(table, reading))


LAYOUTS = {"beir": beir, "livedoor": livedoor, "summeval": summeval, "tac": tac}
