"""The columns of a rating sheet that say what was asked, and that hold each row together."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping

from evalstore.formats.reading.cells import Record, to_text
from evalstore.formats.reading.problems import BadValueError
from evalstore.inputs.criteria import Scale
from evalstore.summaries.rubrics import Rubric

COLUMNS = ("rubric", "row_check")
_TIED = (
    ("source", "a_text", "query_text"),
    ("summary", "b_text", "article_text"),
    ("topic", "a", "query"),
    ("b", "article"),
    ("text_digest",),
    ("pool",),
)
_SCALE = re.compile(r"^(?:(\S+): )?(\d+) \(.*\) to (\d+) \(.*\)\s*$", re.MULTILINE)


def scales_cell(rubrics: Mapping[str, Rubric]) -> str:
    def end(rubric: Rubric, point: float) -> str:
        return f"{point:g} ({' '.join(rubric.labels.get(f'{point:g}', '').split())})"

    return "\n".join(f"{name}: {end(r, r.low)} to {end(r, r.high)}" for name, r in rubrics.items())


def scale(record: Record, column: str) -> Scale | None:
    found = _scales(record)
    return found.get(column) or found.get("")


def asked(record: Record, column: str) -> bool:
    """False for a column that someone added to a sheet."""
    return not (found := _scales(record)) or column in found or "" in found


def _scales(record: Record) -> dict[str, Scale]:
    """By column, or under "" for all."""
    lines = _SCALE.findall(str(record.get("scale") or "").strip())
    return {name: Scale(int(low), int(high)) for name, low, high in lines}


def row_check(record: Mapping[str, object]) -> str:
    """A mark for each tied column's letters and digits, since saving may change the rest."""
    marks = []
    for names in _TIED:
        cell = next((to_text(record[name]) or "" for name in names if name in record), None)
        letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", cell or "")))
        marks.append("" if cell is None else hashlib.sha256(letters.encode()).hexdigest()[:5])
    return "c" + "-".join(marks)


def check_row(record: Record) -> None:
    if written := to_text(record.get("row_check")):
        pairs = zip(written[1:].split("-"), row_check(record)[1:].split("-"), strict=False)
        if any(then and now and then != now for then, now in pairs):
            raise BadValueError(
                "this row's texts and keys no longer belong together. If only some columns were "
                "sorted, undo that, and sort whole rows. If a cell was edited, put it back."
            )
