"""Which query or topic each open page shows, so that no server hands it to another rater."""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from evalstore.store.workspace import Workspace, file_name

_SECONDS_KEPT = 600


class Claim(NamedTuple):
    page: str
    """A claim is the page's, so a rater who corrects their name does not wait for themselves."""
    rater: str
    part: str


class Claims:
    def __init__(self, workspace: Workspace, dataset: str, task: str) -> None:
        self._folder = workspace.folder("ratings", file_name(repr((dataset, task))))

    def read(self) -> list[Claim]:
        """The claims that hold. The others are deleted."""
        claims = []
        for path in sorted(self._folder.iterdir()):
            with suppress(OSError, ValueError, TypeError):
                if time.time() - path.stat().st_mtime < _SECONDS_KEPT:
                    claims.append(Claim(**json.loads(path.read_text())))
                else:
                    path.unlink()
        return claims

    def put(self, page: str, rater: str, part: str | None) -> None:
        """Note the part that a page shows, or with None that it shows none."""
        path = self._folder / file_name(page)
        if part is None:
            path.unlink(missing_ok=True)
        else:
            path.write_text(json.dumps(Claim(page, rater, part)._asdict()))
