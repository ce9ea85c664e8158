"""What a kind of input declares: its columns, its key, and any rules of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa

from evalstore.formats.reading.cells import Record, take, take_name
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.sources import Source, open_table
from evalstore.formats.reading.table import FileTable
from evalstore.store.session import Query, Session
from evalstore.store.tables import Table

if TYPE_CHECKING:
    from evalstore.inputs.merge import Merge

StatusLine = tuple[str | None, int, str | None]
"""A name, a count and a note."""


@dataclass(frozen=True)
class StoreOptions:
    """How an ingest is to store its rows. Each field is the `ingest` flag of the same name."""

    dataset: str | None = None
    replace: bool = False
    dry_run: bool = False
    language: str | None = None
    name: str | None = None
    lower_is_better: Sequence[str] = ()
    higher_is_better: Sequence[str] = ()


class InputKind:
    """A kind with no rules of its own sets only `name`, `table`, `form`, `cells` and `label`."""

    name: ClassVar[str]
    table: ClassVar[Table]
    form: ClassVar[Form]
    """The columns of a user's file."""
    cells: ClassVar[tuple[tuple[str, Callable[[Any], Any] | None], ...]] = ()
    """How each cell is read. None is for a name that all rows must spell alike."""
    label: ClassVar[str]
    """Names a row in a message, from its columns."""
    key: ClassVar[tuple[str, ...]] = ()
    """SQL for what a row is matched by; by default the table's identity."""
    content: ClassVar[tuple[str, ...]] = ()
    """The columns in which a changed row differs; by default all others."""
    several: ClassVar[str] = "false"
    """SQL for the rows of which one key may have several. Those are compared as one set."""
    kept: ClassVar[tuple[str, ...]] = ()
    """Columns that keep their stored values where a file does not have them."""
    digests: ClassVar[tuple[str, ...]] = ()
    """The columns that `digested` works out."""
    extra: ClassVar[tuple[tuple[str, pa.DataType], ...]] = ()
    """Columns that a row brings along, and that are not stored in the table."""
    listed: ClassVar[bool] = True
    """False where `status` lists its rows as entrants instead."""
    removable: ClassVar[bool] = False
    """Whether `remove` takes all its rows, by the name of the kind."""
    remedy: ClassVar[str] = "Pass --replace to overwrite it."

    def read(self, sources: Sequence[Source], reading: Reading) -> Iterator[Row | pa.RecordBatch]:
        for source in sources:
            with open_table(source, self.form, reading) as table:
                yield from self.rows(table, reading)

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        def convert(record: Record, line: int) -> Iterator[Row]:
            yield {
                name: take(record, name, read) if read else take_name(record, name, reading)
                for name, read in self.cells
            }

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def digested(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        """Columns that identify each row's long text or vector, so that SQL need not read it."""
        return {}

    def with_digests(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        return pa.record_batch(columns | self.digested(batch))

    def scope(self, options: StoreOptions) -> dict[str, Any]:
        """Constant columns of the rows, and so the stored rows that they can meet."""
        return {}

    def before(self, merge: "Merge") -> None:
        """Check and complete the rows in `incoming`, before they meet the stored ones."""

    def after(self, merge: "Merge") -> None:
        """Follow up, once the new and changed rows, which are left in `incoming`, are stored."""

    def spare(self, session: Session, what: str, name: str) -> None:
        """Save any rows that should outlive the system, rater or so that is about to be removed."""

    def exported(self, session: Session, name: str | None) -> Query:
        """Its rows as `ingest` takes them."""
        names = [
            name for name in self.table.arrow.names if name in self.form.names + self.form.unused
        ]
        return session.select(self.table, *names)

    def parts(self, session: Session) -> list[str | None]:
        """The `--name` of each file that a full export writes of it."""
        return [None] if session.first(self.table) else []

    def status(self, session: Session) -> Iterator[StatusLine]:
        if self.listed and (count := session.count(self.table)):
            yield None, count, None
