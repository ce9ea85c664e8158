"""Labels: what else is known of an article or a topic, such as its desk or its language."""

from collections.abc import Iterator
from functools import partial

from evalstore.errors import UsageError
from evalstore.formats.reading.cells import (
    Record,
    take,
    to_key,
    to_label,
    to_plain,
    to_required_key,
    to_topic,
)
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.named import key_of
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.catalog import LANGUAGE
from evalstore.store.session import Session
from evalstore.text.language import language_code

_UNDETERMINED = ("und", "mul", "zxx", "unknown")


class Labels(InputKind):
    name = "labels"
    table = tables.labels
    form = Form(name, required=(("article_id", "topic", "query"), ("label",), ("value",)))
    label = "the label {label}"
    key = ("article_id", "topic", "query", "label")

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            row = {name: take(record, name, to_key) for name in ("article_id", "query")}
            row["topic"] = take(record, "topic", to_topic)
            if list(row.values()).count(None) != 2:
                raise BadValueError("a label is of an article_id, a topic or a query. Fill in one.")
            name = fold_name(take(record, "label", to_required_key))
            value = take(record, "value", to_language if name == LANGUAGE else to_key)
            reading.check_spelling(name, value)
            yield row | {"label": name, "value": value}

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        merge.refuse_unknown_articles()
        merge.discard(f"value is null and {merge.key} not in (select {merge.key} from stored)")
        spelling.refuse_decimal_ids(merge, "topic", spelling.TOPICS)
        spelling.refuse_decimal_ids(merge, "query", spelling.QUERIES)
        spelling.refuse_other_case(merge, "value", "value", within="label")

    def after(self, merge: Merge) -> None:
        """An empty cell has cleared its label."""
        merge.session.delete(self.table, value=None)

    def status(self, session: Session) -> Iterator[StatusLine]:
        for name, count in session.counts(self.table, "label").items():
            yield name, count, None


def to_language(cell: object) -> str | None:
    try:
        name = to_plain(cell) or "und"
        return None if name.lower() in _UNDETERMINED else language_code(name)
    except UsageError:
        raise AmbiguousError(
            "is not a known language. Write its code, such as ja or en, or rename the column."
        ) from None


def kept_labels(record: Record, table: FileTable, reading: Reading) -> Iterator[Row]:
    """A row for each column that --keep names, yet to be given its article or topic."""
    read = partial(to_label, missing=reading.options.missing, typed=table.typed)
    for name, column in reading.options.roles.get("keep", ()):
        if (name := fold_name(name)) == LANGUAGE and LANGUAGE in record:
            continue  # That column is always kept.
        value = take(record, key_of(column), to_language if name == LANGUAGE else read)
        reading.check_spelling(name, value)
        yield {"kind": Labels.name, "label": name, "value": value}
