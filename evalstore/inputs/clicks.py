"""Clicks: who opened which article, and when."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from evalstore.errors import InputError
from evalstore.formats.reading import by_column
from evalstore.formats.reading.by_column import Column
from evalstore.formats.reading.cells import required, to_required_key
from evalstore.formats.reading.dates import DateColumn
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, quote
from evalstore.formats.reading.sources import Source, open_table
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Changes, Merge
from evalstore.store import tables

_COLUMNS = {
    "user": ("user", "user_id"),
    "article": ("article", "article_id"),
    "time": ("time", "timestamp"),
}
_CLICK = '"user", article, time'


class Clicks(InputKind):
    """A click has nothing that could change, so logs that overlap are simply joined."""

    name = "clicks"
    table = tables.clicks
    form = Form(name, required=tuple(_COLUMNS.values()))
    label = 'the click on "{article}"'
    removable = True

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[pa.RecordBatch]:
        for source in sources:
            with open_table(source, self.form, reading) as table:
                user, article, time = (
                    next(name for name in names if name in table.columns)
                    for names in _COLUMNS.values()
                )
                date_format = reading.options.date_format
                to_time = partial(required, DateColumn(date_format))
                columns = {
                    "user": Column(user, to_required_key, pa.string()),
                    "article": Column(article, to_required_key, pa.string()),
                    "time": Column(time, to_time, pa.timestamp("us"), not date_format),
                }
                for batch in by_column.batches(table, reading, columns):
                    yield batch.append_column("file", pa.repeat(table.file, len(batch)))
                table.report_ignored(self.form, reading)

    def store(self, merge: Merge) -> Changes:
        session = merge.session
        spelling.refuse_decimal_ids(merge, "article", spelling.ARTICLES)
        is_unknown = f"article not in ({spelling.ARTICLES})"
        total, unknown, example, timed = session.rows(
            f"""
            select
                count(*), count(*) filter ({is_unknown}), min(article) filter ({is_unknown}),
                bool_or(time != date_trunc('day', time))
            from incoming
            """
        )[0]
        if 2 * unknown > total:
            raise InputError(
                f"{unknown:,} of the {total:,} clicks are on articles that are not stored, such "
                f"as {quote(example)}. Ingest the articles first."
            )
        if total > 1 and not timed:
            raise InputError("These clicks have dates but no times, so their order is not known.")
        merge.tell(unknown, "Clicks on articles that are not stored, which make no step")
        new = f"""
            select distinct {_CLICK} from incoming
            anti join (from clicks where dataset = :dataset) using ({_CLICK})
        """
        added = session.insert(self.table, new)
        return Changes(added=added, unchanged=total - added)
