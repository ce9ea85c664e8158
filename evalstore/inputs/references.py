"""References: summaries that are taken as right. All those of a topic are one set."""

from collections.abc import Iterator

from evalstore.formats.reading.cells import Record, take, take_topic, to_text
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Merge
from evalstore.inputs.texts import about_text
from evalstore.store import tables
from evalstore.store.catalog import LANGUAGE
from evalstore.store.session import Session
from evalstore.store.statements import Query


class References(InputKind):
    name = "references"
    table = tables.references
    form = Form(
        name,
        required=(("topic",), ("text",)),
        optional=(LANGUAGE, "original_text"),
        unused=("text_digest",),
    )
    label = 'the set of references for topic "{topic}"'
    key = ("topic",)
    several = "true"
    prose = ("text",)
    removable = True
    founds = True

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            row = about_text(record, "text") | {"topic": take_topic(record, reading)}
            yield row | {
                "text": take(record, "text", to_text if row["as_stored"] else _to_reference)
            }

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        merge.refuse_rows(
            "the reference is nothing but markup. Delete it.", "incoming where text = ''"
        )
        spelling.refuse_decimal_ids(merge, "topic", spelling.TOPICS)

    def exported(self, session: Session, name: str | None) -> Query:
        return """
            select topic, text, original_text, 't' || left(sha256(text), 20) as text_digest
            from reference_summaries where dataset = :dataset
        """


def _to_reference(cell: object) -> str:
    if isinstance(items := unpacked(cell), list) and all(isinstance(i, str) for i in items):
        if len(items) > 1:
            raise AmbiguousError(
                "is a list, which may be several references or the sentences of one. "
                "Give each reference its own row, as one string."
            )
        cell = "".join(items)
    if text := to_text(cell):
        return text
    raise BadValueError("is empty. Fill it in, or delete the row.")
