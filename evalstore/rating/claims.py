"""Which query or topic each rater is reading, so that no server hands it to another."""

import json
import time
from contextlib import suppress

from evalstore.store.workspace import Workspace, file_name

_SECONDS_KEPT = 600


class Claims:
    def __init__(self, workspace: Workspace, dataset: str, task: str) -> None:
        self._workspace = workspace
        self._name = file_name(repr((dataset, task)))

    def read(self) -> dict[str, str]:
        """The part that each rater is reading."""
        parts = dict[str, str]()
        for path in self._workspace.folder("ratings", self._name).iterdir():
            with suppress(OSError, ValueError):
                if time.time() - path.stat().st_mtime < _SECONDS_KEPT:
                    parts |= json.loads(path.read_text())
        return parts

    def put(self, rater: str, part: str | None) -> None:
        """Note the part that a rater is reading, or with None that they have stopped."""
        path = self._workspace.folder("ratings", self._name) / file_name(rater)
        path.write_text(json.dumps({} if part is None else {rater: part}))
