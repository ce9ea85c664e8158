"""What a table of summaries repeats for each topic: its sources, references, date and labels."""

from collections.abc import Iterator
from datetime import datetime

from evalstore.formats.reading.cells import Record, take, to_prose, to_text
from evalstore.formats.reading.dates import DateColumn
from evalstore.formats.reading.header import fold_name
from evalstore.formats.reading.named import key_of
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import AmbiguousError, Reading, Row, quote
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.labels import kept_labels, to_language
from evalstore.store.catalog import LANGUAGE
from evalstore.store.digests import text_digest


class TopicColumns:
    """Gives each topic's rows once. Any row of a topic may leave such a cell empty."""

    def __init__(self, table: FileTable, reading: Reading, *, is_dated: bool = False) -> None:
        """`is_dated` says whether the table's form has the column `published_at`."""
        kept = [fold_name(column) for _, column in reading.options.roles.get("keep", ())]
        self._is_dated = is_dated and "published_at" not in kept
        self._table, self._reading, self._roles = table, reading, reading.options.roles
        self._dates = DateColumn(reading.options.date_format)
        self._seen: dict[tuple[str, str], tuple[str, int]] = {}
        self._blank: dict[tuple[str, str], Row] = {}

    def derived_topic(self, record: Record) -> str | None:
        """Rows with the same source are of one topic."""
        texts = [text for _, text in self._sources(record)]
        return text_digest("\n".join(texts)) if texts else None

    def of(self, record: Record, line: int, topic: str) -> list[Row]:
        """Call this last for a record: what it gives, it never gives again."""
        found = {
            "source": self._articles(record, topic),
            "reference": self._references(record, topic),
        }
        labels = list(kept_labels(record, self._table, self._reading))
        published_at = take(record, "published_at", self._dates) if self._is_dated else None
        if published_at and found["source"]:
            found["source"] = [row | {"published_at": published_at} for row in found["source"]]
        elif published_at:
            labels += _calendar_labels(published_at)
        for label in labels:
            if label["value"] is None:
                place = {"topic": topic, "file": self._table.file, "line": line}
                self._blank[topic, f"label {label['label']}"] = label | place
            else:
                found[f"label {label['label']}"] = [label | {"topic": topic}]
        new = {}
        for what, rows in found.items():
            digest = text_digest(repr(rows))
            first, first_line = self._seen.get((topic, what), (None, line))
            if rows and first is None:
                new[topic, what] = digest, line
            elif rows and first != digest:
                raise AmbiguousError(
                    f"the {what} differs from that on {self._table.unit} {first_line}, which is "
                    f"also of topic {quote(topic)}. A topic has one: check --column topic=NAME."
                )
        if (topic, "source") in new:
            language = {LANGUAGE: take(record, LANGUAGE, to_language)}
            found["source"] = [row | language for row in found["source"]]
        self._seen |= new
        return [row for _, what in new for row in found[what]]

    def cleared(self) -> Iterator[Row]:
        """The labels that are empty throughout their topics."""
        return (row for key, row in self._blank.items() if key not in self._seen)

    def _sources(self, record: Record) -> list[tuple[str, str]]:
        named = self._roles.get("source", ())
        texts = ((fold_name(name), take(record, key_of(c), to_prose)) for name, c in named)
        return [(name, text) for name, text in texts if text]

    def _articles(self, record: Record, topic: str) -> list[Row]:
        """One article, with the topic's id, unless several columns are bodies."""
        sources, article = (
            dict(self._sources(record)),
            {"kind": "articles", "topic": topic, "is_source": True},
        )
        bodies = [n for n, _ in self._roles.get("source", ()) if fold_name(n) != "title"]
        title = {"title": sources.pop("title")} if "title" in sources else {}
        if len(bodies) > 1:
            return [article | title | {"id": f"{topic}/{n}", "body": t} for n, t in sources.items()]
        texts = title | dict(zip(["body"], sources.values(), strict=False))
        return [article | texts | {"id": topic}] if texts else []

    def _references(self, record: Record, topic: str) -> list[Row]:
        columns = self._roles.get("reference", ())
        texts = [text for _, c in columns for text in take(record, key_of(c), _to_texts)]
        return [
            {"kind": "references", "topic": topic, "text": t} for t in sorted(filter(None, texts))
        ]


def _calendar_labels(moment: datetime) -> list[Row]:
    """A topic whose article is not in the table has its week and month as labels."""
    names = {"week": f"{moment:%G-W%V}", "month": f"{moment:%Y-%m}"}
    return [{"kind": "labels", "label": label, "value": value} for label, value in names.items()]


def _to_texts(cell: object) -> list[str]:
    """A list is several references."""
    items = unpacked(cell)
    listed = isinstance(items, list) and all(isinstance(i, str | list | None) for i in items)
    return list(map(to_prose, items)) if listed else [to_text(cell)]
