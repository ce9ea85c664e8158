"""What search is judged by: queries, the articles relevant to each, and articles read together."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from evalstore.errors import InputError
from evalstore.formats.reading.cells import Record, take, to_prose, to_required_key
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import AmbiguousError, BadValueError, Reading, Row, quote
from evalstore.formats.reading.sources import Source, format_of, path_of
from evalstore.formats.reading.streams import STDIN, display_name, explained, lines_of, open_text
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.values import ValueReader, to_verdict
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind
from evalstore.inputs.labels import kept_labels
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.digests import text_digest
from evalstore.store.session import Session

_QUERY, _ARTICLE = ("query", "query_id", "qid"), ("article", "article_id", "corpus_id", "doc_id")
_VALUE = ("value", "score", "relevance")
# Public test sets label a few articles that they do not hold. More than this is a mistake.
_MAY_BE_UNKNOWN = 0.01
_TREC_LINE = re.compile(r"\S+ Q?[\d.]+ \S+ -?[\d.]+")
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
    name = "relevance"
    table = tables.relevance
    form = Form(name, required=(_QUERY, _ARTICLE), optional=_VALUE)
    label = 'the relevance of article "{article}" to query "{query}"'
    takes = ("values",)
    removable = True

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[Row | pa.RecordBatch]:
        for source in sources:
            path = path_of(source)
            if path and _is_trec(path, reading):
                yield from self.rows(_trec(path, reading), reading)
            else:
                yield from super().read([source], reading)

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        # Beside `query_id`, `query` is usually its text.
        for_each = {
            names[0]: next(
                name
                for name in (*reading.options.column, *names[::-1])
                if name in names and name in table.columns
            )
            for names in (_QUERY, _ARTICLE)
        }
        return _valued(self.form, table, reading, for_each, positive=False)

    def before(self, merge: Merge) -> None:
        spelling.refuse_decimal_ids(merge, "query", spelling.QUERIES)
        spelling.refuse_decimal_ids(merge, "article", spelling.ARTICLES)
        merge.refuse_rows(
            'no query has the id "{query}". Ingest the queries first.',
            "incoming where query not in (select id from queries where dataset = :dataset)",
        )
        unknown = "incoming where article not in (select id from articles where dataset = :dataset)"
        count = merge.session.value(f"select count(*) from {unknown}")
        if count > _MAY_BE_UNKNOWN * merge.session.value("select count(*) from incoming"):
            merge.refuse_rows(
                'no article has the id "{article}". Ingest the articles first.', unknown
            )
        else:
            merge.tell(count, "Labels of articles that are not stored, which no search can find")


class Related(InputKind):
    name = "related"
    table = tables.related
    form = Form(name, required=(("a",), ("b",)), optional=_VALUE[:1])
    label = 'the pair of "{a}" and "{b}"'
    removable = True

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        return _valued(self.form, table, reading, {"a": "a", "b": "b"}, positive=True)

    def before(self, merge: Merge) -> None:
        merge.refuse_unknown_articles()
        merge.tell(merge.discard("a = b"), "Pairs of an article with itself, which are left out")


def _valued(
    form: Form, table: FileTable, reading: Reading, keys: dict[str, str], *, positive: bool
) -> Iterator[Row]:
    """Rows of two ids and a value, which is 1 where the table has none."""
    values = ValueReader(table, reading)

    def convert(record: Record, line: int) -> Iterator[Row]:
        row: Row = {ours: take(record, theirs, to_required_key) for ours, theirs in keys.items()}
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
            yield from [] if value is None else [row | {"value": value}]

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


def _is_trec(path: Path, reading: Reading) -> bool:
    """Qrels go by many names, so a `.tsv` or `.csv` is known by its first line: four fields,
    of which the second is the round and the last a number."""
    options = reading.options
    if path == STDIN or path.is_dir() or options.format or options.columns:
        return False
    if format_of(path) not in ("tsv", "csv"):
        return format_of(path) is None
    with closing(_trec_lines(path, reading)) as lines:
        _, cells = next(lines, (0, []))
    return bool(_TREC_LINE.fullmatch(" ".join(cells)))


def _trec_lines(path: Path, reading: Reading) -> Generator[tuple[int, list[str]], None, None]:
    """The number and the fields of each line that is neither empty nor a comment."""
    file, encoding = display_name(path), reading.options.encoding
    with explained(file, encoding), open_text(path, encoding) as text:
        for number, line in enumerate(lines_of(text, file), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                yield number, line.split()


def _trec(path: Path, reading: Reading) -> FileTable:
    """Lines of a query, a round that nobody reads, an article and its relevance."""
    file, columns = display_name(path), ["query", "article", "value"]

    def records() -> Iterator[tuple[int, Record]]:
        for number, cells in _trec_lines(path, reading):
            if len(cells) != 4:
                raise InputError(
                    f"{file}, line {number}: TREC's qrels have four fields, and this has "
                    f"{len(cells)}. If the file is a table, say which kind with --format."
                )
            yield number, dict(zip(columns, [cells[0], *cells[2:]], strict=True))

    return FileTable(file, columns, records(), "line")
