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
from evalstore.formats.reading.cells import Record, one_of, take, to_key, to_prose, to_required_key
from evalstore.formats.reading.dates import to_moment
from evalstore.formats.reading.folders import base_of, text_files
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import BadValueError, Reading, Row, plural
from evalstore.formats.reading.sources import Source, open_table, path_of
from evalstore.formats.reading.streams import display_name
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.merge import Merge
from evalstore.store import catalog, tables
from evalstore.store.arrow_files import read_arrow
from evalstore.store.digests import checksums, text_digest
from evalstore.store.session import Session
from evalstore.text.normalize import copy_key

_LABELS = ("category", "published_at", "split", "topic")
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
        name, required=(("body", "title"),), optional=("id", *_LABELS), unused=("text_digest",)
    )
    label = 'article "{id}"'
    kept = ("title", "body", *_LABELS)
    digests = ("text_digest", "copy_key")

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[Row]:
        form = replace(self.form, required=(("body", "title", *_LABELS),), optional=("id",))
        for source in sources:
            if (path := path_of(source)) and path.is_dir():
                yield from _folder(path, reading)
                continue
            with open_table(source, form if reading.corrections else self.form, reading) as table:
                yield from self.rows(table, reading)

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        cells: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(("title", "body"), lambda cell: to_prose(cell) or None),
            "category": to_key,
            "published_at": partial(to_moment, date_format=reading.options.date_format),
            "split": _to_split,
            "topic": to_key,
        }
        derived = 0

        def convert(record: Record, line: int) -> Iterator[Row]:
            nonlocal derived
            row = {name: take(record, name, read) for name, read in cells.items() if name in record}
            if not (row.get("title") or row.get("body") or reading.corrections):
                raise BadValueError(f"the article {_NO_TEXT}")
            reading.check_spelling("category", row.get("category"))
            if "id" in table.columns:
                row["id"] = take(record, "id", to_required_key)
            else:
                content = json.dumps(list(map(row.get, cells)), default=str)
                # The leading letter stops a spreadsheet from taking the id for a number.
                row["id"] = "a" + hashlib.sha256(content.encode()).hexdigest()[:16]
                derived += 1
            if row.get("topic") != row["id"]:
                reading.check_spelling("topic", row.get("topic"))
            yield row

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)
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
        merge.refuse(
            f"{self.label} {_NO_TEXT}", f"incoming where text_digest = '{_digest('', '')}'"
        )
        merge.refuse_other_case("category")
        if not merge.options.replace:
            return
        for column in self.table.bulky:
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
        if merge.session.first(tables.vector_sets, recipe=None):
            rewritten = changed("new.text_digest != old.text_digest")
            merge.tell(rewritten, "Articles with new text, whose imported vectors are unchanged")
        copies = "select count(*) - count(distinct copy_key) from articles where dataset = :dataset"
        merge.tell(
            merge.session.value(copies), "Articles that copy another's text (see evalstore audit)"
        )
        if (has := catalog.contents(merge.session)).categories:
            name = merge.session.dataset
            merge.notify(
                f'"{name}" holds {has.articles:,} articles in {has.categories:,} categories.'
            )

    def status(self, session: Session) -> Iterator[StatusLine]:
        if (has := catalog.contents(session)).articles:
            yield None, has.articles, f"{has.categories:,} categories"


def _digest(title: str, body: str) -> str:
    return text_digest(f"{len(title)} {title}{body}")


def file_as_article(file: str, record: Record, reading: Reading) -> Iterator[Row]:
    rows = Articles().rows(FileTable(file, ["id"], iter([(1, record)]), "line"), reading)
    return (row | {"kind": Articles.name} for row in rows)


def is_article_file(path: PurePath) -> bool:
    return path.suffix.lower() == ".txt" and path.stem not in ("LICENSE", "README", "CHANGES")


def _folder(root: Path, reading: Reading) -> Iterator[Row]:
    """`<category>/<file>.txt`, or a flat folder of `<file>.txt`. The id is that path, less .txt."""
    base, found, skipped = base_of(root), 0, 0

    def wanted(path: PurePath) -> bool:
        nonlocal skipped
        skipped += not is_article_file(path)
        return is_article_file(path)

    for path, file, text in text_files(root, wanted, reading):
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
    if not found:
        raise InputError(
            f"{display_name(root)} holds no articles. Lay them out as <category>/<file>.txt, "
            "or name the table files in it."
        )
    if skipped:
        reading.notify(
            f"{display_name(root)}: skipped {plural(skipped, 'file')} other than articles."
        )
