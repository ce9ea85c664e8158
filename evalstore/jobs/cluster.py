"""Calls on a Dask cluster, whose workers share no disk with us: files travel in chunks."""

import operator
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import evalstore
from evalstore.errors import EvalstoreError, UsageError

_CHUNK_BYTES = 32 << 20
_ATTEMPTS = 3
_CONNECT_SECONDS = 10


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UsageError("--scheduler needs Dask. Install the extra evalstore[dask].") from None
        try:
            connect: Any = Client
            self._client = connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"No Dask scheduler answers at {address}: {error}") from error
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            releases = self._client.run(version, "evalstore", on_error="return")
        except TimeoutError:
            releases = {}
        if set(map(str, releases.values())) != {evalstore.__version__}:
            self.close()
            raise UsageError(
                f"The scheduler at {address} needs workers, all with evalstore "
                f"{evalstore.__version__} installed. Start them with `dask worker {address}`."
            )
        self.slots: int = sum(self._client.nthreads().values())

    def close(self) -> None:
        self._client.close()

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Dask repeats the task of a worker that dies, but cannot recover the data sent to it."""
        from distributed import KilledWorker

        outputs = {n: a for n, a in enumerate(arguments) if isinstance(a, Path) and not a.exists()}
        for _ in range(_ATTEMPTS):
            try:
                return self._attempt(function, arguments, outputs)
            except (CancelledError, KilledWorker, OSError) as error:
                cause = error
        raise EvalstoreError(
            f"The cluster lost this job {_ATTEMPTS} times ({cause}). Run evalstore score to resume."
        )

    def _attempt(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], outputs: dict[int, Path]
    ) -> Any:
        import cloudpickle

        submit = partial(self._client.submit, pure=False)
        inputs = {
            place: [self._send(chunk) for chunk in _chunks(path)]
            for place, path in enumerate(arguments)
            if isinstance(path, Path) and place not in outputs
        }
        # As bytes, so that Dask does not look for tasks and keys among the arguments.
        # No Path travels: one from Windows cannot be unpickled elsewhere.
        plain = {n: a for n, a in enumerate(arguments) if not isinstance(a, Path)}
        call = self._send(cloudpickle.dumps((function, len(arguments), plain)))
        done = submit(_call_with_files, call, inputs)
        result, chunks = submit(operator.getitem, done, 0).result()
        for path in outputs.values():
            path.unlink(missing_ok=True)
        for index, place in enumerate(chunks, start=1):
            with outputs[place].open("ab") as file:
                file.write(submit(operator.getitem, done, index).result())
        return result

    def _send(self, data: bytes) -> Any:
        return self._client.scatter([data], hash=False)[0]


def _call_with_files(call: bytes, inputs: dict[int, list[bytes]]) -> list[Any]:
    """On a worker: the result and the argument that each output chunk belongs to, then those."""
    import cloudpickle

    function, count, plain = cloudpickle.loads(call)
    with tempfile.TemporaryDirectory() as folder:
        paths = {n: Path(folder, str(n)) for n in range(count) if n not in plain}
        for place, chunks in inputs.items():
            with paths[place].open("wb") as file:
                file.writelines(chunks)
        result = function(*map((plain | paths).get, range(count)))
        written = [
            (place, chunk)
            for place, path in paths.items()
            if place not in inputs and path.exists()
            for chunk in _chunks(path)
        ]
    return [(result, [place for place, _ in written]), *(chunk for _, chunk in written)]


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")
