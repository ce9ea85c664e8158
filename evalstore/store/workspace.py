"""The folder beside a store: results that wait to be stored, caches and temporary files."""

import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from evalstore.errors import StoreError


class Workspace:
    def __init__(self, store: Path) -> None:
        self.root = store.with_name(store.name + ".work")
        self.outcomes = self.root / "outcomes"
        self.ratings = self.root / "ratings"

    @property
    def writable(self) -> bool:
        return all(os.access(p, os.W_OK) for p in (self.root.parent, self.root) if p.exists())

    def folder(self, *parts: str) -> Path:
        if not self.writable:
            raise StoreError(
                f"The store cannot be changed, as {self.root.parent} is read-only. Copy it to a "
                "folder that you may write to."
            )
        path = self.root.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def scratch(self, *parts: str) -> Path:
        """A folder for what can be made again: on the store's disk, since /tmp may be in memory."""
        if self.writable:
            return self.folder(*parts)
        path = Path(self._elsewhere.name, *parts)
        path.mkdir(parents=True, exist_ok=True)
        return path

    @cached_property
    def _elsewhere(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

    def cache(self, dataset: str) -> Path:
        return self.scratch("cache") / file_name(dataset)

    def model(self, dataset: str, name: str) -> Path:
        """Where a trained model is kept. Its name comes from the store, so it is only text."""
        return self.scratch("cache", file_name(dataset), "models") / file_name(name)

    def digest(self, path: Path) -> str:
        """The digest of a file or folder, which is read again only when a size or date changes."""
        files = sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        # On Windows, ctime is when the file was made.
        stats = {str(file): file.stat() for file in files}
        state = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats.items()]
        memo = self.scratch("cache", "digests") / file_name(repr(state))
        if not (memo.exists() and memo.stat().st_size):
            whole = hashlib.sha256()
            for file in files:
                with file.open("rb") as stream:
                    whole.update(hashlib.file_digest(stream, "sha256").digest())
            memo.write_text(whole.hexdigest()[:16])
        return memo.read_text()

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """A scratch folder for the length of the block."""
        parent = self.scratch("tmp")
        for leftover in parent.glob("[0-9]*-*"):
            if not psutil.pid_exists(int(leftover.name.partition("-")[0])):
                shutil.rmtree(leftover, ignore_errors=True)
        with tempfile.TemporaryDirectory(
            prefix=f"{os.getpid()}-", dir=parent, ignore_cleanup_errors=True
        ) as path:
            yield Path(path)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder for the block to fill and rename. Unlike a temporary one, others may read it."""
        (path := self.scratch("tmp") / f"{os.getpid()}-{uuid.uuid4().hex}").mkdir()
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def claim(self, store_id: str, notify: Callable[[str], None], *, is_new: bool = False) -> None:
        """Set aside any results and ratings that wait here for another store of the same name.

        A folder that names no store is this one's, unless this one `is_new`.
        """
        owner = self.root / "store-id"
        known = owner.read_text() if owner.exists() else ""
        if known == store_id or not (self.root.exists() and self.writable):
            return
        waiting = [path for path in (self.outcomes, self.ratings) if any(path.glob("[0-9]*"))]
        if waiting and (known or is_new):
            aside = self.folder(f"of-another-store-{uuid.uuid4().hex[:8]}")
            for path in waiting:
                path.rename(aside / path.name)
            notify(f"Results or ratings of an earlier store were moved to {aside}.")
        owner.write_text(store_id)

    def knock(self) -> None:
        """Tell the command that holds the store, if one does, that this one is waiting."""
        with suppress(OSError):
            (self.root / "waiting").touch()

    @property
    def knocked(self) -> bool:
        """Within the last second."""
        with suppress(OSError):
            return abs(time.time() - (self.root / "waiting").stat().st_mtime) < 1
        return False

    @contextmanager
    def turn(self, notify: Callable[[str], None]) -> Iterator[None]:
        """Wait until no other command computes for this store, so that no job is done twice."""
        folder = self.scratch()
        lock, holder = FileLock(folder / "computing.lock"), folder / "computing.pid"
        try:
            lock.acquire(blocking=False)
        except Timeout:
            who = f"PID {holder.read_text()}" if holder.exists() else "just started"
            notify(f"Waiting for another evalstore command ({who}) to finish its jobs.")
            lock.acquire()
        try:
            holder.write_text(str(os.getpid()))
            yield
        finally:
            lock.release()


def file_name(text: str) -> str:
    """A name that is safe on every file system, whatever the text holds."""
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def flush(path: Path) -> None:
    """Return only when the file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
