"""`judge`: serve the rating page, or write its tasks as a sheet."""

import shlex
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from waitress.server import create_server

from evalstore.errors import StoreError, UsageError
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner
from evalstore.store.database import Database
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app
from evalstore.workflows.judging import journal
from evalstore.workflows.judging.dispatcher import Dispatcher, rater_name
from evalstore.workflows.judging.planning import plan
from evalstore.workflows.judging.sheet import check_sheet, write_sheet
from evalstore.workflows.judging.task import Task

_SECONDS_BETWEEN_WRITES = 2
_LARGEST_REQUEST = 64 << 10
_MOST_ITEMS = 10_000


@dataclass(frozen=True)
class JudgeOptions:
    """Those of `evalstore judge`."""

    task: str | None = None
    criteria: Sequence[str] = ()
    scale: str | None = None
    limit: int = 50
    overlap: int = 1
    rater: str | None = None
    export: str | Path | None = None
    host: str = "127.0.0.1"
    port: int = 8741

    def __post_init__(self) -> None:
        if not 0 <= self.limit <= _MOST_ITEMS or self.overlap < 1 or not 0 <= self.port < 2**16:
            raise UsageError(
                f"--limit is 0 to {_MOST_ITEMS:,}, --overlap 1 or more, and --port below 65536."
            )
        if self.rater is not None:
            rater_name(self.rater)
        if self.export is not None:
            check_sheet(Path(self.export))


def prepare(runner: Runner, dataset: str, options: JudgeOptions) -> Task:
    return plan(
        runner,
        dataset,
        options.task,
        limit=options.limit,
        criteria=options.criteria,
        scale=options.scale,
    )


def export(task: Task, dataset: str, options: JudgeOptions, progress: Progress) -> None:
    path = Path(str(options.export))
    if not (rows := write_sheet(task, path, options.rater, options.overlap)):
        progress.notify("All is rated, so no sheet was written. --limit or --overlap asks more.")
        return
    kind = "judgments" if task.name == "summaries" else "similarities"
    command = ["evalstore", "ingest", kind, str(path), "--dataset", dataset]
    progress.notify(
        f"{path}: {rows:,} rows to rate from {task.scale.low} to {task.scale.high}. Read it back "
        f"with:\n  {shlex.join(command)}" + ("" if options.rater else " --rater NAME")
    )


def serve(task: Task, database: Database, options: JudgeOptions, progress: Progress) -> None:
    """Serve until Ctrl-C. Ratings go to the journal at once, and to the store when it is free."""
    access = Access.to(options.host)
    dispatcher = Dispatcher(task, partial(journal.record, database), options.overlap)
    try:
        # Waitress would bind with SO_REUSEADDR, which on Windows lets two servers share a port.
        family = socket.AF_INET6 if ":" in access.address else socket.AF_INET
        listening = socket.create_server((access.address, options.port), family=family)
        server = create_server(
            create_app(dispatcher, access, options.rater),
            sockets=[listening],
            max_request_body_size=_LARGEST_REQUEST,
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot listen on {options.host}, port {options.port}: {error}. Try another --port."
        ) from None
    stopped = threading.Event()

    def keep_storing() -> None:
        while not stopped.wait(_SECONDS_BETWEEN_WRITES):
            with suppress(StoreError, OSError):
                journal.drain(database, wait=0, quiet=True)

    print(access.url(listening.getsockname()[1]), flush=True)
    progress.notify(
        "Open that address to rate. Ctrl-C stops; evalstore score then uses the ratings."
    )
    threading.Thread(target=keep_storing, daemon=True).start()
    try:
        server.run()
    finally:
        stopped.set()
        server.close()
        with suppress(StoreError):
            journal.drain(database, wait=0)
