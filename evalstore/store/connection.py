"""Connections to a DuckDB file, and transactions on them that Ctrl-C can stop."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import duckdb
import sqlalchemy as sa

from evalstore.errors import StoreError, UsageError
from evalstore.store.session import Session

_CONFIG = {
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    # A file in DuckDB 2.0's own format would not open in 1.4 or 1.5.
    "storage_compatibility_version": "v1.4.0",
}


def connect(path: Path, *, read_only: bool, spill: Path) -> sa.Connection:
    connection = _engine(path, read_only, spill, os.environ.get("EVALSTORE_THREADS")).connect()
    connection.info["writes"] = not read_only
    return connection


@lru_cache(16)
def _engine(path: Path, read_only: bool, spill: Path, threads: str | None) -> sa.Engine:
    if threads and not (threads.isdecimal() and int(threads)):
        raise UsageError("EVALSTORE_THREADS is a number of threads, 1 or more.")
    config = _CONFIG | {"temp_directory": str(spill)} | ({"threads": threads} if threads else {})
    return sa.create_engine(
        sa.URL.create("duckdb", database=str(path)),
        poolclass=sa.NullPool,
        connect_args={"read_only": read_only, "config": config},
    )


@contextmanager
def transaction(connection: sa.Connection, *, close: bool = True) -> Iterator[Session]:
    """Commit if the block ends well. Unless it does and `close` is off, close the connection."""
    try:
        with ExitStack() as closing:
            closing.callback(connection.close)
            with connection.begin():
                session = Session(connection)
                if not connection.info.get("limited"):
                    _limit(session)
                    connection.info["limited"] = True
                with _interruptible(session.raw.interrupt):
                    yield session
            if not close:
                closing.pop_all()
    except (sa.exc.DBAPIError, duckdb.Error) as error:
        raise StoreError(reason(error)) from error


def _limit(session: Session) -> None:
    """DuckDB caches up to its limit, by default 80% of the machine. Past ours it spills to disk."""
    import psutil

    (threads,) = session.raw.execute("select current_setting('threads')").fetchone()
    megabytes = min(704 + 32 * threads, psutil.virtual_memory().total >> 21)
    session.raw.execute(f"set memory_limit = '{megabytes:d}MB'")
    # A store may be a stranger's, and its views and macros could name any file or address.
    session.raw.execute("set enable_external_access = false")


def reason(error: BaseException) -> str:
    """DuckDB's own words, without SQLAlchemy's echo of the statement and its values."""
    return str(getattr(error, "orig", error))


@contextmanager
def _interruptible(interrupt: Callable[[], None]) -> Iterator[None]:
    """Stop the running query on Ctrl-C or SIGTERM. Python's handler would wait for it to end."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def watch() -> None:
        while signals := receiver.recv(16):
            if {signal.SIGINT, signal.SIGTERM} & set(signals):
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
