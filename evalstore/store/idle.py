"""A connection that stays open for a moment, since opening and closing a store take as long as
dozens of queries. It blocks other processes, so it never stays for long."""

import threading
import time

from evalstore.store.connection import Connection

_SECONDS_IDLE = 0.1
_SECONDS_OPEN = 1.0


class Idle:
    """There is one for each file. Its `lock` is held whenever the file is in use."""

    def __init__(self) -> None:
        # DuckDB refuses a reading and a writing connection to one file within one process.
        self.lock = threading.RLock()
        self._connection: Connection | None = None
        self._timer: threading.Timer | None = None

    def take(self, *, to_write: bool = False) -> Connection | None:
        if to_write and self._connection and not self._connection.writes:
            self.close()
        if self._timer:
            self._timer.cancel()
        connection, self._connection = self._connection, None
        return connection

    def keep(self, connection: Connection) -> None:
        self.close()
        if time.monotonic() > connection.since + _SECONDS_OPEN:
            connection.close()
            return
        self._connection, self._timer = connection, threading.Timer(_SECONDS_IDLE, self.close)
        self._timer.daemon = True
        self._timer.start()

    def close(self) -> None:
        with self.lock:
            if connection := self.take():
                connection.close()
