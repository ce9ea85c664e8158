"""What a user can say about how a file is to be read."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from evalstore.errors import UsageError

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "npy")
DELIMITERS = ",;\t|"
ROLES = ("source", "reference", "judgment", "score", "explanation", "cost", "keep")
Named = str | Sequence[str] | Mapping[str, object] | None
"""One item or several, each `VALUE` or `NAME=VALUE`; or a mapping of names to values."""


def pairs(given: Named) -> list[tuple[str | None, str]]:
    if isinstance(given, Mapping):
        lists = {name: v if isinstance(v, list | tuple) else [v] for name, v in given.items()}
        return [(name, str(value)) for name, values in lists.items() for value in values]
    # An = within a path's brackets is the path's.
    typed = [given] if isinstance(given, str) else given or ()
    items = (re.split(r"=(?![^\[]*\](?:\.|$))", item, maxsplit=1) for item in typed)
    return [(item[0].strip() if item[1:] else None, item[-1].strip()) for item in items]


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the `ingest` flag of the same name. A column may be a dotted path."""

    column: Mapping[str, str] = field(default_factory=dict)
    """Our column names mapped to the file's, such as `{"body": "本文"}`."""
    source: Named = None
    reference: Named = None
    judgment: Named = None
    score: Named = None
    explanation: Named = None
    """`SCORER=COLUMN`: the reasons that came with its scores."""
    cost: Named = None
    keep: Named = None
    where: Named = None
    """`COLUMN=VALUE`. A row must have one of the values of each column."""
    skip_bad_rows: bool = False
    scale: Named = None
    """`1-5` for every criterion in the file, or `NAME=1-5` for one criterion or scorer."""
    language: str | None = None
    markup: str | None = None
    separator: str | None = None
    """What stands between the tags of a category, or `none`."""
    missing: str | Sequence[str] | None = None
    """The words that stand for no category, label, rating or score, or `nothing`."""
    values: Named = None
    """`WORD=NUMBER`: what a word stands for among ratings and scores."""
    system: str | None = None
    """The system of a table that has no such column."""
    version: str | None = None
    """The version of its system, for a table that has no such column."""
    rater: str | None = None
    """The rater of the ratings that name none."""
    judge: str | None = None
    """The model that made these preferences, which are then a scorer of that name."""
    winner: Named = None
    """`WORD=a`, `b` or `tie`, for a table of preferences that has its own words."""
    columns: Sequence[str] | None = None
    """The names of the columns of a file that has no header."""
    encoding: str | None = None
    delimiter: str | None = None
    """One character, or `tab`. By default, the one under which the header is found."""
    quotechar: str | None = None
    """One character, or `none` where quotes are ordinary text."""
    sheet: str | None = None
    date_format: str | None = None
    """A `strptime` pattern, or `unix`, `unix-ms` or `excel` for dates that are numbers."""
    decimal: str | None = None
    """The decimal mark, `.` or `,`. The other one may then group thousands."""
    format: str | None = None
    """One of `FORMATS`, where the file's name does not say."""
    split: str | None = None
    """Which labels of a BEIR set."""
    of: str | None = None
    """`queries`, for vectors that are not those of articles."""
    precision: str | None = None
    """What the vectors are kept as. `binary` says that bytes are packed bits."""
    ids: str | os.PathLike[str] | Sequence[object] | None = None
    """The article of each row of an array: a file of ids, or the ids themselves."""

    @cached_property
    def roles(self) -> dict[str, list[tuple[str, str]]]:
        """The name and the column of each that has a role. A nested one is named by its path."""
        named = {role: pairs(getattr(self, role)) for role in ROLES}
        return {role: [(n or c, c) for n, c in some] for role, some in named.items() if some}

    @property
    def conditions(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for column, value in pairs(self.where):
            if not column:
                raise UsageError(f'--where is COLUMN=VALUE, and "{value}" names no column.')
            found.setdefault(column, set()).add(value)
        return found

    def __post_init__(self) -> None:
        for flag, given, choices in (
            ("format", self.format, FORMATS),
            ("decimal", self.decimal, (".", ",")),
            ("of", self.of, ("articles", "queries")),
            ("precision", self.precision, ("float32", "float16", "int8", "binary")),
            ("markup", self.markup, ("strip", "keep")),
        ):
            if given not in (None, *choices):
                raise UsageError(f"--{flag} {given} is not known. Use {' or '.join(choices)}.")
        for flag, mark, words in (
            ("--delimiter", self.delimiter, ("tab", "\\t")),
            ("--quotechar", self.quotechar, ("none",)),
        ):
            if mark not in (None, *words) and (len(mark or "") != 1 or mark in ("\r", "\n")):
                raise UsageError(f"{flag} is one character, or the word {words[0]}.")
        if (self.quotechar or '"') in (self.delimiter, *DELIMITERS, " "):
            raise UsageError(
                "--quotechar cannot be a space, or a mark that may be the --delimiter."
            )
        if self.separator == "":
            raise UsageError("--separator is what stands between tags, or the word none.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise UsageError(
                f"--encoding {self.encoding} is not known. Use a name such as cp932 or utf-16."
            ) from None
