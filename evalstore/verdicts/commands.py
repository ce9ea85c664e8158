"""Commands that a verdict prints. Each must work as it stands, whatever the names in it."""

import csv
import io
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from evalstore.notes import Note


class Remedy(NamedTuple):
    lead_in: Note
    command: str
    operands: str = ""
    """What must come after all options. --dataset and --db go before it."""

    @classmethod
    def of(cls, code: str, *words: object, names: Sequence[str] = ()) -> "Remedy":
        """`names` are the verb's arguments. One that looks like an option goes after `--`."""
        verb, *options = map(str, words)
        if any(name.startswith("-") for name in names):
            operands = " " + shlex.join(["--", *names])
            return cls(Note(code), shlex.join(["evalstore", verb, *options]), operands)
        return cls(Note(code), shlex.join(["evalstore", verb, *names, *options]))


def listed(*names: str) -> str:
    """Names as an option that takes a list reads them: one with a comma is quoted."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
