"""Where calls run: in this process, in a pool on this machine, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from enum import Enum, auto
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

import loky
from threadpoolctl import ThreadpoolController

from evalstore.errors import UsageError
from evalstore.jobs.cluster import Cluster
from evalstore.jobs.processes import Processes

K = TypeVar("K")
T = TypeVar("T")


class Place(Enum):
    HERE = auto()
    """This process. For work that is done sooner than a worker can start, or is too big to send."""
    POOL = auto()
    """Other processes on this machine, for work that reads files of the user's."""
    ANYWHERE = auto()
    """The Dask cluster if there is one, and else the pool."""


class Workers:
    """Nothing is started until there is something to run."""

    def __init__(self, jobs: int | None, scheduler: str | None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs is a number of cores, 1 or more.")
        self._jobs = jobs
        self._scheduler = scheduler
        self._started = ExitStack()

    def close(self) -> None:
        self._started.close()

    def completed(
        self, calls: Iterable[tuple[K, partial[T]]], place: Place = Place.ANYWHERE
    ) -> Generator[tuple[K, Future[T]], None, None]:
        """Each call's key and future as it ends. Calls are drawn only as workers fall free.

        A Path among a call's arguments is a file that it reads or, if new, writes.
        """
        if place is Place.ANYWHERE and self.cluster:
            yield from _side_by_side(iter(calls), self.cluster.slots, self.cluster.run)
        elif place is Place.HERE or self.cores == 1:
            for key, call in calls:
                future: Future[T] = Future()
                with one_core():
                    future.set_result(call())
                yield key, future
        else:
            yield from _side_by_side(iter(calls), self._pool.slots, self._pool.run)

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

    @cached_property
    def cores(self) -> int:
        return self._jobs or int(loky.cpu_count())

    @cached_property
    def cluster(self) -> Cluster | None:
        if self._scheduler is None:
            return None
        return self._started.enter_context(closing(Cluster(self._scheduler)))

    @cached_property
    def _pool(self) -> Processes:
        return self._started.enter_context(closing(Processes(self.cores)))


@contextmanager
def one_core() -> Iterator[None]:
    """Hold BLAS to one thread, as it is in a worker, so that results are the same."""
    with _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # Only a library that is loaded can be limited.
    return ThreadpoolController().select(user_api="blas")


def _side_by_side(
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
