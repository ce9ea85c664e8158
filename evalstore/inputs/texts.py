"""What happens to every article, summary and reference as it is read: its markup and language."""

from collections import Counter
from collections.abc import Iterator

from evalstore.formats.reading.cells import Record, take, to_text
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import Reading, Row, plural, quote
from evalstore.inputs.kind import InputKind
from evalstore.inputs.labels import Labels, to_language
from evalstore.store.catalog import LANGUAGE
from evalstore.store.digests import text_digest
from evalstore.text.language import language_code
from evalstore.text.markup import find_markup, strip_markup

_COMMON = 0.05
_RECORD = "a record with the names of its fields"
_Group = tuple[str, str, str | None]
"""A kind, its column, and for summaries the system."""


def about_text(record: Record, *columns: str) -> Row:
    """What a record says of its texts: their language and, in an export, their originals."""
    language = take(record, LANGUAGE, to_language) if LANGUAGE in record else None
    row: Row = {LANGUAGE: language, "as_stored": "text_digest" in record}
    for column in columns:
        if (name := f"original_{column}") in record:
            row[name] = take(record, name, to_text) or None
    return row


class Texts:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._markup = reading, reading.options.markup or reading.context.markup
        self._language = reading.options.language and language_code(reading.options.language)
        self._all, self._marked = Counter[_Group](), Counter[_Group]()
        self._firsts: dict[_Group, tuple[str, str]] = {}
        self._labelled: set[tuple[str, str]] = set()

    def prepare(self, kind: InputKind, row: Row) -> Iterator[Row]:
        """The row, and a label if its language is given."""
        for column in filter(row.__contains__, kind.prose):
            self._clean(kind, column, row)
        yield row
        if not kind.prose or not (language := row.pop(LANGUAGE, None) or self._language):
            return
        label = {"kind": Labels.name, "label": LANGUAGE, "value": language}
        label |= {"file": row["file"], "line": row["line"]}
        if "id" in row:
            yield label | {"article_id": row["id"]}
        elif (row["topic"], language) not in self._labelled:
            self._labelled.add((row["topic"], language))
            yield label | {"topic": row["topic"]}

    def _clean(self, kind: InputKind, column: str, row: Row) -> None:
        row.setdefault(original := f"original_{column}", None)
        # What an export holds was decided on when it was first stored.
        decided = self._markup == "keep" or (
            row.get("as_stored") and not self._reading.options.markup
        )
        if decided or not (text := row[column]):
            return
        self._all[group := (kind.name, column, row.get("system"))] += 1
        is_record = _is_record(text)
        if found := _RECORD if is_record else find_markup(text):
            self._marked[group] += 1
            self._firsts.setdefault(group, (f"{row['file']}, line {row['line']}", found))
            if self._markup and not is_record:
                row[original], row[column] = text, strip_markup(text)
                row["original_digest"] = text_digest(text)

    def finish(self) -> None:
        """Markup counts as words, so where it is common the user must decide."""
        common = [g for g, count in self._marked.items() if count >= _COMMON * self._all[g]]
        for group in common:
            (kind, column, system), (place, found) = group, self._firsts[group]
            whose = f"{kind} by {quote(system)}" if system else kind
            remedy = "Name a field by a dotted path" if found == _RECORD else "Pass --markup strip"
            if found == _RECORD or not self._markup:
                self._reading.refuse(
                    place,
                    f"the {column} of {self._marked[group]:,} of {self._all[group]:,} {whose} "
                    f"holds {found}, which would count as words. {remedy}, or --markup keep.",
                )
        if count := self._marked.total():
            done = "stripped; the originals are kept" if self._markup else "kept (see --markup)"
            self._reading.notify(f"The markup of {plural(count, 'text')} was {done}.")


def _is_record(text: str) -> bool:
    value = unpacked(text)
    return isinstance(value, dict) or (isinstance(value, list) and dict in map(type, value))
