"""Tables of articles, summaries and references."""

import hashlib
import json
from collections.abc import Iterator
from functools import partial

from evalstore.formats.cells import (
    SPLITS,
    Record,
    one_of,
    take,
    take_name,
    to_key,
    to_prose,
    to_required_key,
)
from evalstore.formats.dates import to_moment
from evalstore.formats.header import Form
from evalstore.formats.intake import BadValueError, Intake, Row, plural
from evalstore.formats.table import Table

ARTICLES = Form(
    "articles",
    required=(("body", "title"),),
    optional=("id", "category", "published_at", "split", "topic"),
    unused=("text_digest",),
)
SUMMARIES = Form("summaries", (("topic",), ("system",), ("text",)), unused=("text_digest",))
REFERENCES = Form("references", (("topic",), ("text",)), unused=("text_digest",))

_to_split = one_of(SPLITS)


def article_rows(table: Table, intake: Intake) -> Iterator[Row]:
    to_date = partial(to_moment, date_format=intake.options.date_format)
    derived = 0

    def convert(record: Record, line: int) -> Iterator[Row]:
        nonlocal derived
        title = take(record, "title", to_prose) or None
        body = take(record, "body", to_prose) or None
        if title is None and body is None:
            raise BadValueError("the article has no title and no body. Fill one in, or delete it.")
        category = take(record, "category", to_key)
        intake.check_spelling("category", category)
        published_at = take(record, "published_at", to_date)
        split = take(record, "split", _to_split)
        topic = take(record, "topic", to_key)
        if "id" in table.columns:
            id = take(record, "id", to_required_key)
        else:
            content = json.dumps([title, body, category, published_at, split, topic], default=str)
            # The leading letter stops a spreadsheet from taking the id for a number.
            id = "a" + hashlib.sha256(content.encode()).hexdigest()[:16]
            derived += 1
        if topic != id:
            intake.check_spelling("topic", topic)
        yield id, title, body, category, published_at, split, topic or id

    yield from table.rows(intake, convert)
    table.report_ignored(ARTICLES, intake)
    if derived:
        intake.notify(
            f"{table.file} has no id column, so ids were derived from the content: "
            "an article that is edited later will be a new one."
        )


def summary_rows(table: Table, intake: Intake) -> Iterator[Row]:
    empty = 0

    def convert(record: Record, line: int) -> Iterator[Row]:
        nonlocal empty
        topic, system = take_name(record, "topic", intake), take_name(record, "system", intake)
        if "text" not in record:
            raise BadValueError('the record has no text. Write "text": "" for an empty summary.')
        text = take(record, "text", to_prose)
        empty += not text
        yield topic, system, text

    yield from table.rows(intake, convert)
    table.report_ignored(SUMMARIES, intake)
    if empty:
        intake.notify(f"{table.file}: {plural(empty, 'row')} with an empty summary, kept as such.")


def reference_rows(table: Table, intake: Intake) -> Iterator[Row]:
    def convert(record: Record, line: int) -> Iterator[Row]:
        yield take_name(record, "topic", intake), take(record, "text", _to_reference)

    yield from table.rows(intake, convert)
    table.report_ignored(REFERENCES, intake)


def _to_reference(cell: object) -> str:
    if isinstance(cell, list):
        raise BadValueError(
            "is a list, which may be several references or the sentences of one. "
            "Give each reference its own row, as one string."
        )
    if text := to_prose(cell):
        return text
    raise BadValueError("is empty. Fill it in, or delete the row.")
