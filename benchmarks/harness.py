"""Timing and memory, measured the same way for evalstore and its peers."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """One line of the results: the same work done by us and by a peer, in seconds."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    remark: str = ""

    def markdown(self) -> str:
        theirs = "" if self.theirs is None else f"{self.theirs:.3g} s"
        ratio = "" if self.theirs is None else f"{self.theirs / self.ours:,.1f}×"
        cells = (self.work, f"{self.ours:.3g} s", self.peer, theirs, ratio, self.remark)
        return f"| {' | '.join(cells)} |"


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The shortest wall time of `repeats` calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed_command(command: Sequence[object]) -> tuple[float, float]:
    """Wall seconds, and peak GB of the command and its children together.

    Memory is the sum of proportional set sizes, sampled four times a second, so a page that
    several processes share counts once.
    """
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(0.25):
                raise subprocess.CalledProcessError(status, process.args)
            return time.perf_counter() - start, peak / 1e9


def timed_evalstore(store: Path, *commands: Sequence[object]) -> tuple[float, float]:
    """The total seconds and the peak GB of some evalstore commands, run in turn."""
    program = [sys.executable, "-m", "evalstore"]
    measured = [timed_command([*program, *command, "--db", store]) for command in commands]
    return sum(seconds for seconds, _ in measured), max(peak for _, peak in measured)


def python_with_ranx() -> str | None:
    """ranx is no dependency, since it brings numba. RANX_PYTHON may name a Python that has it."""
    return os.environ.get("RANX_PYTHON") or (sys.executable if find_spec("ranx") else None)
