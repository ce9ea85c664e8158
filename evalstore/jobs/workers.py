"""Where calls run: in this process, in others on this machine, or on a Dask cluster."""

import operator
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Future,
    ThreadPoolExecutor,
    as_completed,
    wait,
)
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from evalstore.errors import UsageError
from evalstore.jobs.processes import Processes

if TYPE_CHECKING:
    from evalstore.jobs.cluster import Cluster

K = TypeVar("K")
T = TypeVar("T")
Place = Literal[
    "anywhere",
    "nearby",  # This process, and workers too once they prove worth their start. For our own code.
    "threads",  # Of this process. For calls of our own that spend their time on large arrays.
    "this machine",
    "all cores",
    "this process",
    "as it is",  # This process with BLAS on all cores, for work whose results that cannot change.
]
_SECONDS_TO_START = 0.7
_QUEUED = 2
"""Calls for each worker, so that none runs dry while this process is at work on its own."""
_USUAL_MODULES = ("evalstore.workflows.renewal", "scipy.special")
_FEW_SUMMARIES = 3000


def place_for(summaries: int) -> Place:
    """Of built-in work on so many."""
    return "nearby" if summaries <= _FEW_SUMMARIES else "anywhere"


@contextmanager
def one_core() -> Iterator[None]:
    """Hold BLAS to one thread. On small arrays its others only spin, and on a worker's core."""
    with _controller("scipy.linalg").limit(limits=1):
        yield


class Workers:
    """Nothing is started until there is something to run."""

    def __init__(self, jobs: int | None, scheduler: str | None, *, spare: int = 0) -> None:
        """`spare` cores get no worker, for a command that keeps this process busy."""
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs is a number of cores, 1 or more.")
        self._jobs, self._scheduler, self._spare = jobs, scheduler, spare
        self._begun: list[Future[None]] = []
        self._started = ExitStack()

    def close(self) -> None:
        self._started.close()

    def completed(
        self, calls: Iterable[tuple[K, partial[T]]], place: Place = "anywhere"
    ) -> Generator[tuple[K, Future[T]], None, None]:
        """Each call's key and future as it ends. Calls are drawn only as workers fall free.

        A Path among a call's arguments is a file that it reads or, if new, writes.
        """
        calls = iter(calls)
        cluster = self.cluster if place in ("anywhere", "nearby", "threads") else None
        if cluster:
            yield from _in_turn(calls, cluster.slots, cluster.run)
        elif place == "nearby":
            yield from self._shared(calls)
        elif place == "threads":
            with one_core():
                yield from _in_turn(calls, self.cores, operator.call)
        elif place in ("this process", "as it is") or self.cores == 1:
            for key, call in calls:
                with nullcontext() if place == "as it is" and not self._jobs else self.here():
                    ended = _done(call())
                yield key, ended
        else:
            processes = self._wide_process if place == "all cores" else self._processes
            yield from _in_turn(calls, processes.slots, processes.run)

    def can_begin(self, place: Place) -> bool:
        return self.cores > 1 and not self.cluster and place in ("anywhere", "this machine")

    def begin(
        self, calls: Iterable[tuple[K, partial[T]]], then: Callable[[K, T], None]
    ) -> dict[Future[None], K]:
        """Hand all calls to workers, which leaves this thread free. Another passes each result to
        `then` as it comes."""

        def run(key: K, call: partial[T]) -> None:
            then(key, self._processes.run(call.func, *call.args))

        threads = self._started.enter_context(_threads(self._processes.slots))
        running = {threads.submit(run, key, call): key for key, call in calls}
        self._begun += running
        return running

    def prepare(self, *modules: str, count: int | None = None) -> None:
        """Have workers start and import these now, while this process does other things."""
        if self.cores > 1 and not (self.cluster or self._processes.started):
            self._processes.started, count = True, count or self._processes.slots
            threads = self._started.enter_context(_threads(count))
            for _ in range(count):
                threads.submit(self._processes.run, _load, modules)

    def _shared(self, calls: Iterator[tuple[K, partial[T]]]) -> Iterator[tuple[K, Future[T]]]:
        """This process takes each call that no worker is ready and free for."""
        running: dict[Future[T], tuple[K, partial[T]]] = {}
        seconds, helpers = 0.0, self.cores - 1
        for key, call in calls:
            free = self._processes.ready and all(future.done() for future in self._begun)
            if free and len(running) < _QUEUED * helpers:
                future = self._helpers.submit(self._processes.run, call.func, *call.args)
                running[future] = key, call
            else:
                started, ended = time.monotonic(), _on_one_core(call)
                if (seconds := seconds + time.monotonic() - started) > _SECONDS_TO_START:
                    self.prepare(*_USUAL_MODULES, count=helpers)
                yield key, ended
            for future in [future for future in running if future.done()]:
                yield running.pop(future)[0], future
        for future in reversed(list(running)):
            if future.cancel():
                key, call = running.pop(future)
                yield key, _on_one_core(call)
        yield from ((running[future][0], future) for future in as_completed(running))

    def starmap(self, function: Callable[..., Any], blocks: Iterable[Any]) -> Iterator[Any]:
        """`itertools.starmap` for blocks of array work, which release the GIL and share memory."""
        slots = self.cluster.slots if self.cluster else self.cores
        run = partial(self.cluster.run, function) if self.cluster else function
        with _threads(slots) as threads:
            running: deque[Future[Any]] = deque()
            for arguments in blocks:
                running.append(threads.submit(run, *arguments))
                if len(running) > slots:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    @contextmanager
    def here(self) -> Iterator[None]:
        """`one_core` for OpenMP too, as in a worker, so that results are the same."""
        with _controller("sklearn.cluster").limit(limits=1):
            yield

    @cached_property
    def cores(self) -> int:
        from loky import cpu_count

        return self._jobs or int(cpu_count())

    @cached_property
    def cluster(self) -> "Cluster | None":
        if self._scheduler is None:
            return None
        from evalstore.jobs.cluster import Cluster

        return self._started.enter_context(closing(Cluster(self._scheduler)))

    @cached_property
    def _helpers(self) -> ThreadPoolExecutor:
        """Threads that hand calls to the workers of all cores but this process's."""
        return self._started.enter_context(_threads(self.cores - 1))

    @cached_property
    def _processes(self) -> Processes:
        slots = self.cores - self._spare
        return self._started.enter_context(closing(Processes(slots, threads=1)))

    @cached_property
    def _wide_process(self) -> Processes:
        return self._started.enter_context(closing(Processes(1, threads=self.cores)))


def _in_turn(
    calls: Iterator[tuple[K, partial[T]]], slots: int, run: Callable[..., T]
) -> Iterator[tuple[K, Future[T]]]:
    with _threads(slots) as threads:
        running: dict[Future[T], K] = {}
        while True:
            for key, call in islice(calls, slots + 1 - len(running)):
                running[threads.submit(run, call.func, *call.args)] = key
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    threads = ThreadPoolExecutor(count)
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _done(result: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(result)
    return future


def _on_one_core(call: partial[T]) -> Future[T]:
    with one_core():
        return _done(call())


def _load(modules: Iterable[str]) -> None:
    for module in modules:
        import_module(module)


@cache
def _controller(module: str) -> Any:
    """Only libraries that are loaded can be limited, so it loads those of the module."""
    from threadpoolctl import ThreadpoolController

    import_module(module)
    return ThreadpoolController()
