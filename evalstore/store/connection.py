"""Connections to a DuckDB file, and transactions on them that Ctrl-C can stop."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import psutil

from evalstore.errors import StoreError, UsageError
from evalstore.store.session import Session

_CONFIG = {
    "autoinstall_known_extensions": "false",
    "python_enable_replacements": "false",
    # A file in DuckDB 2.0's own format would not open in 1.4 or 1.5.
    "storage_compatibility_version": "v1.4.0",
}
# On less, every query is short: other threads, to share or to stop it, cost more than they save.
_SMALL_BYTES = 16 << 20


class Connection:
    def __init__(self, path: Path, *, read_only: bool, spill: Path) -> None:
        threads = os.environ.get("EVALSTORE_THREADS")
        if threads and not (threads.isdecimal() and int(threads)):
            raise UsageError("EVALSTORE_THREADS is a number of threads, 1 or more.")
        config: dict[str, Any] = _CONFIG | {"temp_directory": str(spill)}
        config |= {"threads": threads} if threads else {}
        with _reported():
            self._raw = duckdb.connect(path, read_only, config)
            ((self._threads,),) = self._raw.execute("select current_setting('threads')").fetchall()
            self._limit()
        self._path, self._in_use = path, self._threads
        self.writes, self.since = not read_only, time.monotonic()

    def close(self) -> None:
        """What is not committed is undone."""
        self._raw.close()

    @contextmanager
    def transaction(self, *, close: bool = True, more: float = 0) -> Iterator[Session]:
        """Commit if the block ends well. Unless it does and `close` is off, close.

        `more` is how many bytes it may work on, besides the store's own.
        """
        with _reported(), ExitStack() as closing:
            closing.callback(self.close)
            small = self._size() + more < _SMALL_BYTES
            threads = 1 if small else self._threads
            if threads != self._in_use:
                self._raw.execute(f"set threads = {threads:d}")
                self._in_use = threads
            self._raw.begin()
            with _interruptible(None if small else self._raw.interrupt):
                yield Session(self._raw, threads)
            self._raw.commit()
            if not close:
                closing.pop_all()

    def _size(self) -> float:
        with suppress(OSError):
            return self._path.stat().st_size
        return 0

    def _limit(self) -> None:
        """DuckDB caches up to its limit, by default 80% of the machine. Past ours it spills."""
        megabytes = min(704 + 32 * self._threads, psutil.virtual_memory().total >> 21)
        self._raw.execute(f"set memory_limit = '{megabytes:d}MB'")
        # A store may be a stranger's, and its views and macros could name any file or address.
        self._raw.execute("set enable_external_access = false")


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise StoreError(str(error)) from error


@contextmanager
def _interruptible(interrupt: Callable[[], None] | None) -> Iterator[None]:
    """On Ctrl-C or SIGTERM, `interrupt` the running query, for which Python's handler would wait.

    DuckDB turns a KeyboardInterrupt into errors of several kinds, and this turns them back.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def watch() -> None:
        while signals := receiver.recv(16):
            if {signal.SIGINT, signal.SIGTERM} & set(signals):
                stopped.set()
                if interrupt:
                    with suppress(duckdb.Error):
                        interrupt()

    (receiver, sender), stopped = socket.socketpair(), threading.Event()
    sender.setblocking(False)
    previous = signal.set_wakeup_fd(sender.fileno())
    watcher = threading.Thread(target=watch, daemon=True)
    try:
        try:
            if interrupt:
                watcher.start()
            yield
        finally:
            signal.set_wakeup_fd(previous)
            sender.close()
            finish = watcher.join if watcher.ident else watch
            finish()
            receiver.close()
    except Exception as error:
        if stopped.is_set():
            raise KeyboardInterrupt from error
        raise
