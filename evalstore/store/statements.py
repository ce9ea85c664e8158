"""The statements that change a table's rows, as SQLAlchemy builds them."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from evalstore.store.queries import Condition
from evalstore.store.tables import Table

Statement = tuple[str, dict[str, Any]]
"""SQL, and the values that it names."""


def update(table: Table, values: Mapping[str, Any], where: Condition) -> Statement:
    new: dict[str, Any] = {name: sa.bindparam(f"new_{name}", v) for name, v in values.items()}
    return _compiled(_core(table).update().values(new), where)


def delete(table: Table, where: Condition) -> Statement:
    return _compiled(_core(table).delete(), where)


def keep(table: Table, history: Table, where: Condition) -> Statement:
    """Copy rows to the history, but for those that it has, or that lack a value which it needs."""
    old, kept = _core(table), _core(history)
    known = sa.exists().where(*(kept.c[n] == old.c[n] for n in (*history.identity, "dataset")))
    whole = (old.c[c.name].is_not(None) for c in history.columns.values() if not c.nullable)
    rows = sa.select(*(old.c[name] for name in history.columns)).where(~known, *whole)
    sql, values = _compiled(rows, where)
    return f"insert into {history.name} by name {sql}", values


@cache
def _core(table: Table) -> sa.TableClause:
    return sa.table(table.name, *(sa.column(sa.quoted_name(n, True)) for n in table.columns))


def _compiled(statement: Any, where: Condition) -> Statement:
    compiled = statement.where(sa.literal_column(where.sql)).compile()
    return str(compiled), compiled.params | where.values
