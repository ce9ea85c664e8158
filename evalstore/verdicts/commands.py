"""Commands that a verdict prints. Each must work as it stands, whatever the names in it."""

import csv
import io
import shlex
from typing import NamedTuple

from evalstore.notes import Note


class Remedy(NamedTuple):
    lead_in: Note
    command: str
    """It lacks only --dataset and --db."""

    @classmethod
    def of(cls, code: str, *words: object) -> "Remedy":
        return cls(Note(code), shlex.join(["evalstore", *map(str, words)]))


def listed(*names: str) -> str:
    """Names as an option that takes a list reads them: one with a comma is quoted."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
