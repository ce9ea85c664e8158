"""Articles: the texts that vectors stand for and that summaries summarise."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import InputError
from evalstore.formats.reading.cells import (
    Record,
    one_of,
    take,
    to_prose,
    to_required_key,
    to_topic,
)
from evalstore.formats.reading.columnar import parquet_shards
from evalstore.formats.reading.dates import DateColumn
from evalstore.formats.reading.folders import base_of, text_files
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import BadValueError, Reading, Row, plural, quote
from evalstore.formats.reading.sources import Source, path_of
from evalstore.formats.reading.streams import display_name
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.tags import CategoryColumn
from evalstore.inputs import corrections, spelling
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.labels import kept_labels
from evalstore.inputs.merge import Merge
from evalstore.inputs.texts import about_text
from evalstore.store import tables
from evalstore.store.arrow_files import read_arrow
from evalstore.store.catalog import LANGUAGE
from evalstore.store.digests import checksums, text_digest
from evalstore.store.session import Session
from evalstore.text.normalize import copy_key

_LABELS = ("category", "published_at", "split", "topic")
_ORIGINALS = ("original_title", "original_body")
_NO_TEXT = "has no title and no body. Fill one in, or delete it."
_to_split = one_of(
    dict.fromkeys(["train", "training"], "train")
    | dict.fromkeys(
        ["eval", "evaluation", "test", "testing", "valid", "validation", "val", "dev"], "eval"
    )
)


class Articles(InputKind):
    name = "articles"
    table = tables.articles
    form = Form(
        name,
        required=(("body", "title"),),
        optional=("id", *_LABELS, "tags", LANGUAGE, *_ORIGINALS),
        unused=("text_digest",),
    )
    label = 'article "{id}"'
    prose = ("title", "body")
    kept = (*prose, *_ORIGINALS, *_LABELS, "tags")
    takes = ("keep", "separator")
    digests = ("text_digest", "copy_key")
    extra = (("is_source", pa.bool_()),)
    founds = True

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[Row | pa.RecordBatch]:
        for source in sources:
            path = path_of(source)
            if path and path.is_dir() and not parquet_shards(path):
                yield from _folder(path, reading)
            else:
                yield from super().read([source], reading)

    def form_for(self, reading: Reading) -> Form:
        """A file that only corrects or labels articles needs no text."""
        if not _may_lack_text(reading):
            return self.form
        changes = ("body", "title", *_LABELS, "tags", LANGUAGE)
        return (
            self.form.without("body")
            if reading.options.keep
            else replace(self.form, required=(changes,), optional=("id", *_ORIGINALS))
        )

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        unread = set(table.columns) - table.used
        if "text" in unread and "body" not in table.columns and not _may_lack_text(reading):
            raise InputError(
                f'{table.file} has no body column, and "text" may be that. Pass --column '
                "body=text or, to store the titles alone, delete it."
            )
        cells: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(self.prose, lambda cell: to_prose(cell) or None),
            "published_at": DateColumn(reading.options.date_format),
            "split": _to_split,
            "topic": to_topic,
        }
        categories, derived = CategoryColumn(table, reading), 0

        def convert(record: Record, line: int) -> Iterator[Row]:
            nonlocal derived
            row = {name: take(record, name, read) for name, read in cells.items() if name in record}
            row |= categories.of(record, line)
            has_text = row.get("title") or row.get("body")
            if not has_text and (
                set(self.prose) <= row.keys() or not _may_lack_text(reading) or "id" not in record
            ):
                raise BadValueError(f"the article {_NO_TEXT}")
            if "id" in table.columns:
                row["id"] = take(record, "id", to_required_key)
            else:
                row["id"], derived = _derived_id(row), derived + 1
            if row.get("topic") != row["id"]:
                reading.check_spelling("topic", row.get("topic"))
            yield row | about_text(record, *self.prose)
            if reading.options.keep:
                for label in kept_labels(record, table, reading):
                    yield label | {"article_id": row["id"]}

        yield from table.rows(reading, convert)
        categories.finish()
        table.report_ignored(self.form, reading)
        if {"category", "tags"} <= set(table.columns) and "text_digest" not in table.columns:
            reading.notify(f"{table.file}: ignored tags; --column category=tags would use them.")
        if derived:
            reading.notify(
                f"{table.file} has no id column, so ids were derived from the content: "
                "an article that is edited later will be a new one."
            )

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        titles, bodies = (batch[name].fill_null("").to_pylist() for name in ("title", "body"))
        texts = list(zip(titles, bodies, strict=True))
        return {
            "topic": pc.coalesce(batch["topic"], batch["id"]),
            "text_digest": pa.array([_digest(*text) for text in texts], pa.string()),
            "copy_key": checksums(copy_key(title + body).encode() for title, body in texts),
        }

    def before(self, merge: Merge) -> None:
        merge.refuse_rows(
            f"{self.label} {_NO_TEXT}", f"incoming where text_digest = '{_digest('', '')}'"
        )
        spelling.refuse_decimal_ids(merge, "id", spelling.ARTICLES)
        spelling.refuse_decimal_ids(merge, "topic", spelling.TOPICS)
        _match_sources(merge)
        spelling.refuse_other_case(merge, "category", "unnest(tags)")
        corrections.remember_sources(merge)
        if not merge.options.replace:
            return
        for column in self.prose:
            if all(batch[column].null_count == len(batch) for batch in read_arrow(merge.staged)):
                merge.refuse(
                    f"{self.label} would lose its {column}, since that column is empty throughout. "
                    "Delete the column to keep what is stored.",
                    f"incoming semi join (select id from articles where dataset = :dataset "
                    f"and {column} is not null) using (id)",
                )

    def after(self, merge: Merge) -> None:
        def changed(condition: str) -> int:
            both = "from incoming as new join stored as old using (id)"
            return int(merge.session.value(f"select count(*) {both} where {condition}"))

        for name in _LABELS:
            emptied = changed(f"new.{name} is null and old.{name} is not null")
            merge.tell(emptied, f"Articles whose {name} was emptied")
        corrections.of_articles(merge)
        copies = "select count(*) - count(distinct copy_key) from articles where dataset = :dataset"
        merge.tell(
            merge.session.value(copies), "Articles that copy another's text (see evalstore audit)"
        )
        if summary := _categories(merge.session):
            count = merge.session.count(self.table)
            merge.notify(f'"{merge.session.dataset}" holds {count:,} articles in {summary}.')

    def status(self, session: Session) -> Iterator[StatusLine]:
        if count := session.count(self.table):
            yield None, count, _categories(session) or "0 categories"


def _match_sources(merge: Merge) -> None:
    """--source must not add a second copy to a topic whose article is stored under another id."""
    unknown = "is_source and id not in (select id from stored)"
    merge.changes.unchanged += merge.discard(
        f"{unknown} and (topic, text_digest) in (select topic, text_digest from stored)"
    )
    merge.refuse(
        'topic "{topic}" already has the article "{other}". Leave --source out, or remove that.',
        f"""incoming join (
            select topic, min(id) as other from stored anti join incoming using (id) group by topic
        ) using (topic) where {unknown}""",
    )


def _categories(session: Session) -> str | None:
    mine = "from articles where dataset = :dataset"
    tags = session.value(f"select count(distinct tag) from (select unnest(tags) as tag {mine})")
    several = session.count(tables.articles, where="len(tags) > 1")
    note = f"; {several:,} have several, and the cluster metrics leave those out" if several else ""
    return f"{tags:,} categories{note}" if tags else None


def _may_lack_text(reading: Reading) -> bool:
    return reading.context.corrections or bool(reading.options.keep)


def _derived_id(row: Row) -> str:
    """The leading letter stops a spreadsheet from taking it for a number."""
    content = [row.get(name) for name in ("title", "body", *_LABELS)]
    content += row["tags"] if len(row.get("tags") or ()) > 1 else []
    return "a" + hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]


def _digest(title: str, body: str) -> str:
    return text_digest(f"{len(title)} {title}{body}")


def file_as_article(file: str, record: Record, reading: Reading) -> Iterator[Row]:
    rows = Articles().rows(FileTable(file, list(record), iter([(1, record)]), "line"), reading)
    return ({"kind": Articles.name} | row for row in rows)


def is_article_file(path: PurePath, suffix: str = ".txt") -> bool:
    return path.suffix.lower() == suffix and path.stem not in ("LICENSE", "README", "CHANGES")


def _folder(root: Path, reading: Reading) -> Iterator[Row]:
    """`<category>/<file>.txt`, or a flat folder of `<file>.txt`. The id is that path, less .txt.

    Where no file ends in .txt, those with no ending are read.
    """
    base, found, skipped = base_of(root), 0, list[PurePath]()

    def wanted(suffix: str, path: PurePath) -> bool:
        if not (is_article := is_article_file(path, suffix)):
            skipped.append(path)
        return is_article

    for suffix in (".txt", ""):
        skipped.clear()
        for path, file, text in text_files(root, partial(wanted, suffix), reading):
            inner = path.relative_to(base)
            if len(inner.parts) > 2:
                raise InputError(
                    f"{file} lies in a folder within a folder, and either may be its category. "
                    "Name the folder that holds <category>/<file>.txt."
                )
            record = {"id": inner.with_suffix("").as_posix(), "body": text}
            record |= {"category": inner.parent.name} if inner.parent.name else {}
            yield from file_as_article(file, record, reading)
            found += 1
        if found:
            break
    else:
        cause = f": no file ends in .txt, as {quote(skipped[0].name)} does not" if skipped else ""
        raise InputError(
            f"{display_name(root)} holds no articles{cause}. Lay them out as "
            "<category>/<file>.txt, or name the table files in it."
        )
    if skipped:
        reading.notify(
            f"{display_name(root)}: skipped {plural(len(skipped), 'file')} other than articles."
        )
