"""One transaction on the store, and the reads and writes that it can do for a dataset."""

from collections import defaultdict, namedtuple
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from evalstore.store import statements
from evalstore.store.statements import Condition, Query, Statement
from evalstore.store.table import Table

Source = Table | str
"""A table, or the name of a view."""
_FEW_BYTES = 1 << 20


class Session:
    """Keyword arguments pick rows: `system="a"`, or `system=["a", "b"]` for any of several.

    Only the dataset's rows are ever picked, and SQL can always name `:dataset`. Each write is noted
    in `changed`, from which `digests.refresh` knows what to compute, so no write may go round these
    methods.
    """

    def __init__(self, raw: Any, threads: int) -> None:
        self._threads = threads
        self.raw = raw
        """DuckDB's own connection."""
        self.dataset = ""
        """Empty for the rows of all datasets."""
        self.changed = defaultdict[tuple[str, Table], set[str | None]](set)
        """The members that were written to in each dataset's table. None stands for any."""

    def on(self, dataset: str) -> "Session":
        """The same transaction, for another dataset."""
        other = Session(self.raw, self._threads)
        other.dataset = dataset
        other.changed = self.changed
        return other

    # Reading rows that keywords pick

    def select(
        self, source: Source, *columns: str, where: str = "true", order_by: str = "", **equal: Any
    ) -> sa.Select[Any]:
        """A query, for the methods below. `where` and `order_by` are SQL."""
        return statements.select(_name(source), columns, self._picked(where, equal), order_by)

    def find(self, source: Source, *columns: str, **equal: Any) -> list[Any]:
        return self.rows(self.select(source, *columns, **equal))

    def first(self, source: Source, column: str = "dataset", **equal: Any) -> Any:
        """A value of any one row, or None if there is no such row."""
        return self.value(self.select(source, column, **equal).limit(1))

    def count(self, source: Source, where: str = "true", **equal: Any) -> int:
        return int(self.value(statements.count(_name(source), self._picked(where, equal))))

    def counts(self, source: Source, by: str, where: str = "true", **equal: Any) -> dict[Any, int]:
        """How many rows have each value of a column, in order of the values."""
        query = statements.count_by(_name(source), by, self._picked(where, equal))
        return dict(self._run(query, {}).fetchall())

    def columns(self, view: str) -> list[str]:
        return list(self.raw.view(view).columns)

    # Running a query

    def rows(self, query: Query, /, **values: Any) -> list[Any]:
        """Named tuples."""
        result = self._run(query, values)
        row_type = _row_type(tuple(name for name, *_ in result.description))
        return [row_type._make(row) for row in result.fetchall()]

    def records(self, query: Query, /, **values: Any) -> list[dict[str, Any]]:
        result = self._run(query, values)
        names = [name for name, *_ in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, query: Statement, /, **values: Any) -> list[Any]:
        return [row[0] for row in self._run(query, values).fetchall()]

    def value(self, query: Statement, /, **values: Any) -> Any:
        """The first value of the first row, or None. For a write, the number of rows."""
        return next(iter(self.column(query, **values)), None)

    def table(self, query: Query, /, **values: Any) -> pa.Table:
        return self._relation(query, values).to_arrow_table()

    @contextmanager
    def batches(self, query: Query, size: int, /, **values: Any) -> Iterator[pa.RecordBatchReader]:
        """Stream a large result. Joins run as written: the left side streams, the right is held."""
        self.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
        with self._one_thread(), self._relation(query, values).to_arrow_reader(size) as reader:
            yield reader
        self.execute("reset disabled_optimizers")

    def execute(self, sql: str, /, **values: Any) -> None:
        """Run a statement on settings or temporary tables."""
        self._run(sql, values)

    def hold(self, name: str, query: Query, /, **values: Any) -> None:
        """Keep a query's rows as a temporary table."""
        sql, parameters = self._compiled(query, values)
        self.raw.execute(f"create or replace temp table {name} as {sql}", parameters)

    @contextmanager
    def viewing(self, name: str, rows: pa.Table | pa.RecordBatchReader) -> Iterator[None]:
        """Let statements read `rows` as `name`. A reader can be read only once."""
        if isinstance(rows, pa.RecordBatchReader):
            # Given the reader itself, DuckDB would scan it through pyarrow.dataset, far ahead.
            self.raw.register(name, rows.__arrow_c_stream__())
        else:
            self.raw.register(name, rows)
        yield
        self.raw.unregister(name)

    # Writing

    def insert(
        self,
        table: Table,
        rows: pa.Table | pa.RecordBatchReader | list[dict[str, Any]] | str,
        /,
        members: list[str] | None = None,
        **constants: Any,
    ) -> int:
        """Append rows, or those of a query, by column name. Returns how many.

        A stream can name its `members`, to spare the others' digests. Rows travel as Arrow, since
        `executemany` is hundreds of times slower.
        """
        if isinstance(rows, str):
            return self._insert(table, rows, constants, None)
        if isinstance(rows, list):
            rows = pa.Table.from_pylist(rows, table.arrow).drop_columns(list(constants))
        are_few = False
        if isinstance(rows, pa.Table):
            are_few = rows.nbytes < _FEW_BYTES
            members = members or _members(table, rows)
        with self.viewing("new_rows", rows), nullcontext() if are_few else self._one_thread():
            return self._insert(table, "from new_rows", constants, members)

    def update(
        self, table: Table, values: Mapping[str, Any], where: str = "true", **equal: Any
    ) -> int:
        self._note(table, equal.get(table.member or ""))
        return int(self.value(statements.update(table, values, self._picked(where, equal))))

    def update_from(self, table: Table, source: str, values: Mapping[str, str], on: str) -> None:
        """Set columns to SQL `values` of the rows of `source`, called `new`, that join `on`."""
        self._note(table, None)
        assignments = ", ".join(f"{name} = {value}" for name, value in values.items())
        self.execute(
            f"update {table.name} as old set {assignments} from {source} as new "
            f"where old.dataset = :dataset and {on}"
        )

    def delete(self, table: Table, where: str = "true", **equal: Any) -> int:
        self._note(table, equal.get(table.member or ""))
        return int(self.value(statements.delete(table, self._picked(where, equal))))

    def retire(self, table: Table, where: str = "true", **equal: Any) -> int:
        """Delete rows, keeping each in the table's history if it has one."""
        self.keep_in_history(table, where, **equal)
        return self.delete(table, where, **equal)

    def keep_in_history(self, table: Table, where: str = "true", **equal: Any) -> int:
        if table.history is None:
            return 0
        return int(self.value(statements.keep(table, table.history, self._picked(where, equal))))

    def put(self, table: Table, rows: pa.Table, gone: pa.Table | None = None) -> None:
        """Store rows in place of those with the same identity, and retire those in `gone`."""
        keys = rows.select(table.identity)
        if gone is not None:
            keys = pa.concat_tables([keys, gone.select(table.identity)])
        members = {table.member: _members(table, keys)} if table.member else {}
        identity = ", ".join(table.identity)
        with self.viewing("put_keys", keys):
            self.retire(table, f"({identity}) in (select {identity} from put_keys)", **members)
        self.insert(table, rows)

    def undo(self) -> None:
        """Take back all of the transaction's writes."""
        self.raw.rollback()
        self.raw.begin()
        self.changed.clear()

    def _insert(
        self, table: Table, query: str, constants: dict[str, Any], members: list[str] | None
    ) -> int:
        self._note(table, constants.get(table.member or "", members))
        extra = ", ".join(f":{name} as {name}" for name in ("dataset", *constants))
        sql = f"insert into {table.name} by name select *, {extra} from ({query})"
        return int(self.value(sql, **constants))

    def _note(self, table: Table, members: str | Iterable[str] | None) -> None:
        changed = self.changed[self.dataset, table]
        if members is None or isinstance(members, str):
            changed.add(members)
        else:
            changed.update(members)

    def _picked(self, where: str, equal: dict[str, Any]) -> Condition:
        if self.dataset:
            equal = {"dataset": self.dataset} | equal
        return statements.condition(where, equal)

    def _compiled(self, statement: Statement, values: dict[str, Any]) -> tuple[str, list[Any]]:
        return statements.compiled(statement, {"dataset": self.dataset} | values)

    def _run(self, statement: Statement, values: dict[str, Any]) -> Any:
        return self.raw.execute(*self._compiled(statement, values))

    def _relation(self, query: Query, values: dict[str, Any]) -> Any:
        sql, parameters = self._compiled(query, values)
        return self.raw.sql(sql, params=parameters)

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """Use one thread for bulk rows. Each would buffer its own share, and none be faster."""
        if self._threads == 1:
            yield
            return
        self.raw.execute("set threads = 1")
        yield
        self.raw.execute(f"set threads = {self._threads:d}")


def _name(source: Source) -> str:
    return source if isinstance(source, str) else source.name


def _members(table: Table, rows: pa.Table) -> list[str] | None:
    if table.member in rows.column_names:
        return list(rows[table.member].unique().to_pylist())
    return None


@cache
def _row_type(columns: tuple[str, ...]) -> Any:
    return namedtuple("Row", columns, rename=True)
