"""`judge`: serve the rating page, or write its tasks as a sheet."""

import shlex
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from waitress.server import create_server

from evalstore.errors import StoreError, UsageError
from evalstore.formats.reading.problems import plain_spelling
from evalstore.inputs.directions import Directions
from evalstore.inputs.raters import rater_name
from evalstore.jobs.progress import Progress
from evalstore.jobs.runner import Runner
from evalstore.rating import sheet, standings
from evalstore.rating.dispatcher import Dispatcher
from evalstore.rating.planning import plan
from evalstore.store.database import Database
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app

_SECONDS_BETWEEN_STANDINGS = 30
_SECONDS_BETWEEN_WRITES = 2
_LARGEST_REQUEST = 64 << 10
_MOST_ITEMS = 10_000
_WHY_NOTHING = {
    "similarity": "none of the queries has a neighbour under a vector set",
    "relevance": "each of their first ten results has a label",
    "summaries": "none of the topics has enough summaries",
    "preferences": "none of the topics has enough summaries",
}
_SHEETS = {"similarity": "similarities", "relevance": "relevance", "summaries": "judgments"}
"""The kind of input that each task's sheet is."""


@dataclass(frozen=True)
class JudgeOptions:
    """Those of `evalstore judge`."""

    task: str | None = None
    criteria: Sequence[str] = ()
    scale: str | None = None
    limit: int | None = None
    overlap: int = 1
    rater: str | None = None
    export: str | Path | None = None
    host: str = "127.0.0.1"
    port: int = 8741
    vector_sets: Sequence[str] = ()
    systems: Sequence[str] = ()
    deal: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    higher_is_better: Sequence[str] = ()

    @property
    def directions(self) -> Directions:
        return Directions.of(self.lower_is_better, self.higher_is_better)

    def __post_init__(self) -> None:
        limit = self.limit or 0
        if not 0 <= limit <= _MOST_ITEMS or self.overlap < 1 or not 0 <= self.port < 2**16:
            raise UsageError(
                f"--limit is 0 to {_MOST_ITEMS:,}, --overlap 1 or more, and --port below 65536."
            )
        if self.rater is not None:
            rater_name(self.rater)
        if len({plain_spelling(rater_name(name)) for name in self.deal}) < len(self.deal):
            raise UsageError("--deal names each rater once.")
        if self.deal and (self.export is None or self.rater):
            raise UsageError("--deal goes with --export, in place of --rater.")
        if self.export is not None:
            sheet.paths(Path(self.export), self.deal)


def prepare(runner: Runner, dataset: str, options: JudgeOptions) -> Dispatcher:
    task = plan(
        runner,
        dataset,
        options.task,
        criteria=options.criteria,
        scale=options.scale,
        vector_sets=options.vector_sets,
        systems=options.systems,
        directions=options.directions,
    )
    limit = task.usual_limit if options.limit is None else options.limit
    dispatcher = Dispatcher(runner.database, task, limit, options.overlap)
    if not any(task.parts.values()):
        raise UsageError(f"There is nothing to rate: {_WHY_NOTHING[task.name]}.")
    return dispatcher


def export(dispatcher: Dispatcher, options: JudgeOptions, progress: Progress) -> None:
    task = dispatcher.task
    if (kind := _SHEETS.get(task.name)) is None:
        raise UsageError("Preferences are collected on the page. Leave --export out.")
    raters = [name and dispatcher.name(name) for name in options.deal or [options.rater or ""]]
    dealt, paths = (
        sheet.deal(dispatcher, raters),
        sheet.paths(Path(str(options.export)), options.deal),
    )
    if not any(dealt.values()):
        progress.notify("All is rated, so no sheet was written. --limit or --overlap asks more.")
    for path, (rater, rows) in zip(paths, dealt.items(), strict=True):
        if not rows:
            continue
        if cut := sheet.write_sheet(rows, path):
            progress.notify(
                f"{path}: {cut:,} rows hold a text that was cut to fit. The page shows all."
            )
        command = ["evalstore", "ingest", kind, str(path), "--dataset", task.dataset]
        progress.notify(
            f"{path}: {len(rows):,} rows to rate. Read it back with:\n  {shlex.join(command)}"
            + ("" if rater else " --rater NAME")
        )


def serve(
    dispatcher: Dispatcher, database: Database, options: JudgeOptions, progress: Progress
) -> None:
    """Serve until Ctrl-C. Ratings go to the journal at once, and to the store when it is free."""
    access = Access.to(options.host, database.workspace)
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
    stopped, told = threading.Event(), [""]

    def tell() -> None:
        with suppress(StoreError, OSError):
            if (
                text := standings.described(dispatcher.standings(), dispatcher.task.called)
            ) != told[0]:
                told[0] = text
                for line in text.splitlines():
                    progress.notify(line)

    def keep_storing() -> None:
        tell()
        last = time.monotonic()
        while not stopped.wait(_SECONDS_BETWEEN_WRITES):
            with suppress(StoreError, OSError):
                dispatcher.store()
            if time.monotonic() - last > _SECONDS_BETWEEN_STANDINGS:
                tell()
                last = time.monotonic()

    print(*access.urls(listening.getsockname()[1]), sep="\n", flush=True)
    progress.notify(
        "Open that address to rate. The standings appear here. Ctrl-C stops; evalstore score then "
        "uses the ratings."
    )
    threading.Thread(target=keep_storing, daemon=True).start()
    try:
        server.run()
    finally:
        stopped.set()
        server.close()
        tell()
