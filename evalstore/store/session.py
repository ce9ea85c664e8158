"""One transaction on a DuckDB database: SQL with bound values, and Arrow for bulk rows."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from evalstore.errors import StoreError

CONFIG = {
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    # A file in DuckDB 2.0's own format would not open in 1.4 or 1.5.
    "storage_compatibility_version": "v1.4.0",
    # DuckDB caches up to its limit, by default 80% of the machine. Past ours it spills to disk.
    "memory_limit": "768MB",
}


class Session:
    """Statements name their values as `:name`; those in `bound` are known to all of them."""

    def __init__(self, connection: sa.Connection, **bound: Any) -> None:
        self.connection = connection
        self.raw: Any = connection.connection.driver_connection
        self.bound = bound

    def on(self, dataset: str) -> "Session":
        """The same transaction, with `:dataset` bound."""
        return Session(self.connection, dataset=dataset)

    @property
    def dataset(self) -> str:
        return str(self.bound["dataset"])

    def rows(self, sql: str, /, **values: Any) -> list[Any]:
        # duckdb-engine mixes up two open results, so each is fetched whole.
        return list(self.connection.execute(sa.text(sql), self.bound | values).all())

    def column(self, sql: str, /, **values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, **values)]

    def value(self, sql: str, /, **values: Any) -> Any:
        """The first value of the first row, or None. For a write, the number of rows."""
        return next(iter(self.column(sql, **values)), None)

    def execute(self, sql: str, /, **values: Any) -> None:
        self.connection.execute(sa.text(sql), self.bound | values).close()

    def table(self, sql: str, /, **values: Any) -> pa.Table:
        return self._relation(sql, values).to_arrow_table()

    @contextmanager
    def batches(self, sql: str, size: int, /, **values: Any) -> Iterator[pa.RecordBatchReader]:
        """Stream a large result. Joins run as written: the left side streams, the right is held."""
        self.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
        with self._relation(sql, values).to_arrow_reader(size) as reader:
            yield reader
        self.execute("reset disabled_optimizers")

    @contextmanager
    def viewing(self, name: str, rows: pa.Table | pa.RecordBatchReader) -> Iterator[None]:
        """Let statements read `rows` as `name`. A reader can be read only once."""
        # Given a reader itself, DuckDB scans it through pyarrow.dataset, which reads far ahead.
        streamed = isinstance(rows, pa.RecordBatchReader)
        self.raw.register(name, rows.__arrow_c_stream__() if streamed else rows)
        yield
        self.raw.unregister(name)

    def insert(self, table: str, rows: pa.Table | pa.RecordBatchReader, **constants: Any) -> None:
        """Append `rows` by column name, each with the dataset and the given constant columns."""
        extra = ", ".join(f":{name} as {name}" for name in self.bound | constants)
        with self.viewing("new_rows", rows):
            self.execute(
                f"insert into {table} by name select *, {extra} from new_rows", **constants
            )

    def _relation(self, sql: str, values: dict[str, Any]) -> Any:
        compiled = sa.text(sql).compile(dialect=self.connection.dialect)
        known = self.bound | values
        return self.raw.sql(compiled.string, params=[known[n] for n in compiled.positiontup or ()])


def connect(path: Path | None, *, read_only: bool, spill: Path, **config: str) -> sa.Connection:
    """Connect to the file, or with no path to a new database in memory."""
    engine = sa.create_engine(
        sa.URL.create("duckdb", database=str(path or ":memory:")),
        poolclass=sa.NullPool,
        connect_args={
            "read_only": read_only,
            "config": CONFIG | {"temp_directory": str(spill)} | config,
        },
    )
    return engine.connect()


@contextmanager
def transaction(connection: sa.Connection) -> Iterator[Session]:
    """Commit if the block ends well, and close the connection in any case."""
    try:
        with connection, connection.begin():
            session = Session(connection)
            with _interruptible(session.raw.interrupt):
                yield session
    except (sa.exc.DBAPIError, duckdb.Error) as error:
        raise StoreError(reason(error)) from error


def reason(error: BaseException) -> str:
    """DuckDB's own words, without SQLAlchemy's echo of the statement and its values."""
    return str(getattr(error, "orig", error))


@contextmanager
def _interruptible(interrupt: Callable[[], None]) -> Iterator[None]:
    """Stop the running query on Ctrl-C. Python's own handler would wait for it to end."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def watch() -> None:
        while signals := receiver.recv(16):
            if signal.SIGINT in signals:
                with suppress(duckdb.Error):
                    interrupt()

    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    previous = signal.set_wakeup_fd(sender.fileno())
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        sender.close()
        watcher.join()
        receiver.close()
