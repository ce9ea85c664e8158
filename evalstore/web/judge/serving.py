"""The server of the rating page, and what it tells the owner's terminal."""

import socket
import threading
import time
from contextlib import suppress

from waitress.server import create_server

from evalstore.errors import StoreError, UsageError
from evalstore.formats.reading.problems import plural
from evalstore.jobs.progress import Progress
from evalstore.rating import journal, standings
from evalstore.rating.follower import Follower
from evalstore.web.judge.access import Access
from evalstore.web.judge.app import create_app
from evalstore.web.judge.options import JudgeOptions

_SECONDS_BETWEEN_STANDINGS = 30
_SECONDS_BETWEEN_WRITES = 2
# On a large store, writing and ranking may take this share of the time. The rest is the raters'.
_BUSY_SHARE = 0.1
_LARGEST_REQUEST = 64 << 10


def serve(follower: Follower, options: JudgeOptions, progress: Progress) -> None:
    """Serve until Ctrl-C. Ratings go to the journal at once, and to the store when it is free."""
    access = Access.to(options.host, follower.database.workspace)
    try:
        # Waitress would bind with SO_REUSEADDR, which on Windows lets two servers share a port.
        family = socket.AF_INET6 if ":" in access.address else socket.AF_INET
        listening = socket.create_server((access.address, options.port), family=family)
        server = create_server(
            create_app(follower, access, options.rater),
            sockets=[listening],
            max_request_body_size=_LARGEST_REQUEST,
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot listen on {options.host}, port {options.port}: {error}. Try another --port."
        ) from None

    print(*access.urls(listening.getsockname()[1]), sep="\n", flush=True)
    progress.notify(
        "Open that address to rate. The standings appear here. Ctrl-C stops; evalstore score then "
        "uses the ratings."
    )
    with follower.current() as work:
        if not any(work.share("").due.values()):
            progress.notify("All is rated already. A higher --limit or --overlap asks more.")
    keeper = _Keeper(follower, progress)
    keeper.start()
    try:
        server.run()
    finally:
        server.close()
        keeper.finish()


class _Keeper(threading.Thread):
    """Stores the answers as they come, and tells the standings when they change."""

    def __init__(self, follower: Follower, progress: Progress) -> None:
        super().__init__(daemon=True)
        self._follower = follower
        self._progress = progress
        self._stopped = threading.Event()
        self._told = ""

    def run(self) -> None:
        pause = 0.0
        next_standings = time.monotonic()
        while not self._stopped.wait(pause):
            started = time.monotonic()
            with suppress(StoreError, OSError):
                self._follower.store()
                if started >= next_standings:
                    self._tell_standings()
                    next_standings = started + _SECONDS_BETWEEN_STANDINGS
            pause = max(_SECONDS_BETWEEN_WRITES, (time.monotonic() - started) / _BUSY_SHARE)

    def finish(self) -> None:
        """Stop, and end on the standings after the last answer; or say why they are not known."""
        self._stopped.set()
        self.join()
        self._told = ""
        try:
            self._tell_standings()
        except (StoreError, OSError) as error:
            steps = plural(journal.waiting(self._follower.database), "answer")
            self._progress.notify(
                f"The standings above are out of date. {steps} can reach the store only with the "
                f"next command, and none is lost: {error}"
            )

    def _tell_standings(self) -> None:
        text = standings.described(self._follower.standings(), self._follower.task.called)
        if text != self._told:
            self._told = text
            for line in text.splitlines():
                self._progress.notify(line)
