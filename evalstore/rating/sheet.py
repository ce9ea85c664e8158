"""The same blind tasks as spreadsheets, which `ingest` reads back once they are filled in."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.writing.files import write
from evalstore.inputs import sheets
from evalstore.rating.items import Item, Passage, shuffled
from evalstore.rating.questions import LANGUAGES
from evalstore.rating.records import Judgment, Label, Preference, Record, Similarity
from evalstore.rating.work import Work
from evalstore.summaries.rubrics import Rubric

# Excel's cells hold 32,767 UTF-16 units, whichever kind of file it opens.
_CELL_BYTES = 2 * 32_700
_CUT = " [… the rest does not fit in a cell]"
_WINNERS = ("A", "tie", "B")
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


def deal(work: Work, raters: Sequence[str]) -> tuple[dict[str, list[Row]], list[Record]]:
    """The rows of each rater's sheet, and the records that no row brings. "" is a nameless rater.

    Whole queries or topics go to whoever has the fewest rows.
    """
    due = {rater: work.share(rater).due for rater in raters}
    dealt: dict[str, list[Row]] = {rater: [] for rater in due}
    takers = defaultdict[str, list[str]](list)
    implied: list[Record] = []
    for part in dict.fromkeys(part for parts in due.values() for part in parts):
        fewest_first = sorted(raters, key=lambda rater: len(dealt[rater]))
        has_rows = False
        for rater in fewest_first:
            for item in shuffled(due[rater].get(part, ()), rater):
                others = takers[item.subject]
                asked = work.ledger.open(item, rater, work.quota.overlap, others)
                if asked and rater not in others:
                    others.append(rater)
                    dealt[rater] += _rows(work, item, asked, rater)
                    has_rows = True
        for record in work.task.implied(work.parts[part], work.ledger):
            if isinstance(record, Preference):
                dealt[fewest_first[0]].append(_tie_row(work, record))
            elif not has_rows:
                implied.append(record)
    return dealt, implied


def write_sheet(rows: list[Row], path: Path) -> int:
    """Returns how many rows have a text that was cut."""
    write(pa.Table.from_pylist(rows), path)
    return sum(any(str(cell).endswith(_CUT) for cell in row.values()) for row in rows)


def _rows(work: Work, item: Item, asked: list[str], rater: str) -> list[Row]:
    """An item under the column names that `ingest` reads. A choice has a row for each criterion."""
    blank = item.first_blank
    context = _cell_text(item.context)
    subject = _cell_text(item.subjects)
    texts: Row
    keys: Row
    if isinstance(blank, Preference):
        return [_choice_row(work, item, criterion, rater) for criterion in asked]
    if isinstance(blank, Similarity):
        texts = {"a_text": context, "b_text": subject}
        columns = dict.fromkeys(item.blanks, "value")
        keys = {"a": sheets.guarded(blank.a), "b": sheets.guarded(blank.b)}
        keys |= {"chosen": "pooled", "pool": blank.pool, "text_digest": blank.text_digest}
    elif isinstance(blank, Label):
        texts = {"query_text": context, "article_text": subject}
        columns = dict.fromkeys(item.blanks, "value")
        keys = {"query": sheets.guarded(blank.query), "article": sheets.guarded(blank.article)}
    else:
        texts = {"source": context, "summary": subject}
        columns = {name: name for name in item.blanks}
        keys = _keys_of_topic(blank)
    rubrics = {column: _rubric(work, name) for name, column in columns.items()}
    # A dash is a missing rating: this question has been answered already.
    answers: Row = {column: None if name in asked else "-" for name, column in columns.items()}
    answers["rubric"] = "\n\n".join(f"{name}: {rubric.text}" for name, rubric in rubrics.items())
    answers["scale"] = sheets.scales_cell(rubrics)
    return [_checked(texts | answers, rater, keys)]


def _choice_row(work: Work, item: Item, criterion: str, rater: str) -> Row:
    blank = item.blank(criterion, rater)
    assert isinstance(blank, Preference)
    first, second = (_cell_text([passage]) for passage in item.shown(rater))
    row: Row = {"source": _cell_text(item.context), "summary_a": first, "summary_b": second}
    rubric = _rubric(work, criterion)
    choices = zip(_WINNERS, rubric.labels.values(), strict=True)
    lines = [rubric.question, *(f"{winner}: {label}" for winner, label in choices)]
    row |= {"winner": None, "rubric": "\n".join(map(str, lines)), "criterion": criterion}
    systems = sorted((blank.a, blank.b), key=lambda system: system != blank.shown_first)
    masks = [sheets.masked(blank.topic, system) for system in systems]
    return _checked(row, rater, dict(zip("ab", masks, strict=True)) | _keys_of_topic(blank))


def _tie_row(work: Work, tie: Preference) -> Row:
    """A row of two texts that are the same, which is filled in already."""
    items = work.parts[tie.topic]
    item = next(item for item in items if item.blanks[tie.criterion].cell == tie.cell)
    return _choice_row(work, item, tie.criterion, "") | {"winner": "tie"}


def _keys_of_topic(blank: Judgment | Preference) -> Row:
    return {
        "topic": sheets.guarded(blank.topic),
        "sources_digest": blank.sources_digest,
        "text_digest": blank.text_digest,
    }


def _checked(row: Row, rater: str, keys: Row) -> Row:
    """The row with its rater, its keys and the mark that ties those to its texts."""
    if any(map(str.isdigit, rater)):
        rater = sheets.guarded(rater)
    row = row | {"rater": rater or None} | keys
    return row | {"row_check": sheets.row_check(row)}


def _rubric(work: Work, criterion: str) -> Rubric:
    language = work.language if work.language in LANGUAGES else LANGUAGES[0]
    return work.questions[criterion].worded(language)


def _cell_text(passages: Sequence[Passage]) -> str:
    """The passages as one text, cut to fit in a cell."""
    text = "\n\n".join(str(passage) for passage in passages)
    units = text.encode("utf-16-le")
    if len(units) <= _CELL_BYTES:
        return text
    return units[:_CELL_BYTES].decode("utf-16-le", "ignore") + _CUT
