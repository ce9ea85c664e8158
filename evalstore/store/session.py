"""One transaction on the store, and the reads and writes that it can do for a dataset."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from evalstore.store.queries import Condition, Query, Select, bound, named, quoted
from evalstore.store.tables import Table

if TYPE_CHECKING:
    import pyarrow as pa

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
        other.dataset, other.changed = dataset, self.changed
        return other

    def select(self, source: Source, *columns: str, where: str = "true", **equal: Any) -> Select:
        name = source if isinstance(source, str) else source.name
        return Select(quoted(*columns) or "*", quoted(name), self._picked(where, equal))

    def find(self, source: Source, *columns: str, **equal: Any) -> list[Any]:
        return self.rows(self.select(source, *columns, **equal))

    def first(self, source: Source, column: str = "dataset", **equal: Any) -> Any:
        """A value of any one row, or None if there is no such row."""
        return self.value(self.select(source, column, **equal).then("limit 1"))

    def columns(self, view: str) -> list[str]:
        return list(self.raw.view(view).columns)

    def count(self, source: Source, **equal: Any) -> int:
        return int(self.value(self.select(source, **equal).giving("count(*)")))

    def counts(self, source: Source, by: str, **equal: Any) -> dict[Any, int]:
        """How many rows have each value of a column, in order of the values."""
        query = self.select(source, **equal).giving(f"{quoted(by)}, count(*)")
        return dict(self._run(query.then("group by 1 order by 1"), {}).fetchall())

    def rows(self, query: Query, /, **values: Any) -> list[Any]:
        result = self._run(query, values)
        return named(result.fetchall(), (name for name, *_ in result.description))

    def records(self, query: Query, /, **values: Any) -> list[dict[str, Any]]:
        result = self._run(query, values)
        names = [name for name, *_ in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def column(self, query: Query, /, **values: Any) -> list[Any]:
        return [row[0] for row in self._run(query, values).fetchall()]

    def value(self, query: Query, /, **values: Any) -> Any:
        """The first value of the first row, or None. For a write, the number of rows."""
        return next(iter(self.column(query, **values)), None)

    def table(self, query: Query, /, **values: Any) -> "pa.Table":
        return self._relation(query, values).to_arrow_table()

    @contextmanager
    def batches(
        self, query: Query, size: int, /, **values: Any
    ) -> "Iterator[pa.RecordBatchReader]":
        """Stream a large result. Joins run as written: the left side streams, the right is held."""
        self.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
        with self._one_thread(), self._relation(query, values).to_arrow_reader(size) as reader:
            yield reader
        self.execute("reset disabled_optimizers")

    def execute(self, sql: str, /, **values: Any) -> None:
        """For settings and temporary tables."""
        self._run(sql, values)

    def hold(self, name: str, query: Query) -> None:
        """Keep a query's rows as a temporary table."""
        sql, parameters = self._bound(query, {})
        self.raw.execute(f"create or replace temp table {name} as {sql}", parameters)

    @contextmanager
    def viewing(self, name: str, rows: "pa.Table | pa.RecordBatchReader") -> Iterator[None]:
        """Let statements read `rows` as `name`. A reader can be read only once."""
        import pyarrow as pa

        # Given a reader itself, DuckDB scans it through pyarrow.dataset, which reads far ahead.
        streamed = isinstance(rows, pa.RecordBatchReader)
        self.raw.register(name, rows.__arrow_c_stream__() if streamed else rows)
        yield
        self.raw.unregister(name)

    def insert(
        self,
        table: Table,
        rows: "pa.Table | pa.RecordBatchReader | list[dict[str, Any]] | str",
        /,
        members: list[str] | None = None,
        **constants: Any,
    ) -> int:
        """Append rows, or those of a query, by column name. Returns how many. A stream can name its
        `members`, to spare the others' digests.

        They travel as Arrow, since `executemany` is hundreds of times slower.
        """
        import pyarrow as pa

        if isinstance(rows, list):
            rows = pa.Table.from_pylist(rows, table.arrow).drop_columns(list(constants))
        if not isinstance(rows, str):
            few = isinstance(rows, pa.Table) and rows.nbytes < _FEW_BYTES
            members = members or (_members(table, rows) if isinstance(rows, pa.Table) else None)
            with self.viewing("new_rows", rows), nullcontext() if few else self._one_thread():
                return self._insert(table, "from new_rows", constants, members)
        return self._insert(table, rows, constants, None)

    def update(
        self, table: Table, values: Mapping[str, Any], where: str = "true", **equal: Any
    ) -> int:
        from evalstore.store.statements import update

        self._note(table, equal.get(table.member or ""))
        return self._written(*update(table, values, self._picked(where, equal)))

    def update_from(self, table: Table, source: str, values: Mapping[str, str], on: str) -> None:
        """Set columns to SQL `values` of the rows of `source`, called `new`, that join `on`."""
        self._note(table, None)
        sets = ", ".join(f"{name} = {value}" for name, value in values.items())
        self.execute(
            f"update {table.name} as old set {sets} from {source} as new "
            f"where old.dataset = :dataset and {on}"
        )

    def delete(self, table: Table, where: str = "true", **equal: Any) -> int:
        from evalstore.store.statements import delete

        self._note(table, equal.get(table.member or ""))
        return self._written(*delete(table, self._picked(where, equal)))

    def retire(self, table: Table, where: str = "true", **equal: Any) -> int:
        """Delete rows, keeping each in the table's history if it has one."""
        self.keep_in_history(table, where, **equal)
        return self.delete(table, where, **equal)

    def keep_in_history(self, table: Table, where: str = "true", **equal: Any) -> int:
        from evalstore.store.statements import keep

        if table.history is None:
            return 0
        return self._written(*keep(table, table.history, self._picked(where, equal)))

    def put(self, table: Table, rows: "pa.Table", gone: "pa.Table | None" = None) -> None:
        """Store rows in place of those with the same identity, and retire those in `gone`."""
        import pyarrow as pa

        key, listed = list(table.identity), ", ".join(table.identity)
        keys = pa.concat_tables(some.select(key) for some in (rows, gone) if some is not None)
        member = {table.member: _members(table, keys)} if table.member else {}
        with self.viewing("put_keys", keys):
            self.retire(table, f"({listed}) in (select {listed} from put_keys)", **member)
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
        noted = self.changed[self.dataset, table]
        noted.update([members] if members is None or isinstance(members, str) else members)

    def _written(self, sql: str, values: dict[str, Any]) -> int:
        return int(self.value(sql, **values))

    def _picked(self, where: str, equal: dict[str, Any]) -> Condition:
        """A query may be run by a session on another dataset, so it keeps its own."""
        picked = Condition.of(where, ({"dataset": self.dataset} if self.dataset else {}) | equal)
        return Condition(picked.sql, picked.values | {"dataset": self.dataset})

    def _bound(self, query: Query, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return bound(query, {"dataset": self.dataset} | values)

    def _run(self, query: Query, values: dict[str, Any]) -> Any:
        return self.raw.execute(*self._bound(query, values))

    def _relation(self, query: Query, values: dict[str, Any]) -> Any:
        sql, parameters = self._bound(query, values)
        return self.raw.sql(sql, params=parameters)

    @contextmanager
    def _one_thread(self) -> Iterator[None]:
        """For bulk rows. Each thread would buffer its own share, and none would be faster."""
        if self._threads == 1:
            yield
            return
        self.raw.execute("set threads = 1")
        yield
        self.raw.execute(f"set threads = {self._threads:d}")


def _members(table: Table, rows: "pa.Table") -> list[str] | None:
    if table.member in rows.column_names:
        return list(rows[table.member].unique().to_pylist())
    return None
