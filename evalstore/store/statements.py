"""Queries and writes as SQLAlchemy builds them, compiled for DuckDB's own connection.

That connection runs them, and not an engine, because only it can stream Arrow.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import SQLCompiler

from evalstore.store.table import Table

Query = str | sa.Select[*tuple[Any, ...]]
"""Text names its values as `:name`."""
Statement = Query | sa.Update | sa.Delete | sa.Insert
Condition = sa.ColumnElement[bool]
_DIALECT = DefaultDialect(paramstyle="numeric_dollar", supports_native_boolean=True)


def condition(where: str, equal: Mapping[str, Any]) -> Condition:
    """The SQL `where`, and each column equal to its value, among its values, or NULL for None."""
    parts: list[Any] = [sa.text(f"({where})")]
    for name, value in equal.items():
        if not isinstance(value, list | tuple | set | frozenset):
            parts.append(_column(name) == value)
        elif value:
            parts.append(_column(name).in_(sorted(value)))
        else:
            parts.append(sa.false())
    return sa.and_(*parts)


def select(source: str, columns: Sequence[str], rows: Condition, order_by: str) -> sa.Select[Any]:
    """With no `columns`, all of them."""
    selected = [_column(name) for name in columns] or [sa.literal_column("*")]
    query = sa.select(*selected).select_from(_table(source)).where(rows)
    return query.order_by(sa.text(order_by)) if order_by else query


def count(source: str, rows: Condition) -> sa.Select[Any]:
    return sa.select(sa.func.count()).select_from(_table(source)).where(rows)


def count_by(source: str, name: str, rows: Condition) -> sa.Select[Any, int]:
    column = _column(name)
    query = sa.select(column, sa.func.count()).select_from(_table(source)).where(rows)
    return query.group_by(column).order_by(column)


def update(table: Table, values: Mapping[str, Any], rows: Condition) -> sa.Update:
    return _table(table.name, *values).update().values(values).where(rows)


def delete(table: Table, rows: Condition) -> sa.Delete:
    return _table(table.name).delete().where(rows)


def keep(table: Table, history: Table, rows: Condition) -> sa.Insert:
    """Copy rows to the history, but for those that it has, or that lack a value which it needs."""
    current = _table(table.name, *table.columns)
    earlier = _table(history.name, *history.columns)
    key = (*history.identity, "dataset")
    is_kept = sa.exists().where(*(earlier.c[name] == current.c[name] for name in key))
    needed = [name for name, column in history.columns.items() if not column.nullable]
    new_rows = sa.select(*(current.c[name] for name in history.columns)).where(
        rows, ~is_kept, *(current.c[name].is_not(None) for name in needed)
    )
    return earlier.insert().from_select(list(history.columns), new_rows)


def compiled(statement: Statement, values: Mapping[str, Any]) -> tuple[str, list[Any]]:
    """The SQL as DuckDB takes it, and the values that it names, in order."""
    compiler = _compiled_text(statement) if isinstance(statement, str) else _compile(statement)
    named = {name: value for name, value in values.items() if name in compiler.binds}
    expanded = compiler.construct_expanded_state(named)
    return expanded.statement, list(expanded.positional_parameters)


def quoted(name: str) -> str:
    return _DIALECT.identifier_preparer.quote_identifier(name)


@lru_cache(256)
def _compiled_text(sql: str) -> SQLCompiler:
    return _compile(sa.text(sql))


def _compile(statement: sa.ClauseElement) -> SQLCompiler:
    return SQLCompiler(_DIALECT, statement)


def _table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(sa.quoted_name(name, True), *map(_column, columns))


def _column(name: str) -> sa.ColumnClause[Any]:
    return sa.column(sa.quoted_name(name, True))
