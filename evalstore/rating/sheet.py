"""The same blind tasks as spreadsheets, which `ingest` reads back once they are filled in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.writing.files import write
from evalstore.inputs import sheets
from evalstore.rating.dispatcher import Dispatcher
from evalstore.rating.questions import LANGUAGES
from evalstore.rating.records import Cell, Label, Similarity
from evalstore.rating.task import Item, Passage, Task, shuffled

# Excel's cells hold 32,767 UTF-16 units, whichever kind of file it opens.
_CELL_BYTES = 2 * 32_700
_CUT = " [… the rest does not fit in a cell]"
Row = dict[str, str | None]


def paths(path: Path, raters: Sequence[str]) -> list[Path]:
    """The path of each rater's sheet, or with no raters just `path`. None of them may exist."""
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"A rating sheet ends in .xlsx or .csv, which {path} does not.")
    sheet_paths = []
    for number, rater in enumerate(raters, 1):
        name = re.sub(r"\W+", "_", f"{number} {rater}")
        sheet_paths.append(path.with_stem(f"{path.stem}_{name}"))
    if not raters:
        sheet_paths.append(path)
    for sheet_path in sheet_paths:
        if sheet_path.exists():
            raise UsageError(f"{sheet_path} exists, and may hold ratings. Name a new file.")
    return sheet_paths


def deal(dispatcher: Dispatcher, raters: Sequence[str]) -> dict[str, list[Row]]:
    """The rows of each rater's sheet. "" is a rater with no name.

    Whole queries or topics go to whoever has the fewest rows.
    """
    due = {rater: dispatcher.due(rater) for rater in raters}
    dealt: dict[str, list[Row]] = {rater: [] for rater in raters}
    takers = defaultdict[Cell, list[str]](list)
    for part in dict.fromkeys(part for parts in due.values() for part in parts):
        for rater in sorted(raters, key=lambda rater: len(dealt[rater])):
            for item in shuffled(due[rater].get(part, ()), rater):
                others = takers[item.first_blank.cell]
                asked = dispatcher.ledger.open(item, rater, dispatcher.overlap, others)
                if asked and rater not in others:
                    others.append(rater)
                    dealt[rater].append(_row(dispatcher.task, item, asked, rater))
    return dealt


def write_sheet(rows: list[Row], path: Path) -> int:
    """Returns how many rows have a text that was cut."""
    write(pa.Table.from_pylist(rows), path)
    return sum(any(str(cell).endswith(_CUT) for cell in row.values()) for row in rows)


def _row(task: Task, item: Item, asked: list[str], rater: str) -> Row:
    """An item as a row, under the column names that `ingest` reads."""
    blank = item.first_blank
    context = _cell_text(item.context)
    subject = _cell_text(item.subjects)
    row: Row
    if isinstance(blank, Similarity):
        row = {"a_text": context, "b_text": subject}
        columns = dict.fromkeys(item.blanks, "value")
        keys = {"a": blank.a, "b": blank.b, "chosen": "pooled", "pool": blank.pool}
        keys["text_digest"] = blank.text_digest
    elif isinstance(blank, Label):
        row = {"query_text": context, "article_text": subject}
        columns = dict.fromkeys(item.blanks, "value")
        keys = {"query": blank.query, "article": blank.article}
    else:
        row = {"source": context, "summary": subject}
        columns = {name: name for name in item.blanks}
        keys = {"topic": item.part, "sources_digest": item.sources_digest}
        keys["text_digest"] = blank.text_digest
    language = task.language if task.language in LANGUAGES else LANGUAGES[0]
    rubrics = {
        columns[name]: question.worded(language) for name, question in task.questions.items()
    }
    for name, column in columns.items():
        # A dash is a missing rating: this question has been answered already.
        row[column] = None if name in asked else "-"
    row["rubric"] = "\n\n".join(f"{column}: {rubric.text}" for column, rubric in rubrics.items())
    row["scale"] = sheets.scales_cell(rubrics)
    row["rater"] = rater or None
    row |= keys
    row["row_check"] = sheets.row_check(row)
    return row


def _cell_text(passages: Sequence[Passage]) -> str:
    """The passages as one text, cut to fit in a cell."""
    text = "\n\n".join(str(passage) for passage in passages)
    units = text.encode("utf-16-le")
    if len(units) <= _CELL_BYTES:
        return text
    return units[:_CELL_BYTES].decode("utf-16-le", "ignore") + _CUT
