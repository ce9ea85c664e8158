"""A job is one thing to compute, and its outcome is what came of it. A run records the two."""

import errno
import functools
import hashlib
import platform
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Generic, TypeVar

import pyarrow as pa

import evalstore
from evalstore.errors import EvalstoreError, TooLittleDataError
from evalstore.store.reader import Input
from evalstore.store.spool import Clears, to_json
from evalstore.store.states import State

T = TypeVar("T")
_LIBRARIES = ("duckdb", "scikit-learn", "scipy")


@dataclass
class Outcome:
    rows: dict[str, pa.Table] = field(default_factory=dict)
    """By the name of their table. They take the place of stored rows with the same identity."""
    details: dict[str, Any] = field(default_factory=dict)
    note: str | None = None
    state: State = State.DONE
    seconds: float = 0.0


@dataclass
class Job:
    dataset: str
    kind: str
    name: str
    method: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: set[Input] = field(default_factory=set)
    """Filled in by the readers of its inputs."""
    owes: dict[str, pa.Table] = field(default_factory=dict)
    """Rows to store if it gives none for their table, so that a failure shows where it belongs."""
    clears: Clears = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    """Where it writes, as Arrow, the rows that are too many to return."""
    scratch: Path | None = None
    """An input file that can go when it ends."""
    libraries: tuple[str, ...] = _LIBRARIES
    """Those whose versions its run records, besides evalstore, Python and NumPy."""
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))

    @property
    def signature(self) -> str:
        """Short enough to paste into a paper. Equal signatures mean equal results."""
        parts = [f"{key}:{value}" for key, value in sorted(self.settings.items()) if _short(value)]
        inputs = sorted((name, digest or "") for _, name, digest in self.inputs)
        data = hashlib.sha256(to_json(inputs).encode()).hexdigest()[:8]
        return "|".join([self.method, *parts, f"inputs:{data}", f"v{evalstore.__version__}"])

    def run(self, outcome: Outcome) -> dict[str, Any]:
        """Its row of the table `runs`."""
        own = ("dataset", "kind", "name", "method", "run_id", "started_at", "signature")
        inputs = sorted(self.inputs, key=repr)
        return {name: getattr(self, name) for name in own} | {
            "settings": to_json({key: v for key, v in self.settings.items() if key != "seed"}),
            "seed": seed if isinstance(seed := self.settings.get("seed"), int) else None,
            "versions": _versions(self.libraries),
            "inputs": [
                {"dataset": d, "name": name, "digest": digest} for d, name, digest in inputs
            ],
            "status": str(outcome.state),
            "note": outcome.note,
            "details": to_json(outcome.details),
            "seconds": outcome.seconds,
        }


@dataclass(frozen=True)
class Attempt(Generic[T]):
    """What a function returned, or the state and the note that say why it returned nothing."""

    value: T | None
    state: State
    note: str | None
    seconds: float


def attempt(function: Callable[[], T]) -> Attempt[T]:
    started, value, state, note = time.perf_counter(), None, State.DONE, None
    try:
        value = function()
    except TooLittleDataError as error:
        state, note = State.SKIPPED, str(error)
    except (Exception, SystemExit) as error:
        state, note = State.FAILED, cause(error)
    return Attempt(value, state, note, time.perf_counter() - started)


def cause(error: BaseException) -> str:
    """Why a job failed. A full disk is no fault of the job's, and stops the command."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        raise error
    text = str(error) if isinstance(error, EvalstoreError) else f"{type(error).__name__}: {error}"
    return storable(text)


def storable(text: object) -> str:
    """Half of a Unicode character, as in a reply that was cut short, cannot be stored."""
    return str(text).encode(errors="replace").decode()


@functools.cache
def _versions(libraries: tuple[str, ...]) -> str:
    found = {"evalstore": evalstore.__version__, "python": platform.python_version()}
    for library in ("numpy", *libraries):
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return to_json(found)


def _short(value: Any) -> bool:
    return isinstance(value, int | float) or (
        isinstance(value, str | list) and 0 < len(value) < 200
    )
