"""A file's column names to ours."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import is_blank
from evalstore.formats.reading.options import ReadOptions
from evalstore.formats.reading.problems import listing, quote

# Row numbers, ids and the like: numbers, but never a criterion, a scorer or a dimension.
_BOOKKEEPING = re.compile(
    r"(.*_)?id|unnamed:?_\d+|_*index(_level_\d+__)?|level_\d|idx|#|no\.?|番号"
    r"|row(_?(no|num|number))?|line|rater|annotator|worker|timestamp|date|.*_at"
    r"|comments?|memo|備考|dataset|category|label|split|topic|.* \(overridden\)"
)


def fold_name(name: object) -> str:
    """A column, criterion or scorer's name in lower case, with `_` for spaces."""
    text = unicodedata.normalize("NFKC", str(name)).casefold().encode(errors="replace").decode()
    return "_".join(text.replace("\ufeff", "").split())


def _bare(name: str) -> str:
    return name.replace("_", "").replace("-", "")


@dataclass(frozen=True)
class Form:
    """The columns that one kind of table has."""

    kind: str
    required: tuple[tuple[str, ...], ...]
    """One column of each group must be there."""
    optional: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    """Columns of our own exports and rating sheets, which are passed over without a notice."""
    wide: bool = False
    """Whether other columns may hold numbers to be read."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*(name for group in self.required for name in group), *self.optional)

    def is_extra(self, name: str) -> bool:
        return name not in (*self.names, *self.unused)

    def may_hold_numbers(self, name: str) -> bool:
        return self.is_extra(name) and not _BOOKKEEPING.fullmatch(name)


class Header:
    """Matches a file's names to a form's, whatever their case and spacing."""

    def __init__(self, form: Form, options: ReadOptions, file: str) -> None:
        self.form = form
        self._file = file
        self._known = {_bare(name): name for name in (*form.names, *form.unused)}
        self._mapped: dict[str, str] = {}
        for ours, theirs in options.column.items():
            if fold_name(ours) not in form.names and not form.wide:
                raise UsageError(
                    f"--column {ours}={theirs}: {form.kind} have no column {quote(ours)}. "
                    f"Put one of {', '.join(form.names)} before the = sign."
                )
            if self._mapped.setdefault(fold_name(theirs), fold_name(ours)) != fold_name(ours):
                raise UsageError(f"--column names {quote(theirs)} twice. Map it to one column.")

    def _ours(self, cell: object, position: int) -> str:
        name = f"unnamed_{position}" if is_blank(cell) else fold_name(cell)
        if name in self._mapped:
            return self._mapped[name]
        name = self._known.get(_bare(name), name)
        return f"{name} (overridden)" if name in self._mapped.values() else name

    def names(self, cells: Iterable[object]) -> list[str]:
        return [self._ours(cell, position) for position, cell in enumerate(cells, 1)]

    def _lacks(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        return [group for group in self.form.required if not set(group) & set(names)]

    def fit(self, cells: Sequence[object]) -> tuple[bool, int]:
        """How much a row looks like the header: whether it would do, and how many names it has."""
        names = self.names(cells)
        return not self._lacks(names), len(set(names) & set(self.form.names))

    def distinct_names(self, cells: Sequence[object]) -> list[str]:
        names = self.names(cells)
        for name, count in Counter(names).items():
            if count > 1 and (self.form.wide or name in self.form.names):
                raise InputError(
                    f"{self._file} has {count} columns named {quote(name)}. Rename or delete one."
                )
        return names

    def checked_names(self, cells: Sequence[object], advice: str = "") -> list[str]:
        """Our names for the header's cells. Refuses a header that lacks a required one."""
        names = self.names(cells)
        found = f"Its columns are {listing(cells)}."
        for theirs, ours in self._mapped.items():
            if ours not in names:
                raise InputError(
                    f"{self._file} has no column {quote(theirs)}, which --column names. {found}"
                )
        if lacking := self._lacks(names):
            wanted = " and no ".join(" or ".join(group) + " column" for group in lacking)
            raise InputError(
                f"{self._file} has no {wanted}, which {self.form.kind} need. {found} "
                f"Map one with --column {lacking[0][0]}=NAME.{advice}"
            )
        return self.distinct_names(cells)
