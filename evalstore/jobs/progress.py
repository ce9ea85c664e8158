"""Notices and progress. Both go to stderr, which leaves stdout to results."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from evalstore.formats.writing.rendering import printable

Advance = Callable[[int], None]
_SECONDS_TO_FIRST_LINE = 3.0
_MOST_SECONDS_BETWEEN_LINES = 60.0


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self.quiet = quiet
        self.failures = 0
        self.reminders: list[str] = []

    def notify(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr, flush=True)

    def remind(self, message: str, *, now: bool = True) -> None:
        """Tell of something that lasts, which a `score` with nothing to do tells of too."""
        self.reminders.append(message)
        if now:
            self.notify(message)

    def fail(self, message: str) -> None:
        """Tell of a job that failed while the others go on. Even a quiet run says so."""
        self.failures += 1
        print(printable(message), file=sys.stderr, flush=True)

    def bar(self, label: str, total: int | None = None) -> AbstractContextManager[Advance]:
        """A bar on a terminal, and elsewhere a line now and then. Yields what advances it."""
        if self.quiet:
            return nullcontext(lambda steps: None)
        return _bar(label, total) if sys.stderr.isatty() else self._lines(label, total)

    @contextmanager
    def _lines(self, label: str, total: int | None) -> Iterator[Advance]:
        done, ended = 0, threading.Event()

        def advance(steps: int) -> None:
            nonlocal done
            done += steps

        def report() -> None:
            pause, seconds = _SECONDS_TO_FIRST_LINE, 0.0
            while not ended.wait(pause):
                seconds += pause
                count = f"{done:,} of {total:,}, " if total else f"{done:,}, " if done else ""
                self.notify(f"{label}: {count}{seconds:.0f} s so far")
                pause = min(1.5 * pause, _MOST_SECONDS_BETWEEN_LINES)

        threading.Thread(target=report, daemon=True).start()
        try:
            yield advance
        finally:
            ended.set()


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bars:
        task = bars.add_task(printable(label), total=total)
        yield lambda steps: bars.advance(task, steps)
