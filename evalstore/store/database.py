"""Opening a store: creating and upgrading it, and waiting while another process holds it.

Any process that has the file open blocks a writer, so every session is kept short.
"""

import math
import os
import random
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from filelock import FileLock

from evalstore.errors import StoreBusyError, StoreError, UsageError
from evalstore.store import digests, schema
from evalstore.store.connection import Connection
from evalstore.store.idle import Idle
from evalstore.store.session import Session
from evalstore.store.workspace import Workspace

T = TypeVar("T")
_IDLE: dict[Path, Idle] = defaultdict(Idle)


class Database:
    def __init__(self, path: Path, *, wait: float, notify: Callable[[str], None]) -> None:
        self.name = str(path)
        self.path = path.expanduser().resolve()
        if "?" in str(self.path):
            # DuckDB takes it for the start of a URL's query, and misnames the file's log.
            raise UsageError(f'DuckDB cannot write {self.path}, for the "?" in it. Rename that.')
        self.wait = wait
        self.notify = notify
        self.workspace = Workspace(self.path)
        self.committing: Callable[[], None] = lambda: None
        """Called when a `change` is past stopping, so that no interruption is blamed for it."""
        self._open_blocks: list[bool] = []
        """What each `lingering` block allows, of all threads."""

    @contextmanager
    def lingering(self, *, allowed: bool = True) -> Iterator[None]:
        """Within the block, sessions that follow each other closely share a connection, unless
        another command is waiting for the file. If that is not `allowed`, none stays open."""
        self._open_blocks.append(allowed)
        if not allowed:
            _IDLE[self.path].close()
        try:
            yield
        finally:
            self._open_blocks.remove(allowed)
            if not self._lingers:
                _IDLE[self.path].close()

    @property
    def _lingers(self) -> bool:
        return set(self._open_blocks) == {True}

    def exists(self) -> bool:
        return self.path.exists()

    @contextmanager
    def reading(self, dataset: str = "", *, wait: float | None = None) -> Iterator[Session]:
        with self._current(read_only=True, wait=wait) as session:
            yield session.on(dataset)

    @contextmanager
    def writing(self, dataset: str = "", *, wait: float | None = None) -> Iterator[Session]:
        with self._current(read_only=False, wait=wait) as session:
            yield session.on(dataset)
            digests.refresh(session)

    def check_usable(self) -> None:
        """Refuse a path that neither is a store nor can become one, before any long work."""
        if self.exists():
            with self.reading():
                return
        if not self.path.parent.is_dir():
            raise StoreError(f"Cannot create {self.name}: its folder does not exist.")

    def change(self, write: Callable[[Session], T], *, keep: bool = True, size: int = 0) -> T:
        """Run `write`, of `size` bytes, in one transaction. A new store takes its place only if
        that ends well."""
        if not self.exists():
            self.workspace.folder()
            with self.workspace.temporary() as folder:
                draft = folder / "draft.duckdb"
                connection = Connection(draft, read_only=False, spill=folder / "spill")
                with connection.transaction(more=size) as session:
                    schema.bring_up_to_date(session, None, self.workspace.root)
                    result = write(session)
                    digests.refresh(session)
                    store_id = schema.store_id(session)
                # Closing moves the log into the file. A full disk can stop that without an error.
                if draft.with_name("draft.duckdb.wal").exists():
                    raise StoreError(f"Cannot finish writing {self.name}. Is the disk full?")
                if not keep or self._adopt(draft, store_id):
                    return result
        with self._current(read_only=False, wait=None, more=size) as session:
            result = write(session)
            if keep:
                digests.refresh(session)
                self.committing()
            else:
                session.undo()
        return result

    def query(self, sql: str, parameters: list[Any]) -> pa.Table:
        """Run a user's query, which can change neither the store nor any other file."""
        with self._current(read_only=True, wait=None, alone=True, more=math.inf) as session:
            session.execute("reset memory_limit")
            session.execute("set lock_configuration = true")
            # DuckDB takes no NumPy scalar, which is what a data frame's cell is.
            plain = [p.item() if getattr(p, "shape", None) == () else p for p in parameters]
            return session.raw.sql(_only_query(session, sql), params=plain).to_arrow_table()

    def _adopt(self, draft: Path, store_id: str) -> bool:
        """False if another command has made the store in the meantime."""
        with FileLock(self.workspace.root / "creating.lock"):
            if self.exists():
                return False
            # What a deleted store of this name left behind must not flow into the new one.
            self.path.with_name(self.path.name + ".wal").unlink(missing_ok=True)
            self.workspace.claim(store_id, self.notify, is_new=True)
            self.committing()
            draft.rename(self.path)
        return True

    @contextmanager
    def _current(
        self, *, read_only: bool, wait: float | None, alone: bool = False, more: float = 0
    ) -> Iterator[Session]:
        if not self.exists():
            raise StoreError(
                f"There is no store at {self.name}. Start one with `evalstore ingest`, try "
                "`evalstore demo`, or name another with --db."
            )
        linger = self._lingers and not alone and not self.workspace.knocked
        with (idle := _IDLE[self.path]).lock:
            if not linger:
                idle.close()
            elif connection := idle.take(to_write=not read_only):
                # Nobody can have written to the file since it was checked.
                with (
                    idle.using(connection),
                    connection.transaction(close=False, more=more) as session,
                ):
                    yield session
                idle.keep(connection)
                return
            # A session within another must open the file in the same way.
            if idle.is_open_to_write and not alone:
                read_only = False
            while True:
                connection = self._connect(read_only, wait)
                with (
                    idle.using(connection),
                    connection.transaction(close=not linger, more=more) as session,
                ):
                    found = self._checked_format(session)
                    if current := found == schema.FORMAT and schema.views_are_current(session):
                        self.workspace.claim(schema.store_id(session), self.notify)
                        yield session
                if current:
                    return idle.keep(connection) if linger else None
                connection.close()
                if found < schema.FORMAT:
                    self._back_up(found)
                with self._connect(False, wait).transaction() as session:
                    # Another command may have done it in the meantime.
                    found = self._checked_format(session)
                    schema.bring_up_to_date(session, found, self.workspace.root)

    def _checked_format(self, session: Session) -> int:
        found = schema.stored_format(session)
        if found is None:
            raise StoreError(f"{self.name} is not an evalstore store. Name another file with --db.")
        if found > schema.FORMAT:
            raise StoreError(
                f"{self.name} has format {found}, from a newer evalstore; this one reads formats "
                f"up to {schema.FORMAT}. Upgrade evalstore. The store was not changed."
            )
        return found

    def _back_up(self, version: int) -> None:
        """Copy the store while disconnected: closing any handle on it would drop our lock."""
        self.workspace.folder()
        backup = f"{self.path}.format{version}.backup"
        for suffix in ("", ".wal"):
            Path(backup + suffix).unlink(missing_ok=True)
            if Path(f"{self.path}{suffix}").exists():
                shutil.copy2(f"{self.path}{suffix}", backup + suffix)
        self.notify(f"Upgrading {self.name} to format {schema.FORMAT}. Its backup is {backup}.")

    def _connect(self, read_only: bool, wait: float | None) -> Connection:
        wait = self.wait if wait is None else wait
        # DuckDB makes this folder only when it has to spill, and only its last level.
        parent = self.workspace.root / "tmp"
        if not read_only:
            self.workspace.folder("tmp")
        elif self.workspace.root.exists() or not self.workspace.writable:
            parent = self.workspace.scratch("tmp")
        spill = parent / f"{os.getpid()}-spill"
        started, told = time.monotonic(), False
        while True:
            try:
                return Connection(self.path, read_only=read_only, spill=spill)
            except StoreError as error:
                holder = self._holder(str(error))
            self.workspace.knock()
            waited = time.monotonic() - started
            if waited >= wait:
                raise StoreBusyError(
                    f"{self.name} is held by {holder}. Close that connection and run the command "
                    "again; results that were computed are kept. --wait sets how long to wait."
                )
            if waited > 1 and not told:
                told = True
                self.notify(f"Waiting up to {wait:g} s for {self.name}, held by {holder}.")
            time.sleep(random.uniform(0.02, 0.2))

    def _holder(self, message: str) -> str:
        """Who has the file open, from DuckDB's error. Any other failure to open it is final."""
        if "different configuration" in message:
            raise StoreBusyError(
                f"{self.name} is held by another DuckDB connection of this process "
                f"(PID {os.getpid()}). Close it first, or query through Store.sql."
            )
        if match := re.search(r"(?:held in|already open in)\s+(.*?\(PID \d+\))", message, re.S):
            return match[1]
        if "Could not set lock" in message:
            return "another process"
        raise StoreError(f"Cannot open {self.name} as an evalstore store. {message}")


def _only_query(session: Session, sql: str) -> str:
    """Even without external access, COPY may write to the store's own path: so only queries run."""
    kinds = [statement.type.name for statement in session.raw.extract_statements(sql)]
    if kinds == ["SELECT"]:
        return sql
    if kinds == ["MULTI"]:  # A statement that holds a PIVOT. Only a query parses as a subquery.
        return f"from ({sql.strip().rstrip(';')}\n)"
    raise UsageError(
        "sql runs one query that reads, such as SELECT or DESCRIBE. To change the store use "
        "ingest or remove; to write a file use export."
    )
