"""What search is judged by: queries, the articles relevant to each, and articles read together."""

import re
from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from evalstore.formats.reading import by_query, trec
from evalstore.formats.reading.cells import Record, take, to_flag, to_key, to_prose, to_required_key
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, Reading, Row, quote
from evalstore.formats.reading.sources import Source, path_of
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.values import ValueReader, to_verdict
from evalstore.inputs import raters, sheets, spelling
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.labels import kept_labels
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.digests import text_digest
from evalstore.store.session import Session

QUERY = ("query", "query_id", "qid")
ARTICLE = ("article", "article_id", "corpus_id", "doc_id", "docno")
_VALUE = ("value", "score", "relevance")
# Public test sets label a few articles that they do not hold. More than this is a mistake.
_MAY_BE_UNKNOWN = 0.01
_GRADE = re.compile(
    r"(-1|[0-5])(\.0)?|(ir|no[nt][ _-]?)?relevant|unrelated|exact|bad|関連なし|不?適合|[×✕○〇◎△]",
    re.IGNORECASE,
)


class Queries(InputKind):
    name = "queries"
    table = tables.queries
    form = Form(name, required=(("id",), ("text",)), unused=("text_digest",))
    label = 'query "{id}"'
    takes = ("keep",)
    digests = ("text_digest",)
    removable = True

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            id_, text = take(record, "id", to_required_key), take(record, "text", to_prose)
            if not text:
                raise BadValueError("text is empty. Fill it in, or delete the row.")
            yield {"id": id_, "text": text}
            yield from (label | {"query": id_} for label in kept_labels(record, table, reading))

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        return {"text_digest": pa.array(map(text_digest, batch["text"].to_pylist()), pa.string())}

    def before(self, merge: Merge) -> None:
        spelling.refuse_decimal_ids(merge, "id", spelling.QUERIES)

    def after(self, merge: Merge) -> None:
        """Imported vectors hold for a corrected query."""
        if merge.options.keep_ratings:
            corrected = """(
                select id, stored.text_digest as earlier, incoming.text_digest
                from incoming join stored using (id)
            )"""
            theirs = """old.role = 'query' and old.id = new.id and old.made_from = new.earlier
                and old.vector_set in (
                    select vector_set from vector_sets where dataset = :dataset and recipe is null
                )"""
            values = {"made_from": "new.text_digest"}
            merge.session.update_from(tables.probes, corrected, values, theirs)

    def dependents(self, session: Session) -> None:
        session.delete(tables.relevance)
        session.delete(tables.labels, "query is not null")
        for table in (tables.probes, tables.earlier_vectors):
            session.delete(table, role="query")


class Relevance(InputKind):
    """A pair may have a label from each rater, and any number that name none."""

    name = "relevance"
    table = tables.relevance
    form = Form(
        name,
        required=(QUERY, ARTICLE),
        optional=(*_VALUE, "rater", "superseded", "scale"),
        unused=("query_text", "article_text", *sheets.COLUMNS),
    )
    label = 'the relevance of article "{article}" to query "{query}"'
    key = ("query", "article", "rater")
    content = ("value",)
    several = "rater is null or superseded"
    remedy = "If another person gave it, name them with --rater; to overwrite it, pass --replace."
    takes = ("values",)
    removable = True

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[Row | pa.RecordBatch]:
        for source in sources:
            path = path_of(source)
            if path and trec.is_in(trec.QRELS, path, reading):
                yield from self.rows(trec.table(trec.QRELS, path, reading), reading)
            elif path and by_query.is_in(path, reading, self.form.names):
                yield from self.rows(by_query.table(path, reading, "value"), reading)
            else:
                yield from super().read([source], reading)

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        ids = id_columns(table, reading)

        def about(record: Record) -> Row:
            record = sheets.as_written(record)
            row: Row = {ours: take(record, theirs, to_required_key) for ours, theirs in ids.items()}
            row["rater"] = take(record, "rater", to_key) or to_key(reading.options.rater)
            row["superseded"] = bool(take(record, "superseded", to_flag))
            reading.check_spelling("rater", row["rater"])
            if row["rater"] is None and "row_check" in record:
                raise AmbiguousError("this sheet names no rater. Pass --rater NAME.")
            return row

        return _valued(self.form, table, reading, about, positive=False)

    def before(self, merge: Merge) -> None:
        """Labels need no texts. Where the dataset has texts, they must be of those."""
        session = merge.session
        raters.take_stored_spellings(merge)
        spelling.refuse_decimal_ids(merge, "query", spelling.QUERIES)
        spelling.refuse_decimal_ids(merge, "article", spelling.ARTICLES)
        if session.first(tables.queries):
            merge.refuse_rows(
                'no query has the id "{query}". Ingest the queries first.',
                f"incoming where query not in ({spelling.QUERIES})",
            )
        if not session.first(tables.articles):
            return
        unknown = f"incoming where article not in ({spelling.ARTICLES})"
        count = session.value(f"select count(*) from {unknown}")
        if count > _MAY_BE_UNKNOWN * session.value("select count(*) from incoming"):
            merge.refuse_rows(
                'no article has the id "{article}". Ingest the articles first.', unknown
            )
        else:
            merge.tell(count, "Labels of articles that are not stored, which no search can find")

    def status(self, session: Session) -> Iterator[StatusLine]:
        counts = session.counts(self.table, "superseded")
        if counts:
            note = f"{counts[True]:,} superseded" if True in counts else None
            yield None, counts.get(False, 0), note


class Related(InputKind):
    name = "related"
    table = tables.related
    form = Form(name, required=(("a",), ("b",)), optional=_VALUE[:1])
    label = 'the pair of "{a}" and "{b}"'
    removable = True

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def about(record: Record) -> Row:
            return {name: take(record, name, to_required_key) for name in "ab"}

        return _valued(self.form, table, reading, about, positive=True)

    def before(self, merge: Merge) -> None:
        merge.refuse_unknown_articles()
        merge.tell(merge.discard("a = b"), "Pairs of an article with itself, which are left out")


def id_columns(table: FileTable, reading: Reading) -> dict[str, str]:
    """The table's columns for `query` and `article`. Beside `query_id`, `query` is its text."""
    columns = {}
    for names in (QUERY, ARTICLE):
        likeliest_first = (*reading.options.column, *names[::-1])
        columns[names[0]] = next(n for n in likeliest_first if n in names and n in table.columns)
    return columns


def _valued(
    form: Form,
    table: FileTable,
    reading: Reading,
    about: Callable[[Record], Row],
    *,
    positive: bool,
) -> Iterator[Row]:
    """Rows of two ids and a value, which is 1 where the table has none."""
    values = ValueReader(table, reading)

    def convert(record: Record, line: int) -> Iterator[Row]:
        row = about(record)
        named = [name for name in _VALUE if name in table.columns and name in form.names]
        if named == ["score", "relevance"]:
            raise AmbiguousError(
                "score or relevance may hold the grades. Pass --column value=NAME."
            )
        if (column := next(iter(named), None)) is None:
            _refuse_unread_grades(form, table, record)
            yield row | {"value": 1.0}
        for value in values.read(record, column, "value") if column else ():
            if value is not None and positive and value <= 0:
                raise BadValueError(f"value {value:g} is not above 0. Give only related pairs.")
            if value is not None:
                sheets.check_value(record, "value", value)
                yield row | {"value": value}

    yield from table.rows(reading, convert)
    values.check_settled()
    values.ask_for_meanings()
    values.tell_of_gaps()
    table.report_ignored(form, reading)


def _refuse_unread_grades(form: Form, table: FileTable, record: Record) -> None:
    """Grades that were passed over would make every row relevant."""
    for name, cell in record.items():
        unread = form.is_extra(name) and name.strip() == name and name not in table.used
        if unread and (to_verdict(cell) is not None or _GRADE.fullmatch(str(cell).strip())):
            raise AmbiguousError(
                f"{quote(name)} may hold grades. Pass --column value={name}, with numbers, "
                "or delete it."
            )
