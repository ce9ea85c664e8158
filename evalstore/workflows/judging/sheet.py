"""The same blind tasks as a spreadsheet, which `ingest` reads back once it is filled in."""

from pathlib import Path

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.writing.files import write
from evalstore.workflows.judging.dispatcher import rater_name, shuffled
from evalstore.workflows.judging.task import Task


def check_sheet(path: Path) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"A rating sheet ends in .xlsx or .csv, which {path} does not.")
    if path.exists():
        raise UsageError(f"{path} exists, and may hold ratings. Name a new file.")


def write_sheet(task: Task, path: Path, rater: str | None, overlap: int) -> int:
    """Returns the number of rows. With none, no file is written."""
    rater = None if rater is None else task.spelling(rater_name(rater))
    ends = ("fail", "pass") if task.name == "summaries" and task.scale.high == 1 else task.ends
    scale = f"{task.scale.low} ({ends[0]}) to {task.scale.high} ({ends[1]})"
    rows = []
    for item in shuffled(task.items, rater):
        if questions := task.open_questions(item, rater, overlap):
            # A dash is a missing rating: this question has been answered already.
            blanks = {
                question: None if question in questions else "-" for question in item.questions
            }
            one, other, *keys = task.row(item).items()
            rows.append(
                dict([one, other, *blanks.items(), ("scale", scale), ("rater", rater), *keys])
            )
    if rows:
        write(pa.Table.from_pylist(rows), path)
    return len(rows)
