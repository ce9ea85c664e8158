"""The columns of checked rows. `file` and `line` say where a user would look for each row."""

import pyarrow as pa

LAYOUTS = ("livedoor", "summeval", "tac")

UNNAMED = "unnamed-"
"""The prefix of systems that are known only by their position within a topic."""


def _schema(*fields: tuple[str, pa.DataType]) -> pa.Schema:
    return pa.schema([*fields, ("file", pa.string()), ("line", pa.int64())])


_TEXT = pa.string()

SCHEMAS: dict[str, pa.Schema] = {
    "articles": _schema(
        ("id", _TEXT),
        ("title", _TEXT),
        ("body", _TEXT),
        ("category", _TEXT),
        ("published_at", pa.timestamp("us")),
        ("split", _TEXT),
        ("topic", _TEXT),
    ),
    "summaries": _schema(("topic", _TEXT), ("system", _TEXT), ("text", _TEXT)),
    "references": _schema(("topic", _TEXT), ("text", _TEXT)),
    "judgments": _schema(
        ("topic", _TEXT),
        ("system", _TEXT),
        ("criterion", _TEXT),
        ("rater", _TEXT),
        ("value", pa.float64()),
        ("text_digest", _TEXT),
        ("superseded", pa.bool_()),
    ),
    "scores": _schema(
        ("topic", _TEXT),
        ("system", _TEXT),
        ("scorer", _TEXT),
        ("value", pa.float64()),
        ("text_digest", _TEXT),
        ("lower_is_better", pa.bool_()),
    ),
    "similarities": _schema(
        ("a", _TEXT),
        ("b", _TEXT),
        ("rater", _TEXT),
        ("value", pa.float64()),
        ("chosen", _TEXT),
        ("pool", _TEXT),
        ("text_digest", _TEXT),
        ("superseded", pa.bool_()),
    ),
    "vectors": _schema(("id", _TEXT), ("vector", pa.list_(pa.float32()))),
}
