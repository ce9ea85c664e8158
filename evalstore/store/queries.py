"""Queries as SQL text with named values, and the rows that they give.

Reads are plain text, since importing SQLAlchemy takes longer than printing a board does.
"""

import re
from collections import namedtuple
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

_NAMED = re.compile(r"(?<![:\w]):(\w+)")


@dataclass(frozen=True)
class Condition:
    sql: str
    values: dict[str, Any]

    @classmethod
    def of(cls, where: str, equal: Mapping[str, Any]) -> "Condition":
        """`where`, and each column equal to its value, among its values, or NULL for None."""
        parts, values = [f"({where})"], dict[str, Any]()
        for column, value in equal.items():
            several = isinstance(value, list | tuple | set | frozenset)
            own = sorted(value) if several else [] if value is None else [value]
            marks = {f"picked{len(values) + n}": each for n, each in enumerate(own)}
            values |= marks
            if not marks:
                parts.append("false" if several else f"{quoted(column)} is null")
            else:
                parts.append(f"{quoted(column)} {'in' if several else '='} (:{', :'.join(marks)})")
        return cls(" and ".join(parts), values)


@dataclass(frozen=True)
class Select:
    """A query of one table or view. All of its parts are SQL."""

    columns: str
    source: str
    where: Condition
    ending: str = ""

    @property
    def sql(self) -> str:
        return f"select {self.columns} from {self.source} where {self.where.sql}{self.ending}"

    def giving(self, columns: str) -> "Select":
        return replace(self, columns=columns)

    def distinct(self) -> "Select":
        return self.giving(f"distinct {self.columns}")

    def order_by(self, *terms: str) -> "Select":
        return self.then(f"order by {', '.join(terms)}")

    def then(self, clause: str) -> "Select":
        return replace(self, ending=f"{self.ending} {clause}")


Query = str | Select
"""SQL names its values as `:name`."""


def quoted(*names: str) -> str:
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def bound(query: Query, values: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The SQL as DuckDB takes it, and only those values that it names."""
    if isinstance(query, Select):
        return bound(query.sql, {**values, **query.where.values})
    return _NAMED.sub(r"$\1", query), {name: values[name] for name in _NAMED.findall(query)}


def named(rows: Iterable[tuple[Any, ...]], columns: Iterable[str]) -> list[Any]:
    """The rows, with their values as attributes too."""
    return list(map(_row_type(tuple(columns))._make, rows))


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns, rename=True)
