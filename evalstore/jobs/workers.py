"""Where calls run: in this process, in others on this machine, or on a Dask cluster."""

import gc
import os
import queue
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from evalstore.errors import EvalstoreError, UsageError

if TYPE_CHECKING:
    from evalstore.jobs.cluster import Cluster

K = TypeVar("K")
T = TypeVar("T")
Place = Literal["anywhere", "nearby", "this machine", "all cores", "this process", "as it is"]
"""Calls that are `nearby` stay in this process until they prove worth a worker's start, so they
must be short, and our own code. The last is this process with BLAS on all cores, for work whose
results that cannot change."""
_SECONDS_TO_START = 0.7
_FEW_SUMMARIES = 3000
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def place_for(summaries: int) -> Place:
    """Of built-in work on so many."""
    return "nearby" if summaries <= _FEW_SUMMARIES else "anywhere"


class Workers:
    """Nothing is started until there is something to run."""

    def __init__(self, jobs: int | None, scheduler: str | None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError("--jobs is a number of cores, 1 or more.")
        self._jobs, self._scheduler = jobs, scheduler
        self._started = ExitStack()

    def close(self) -> None:
        self._started.close()

    def completed(
        self, calls: Iterable[tuple[K, partial[T]]], place: Place = "anywhere"
    ) -> Iterator[tuple[K, Future[T]]]:
        """Each call's key and future as it ends. Calls are drawn only as workers fall free.

        A Path among a call's arguments is a file that it reads or, if new, writes.
        """
        calls = iter(calls)
        cluster = self.cluster if place in ("anywhere", "nearby") else None
        if place == "nearby" and not cluster:
            yield from self._while_short(calls)
        if not cluster and (place in ("this process", "as it is") or self.cores == 1):
            for key, call in calls:
                with nullcontext() if place == "as it is" and not self._jobs else self.here():
                    ended = _done(call())
                yield key, ended
            return
        executor = cluster or (self._wide_process if place == "all cores" else self._processes)
        with _threads(executor.slots) as threads:
            running: dict[Future[Any], K] = {}
            while True:
                for key, call in islice(calls, executor.slots + 1 - len(running)):
                    running[threads.submit(executor.run, call.func, *call.args)] = key
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future

    def _while_short(self, calls: Iterator[tuple[K, partial[T]]]) -> Iterator[tuple[K, Future[T]]]:
        seconds = 0.0
        while seconds < _SECONDS_TO_START and not self._processes.ready:
            if (found := next(calls, None)) is None:
                return
            with _controller("scipy.linalg").limit(limits=1):
                started, ended = time.monotonic(), _done(found[1]())
            seconds += time.monotonic() - started
            yield found[0], ended

    def prepare(self, *modules: str) -> None:
        """Have the workers start and import these now, while this process does other things."""
        if self.cores > 1 and not (self.cluster or self._processes.started):
            threads = self._started.enter_context(_threads(self.cores))
            for _ in range(self.cores):
                threads.submit(self._processes.run, _load, modules)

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
        """Hold BLAS and OpenMP to one thread, as in a worker, so that results are the same."""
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
    def _processes(self) -> "_Processes":
        return self._started.enter_context(closing(_Processes(self.cores, threads=1)))

    @cached_property
    def _wide_process(self) -> "_Processes":
        return self._started.enter_context(closing(_Processes(1, threads=self.cores)))


class _Processes:
    """One pool for each process, so that a worker which dies takes no other job with it."""

    def __init__(self, slots: int, threads: int) -> None:
        self.slots = slots
        self._environment = dict.fromkeys(_THREAD_LIMITS, str(threads))
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        """None stands for a pool that is yet to be made."""
        for _ in range(slots):
            self._idle.put(None)
        self._pools: list[Any] = []
        self._lock, self._closed = threading.Lock(), False
        self.started = self.ready = False
        # loky replaces a worker whose memory has grown, which is as it should be.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        import loky

        if hasattr(signal, "pthread_sigmask"):
            # A worker inherits this, so Ctrl-C cannot reach it even while it starts.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        self.started, pool = True, self._idle.get()
        try:
            with self._lock:
                pool = pool or self._new_pool()
                future = pool.submit(function, *arguments)
            result, self.ready = future.result(), True
        except loky.BrokenProcessPool as error:
            pool = None
            if error.__cause__:
                raise EvalstoreError(f"A worker could not load its job: {error}") from error
            raise EvalstoreError(
                "A worker process died, perhaps for lack of memory. Run evalstore score to "
                "resume, with a lower --jobs if it happens again."
            ) from error
        finally:
            self._idle.put(pool)
        return result

    def _new_pool(self) -> Any:
        import loky

        if self._closed:
            raise CancelledError
        pool = loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=self._environment
        )
        self._pools.append(pool)
        return pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools:
            pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    gc.set_threshold(100_000)  # As in the command's own process, for faster imports.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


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


def _load(modules: Iterable[str]) -> None:
    for module in modules:
        import_module(module)


@cache
def _controller(module: str) -> Any:
    """Only libraries that are loaded can be limited, so it loads those of the module."""
    from threadpoolctl import ThreadpoolController

    import_module(module)
    return ThreadpoolController()
