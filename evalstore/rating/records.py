"""What the rating page writes. A rating says what its rater's value now is; None takes it back."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

Cell = tuple[str, ...]
"""What is rated, on which criterion. It holds the digests of any texts that it lapses with."""


@dataclass(frozen=True)
class Similarity:
    """A rating of a query `a` and one of its neighbours."""

    dataset: str
    a: str
    b: str
    text_digest: str
    pool: str
    rater: str = ""
    value: float | None = None
    chosen: str = "pooled"

    @property
    def cell(self) -> Cell:
        return min(self.a, self.b), max(self.a, self.b), self.text_digest

    @property
    def parts(self) -> tuple[str, ...]:
        """The query that it was asked under, and the other article, which may be a query too."""
        return self.a, self.b


@dataclass(frozen=True)
class Label:
    """A rating of how relevant an article is to a query."""

    dataset: str
    query: str
    article: str
    rater: str = ""
    value: float | None = None

    @property
    def cell(self) -> Cell:
        return self.query, self.article

    @property
    def parts(self) -> tuple[str, ...]:
        return (f"{self.query}\n{self.article}",)


@dataclass(frozen=True)
class Judgment:
    """A rating of a text, whichever systems wrote it."""

    dataset: str
    topic: str
    text_digest: str
    criterion: str
    rater: str = ""
    value: float | None = None
    sources_digest: str = ""
    """The sources that the rater saw. They may be replaced before the rating is stored."""

    @property
    def cell(self) -> Cell:
        return self.topic, self.text_digest, self.criterion

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.topic,)


@dataclass(frozen=True)
class Preference:
    """A choice between two summaries. Its value is a's share of the win."""

    dataset: str
    topic: str
    a: str
    b: str
    text_digest: str
    criterion: str
    rater: str = ""
    value: float | None = None
    shown_first: str = ""
    """The system whose summary the rater saw first."""
    sources_digest: str = ""

    @property
    def cell(self) -> Cell:
        return self.topic, self.a, self.b, self.text_digest, self.criterion

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.topic,)


@dataclass(frozen=True)
class Pool:
    """A drawn query whose neighbours were all rated under other queries. It counts as they do."""

    dataset: str
    query: str
    pool: str

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.query,)


@dataclass(frozen=True)
class Step:
    """One thing that a rater did. The page chooses `step`, so a repeated request is known."""

    dataset: str
    task: str
    rater: str
    step: str
    position: int
    action: str
    """`rate`, `skip` or `undo`; or `imply`, for records that need no rater."""
    part: str
    """The query or topic."""
    item: str
    """The item's id or, for an undo, the step that it takes back."""
    earlier: str = "[]"
    """As JSON, the ratings that would take it back."""
    answers: str = "{}"
    """As JSON, the values that it gave to each item, by criterion. A skip gives each item none."""


Rating = Similarity | Label | Judgment | Preference
"""Each has its `cell`, and the `parts` whose items it may answer."""
Record = Rating | Pool | Step


def as_rows(records: Iterable[Record]) -> list[dict[str, Any]]:
    return [asdict(record) for record in records]


def of_row(row: dict[str, Any]) -> Record:
    """The record that a row of `as_rows` stands for. Its keys tell its kind."""
    if "step" in row:
        return Step(**row)
    if "pool" in row:
        return Pool(**row) if "query" in row else Similarity(**row)
    if "query" in row:
        return Label(**row)
    if "a" in row:
        return Preference(**row)
    return Judgment(**row)
