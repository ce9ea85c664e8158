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
from evalstore.rating.records import Cell, Similarity
from evalstore.rating.task import Item, Task, shuffled

# Excel's cells hold 32,767 UTF-16 units, whichever kind of file it opens.
_CELL_BYTES = 2 * 32_700
_CUT = " [… the rest does not fit in a cell]"
Row = dict[str, str | None]


def paths(path: Path, raters: Sequence[str]) -> list[Path]:
    """A sheet for each of several raters, or else the one."""
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"A rating sheet ends in .xlsx or .csv, which {path} does not.")
    names = (re.sub(r"\W+", "_", f"{n} {rater}") for n, rater in enumerate(raters, 1))
    found = [path.with_stem(f"{path.stem}_{name}") for name in names] or [path]
    if taken := [each for each in found if each.exists()]:
        raise UsageError(f"{taken[0]} exists, and may hold ratings. Name a new file.")
    return found


def deal(dispatcher: Dispatcher, raters: Sequence[str]) -> dict[str, list[Row]]:
    """Whole queries or topics go to whoever has the fewest rows. "" is a rater with no name."""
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
    row: Row = {}
    texts = [_fitted("\n\n".join(map(str, passages))) for passages in (item.context, item.subjects)]
    if isinstance(blank, Similarity):
        row |= zip(("a_text", "b_text"), texts, strict=True)
        columns = dict.fromkeys(item.blanks, "value")
        keys = {"a": blank.a, "b": blank.b, "chosen": "pooled", "pool": blank.pool}
    else:
        row |= zip(("source", "summary"), texts, strict=True)
        columns = {name: name for name in item.blanks}
        keys = {"topic": item.part, "sources_digest": item.sources_digest}
    language = task.language if task.language in LANGUAGES else LANGUAGES[0]
    rubrics = {
        columns[name]: question.worded(language) for name, question in task.questions.items()
    }
    # A dash is a missing rating: this question has been answered already.
    row |= {column: None if name in asked else "-" for name, column in columns.items()}
    row["rubric"] = "\n\n".join(f"{column}: {rubric.text}" for column, rubric in rubrics.items())
    row["scale"] = sheets.scales_cell(rubrics)
    row |= {"rater": rater or None} | keys | {"text_digest": blank.text_digest}
    return row | {"row_check": sheets.row_check(row)}


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le")
    if len(units) <= _CELL_BYTES:
        return text
    return units[:_CELL_BYTES].decode("utf-16-le", "ignore") + _CUT
