"""One transaction on the store, and the reads and writes that it can do for a dataset."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from evalstore.store.tables import Table

Query = str | sa.Select[Any]
"""SQL names its values as `:name`. `:dataset` is always known."""
Source = Table | str
"""A table, or the name of a view."""
Condition = str | sa.ColumnElement[bool]
_FEW_BYTES = 1 << 20


class Session:
    """Keyword arguments pick rows: `system="a"`, or `system=["a", "b"]` for any of several.

    Only the dataset's rows are ever picked. Each write is noted in `changed`, from which
    `digests.refresh` knows what to compute, so no write may go round these methods.
    """

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.raw: Any = connection.connection.driver_connection
        self.dataset = ""
        """Empty for the rows of all datasets."""
        self.changed = defaultdict[tuple[str, Table], set[str | None]](set)
        """The members that were written to in each dataset's table. None stands for any."""

    def on(self, dataset: str) -> "Session":
        """The same transaction, for another dataset."""
        other = Session(self.connection)
        other.dataset, other.changed = dataset, self.changed
        return other

    def select(
        self, source: Source, *columns: str, where: Condition = "true", **equal: Any
    ) -> sa.Select[Any]:
        picked = [_column(source, name) for name in columns] or [sa.literal_column("*")]
        origin = sa.table(source) if isinstance(source, str) else source
        return sa.select(*picked).select_from(origin).where(self._picked(source, where, equal))

    def find(self, source: Source, *columns: str, **equal: Any) -> list[Any]:
        return self.rows(self.select(source, *columns, **equal))

    def first(self, source: Source, column: str = "dataset", **equal: Any) -> Any:
        """A value of any one row, or None if there is no such row."""
        return self.value(self.select(source, column, **equal).limit(1))

    def count(self, source: Source, **equal: Any) -> int:
        return int(self.value(self.select(source, **equal).with_only_columns(sa.func.count())))

    def counts(self, source: Source, by: str, **equal: Any) -> dict[Any, int]:
        """How many rows have each value of a column, in order of the values."""
        query = self.select(source, by, **equal).add_columns(sa.func.count())
        return dict(self.rows(query.group_by(by).order_by(by)))

    def rows(self, query: Query, /, **values: Any) -> list[Any]:
        # duckdb-engine mixes up two open results, so each is fetched whole.
        return list(self.connection.execute(self._statement(query, values)).all())

    def column(self, query: Query, /, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(query, **values)]

    def value(self, query: Query, /, **values: Any) -> Any:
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
        """For settings and temporary tables."""
        self.connection.execute(self._statement(sql, values)).close()

    def hold(self, name: str, query: Query) -> None:
        """Keep a query's rows as a temporary table."""
        sql, parameters = self._compiled(self._statement(query, {}))
        self.raw.execute(f"create or replace temp table {name} as {sql}", parameters)

    @contextmanager
    def viewing(self, name: str, rows: pa.Table | pa.RecordBatchReader) -> Iterator[None]:
        """Let statements read `rows` as `name`. A reader can be read only once."""
        # Given a reader itself, DuckDB scans it through pyarrow.dataset, which reads far ahead.
        streamed = isinstance(rows, pa.RecordBatchReader)
        self.raw.register(name, rows.__arrow_c_stream__() if streamed else rows)
        yield
        self.raw.unregister(name)

    def insert(
        self,
        table: Table,
        rows: pa.Table | pa.RecordBatchReader | list[dict[str, Any]] | str,
        /,
        members: list[str] | None = None,
        **constants: Any,
    ) -> int:
        """Append rows, or those of a query, by column name. Returns how many. A stream can name its
        `members`, to spare the others' digests.

        They travel as Arrow, since `executemany` is hundreds of times slower.
        """
        if isinstance(rows, list):
            rows = pa.Table.from_pylist(rows, table.arrow).drop_columns(list(constants))
        if not isinstance(rows, str):
            few = isinstance(rows, pa.Table) and rows.nbytes < _FEW_BYTES
            with self.viewing("new_rows", rows), nullcontext() if few else self._one_thread():
                return self._insert(
                    table, "from new_rows", constants, members or _members(table, rows)
                )
        return self._insert(table, rows, constants, None)

    def update(
        self, table: Table, values: Mapping[str, Any], where: Condition = "true", **equal: Any
    ) -> int:
        self._note(table, equal.get(table.member or ""))
        statement = table.update().values(values).where(self._picked(table, where, equal))
        return self._written(statement)

    def update_from(self, table: Table, source: str, values: Mapping[str, str], on: str) -> None:
        """Set columns to SQL `values` of the rows of `source`, called `new`, that join `on`."""
        self._note(table, None)
        sets = ", ".join(f"{name} = {value}" for name, value in values.items())
        self.execute(
            f"update {table.name} as old set {sets} from {source} as new "
            f"where old.dataset = :dataset and {on}"
        )

    def delete(self, table: Table, where: Condition = "true", **equal: Any) -> int:
        self._note(table, equal.get(table.member or ""))
        return self._written(table.delete().where(self._picked(table, where, equal)))

    def retire(self, table: Table, where: Condition = "true", **equal: Any) -> int:
        """Delete rows, keeping each in the table's history if it has one."""
        self.keep_in_history(table, where, **equal)
        return self.delete(table, where, **equal)

    def keep_in_history(self, table: Table, where: Condition = "true", **equal: Any) -> int:
        if (history := table.history) is None:
            return 0
        names = history.c.keys()
        kept = sa.exists().where(
            *(history.c[n] == table.c[n] for n in (*history.identity, "dataset"))
        )
        whole = (table.c[c.name].is_not(None) for c in history.c if not c.nullable)
        rows = self.select(table, *names, where=where, **equal).where(~kept, *whole)
        return self._written(history.insert().from_select(names, rows))

    def put(self, table: Table, rows: pa.Table, gone: pa.Table | None = None) -> None:
        """Store rows in place of those with the same identity, and retire those in `gone`."""
        key, named = list(table.identity), ", ".join(table.identity)
        keys = pa.concat_tables(some.select(key) for some in (rows, gone) if some is not None)
        member = {table.member: _members(table, keys)} if table.member else {}
        with self.viewing("put_keys", keys):
            self.retire(table, f"({named}) in (select {named} from put_keys)", **member)
        self.insert(table, rows)

    def _insert(
        self, table: Table, query: str, constants: dict[str, Any], members: list[str] | None
    ) -> int:
        self._note(table, constants.get(table.member or "", members))
        extra = ", ".join(f":{name} as {name}" for name in ("dataset", *constants))
        sql = f"insert into {table.name} by name select *, {extra} from ({query})"
        return int(self.value(sql, **constants))

    def _note(self, table: Table, members: str | Iterable[str] | None) -> None:
        noted = self.changed[self.dataset, table]
        noted.update([members] if members is None or isinstance(members, str) else members)

    def _written(self, statement: Any) -> int:
        """DuckDB answers a write with its count of rows, which duckdb-engine does not pass on."""
        return int(self.raw.execute(*self._compiled(statement)).fetchone()[0])

    def _picked(self, source: Source, where: Condition, equal: dict[str, Any]) -> Any:
        conditions = [self._statement(f"({where})", {}) if isinstance(where, str) else where]
        for name, value in (({"dataset": self.dataset} if self.dataset else {}) | equal).items():
            several = isinstance(value, list | tuple | set | frozenset)
            column = _column(source, name)
            conditions.append(column.in_(sorted(value)) if several else column == value)
        return sa.and_(*conditions)

    def _statement(self, query: Query, values: dict[str, Any]) -> Any:
        if not isinstance(query, str):
            return query
        known = {"dataset": self.dataset} | values
        used = {name: known[name] for name in re.findall(r"(?<![:\w]):(\w+)", query)}
        return sa.text(query).bindparams(**used)

    def _compiled(self, statement: Any) -> tuple[str, list[Any]]:
        expanded = statement.compile(dialect=self.connection.dialect).construct_expanded_state()
        return expanded.statement, list(expanded.positional_parameters)

    def _relation(self, query: Query, values: dict[str, Any]) -> Any:
        sql, parameters = self._compiled(self._statement(query, values))
        return self.raw.sql(sql, params=parameters)

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """For bulk rows. Each thread would buffer its own share, and none would be faster."""
        (threads,) = self.raw.execute("select current_setting('threads')").fetchone()
        self.raw.execute("set threads = 1")
        yield
        self.raw.execute(f"set threads = {threads:d}")


def _column(source: Source, name: str) -> sa.ColumnClause[Any]:
    return sa.column(name) if isinstance(source, str) else source.c[name]


def _members(table: Table, rows: pa.Table | pa.RecordBatchReader) -> list[str] | None:
    if isinstance(rows, pa.Table) and table.member in rows.column_names:
        return list(rows[table.member].unique().to_pylist())
    return None
