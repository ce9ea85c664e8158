"""Notices and progress bars. Both go to stderr, which leaves stdout to results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from evalstore.formats.rendering import printable


class Progress:
    def __init__(self, *, quiet: bool = False) -> None:
        self.quiet = quiet
        self.failures = 0

    def notify(self, message: str) -> None:
        if not self.quiet:
            print(printable(message), file=sys.stderr, flush=True)

    def fail(self, message: str) -> None:
        """Tell of a job that failed while the others go on. Even a quiet run says so."""
        self.failures += 1
        print(printable(message), file=sys.stderr, flush=True)

    @contextmanager
    def bar(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        """Show a bar on a terminal, and yield the function that advances it."""
        if self.quiet or not sys.stderr.isatty():
            yield lambda steps: None
            return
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
