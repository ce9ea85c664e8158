"""A file's column names to ours."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import is_blank
from evalstore.formats.reading.nested import splits
from evalstore.formats.reading.options import ReadOptions
from evalstore.formats.reading.problems import listing, quote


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

    def without(self, *names: str) -> "Form":
        """The same form, in which those columns are optional."""
        loose = [group for group in self.required if not set(group).isdisjoint(names)]
        required = tuple(group for group in self.required if group not in loose)
        return replace(self, required=required, optional=(*self.optional, *chain(*loose)))

    def is_extra(self, name: str) -> bool:
        return name not in (*self.names, *self.unused)


class Header:
    """Matches a file's names to a form's, whatever their case and spacing."""

    def __init__(self, form: Form, options: ReadOptions, file: str) -> None:
        self.form = form
        self._file = file
        self._known = {_bare(name): name for name in (*form.names, *form.unused)}
        self._mapped: dict[str, str] = {}
        self.mapped = {fold_name(ours): theirs for ours, theirs in options.column.items()}
        roles = options.roles
        self.named = [
            *(column for some in roles.values() for _, column in some),
            *options.conditions,
        ]
        """The columns that options other than --column name."""
        # A column called `text` that is named as the source is not the summary too.
        self._taken = {
            fold_name(c) for role, some in roles.items() if role != "keep" for _, c in some
        }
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
        ours = self._known.get(_bare(name), name)
        taken = ours in self.mapped or (name in self._taken and ours in self.form.names)
        return f"{ours} (overridden)" if taken else ours

    def places(self, column: str) -> list[tuple[str, str | None]]:
        """Where a named column may be: our name for a column, and the path within its cells."""
        return [(self._ours(name, 0), path) for name, path in splits(column)]

    def is_named(self, name: str) -> bool:
        return any(self._holds(column, [name]) for column in (*self.named, *self.mapped.values()))

    def reads(self, name: str) -> bool:
        """Whether a column's cells may be needed."""
        form = self.form
        return (
            name in (*form.names, "text_digest", "row_check")
            or self.is_named(name)
            or (form.wide and form.is_extra(name))
        )

    def _holds(self, column: str, names: Sequence[str]) -> bool:
        return any(name in names for name, _ in self.places(column))

    def no_column(self, column: str, cells: Iterable[object]) -> InputError:
        return InputError(
            f"{self._file} has no column {quote(column)}, which an option names. "
            f"Its columns are {listing(cells)}."
        )

    def names(self, cells: Iterable[object]) -> list[str]:
        return [self._ours(cell, position) for position, cell in enumerate(cells, 1)]

    def _lacks(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        found = {
            *names,
            *(ours for ours, theirs in self.mapped.items() if self._holds(theirs, names)),
        }
        return [group for group in self.form.required if found.isdisjoint(group)]

    def fit(self, cells: Sequence[object]) -> tuple[bool, int]:
        """How much a row looks like the header: whether it would do, and how many names it has."""
        names = self.names(cells)
        return not self._lacks(names), len(set(names) & set(self.form.names))

    def distinct_names(self, cells: Sequence[object]) -> list[str]:
        names = self.names(cells)
        for name, count in Counter(names).items():
            if count > 1 and (self.form.wide or self.reads(name)):
                raise InputError(
                    f"{self._file} has {count} columns named {quote(name)}. Rename or delete one."
                )
        return names

    def checked_names(
        self, cells: Sequence[object], advice: str = "", *, all_known: bool = True
    ) -> list[str]:
        """Our names for the header's cells. Refuses a header that lacks a required or named one."""
        names = self.names(cells)
        found = f"Its columns are {listing(cells)}."
        for column in (*self.mapped.values(), *(self.named if all_known else ())):
            if not self._holds(column, names):
                raise self.no_column(column, cells)
        if lacking := self._lacks(names):
            wanted = ", nor ".join(" or ".join(map(quote, group)) for group in lacking)
            raise InputError(
                f"{self._file} has no column {wanted}. {found} "
                f"Map one with --column {lacking[0][0]}=NAME.{advice}"
            )
        return self.distinct_names(cells)
