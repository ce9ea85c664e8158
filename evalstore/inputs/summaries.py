"""Summaries: one text by each system for each topic. Their table may hold all else about them."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, is_blank, take, take_topic, to_prose
from evalstore.formats.reading.dates import DateColumn
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.options import ROLES
from evalstore.formats.reading.problems import BadValueError, Reading, Row, plural
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import corrections, series, spelling
from evalstore.inputs.kind import InputKind
from evalstore.inputs.measures import MEASURES, Measures
from evalstore.inputs.merge import Merge
from evalstore.inputs.texts import about_text
from evalstore.inputs.topics import TopicColumns
from evalstore.store import sources, tables, versions
from evalstore.store.catalog import LANGUAGE
from evalstore.store.digests import text_digest
from evalstore.store.session import Session
from evalstore.store.statements import Query

NO_TEXT = "'n' || left(sha256(system), 20)"
"""`_no_text` in SQL."""
_VERSIONED = "select family from stored_series where dataset = :dataset and version is not null"


class Summaries(InputKind):
    name = "summaries"
    table = tables.summaries
    form = Form(
        name,
        required=(("topic",), ("system",), ("text",)),
        optional=(LANGUAGE, "original_text", *series.COLUMNS, "arrived_at", "published_at"),
        unused=("text_digest",),
    )
    label = 'the summary of topic "{topic}" by system "{system}"'
    prose = ("text",)
    in_reach = series.IN_REACH
    kept = ("text", "original_text")
    takes = (*ROLES, "scale", "system", "version", "values")
    listed = False
    digests = ("text_digest",)
    extra = (("original_digest", pa.string()), *series.EXTRA)
    founds = True
    remedy = (
        "Pass --version NAME to keep both, --replace to overwrite it, or --patch if these are only "
        "some of the system's."
    )

    def form_for(self, reading: Reading) -> Form:
        roles, form = reading.options.roles, super().form_for(reading)
        if "judgment" in roles:
            form = replace(form, optional=(*form.optional, "rater"))
        if "source" in roles:
            form = form.without("topic")
        if any(role in roles for role in MEASURES):
            form = form.without("text")
        return form

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        form = self.form_for(reading)
        measures = Measures(table, form, reading)
        topics = TopicColumns(table, reading, is_dated=True)
        dates = DateColumn(None)
        empty, rated = 0, set[tuple[object, ...]]()

        def convert(record: Record, line: int) -> Iterator[Row]:
            nonlocal empty
            if "topic" not in table.columns:
                record["topic"] = topics.derived_topic(record)
            writer = series.of_record(record, reading)
            key = {"topic": take_topic(record, reading), "system": writer.name}
            row = key | about_text(record, "text") | _text(record, table, writer.name)
            row |= writer._asdict() | {"arrived_at": take(record, "arrived_at", dates)}
            rows = [
                *measures.of(record, line, key | {"blind": False}),
                *topics.of(record, line, key["topic"]),
            ]
            # A table with a row for each rater repeats the summary.
            if (same := (*key.values(), hash(row.get("text")))) not in rated:
                rated.update([same] if "judgment" in reading.options.roles else [])
                empty += row.get("text") == ""
                yield row
            yield from rows

        yield from table.rows(reading, convert)
        yield from topics.cleared()
        yield from measures.finish()
        if "topic" not in table.columns:
            reading.notify(
                f"{table.file} has no topic column, so each distinct source is a topic: "
                "a source that is edited later will be a new one."
            )
        if "text" not in table.columns:
            reading.notify(f"{table.file} has no text column; --column text=NAME would map one.")
        if empty:
            reading.notify(
                f"{table.file}: {plural(empty, 'row')} with an empty summary, kept as such."
            )

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        pairs = zip(batch["text"].to_pylist(), batch["system"].to_pylist(), strict=True)
        digests = (
            _no_text(system) if text is None else text_digest(text) for text, system in pairs
        )
        return {"text_digest": pa.array(digests, pa.string())}

    def before(self, merge: Merge) -> None:
        merge.session.hold("versioned", _VERSIONED)
        series.register(merge)
        spelling.refuse_decimal_ids(merge, "topic", spelling.TOPICS)
        if merge.options.replace and not merge.options.patch:
            _refuse_partial_runs(merge)
        corrections.of_summaries(merge)

    def after(self, merge: Merge) -> None:
        session, given = merge.session, "system in (select system from incoming)"
        _refuse_unversioned(merge)
        entrant_of = versions.entrant_of(session)
        generated = session.counts(tables.summarizers, "system", where=given)
        for system in sorted({entrant_of.get(name, name) for name in generated}):
            # Its recipe would otherwise write over these rows.
            for table in (tables.summarizers, tables.written_topics):
                session.delete(table, system=versions.series_of(session, [system]))
            merge.notify(f'System "{system}" now holds your text, so score will not rewrite it.')
        sources.follow(session)
        count, first = session.rows(
            "select count(distinct topic), min(topic) from incoming "
            "anti join (from articles where dataset = :dataset) using (topic)"
        )[0]
        other = session.value("select min(topic) from articles where dataset = :dataset")
        both = f', such as "{first}" (those of articles are like "{other}")' if other else ""
        merge.tell(count, f"Topics with no source article so far{both}")

    def exported(self, session: Session, name: str | None) -> Query:
        """Oldest first, so that the versions arrive in the same order."""
        return f"""
            select topic, {series.IN_PARTS}, text, text_digest, original_text, arrived_at
            from stored_summaries left join (select * exclude (rests) from stored_series)
                using (dataset, system)
            where dataset = :dataset order by arrival nulls first, stored_summaries.rowid
        """


def _refuse_unversioned(merge: Merge) -> None:
    """Summaries that lack their version would never be the latest, so no gate would see them."""
    merge.refuse(
        'the system "{family}" has versions. Say which this is, by --version or a version column.',
        """(
            select file, line, position, known.family from incoming
            join (from stored_series where dataset = :dataset) as known using (system)
            where known.version is null and known.family in (from versioned)
        )""",
    )


def _refuse_partial_runs(merge: Merge) -> None:
    """Earlier summaries would fill the gaps of a run that crashed, and be judged as its own."""
    rows = merge.session.rows(
        """
        select coalesce(entrant, system) as system, count(*) as stored,
            count(*) filter (new.topic is null) as lacking,
            min(old.topic) filter (new.topic is null) as example,
            count(*) filter (old.text_digest ^@ 't' and old.text_digest != new.text_digest)
                as changed
        from stored as old
        left join (select topic, system, min(text_digest) as text_digest from incoming group by all)
            as new using (topic, system)
        left join (from stored_series where dataset = :dataset) using (system)
        group by 1 having changed > 0 and lacking > 0 order by 1
        """
    )
    for row in rows:
        raise InputError(
            f"The input changes {row.changed:,} of the {row.stored:,} stored summaries of system "
            f'"{row.system}", and lacks {row.lacking:,}, such as that of topic "{row.example}". '
            "If its run stopped early, finish it. To change only these and keep the others, pass "
            "--patch. To keep both runs, give this one a --version."
        )


def _no_text(system: str) -> str:
    """The digest of a summary without a text, which shares its ratings with no other."""
    return "n" + text_digest(system)[1:]


def _text(record: Record, table: FileTable, system: str) -> Row:
    if "text" not in table.columns or (
        record.get("text_digest") == _no_text(system) and is_blank(record.get("text"))
    ):
        return {}
    if "text" not in record:
        raise BadValueError('the record has no text. Write "text": "" for an empty summary.')
    return {"text": take(record, "text", to_prose)}
