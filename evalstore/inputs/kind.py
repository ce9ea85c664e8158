"""What a kind of input declares: its columns, its key, and any rules of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa

from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.sources import Source, open_table
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.directions import Directions
from evalstore.store.session import Session
from evalstore.store.statements import Query
from evalstore.store.table import Table

if TYPE_CHECKING:
    from evalstore.inputs.merge import Changes, Merge

StatusLine = tuple[str | None, int, str | None]
"""A name, a count and a note."""


@dataclass(frozen=True)
class StoreOptions:
    """How an ingest is to store its rows. Each field is the `ingest` flag of the same name."""

    dataset: str | None = None
    replace: bool = False
    patch: bool = False
    prune: bool = False
    dry_run: bool = False
    name: str | None = None
    lower_is_better: Sequence[str] = ()
    higher_is_better: Sequence[str] = ()
    skip_bad_rows: bool = False
    precision: str | None = None
    of: str | None = None
    keep_ratings: bool = False

    @property
    def directions(self) -> Directions:
        return Directions.of(self.lower_is_better, self.higher_is_better)


class InputKind:
    """A kind with no rules of its own sets only `name`, `table`, `form`, `label` and `rows`."""

    name: ClassVar[str]
    table: ClassVar[Table]
    form: ClassVar[Form]
    """The columns of a user's file."""
    label: ClassVar[str]
    """Names a row in a message, from its columns."""
    key: ClassVar[tuple[str, ...]] = ()
    """SQL for what a row is matched by; by default the table's identity."""
    content: ClassVar[tuple[str, ...]] = ()
    """The columns in which a changed row differs; by default all others."""
    several: ClassVar[str] = "false"
    """SQL for the rows of which one key may have several. Those are compared as one set."""
    in_reach: ClassVar[str] = "true"
    """SQL for the stored rows that a merge needs to see."""
    kept: ClassVar[tuple[str, ...]] = ()
    """Columns that keep their stored values where a file does not have them."""
    prose: ClassVar[tuple[str, ...]] = ()
    """Columns of text, which have a language and may hold markup. Each has an `original_` twin."""
    takes: ClassVar[tuple[str, ...]] = ()
    """The options that only some kinds take, such as `keep`."""
    digests: ClassVar[tuple[str, ...]] = ()
    """The columns that `digested` works out."""
    extra: ClassVar[tuple[tuple[str, pa.DataType], ...]] = ()
    """Columns that a row brings along, and that are not stored in the table."""
    founds: ClassVar[bool] = False
    """Whether it can start a dataset. Other kinds go to the store's only one, if none is named."""
    listed: ClassVar[bool] = True
    """False where `status` lists its rows as entrants instead."""
    removable: ClassVar[bool] = False
    """Whether `remove` takes all its rows, by the name of the kind."""
    remedy: ClassVar[str] = "Pass --replace to overwrite it."

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[Row | pa.RecordBatch]:
        for source in sources:
            with open_table(source, self.form_for(reading), reading) as table:
                yield from self.rows(table, reading)

    def form_for(self, reading: Reading) -> Form:
        """Its form, less any column that the options make needless."""
        return self.form.without("system") if reading.options.system else self.form

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        """A row is of this kind, unless its `kind` names another."""
        raise NotImplementedError

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        """Columns that identify each row's long text or vector, so that SQL need not read it."""
        return {}

    def with_digests(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        return pa.record_batch(columns | self.digested(batch))

    def scope(self, options: StoreOptions) -> dict[str, Any]:
        """Constant columns of the rows, and so the stored rows that they can meet."""
        return {}

    def store(self, merge: "Merge") -> "Changes":
        return merge.run()

    def before(self, merge: "Merge") -> None:
        """Check and complete the rows in `incoming`, before they meet the stored ones."""

    def after(self, merge: "Merge") -> None:
        """Follow up, once the new and changed rows, which are left in `incoming`, are stored."""

    def spare(self, session: Session, what: str, name: str) -> None:
        """Save any rows that should outlive the system, rater or so that is about to be removed."""

    def dependents(self, session: Session) -> None:
        """Delete what cannot outlive its rows, all of which are being removed."""

    def exported(self, session: Session, name: str | None) -> Query:
        """Its rows as `ingest` takes them."""
        taken = {*self.form.names, *self.form.unused} - {*self.table.derived}
        return session.select(self.table, *filter(taken.__contains__, self.table.arrow.names))

    def parts(self, session: Session) -> list[str | None]:
        """The `--name` of each file that a full export writes of it."""
        return [None] if session.first(self.table) else []

    def status(self, session: Session) -> Iterator[StatusLine]:
        if self.listed and (count := session.count(self.table)):
            yield None, count, None
