"""Preferences: which of two systems' summaries of a topic a person chose."""

from collections.abc import Iterator

from evalstore.errors import InputError
from evalstore.formats.reading.cells import (
    Record,
    take,
    to_flag,
    to_key,
)
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import preference_sheets, sheets
from evalstore.inputs.choices import COLUMNS, TAKES, WINNER, Choices
from evalstore.inputs.ratings import Rating
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.statements import Query


class Preferences(Choices, Rating):
    name = "preferences"
    table = tables.preferences
    form = Form(
        name,
        required=(("topic",), ("a",), ("b",), ("winner",)),
        optional=(*COLUMNS, "rater", "superseded"),
        unused=preference_sheets.TEXTS,
    )
    subject = ("topic", "a", "b", "criterion", "rater")
    takes = TAKES
    removable = True
    listed_by = "criterion"
    counting = """not lapsed and text_digest = (
        select min(text_digest) filter (system = a) || '-' || min(text_digest) filter (system = b)
        from stored_summaries where dataset = :dataset and topic = stored_preferences.topic
    )"""

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        if {"scorer", "text_digest"} <= set(table.columns):
            raise InputError(
                f"{table.file} is an export of a model's choices, which are not people's. "
                "Ingest it as model-preferences."
            )
        if sheets.is_sheet(table.columns):
            return preference_sheets.rows(table, reading)
        return super().rows(table, reading)

    def chooser(self, record: Record, reading: Reading) -> Row:
        rater = take(record, "rater", to_key) or to_key(reading.options.rater)
        reading.check_spelling("rater", rater)
        return {"rater": rater, "superseded": bool(take(record, "superseded", to_flag))}

    def exported(self, session: Session, name: str | None) -> Query:
        return f"""
            select
                topic, a, b, criterion, rater, text_digest, superseded, sources_digest, lapsed,
                shown_first, {WINNER} as winner
            from stored_preferences where dataset = :dataset order by all
        """
