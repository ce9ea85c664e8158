"""One reading of a user's files: its options, and the bad rows found so far."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalstore.errors import InputError
from evalstore.formats.reading.options import ReadOptions

LISTED = 8
_COUNTED = 100_000
_DECIMAL_WHOLE = re.compile(r"(-?\d+)\.0+")

Row = dict[str, Any]
"""A checked row, by the names of our columns. It lacks those that the file does not have."""


class BadValueError(Exception):
    """A cell or row cannot be taken. The message says why and what to do, but not where."""


class AmbiguousError(BadValueError):
    """The cell can be read in two ways. Such rows are never skipped: an option would settle all."""


def quote(value: object) -> str:
    """A user's value as it appears in a message: short, and on one line."""
    text = str(value)
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60])
    return f'"{shown}…"' if len(text) > 60 else f'"{shown}"'


def listing(names: Iterable[object]) -> str:
    names = list(names)
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(quote, names[:12])) + more


def plain_spelling(name: str) -> str:
    """A name apart from its case and width, and from the `.0` that a data frame may add."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    whole = plain.endswith("0") and _DECIMAL_WHOLE.fullmatch(plain)
    return whole[1] if whole else plain


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Cause:
    """A problem, as its first row has it, and the places of the next few that have it too."""

    place: str
    problem: str
    rows: int = 1
    others: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        file = f"{self.place.rpartition(', ')[0]}, "
        places = [place.removeprefix(file) for place in self.others]
        if self.rows > len(places) + 1:
            places.append("…")
        more = f" The same holds for {plural(self.rows - 1, 'more row')}: {', '.join(places)}."
        return f"{self.place}: {self.problem}{more if places else ''}"


@dataclass(frozen=True)
class Context:
    """What reading needs to know of the command, and of the dataset that the rows are for."""

    corrections: bool = False
    """Whether rows may hold only the columns that are to change."""
    known: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Its names of each `criterion` and `scorer`, and for preferences of each `system`."""
    markup: str | None = None
    scaled: Collection[str] = ()
    """The criteria whose scale is declared."""
    latest_versions: Mapping[str, str] = field(default_factory=dict)
    """For each system that has versions, the full name of its latest."""
    command: Sequence[str] = ()
    """The command that was given, for a message to show with an option more."""


@dataclass
class Reading:
    options: ReadOptions
    notify: Callable[[str], None]
    context: Context = field(default_factory=Context)
    problem_count: int = 0
    named_columns: bool = False
    """Whether a table was read, in which options can name columns."""
    _problems: dict[str, Cause] = field(default_factory=dict)
    _skipped: dict[str, Cause] = field(default_factory=dict)
    _spellings: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))

    def refuse(self, place: str, problem: object) -> None:
        """Note a problem. Reading goes on, so that the user can mend them all at once."""
        self.problem_count += 1
        _note(self._problems, place, str(problem))
        if self.problem_count >= _COUNTED:
            raise InputError("Reading stopped there.")

    def bad_row(self, place: str, problem: object) -> None:
        """Note a row that is left out, which is a problem unless the user allows it."""
        if self.options.skip_bad_rows and not isinstance(problem, AmbiguousError):
            _note(self._skipped, place, str(problem))
        else:
            self.refuse(place, problem)

    def refusal(self, *last: str) -> InputError:
        return InputError("\n".join([*_lines(self._problems), *last]))

    def tell_of_skipped(self) -> None:
        if rows := sum(cause.rows for cause in self._skipped.values()):
            self.notify("\n".join([f"Skipped {plural(rows, 'bad row')}:", *_lines(self._skipped)]))

    def check_spelling(self, column: str, name: str | None) -> None:
        """Refuse `Sport` after `sport`, or `1.0` after `1`: that would make two things of one."""
        if name is None:
            return
        first = self._spellings[column].setdefault(plain_spelling(name).rstrip(".。"), name)
        if first != name:
            raise AmbiguousError(
                f"{column} {quote(name)} is spelled {quote(first)} in an earlier row. "
                "Spell it one way, or rename one if they are two."
            )


def _note(causes: dict[str, Cause], place: str, problem: str) -> None:
    """Problems that differ only in the values that they quote have one cause."""
    kind = re.sub(r'"[^"]*"|-?\d[\d.,e+]*|may be .*?\.', "", problem)
    if (cause := causes.get(kind)) is None:
        causes[kind] = Cause(place, problem)
        return
    cause.rows += 1
    if cause.rows <= LISTED:
        cause.others.append(place)


def _lines(causes: dict[str, Cause]) -> list[str]:
    every_cause = list(causes.values())
    lines = [str(cause) for cause in every_cause[:LISTED]]
    if more := sum(cause.rows for cause in every_cause[LISTED:]):
        lines.append(f"… and {plural(more, 'row')} for other causes.")
    return lines
