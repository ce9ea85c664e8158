"""What a table declares for the shared code: its columns, which of them identify a row, where
replaced rows go, and which name an article, a system and so on."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

TEXT, FLAG, INTEGER, BIGINT = "varchar", "boolean", "integer", "bigint"
NUMBER, TIME, BYTES = "double", "timestamp", "blob"
TEXTS, VECTOR, NUMBERS = "varchar[]", "float[]", "double[]"
INPUTS = "struct(dataset varchar, name varchar, digest varchar)[]"
WEIGHTS = "struct(feature varchar, weight double)[]"
NOTES = "struct(code varchar, blanks map(varchar, varchar), english varchar)[]"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    nullable: bool
    names: str | None
    """What its values are the names of: an `article`, a `system`, a `rater` and so on."""
    bulky: bool = False
    """Long texts and lists stay out of joins and sorts. A digest stands in for each."""
    derived: bool = False
    """Whether evalstore fills it in later, so that it is no part of what the user gave."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    identity: tuple[str, ...] = ()
    """The columns that tell a dataset's rows apart. Empty where rows may repeat."""
    history: "Table | None" = None
    """Where a row goes when it is replaced."""
    digest: str | None = None
    """The name under which the digest of its rows is kept."""
    member: str | None = None
    """The column, if any, whose every value has a digest of its own."""
    called: str | None = None
    """What its rows are called in a message."""
    computed: bool = False

    @cached_property
    def arrow(self) -> pa.Schema:
        """Its columns without the dataset."""
        text = pa.string()
        types = {
            TEXT: text,
            FLAG: pa.bool_(),
            INTEGER: pa.int32(),
            BIGINT: pa.int64(),
            NUMBER: pa.float64(),
            TIME: pa.timestamp("us"),
            BYTES: pa.binary(),
            TEXTS: pa.list_(text),
            VECTOR: pa.list_(pa.float32()),
            NUMBERS: pa.list_(pa.float64()),
            INPUTS: pa.list_(pa.struct({"dataset": text, "name": text, "digest": text})),
            WEIGHTS: pa.list_(pa.struct({"feature": text, "weight": pa.float64()})),
            NOTES: pa.list_(
                pa.struct({"code": text, "blanks": pa.map_(text, text), "english": text})
            ),
        }
        return pa.schema({n: types[c.type] for n, c in self.columns.items() if n != "dataset"})

    @property
    def bulky(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.bulky]

    @property
    def derived(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.derived]

    def naming(self, what: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.names == what]
