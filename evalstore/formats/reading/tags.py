"""An article's category, which may be a list of tags."""

from evalstore.formats.reading.cells import Record, take, to_key, to_label
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import AmbiguousError, Reading, Row
from evalstore.formats.reading.table import FileTable


def categories_of(record: Record, table: FileTable, reading: Reading) -> Row:
    """Its `tags`, and its `category` if it has just one. Nothing, if the record does not say."""
    options, exported = reading.options, "text_digest" in record

    def to_tags(cell: object) -> list[str | None]:
        if isinstance(items := unpacked(cell), list):
            return [
                to_label(item, options.missing, typed=True) if not exported else to_key(item)
                for item in items
            ]
        if exported or not (text := to_key(cell)):
            return [to_key(cell)]
        mark = options.separator or _likely_separator(text, column)
        if mark and not options.separator:
            raise AmbiguousError(
                f"may be several tags. Pass --separator '{mark}' if so, or else --separator none."
            )
        parts = text.split(mark) if mark and mark != "none" else [text]
        return [to_label(part, options.missing, table.typed) for part in parts]

    # An export has both columns, and its category is empty where there are several tags.
    by_tags = "category" not in table.columns or (
        exported and _has_several(record.get("tags")) and not record.get("category")
    )
    if (column := "tags" if by_tags else "category") not in record:
        return {}
    tags = sorted({tag for tag in take(record, column, to_tags) if tag})
    for tag in tags:
        reading.check_spelling("category", tag)
    return {"tags": tags or None, "category": tags[0] if len(tags) == 1 else None}


def _has_several(cell: object) -> bool:
    return isinstance(tags := unpacked(cell), list) and len(tags) > 1


def _likely_separator(text: str, column: str) -> str | None:
    """A category's name may well hold a comma, but then a space follows it."""
    for mark in "|;,":
        if mark in text and (mark != "," or column == "tags" or ", " not in text):
            return mark
    return None
