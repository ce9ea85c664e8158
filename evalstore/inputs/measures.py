"""The ratings, scores and costs in a table with a row for each summary.

They are the columns that options name. Failing that, a table of judgments or scores has them in a
`value` column, in the columns that a rating sheet asks for, or in its columns of numbers where
there is no doubt.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import Record, take, to_flag, to_key, to_required_key, to_text
from evalstore.formats.reading.guessing import Guess
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.named import key_of
from evalstore.formats.reading.problems import AmbiguousError, Reading, Row, listing, quote
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.values import ValueReader
from evalstore.inputs import sheets
from evalstore.inputs.criteria import Scale
from evalstore.inputs.rating_cells import RatingCells

MEASURES = ("judgment", "score", "cost")
_NAMED_BY = {"judgment": "criterion", "score": "scorer"}
_Cell = tuple[str, str, list[float | None], str | None]
"""A role, a name, the values, and the rater that the column stands for."""


class Measures:
    def __init__(self, table: FileTable, form: Form, reading: Reading, role: str | None = None):
        """`role` is that of the values which no option names."""
        self._table, self._form, self._reading, self._role = table, form, reading, role or ""
        self._values = ValueReader(table, reading)
        self._named = [
            (role, fold_name(name), column)
            for role in MEASURES
            for name, column in reading.options.roles.get(role, ())
        ]
        self._columns_of = Counter((role, name) for role, name, _ in self._named)
        self._names = defaultdict[str, dict[str, None]](dict)
        for role, name, _ in self._named:
            self._names[role][name] = None
        self._ratings = RatingCells(self._values)
        self._what = _NAMED_BY.get(self._role, "")
        self._long = {self._what, "value"} <= set(table.columns)
        self._reasons = {
            fold_name(name): key_of(column)
            for name, column in reading.options.roles.get("explanation", ())
        }
        """The column of each scorer's explanations."""
        self._guess = None
        is_unnamed = bool(self._what) and not (self._named or self._long)
        self._is_sheet = is_unnamed and sheets.is_sheet(table.columns) and "scale" in table.columns
        if is_unnamed and not self._is_sheet:
            self._check_neither_long_column()
            self._guess = Guess(
                self._values, form, reading.context.known.get(self._what, ()), self._what
            )
        self._check_names()

    def of(self, record: Record, line: int, summary: Row) -> Iterator[Row]:
        """`summary` holds the columns that say which summary the record is about."""
        for role, name, values, rater in self._cells(record, line):
            self._names[role][name] = None
            if values.count(None) == len(values):
                continue
            if role == "judgment":
                rows = self._ratings.rows(record, line, name, values, rater)
                yield from (summary | row for row in rows)
            else:
                yield summary | self._score(record, role, name, values, summary["system"])

    def _score(
        self, record: Record, role: str, name: str, values: list[float | None], system: str | None
    ) -> Row:
        """The columns of a score or a cost."""
        if len(values) > 1:
            raise AmbiguousError(f"{name} has {len(values)} values. Name one, as in {name}.0.")
        if system is None:
            raise AmbiguousError(f"{name} is a {role}, which needs a system. Fill it in.")
        (value,) = values
        if value is not None and (scale := self._stated_scale(role, name)):
            scale.check(name, value)
        flags = {flag: take(record, flag, to_flag) for flag in ("lower_is_better", "is_cost")}
        if (role, name) in self._columns_of:
            flags["is_cost"] = role == "cost"
        explanation = self._explanation(record, name)
        return {
            "kind": "scores",
            "scorer": name,
            "value": value,
            "explanation": explanation,
        } | flags

    def finish(self) -> Iterator[Row]:
        """Refuse what only the whole table shows. Yields the scales that it has declared."""
        if self._guess:
            self._refuse_doubt(self._guess)
            self._names = defaultdict(dict, {self._role: dict.fromkeys(self._guess.names)})
        self._refuse_unclear_values()
        if self._reading.problem_count:
            return
        self._check_something_was_read()
        self._tell_what_was_read()
        yield from self._ratings.scales([*self._names["judgment"], *self._names["score"]])

    def _refuse_unclear_values(self) -> None:
        values = self._values
        values.check_settled()
        scaled = set(self._reading.context.scaled)
        for role, names in self._names.items():
            scaled.update(name for name in names if self._stated_scale(role, name))
        values.refuse_placeholders(scaled)
        names_with_words = None
        if self._guess:
            names_with_words = self._guess.names or self._guess.worded
        values.ask_for_meanings(names_with_words, always=not values.counts.total())

    def _check_something_was_read(self) -> None:
        table = self._table
        if (self._what or self._named) and not self._values.counts.total():
            role = self._role or self._named[0][0]
            cause = "every value is empty"
            if self._guess:
                cause = f"none of its columns has one: {listing(table.columns)}"
            raise InputError(f"{table.file} holds no {role}s: {cause}.")
        if unknown := self._reasons.keys() - self._names["score"].keys():
            name = quote(min(unknown))
            raise UsageError(
                f"--explanation is SCORER=COLUMN, and {table.file} has no scorer {name}."
            )

    def _tell_what_was_read(self) -> None:
        were_found = self._guess is not None or self._is_sheet
        for role, names in self._names.items():
            if names and (were_found or self._named):
                self._reading.notify(f"{self._table.file}: {role}s of {listing(names)}.")
        used = list(self._names[self._role]) if were_found else []
        if self._long and self._role == "score":
            used = ["explanation"]
        self._table.report_ignored(self._form, self._reading, used)
        self._values.tell_of_gaps([name for _, name in self._columns_of])

    def _explanation(self, record: Record, scorer: str) -> str | None:
        """A table with a row for each score needs no option to name this column."""
        column = self._reasons.get(scorer, "explanation" if self._long else None)
        return column and (take(record, column, to_text) or None)

    def _stated_scale(self, role: str, name: str) -> Scale | None:
        """A --scale with no name is that of the ratings or, where there are none, of the scores."""
        rated = self._role == "judgment" or "judgment" in self._reading.options.roles
        given = self._ratings.given
        if name in given:
            return given[name]
        return given.get(None) if role == ("judgment" if rated else "score") else None

    def _cells(self, record: Record, line: int) -> Iterator[_Cell]:
        for role, name, column in self._named:
            rater = column if self._columns_of[role, name] > 1 else None
            yield role, name, self._values.read(record, key_of(column), name), rater
        if self._is_sheet:
            for name in sheets.asked(record):
                yield self._role, name, self._values.read(record, name, name), None
        elif self._guess:
            yield from ((self._role, *cell, None) for cell in self._guess.read(record, line))
        elif self._long:
            name = fold_name(take(record, self._what, to_key) or "")
            values = self._values.read(record, "value", name)
            if values.count(None) < len(values):
                take(record, self._what, to_required_key)
                self._reading.check_spelling(self._what, name)
                yield self._role, name, values, None

    def _check_names(self) -> None:
        for (role, name), count in self._columns_of.items():
            if (count > 1 and role != "judgment") or (
                role == "cost" and name in self._names["score"]
            ):
                raise UsageError(
                    f"Two columns are named as {quote(name)}. Rename one, as in NAME=COLUMN."
                )
        roles = {(role, fold_name(column)) for role, _, column in self._named}
        for column, count in Counter(column for _, column in roles).items():
            if count > 1:
                raise UsageError(f"The column {quote(column)} is given two roles. Choose one.")

    def _check_neither_long_column(self) -> None:
        for has, lacks in (("value", self._what), (self._what, "value")):
            if has in self._table.columns:
                raise InputError(
                    f"{self._table.file} has a {has} column but no {lacks} column. Map one with "
                    f"--column {lacks}=NAME, or name the columns with --{self._role} NAME=COLUMN."
                )

    def _refuse_doubt(self, guess: Guess) -> None:
        if problem := guess.misshapen():
            self._reading.refuse(self._table.file, problem)
        elif doubt := guess.doubt():
            likely = ",".join(guess.likely) or "COLUMN"
            command = shlex.join([*self._reading.context.command, f"--{self._role}", likely])
            self._reading.refuse(
                self._table.file,
                f"{doubt}. Name each column's role: --judgment for ratings by people, --score for "
                f"a scorer's, --cost or --keep. Check this guess, and copy it:\n  {command}",
            )
