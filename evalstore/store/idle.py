"""A connection that stays open for a moment, since opening and closing a store take as long as
dozens of queries. It blocks other processes, so it never stays for long."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evalstore.store.connection import Connection

_SECONDS_IDLE = 0.1
_SECONDS_OPEN = 5.0


class Idle:
    """There is one for each file. Its `lock` is held whenever the file is in use."""

    def __init__(self) -> None:
        # DuckDB refuses a reading and a writing connection to one file within one process.
        self.lock = threading.RLock()
        self._connection: Connection | None = None
        self._until, self._watched = 0.0, False
        self._in_use: list[Connection] = []

    @property
    def is_open_to_write(self) -> bool:
        """Whether a session that has yet to end has a connection that can write."""
        return any(connection.writes for connection in self._in_use)

    @contextmanager
    def using(self, connection: Connection) -> Iterator[None]:
        self._in_use.append(connection)
        try:
            yield
        finally:
            self._in_use.remove(connection)

    def take(self, *, to_write: bool = False) -> Connection | None:
        if to_write and self._connection and not self._connection.writes:
            self.close()
        connection, self._connection = self._connection, None
        return connection

    def keep(self, connection: Connection) -> None:
        self.close()
        if time.monotonic() > connection.since + _SECONDS_OPEN:
            connection.close()
            return
        self._connection, self._until = connection, time.monotonic() + _SECONDS_IDLE
        if not self._watched:
            self._watched = True
            threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        with self.lock:
            if connection := self.take():
                connection.close()

    def _watch(self) -> None:
        while True:
            time.sleep(max(0, self._until - time.monotonic()))
            with self.lock:
                if not self._connection or time.monotonic() >= self._until:
                    self._watched = False
                    return self.close()
