"""Reading a sheet of `judge preferences`, which names no system."""

import math
from collections.abc import Iterator

from evalstore.formats.reading.cells import Record, take, take_topic, to_key, to_required_key
from evalstore.formats.reading.header import fold_name
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import sheets
from evalstore.inputs.ratings import given_against
from evalstore.inputs.winners import Winners

TEXTS = ("source", "summary_a", "summary_b", *sheets.COLUMNS)
_TIE = 0.5


def rows(table: FileTable, reading: Reading) -> Iterator[Row]:
    """The answers, and then the ties of texts that are the same.

    A sheet that is filled in by half gives half of those ties. All would outweigh its answers.
    """
    winners = Winners(reading, table)
    ties: list[Row] = []

    def convert(record: Record, line: int) -> Iterator[Row]:
        record = sheets.as_written(record)
        topic = take_topic(record, reading)
        a, b = (_unmasked(record, side, topic, reading) for side in "ab")
        digest = take(record, "text_digest", to_required_key)
        row: Row = {"topic": topic, "a": min(a, b), "b": max(a, b), "text_digest": digest}
        row["criterion"] = fold_name(take(record, "criterion", to_required_key))
        row |= given_against(record) | {"superseded": False}
        if len(set(digest.split("-"))) == 1:
            ties.append(row | {"value": _TIE, "file": table.file, "line": line})
            return
        rater = take(record, "rater", to_key) or to_key(reading.options.rater)
        reading.check_spelling("rater", rater)
        share = take(_by_its_key(record), "winner", lambda cell: winners.share(cell, "a", "b"))
        if share is not None:
            yield row | {"rater": rater, "shown_first": a, "value": share if a < b else 1 - share}

    yield from table.rows(reading, convert)
    asked = winners.decided + winners.empty
    if asked:
        winners.finish(table, reading)
    yield from ties[: math.floor(len(ties) * winners.decided / asked) if asked else None]


def _by_its_key(record: Record) -> Record:
    """A rater may write an answer's label, which the rubric has as in `tie: About the same`."""
    lines = (line.partition(": ") for line in str(record.get("rubric") or "").splitlines())
    keys = {label.strip(): key for key, _, label in lines if label}
    winner = record.get("winner")
    return record | {"winner": keys.get(str(winner).strip(), winner)}


def _unmasked(record: Record, side: str, topic: str, reading: Reading) -> str:
    mask = take(record, side, to_required_key)
    for system in reading.context.known.get("system", ()):
        if sheets.masked(topic, system) == mask:
            return system
    raise BadValueError(
        f"{side} stands for no system of this dataset. If that was removed, delete the row; else "
        "check --dataset."
    )
