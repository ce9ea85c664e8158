"""Similarities: people's ratings of how close two articles are."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from evalstore.errors import InputError
from evalstore.formats.reading.cells import (
    Record,
    one_of,
    required,
    take,
    to_flag,
    to_key,
    to_required_key,
    to_text,
)
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.values import ValueReader
from evalstore.inputs import sheets
from evalstore.inputs.kind import InputKind
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import Rating
from evalstore.store import tables
from evalstore.store.session import Session

_to_chosen = one_of({word: word for word in ("imported", "uniform", "pooled")})


class Similarities(Rating):
    name = "similarities"
    table = tables.similarities
    form = Form(
        name,
        required=(("a",), ("b",), ("value",)),
        optional=("rater", "chosen", "pool", "text_digest", "superseded", "scale"),
        unused=("a_text", "b_text", *sheets.COLUMNS),
    )
    label = 'the rating of "{a}" and "{b}"'
    subject = ("least(a, b)", "greatest(a, b)", "rater")
    column_of = measure = "''"
    takes = ("values",)
    removable = True
    listed_by = "chosen"
    counting = """(a, b, text_digest) in (
        select a, b, text_digest from similarities where dataset = :dataset
    )"""

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        values = ValueReader(table, reading)

        def convert(record: Record, line: int) -> Iterator[Row]:
            record = sheets.as_written(record)
            row: Row = {name: take(record, name, to_required_key) for name in "ab"}
            row |= {
                "rater": take(record, "rater", to_key) or to_key(reading.options.rater),
                "text_digest": take(record, "text_digest", to_key),
                "superseded": bool(take(record, "superseded", to_flag)),
                "chosen": take(record, "chosen", _to_chosen),
                "pool": take(record, "pool", _to_pool),
            }
            reading.check_spelling("rater", row["rater"])
            for value in values.read(record, "value", "value"):
                if value is not None:
                    sheets.check_value(record, "value", value)
                    yield row | {"value": value}

        yield from table.rows(reading, convert)
        values.check_settled()
        values.refuse_placeholders()
        values.ask_for_meanings()
        if not (values.counts.total() or reading.problem_count):
            raise InputError(f"{table.file} holds no {self.name}: every value is empty.")
        table.report_ignored(self.form, reading)
        values.tell_of_gaps()

    def present_digests(self, merge: Merge) -> None:
        merge.refuse_unknown_articles()
        merge.rewrite(
            """
            with known as (select id, text_digest from articles where dataset = :dataset)
            select incoming.*, pair_digest(one.text_digest, other.text_digest) as present_digest
            from incoming join known as one on one.id = a join known as other on other.id = b
            """
        )

    def before(self, merge: Merge) -> None:
        super().before(merge)
        # A correction that does not say how its pair was chosen is of the pair as it was asked.
        merge.session.execute(
            f"""
            update incoming
            set a = asked.one, b = asked.other, chosen = asked.how, pool = asked.among
            from (
                select distinct on (key)
                    {merge.key} as key, a as one, b as other, chosen as how, pool as among
                from stored order by all
            ) as asked
            where chosen is null and {merge.key} = asked.key
            """
        )
        merge.session.execute("update incoming set chosen = 'imported' where chosen is null")

    def dependents(self, session: Session) -> None:
        session.delete(tables.pools)


class Pools(InputKind):
    """The queries of `judge similarity` that have no rating of their own, as `export` has them."""

    name = "pools"
    table = tables.pools
    form = Form(name, required=(("article_id",), ("pool",)))
    label = 'the pool of "{article_id}"'
    content = ("pool",)
    listed = False

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            yield {
                "article_id": take(record, "article_id", to_required_key),
                "pool": take(record, "pool", partial(required, _to_pool)),
            }

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        merge.refuse_unknown_articles()


def _to_pool(cell: object) -> str | None:
    if not (text := to_text(cell)):
        return None
    with suppress(ValueError, RecursionError):
        ids = json.loads(text)
        if isinstance(ids, list) and all(isinstance(id_, str) for id_ in ids):
            return text
    raise BadValueError("is not a JSON list of ids. Leave it as it was exported.")
