"""An article's category, which may be a list of tags."""

from evalstore.formats.reading.cells import Record, take, to_key, to_label
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.problems import AmbiguousError, Reading, Row
from evalstore.formats.reading.table import FileTable


def categories_of(record: Record, table: FileTable, reading: Reading) -> Row:
    """Its `tags`, and its `category` if it has just one. Nothing, if the record does not say."""
    exported = "text_digest" in record
    # An export has both columns, and its category is empty where there are several tags.
    several = exported and _has_several(record.get("tags")) and not record.get("category")
    column = "tags" if several or "category" not in table.columns else "category"
    if column not in record:
        return {}

    def to_tags(cell: object) -> list[str | None]:
        items, options = unpacked(cell), reading.options
        listed = isinstance(items, list)
        if exported:
            return list(map(to_key, items if listed else [cell]))
        parts = items if listed else _split(to_key(cell) or "", options.separator, column)
        return [to_label(part, options.missing, listed or table.typed) for part in parts]

    tags = sorted(set(filter(None, take(record, column, to_tags))))
    for tag in tags:
        reading.check_spelling("category", tag)
    return {"tags": tags or None, "category": tags[0] if len(tags) == 1 else None}


def _has_several(cell: object) -> bool:
    return isinstance(tags := unpacked(cell), list) and len(tags) > 1


def _split(text: str, separator: str | None, column: str) -> list[str]:
    if separator:
        return [text] if separator == "none" else text.split(separator)
    for mark in "|;,":
        # A category's name may well hold a comma, but then a space follows it.
        if mark in text and (mark != "," or column == "tags" or ", " not in text):
            raise AmbiguousError(
                f"may be several tags. Pass --separator '{mark}' if so, or else --separator none."
            )
    return [text]
