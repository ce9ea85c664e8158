"""What a user can say about how a file is to be read."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evalstore.errors import UsageError

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "npy")
DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the `ingest` flag of the same name."""

    column: Mapping[str, str] = field(default_factory=dict)
    """Our column names mapped to the file's, such as `{"body": "本文"}`."""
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
    """csv, tsv, json, jsonl, parquet, xlsx or npy, where the file's name does not say."""
    ids: str | os.PathLike[str] | Sequence[object] | None = None
    """The article of each row of an array: a file of ids, or the ids themselves."""
    rater: str | None = None
    """The rater of the ratings that name none."""

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise UsageError(f"--format {self.format} is not known. Use {', '.join(FORMATS)}.")
        if self.decimal not in (None, ".", ","):
            raise UsageError('--decimal is "." or ",".')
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
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise UsageError(
                f"--encoding {self.encoding} is not known. Use a name such as cp932 or utf-16."
            ) from None
