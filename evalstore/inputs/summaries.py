"""Summaries: one text by each system for each topic."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore.formats.reading.cells import Record, take, take_name, to_prose
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import BadValueError, Reading, Row, plural
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.digests import text_digest

UNNAMED = "unnamed-"
"""The prefix of systems that are known only by their position within a topic."""


class Summaries(InputKind):
    name = "summaries"
    table = tables.summaries
    form = Form(name, required=(("topic",), ("system",), ("text",)), unused=("text_digest",))
    label = 'the summary of topic "{topic}" by system "{system}"'
    listed = False
    digests = ("text_digest",)

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        empty = 0

        def convert(record: Record, line: int) -> Iterator[Row]:
            nonlocal empty
            row = {name: take_name(record, name, reading) for name in ("topic", "system")}
            if "text" not in record:
                raise BadValueError(
                    'the record has no text. Write "text": "" for an empty summary.'
                )
            row["text"] = take(record, "text", to_prose)
            empty += not row["text"]
            yield row

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)
        if empty:
            reading.notify(
                f"{table.file}: {plural(empty, 'row')} with an empty summary, kept as such."
            )

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        return {"text_digest": pa.array(map(text_digest, batch["text"].to_pylist()), pa.string())}

    def before(self, merge: Merge) -> None:
        merge.refuse_other_case("system")

    def after(self, merge: Merge) -> None:
        session, given = merge.session, "system in (select system from incoming)"
        for (system,) in session.find(tables.summarizers, "system", where=given):
            # Its recipe would otherwise write over these rows.
            for table in (tables.summarizers, tables.written_topics):
                session.delete(table, system=system)
            merge.notify(f'System "{system}" now holds your text, so score will not rewrite it.')
        sourceless = session.value(
            "select count(distinct topic) from incoming "
            "anti join (from articles where dataset = :dataset) using (topic)"
        )
        merge.tell(sourceless, "Topics with no source article so far")
