"""The columns of a rating sheet that say what was asked, and that hold each row together."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import NamedTuple

from evalstore.formats.reading.cells import Record, to_text
from evalstore.formats.reading.problems import BadValueError
from evalstore.inputs.criteria import Scale
from evalstore.summaries.rubrics import Rubric

COLUMNS = ("rubric", "row_check")
_TIED = (
    ("source", "a_text", "query_text"),
    ("summary", "b_text", "article_text", "summary_a"),
    ("topic", "a", "query"),
    ("b", "article"),
    ("text_digest",),
    ("pool", "summary_b"),
)
_IDS = ("topic", "a", "b", "query", "article", "rater")
_PREFIX = "id:"
_SCALE = re.compile(r"^(\S+): (\d+) \(.*\) (to|or) (\d+) \(.*\)\s*$", re.MULTILINE)


class Asked(NamedTuple):
    """How a sheet asks for one column."""

    scale: Scale
    is_pass_fail: bool


def is_sheet(columns: Collection[str]) -> bool:
    return "row_check" in columns


def guarded(id_: str) -> str:
    """An id that a spreadsheet leaves alone. It would make 7 of `007`, and a date of `1-2`."""
    return _PREFIX + id_


def masked(topic: str, system: str) -> str:
    """What stands for a system on one topic. It tells a rater nothing."""
    return "s" + hashlib.sha256(f"{topic}\n{system}".encode()).hexdigest()[:12]


def scales_cell(rubrics: Mapping[str, Rubric]) -> str:
    lines = []
    for name, rubric in rubrics.items():
        low, high = (_labelled(rubric, point) for point in (rubric.low, rubric.high))
        lines.append(f"{name}: {low} {'or' if rubric.pass_fail else 'to'} {high}")
    return "\n".join(lines)


def _labelled(rubric: Rubric, point: float) -> str:
    label = " ".join(rubric.labels.get(f"{point:g}", "").split())
    return f"{point:g} ({label.replace(')', ']').replace('(', '[')})"


def asked(record: Record) -> dict[str, Asked]:
    """The columns that a row asks for. A row that is of no sheet has none."""
    lines = _SCALE.findall(str(record.get("scale") or "").strip())
    return {
        column: Asked(Scale(int(low), int(high)), is_pass_fail=word == "or")
        for column, low, word, high in lines
    }


def check_value(record: Record, column: str, value: float) -> None:
    """Refuse a value that the row's question does not offer."""
    if question := asked(record).get(column):
        question.scale.check(column, value, is_pass_fail=question.is_pass_fail)


def row_check(record: Mapping[str, object]) -> str:
    """A mark for each tied column's letters and digits, since saving may change the rest."""
    marks = []
    for names in _TIED:
        cell = next((to_text(record[name]) or "" for name in names if name in record), None)
        letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", cell or "")))
        marks.append("" if cell is None else hashlib.sha256(letters.encode()).hexdigest()[:5])
    return "c" + "-".join(marks)


def as_written(record: Record) -> Record:
    """A sheet's row with its ids as the store has them. It is refused if it has come apart."""
    if not is_sheet(record):
        return record
    written = to_text(record["row_check"])
    marks = zip(written[1:].split("-"), row_check(record)[1:].split("-"), strict=False)
    if any(then and now and then != now for then, now in marks):
        raise BadValueError(
            "this row's texts and keys no longer belong together. If only some columns were "
            "sorted, undo that, and sort whole rows. If a cell was edited, put it back."
        )
    ids = [name for name in _IDS if isinstance(record.get(name), str)]
    return record | {name: record[name].removeprefix(_PREFIX) for name in ids}
