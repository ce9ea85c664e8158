"""One reading of a user's files: its options, and the bad rows found so far."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from evalstore.errors import InputError
from evalstore.formats.reading.options import ReadOptions

_LISTED = 8
_COUNTED = 100_000

Row = dict[str, Any]
"""A checked row, by the names of our columns. It lacks those that the file does not have."""


class BadValueError(Exception):
    """A cell or row cannot be taken. The message says why and what to do, but not where."""


def quote(value: object) -> str:
    """A user's value as it appears in a message: short, and on one line."""
    text = str(value)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60])
    return f'"{shown}…"' if len(text) > 60 else f'"{shown}"'


def listing(names: Iterable[object]) -> str:
    names = list(names)
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(quote, names[:12])) + more


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Reading:
    options: ReadOptions
    notify: Callable[[str], None]
    corrections: bool = False
    """Whether rows may hold only the columns that are to change."""
    problem_count: int = 0
    _problems: list[str] = field(default_factory=list)
    _spellings: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def refuse(self, place: str, problem: object) -> None:
        """Note a bad row. Reading goes on, so that the user can mend them all at once."""
        self.problem_count += 1
        if len(self._problems) < _LISTED:
            self._problems.append(f"{place}: {problem}")
        if self.problem_count >= _COUNTED:
            raise InputError("Reading stopped there.")

    def refusal(self, *last: str) -> InputError:
        lines = list(self._problems)
        if self.problem_count > len(lines):
            more = self.problem_count - len(lines)
            lines.append(f"... and {more:,} more, {self.problem_count:,} problems in all.")
        return InputError("\n".join([*lines, *last]))

    def check_spelling(self, column: str, name: str | None) -> None:
        """Refuse `Sport` after `sport`, which would silently make two categories of one."""
        if name is None:
            return
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".。")
        first = self._spellings[column].setdefault(plain, name)
        if first != name:
            raise BadValueError(
                f"{column} {quote(name)} is spelled {quote(first)} in an earlier row. "
                "Spell it one way, or rename one if they are two."
            )
