"""A job is one thing to compute, and its outcome is what came of it. A run records the two."""

import errno
import functools
import hashlib
import platform
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Generic, TypeVar

import pyarrow as pa

import evalstore
from evalstore.errors import EvalstoreError, TooLittleDataError
from evalstore.notes import Notes, as_stored, joined, worded
from evalstore.store.reader import Input
from evalstore.store.spool import Clears, to_json
from evalstore.store.states import State

T = TypeVar("T")
LIBRARIES = ("duckdb", "scikit-learn", "scipy")


@dataclass
class Outcome:
    rows: dict[str, pa.Table] = field(default_factory=dict)
    """By the name of their table. They take the place of stored rows with the same identity."""
    details: dict[str, Any] = field(default_factory=dict)
    notes: Notes = ()
    state: State = State.DONE
    seconds: float = 0.0

    @classmethod
    def of(cls, tried: "Attempt[Any]") -> "Outcome":
        """What a job's function returned, or else its failure."""
        outcome = tried.value or cls(notes=joined(tried.note), state=tried.state)
        return replace(outcome, seconds=tried.seconds)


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
    libraries: tuple[str, ...] = LIBRARIES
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

    @property
    def stored_inputs(self) -> list[dict[str, str | None]]:
        inputs = sorted(self.inputs, key=repr)
        return [{"dataset": home, "name": name, "digest": digest} for home, name, digest in inputs]

    def run(self, outcome: Outcome) -> dict[str, Any]:
        """Its row of the table `runs`."""
        own = ("dataset", "kind", "name", "method", "run_id", "started_at", "signature")
        return {name: getattr(self, name) for name in own} | {
            "settings": to_json({key: v for key, v in self.settings.items() if key != "seed"}),
            "seed": seed if isinstance(seed := self.settings.get("seed"), int) else None,
            "versions": _versions(self.libraries),
            "inputs": self.stored_inputs,
            "status": str(outcome.state),
            "note": worded(outcome.notes),
            "notes": as_stored(outcome.notes),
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


def attempt(function: Callable[..., T], *arguments: Any) -> Attempt[T]:
    started = time.perf_counter()
    try:
        value = function(*arguments)
    except (Exception, SystemExit) as error:
        return failure(error, time.perf_counter() - started)
    return Attempt(value, State.DONE, None, time.perf_counter() - started)


def attempted(call: functools.partial[T]) -> functools.partial[Attempt[T]]:
    """The call, made to return its failure. Its files stay arguments, so that they can be sent."""
    return functools.partial(attempt, call.func, *call.args)


def ended(future: Future[Attempt[T]]) -> Attempt[T]:
    """The result of an `attempted` call, or the failure of the worker that had it."""
    if error := future.exception():
        return failure(error)
    return future.result()


def failure(error: BaseException, seconds: float = 0) -> Attempt[Any]:
    if isinstance(error, TooLittleDataError):
        return Attempt(None, State.SKIPPED, str(error), seconds)
    return Attempt(None, State.FAILED, cause(error), seconds)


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
def is_installed(package: str) -> bool:
    try:
        version(package)
    except PackageNotFoundError:
        return False
    return True


@functools.cache
def _versions(libraries: tuple[str, ...]) -> str:
    found = {"evalstore": evalstore.__version__, "python": platform.python_version()}
    for library in ("numpy", *libraries):
        if is_installed(library):
            found[library] = version(library)
    return to_json(found)


def _short(value: Any) -> bool:
    return isinstance(value, int | float) or (
        isinstance(value, str | list) and 0 < len(value) < 200
    )
