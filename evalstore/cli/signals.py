"""Stopping on Ctrl-C or SIGTERM: soon, leaving no half-written file, and saying what is true."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from types import FrameType
from typing import NoReturn

MESSAGE = "Interrupted. The store is whole, and running the command again resumes any jobs."
_SECONDS_TO_STOP = 0.8
_STOPPING = {signal.SIGINT, signal.SIGTERM}
_committing = threading.Event()
_received: list[int] = []


def listen() -> None:
    """Python cannot interrupt compiled code, so a thread ends the process if that takes long."""
    receiver, sender = socket.socketpair()

    def watch(_keep_open: socket.socket) -> None:
        while not (found := _STOPPING & set(receiver.recv(16))):
            pass
        time.sleep(_SECONDS_TO_STOP)
        while _awaits_replies():
            time.sleep(_SECONDS_TO_STOP)
        if not _committing.is_set():
            _end_now(found.pop())

    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    for number in _STOPPING:
        signal.signal(number, _interrupt)
    threading.Thread(target=watch, args=(sender,), daemon=True).start()


def committing() -> None:
    """The command's one change is being made, so it runs on to its end and reports it."""
    _committing.set()


def was_interrupted() -> bool:
    return bool(_received)


def exit_as_interrupted() -> NoReturn:
    print(_farewell(), file=sys.stderr)
    sys.exit(128 + (_received or [signal.SIGINT])[0])


def _farewell() -> str:
    """A progress bar may have left the cursor hidden."""
    return "\x1b[?25h\n" * sys.stderr.isatty() + MESSAGE


def _interrupt(number: int, frame: FrameType | None) -> None:
    if not _committing.is_set():
        _received.append(number)
        raise KeyboardInterrupt


def _awaits_replies() -> bool:
    endpoints = sys.modules.get("evalstore.endpoints.endpoint")
    return endpoints is not None and endpoints.FINISHING.is_set()


def _end_now(number: int) -> None:
    """As safe for the store as a kill is."""
    if files := sys.modules.get("evalstore.formats.writing.files"):
        for path in list(files.UNFINISHED):
            with suppress(OSError):
                path.unlink()
    os.write(2, f"{_farewell()}\n".encode())
    os._exit(128 + number)
