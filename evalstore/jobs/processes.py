"""Worker processes on this machine."""

import gc
import os
import queue
import signal
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any

import loky
import psutil

from evalstore.errors import EvalstoreError

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Processes:
    """One pool for each process, so that a worker which dies takes no other job with it."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        """None stands for a pool that is yet to be made."""
        for _ in range(slots):
            self._idle.put(None)
        self._pools: list[Any] = []
        self._lock = threading.Lock()
        self._closed = False
        # loky replaces a worker whose memory has grown, which is as it should be.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        pool = self._idle.get()
        try:
            with self._lock:
                pool = pool or self._new_pool()
                _block_ctrl_c()
                future = pool.submit(function, *arguments)
            result = future.result()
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
        if self._closed:
            raise CancelledError
        one_thread = dict.fromkeys(_THREAD_LIMITS, "1")
        pool = loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=one_thread
        )
        self._pools.append(pool)
        return pool

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for pool in self._pools:
            pool.shutdown(kill_workers=True)


def _block_ctrl_c() -> None:
    """A worker inherits this from the thread, so Ctrl-C cannot reach it even while it starts."""
    if hasattr(signal, "pthread_sigmask"):
        resource_tracker.ensure_running()  # Starting it would lift the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    gc.set_threshold(100_000)  # As in the command's own process, for faster imports.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
