"""Incoming rows meet stored ones: the same change nothing, new are added, changed need consent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import InputError
from evalstore.formats.reading.problems import LISTED, Cause
from evalstore.inputs import spelling
from evalstore.inputs.kind import InputKind, StoreOptions
from evalstore.store.arrow_files import ROWS_PER_BATCH, Cursor, in_order, read_arrow, write_arrow
from evalstore.store.session import Session


@dataclass
class Changes:
    added: int = 0
    replaced: int = 0
    unchanged: int = 0


class Merge:
    """The steps of one merge. They work on the temporary table `incoming`, which holds the staged
    rows but for their long texts and vectors."""

    def __init__(
        self,
        session: Session,
        kind: InputKind,
        staged: Path,
        options: StoreOptions,
        notify: Callable[[str], None],
    ) -> None:
        self.session, self.kind, self.table, self.staged = session, kind, kind.table, staged
        self.options, self.notify, self.changes = options, notify, Changes()
        self.scope = kind.scope(options)
        self._keeps_superseded = "superseded" in self.table.columns
        key = kind.key or [name for name in self.table.identity if name not in self.scope]
        others = {*self.table.arrow.names} - {
            *key,
            *self.scope,
            *self.table.bulky,
            *self.table.derived,
        }
        self.key = f"[{', '.join(key)}]::varchar"
        # Spelling out millions of keys is slow, so rows are first sifted by this number.
        self._key_hash = f"hash({', '.join(f'({part})::varchar' for part in key)})"
        self.content = (
            f"hash([{', '.join(f'{c}::varchar' for c in kind.content or sorted(others))}]::varchar)"
        )
        self._load()

    def run(self) -> Changes:
        stored: dict[str, Any] = self.scope | (
            {"superseded": False} if self._keeps_superseded else {}
        )
        light = [name for name in self.table.arrow.names if name not in self.table.bulky]
        in_reach = self.session.select(self.table, *light, where=self.kind.in_reach, **stored)
        self.session.hold("stored", in_reach)
        if self.kind.kept:
            self._complete()
        self.kind.before(self)
        self._drop_repeats()
        if self._keeps_superseded:
            self._restore_superseded()
        self._compare()
        replaced = f"{self.key} in (select key from matched where not same)"
        if self._keeps_superseded:
            self.session.update(self.table, {"superseded": True}, replaced, **stored)
        else:
            if (history := self.table.history) is not None:
                earlier = ", ".join(history.identity)
                rewritten = f"{replaced} and ({earlier}) not in (select {earlier} from incoming)"
                self.session.keep_in_history(self.table, rewritten, **stored)
            self.session.delete(self.table, replaced, **stored)
        self._insert()
        self.kind.after(self)
        return self.changes

    def refuse(self, problem: str, source: str) -> None:
        """Raise if `source` (SQL after FROM) has rows. Their columns fill in the `problem`."""
        if message := self._described(problem, source):
            raise InputError(message)

    def refuse_rows(self, problem: str, source: str) -> None:
        """The same, for a problem of single rows, which --skip-bad-rows leaves out instead."""
        if not self.options.skip_bad_rows:
            self.refuse(problem, source)
        elif message := self._described(problem, source):
            self.discard(f"position in (select position from {source})")
            self.notify(f"Skipped: {message}")

    def _described(self, problem: str, source: str) -> str | None:
        """One line of a file may have given several rows, and counts once."""
        if not self.session.value(f"select true from (select * from {source}) limit 1"):
            return None
        rows = self.session.records(
            f"""
            with lines as (
                from (select * from {source})
                qualify position = min(position) over (partition by file, line)
            )
            select *, count(*) over () as total from lines order by position limit {LISTED}
            """
        )
        cause = Cause(f"{rows[0]['file']}, line {rows[0]['line']}", problem.format_map(rows[0]))
        cause.others, cause.rows = (
            [f"{r['file']}, line {r['line']}" for r in rows[1:]],
            rows[0]["total"],
        )
        return str(cause)

    def refuse_unknown_articles(self) -> None:
        for column in self.table.naming("article"):
            spelling.refuse_decimal_ids(self, column, spelling.ARTICLES)
            self.refuse_rows(
                f'no article has the id "{{{column}}}". Ingest the articles first.',
                f"incoming where {column} is not null and {column} not in "
                "(select id from articles where dataset = :dataset)",
            )

    def tell(self, count: int, message: str) -> None:
        if count:
            self.notify(f"{message}: {count:,}.")

    def rewrite(self, query: str) -> None:
        self.session.hold("incoming", query)

    def discard(self, condition: str) -> int:
        return int(self.session.value(f"delete from incoming where {condition}"))

    def _load(self) -> None:
        rows = read_arrow(self.staged)
        light = pa.schema([field for field in rows.schema if field.name not in self.table.bulky])
        batches = (batch.select(light.names) for batch in rows)
        with self.session.viewing("staged", pa.RecordBatchReader.from_batches(light, batches)):
            self.rewrite("from staged")

    def _complete(self) -> None:
        """Give each row the stored values of the columns that its file does not have."""
        table, kept, key = self.table, self.kind.kept, ", ".join(self.table.identity)
        lost = " or ".join(
            f"list_contains(absent, '{c}') and old.{c} is distinct from "
            + ("null" if c in table.bulky else f"incoming.{c}")
            for c in kept
        )
        inherited = f"""
            select position, {", ".join(f"old.{c}" for c in kept)}
            from {table.name} as old join incoming using ({key})
            where dataset = :dataset and ({lost})
        """
        if not self.session.value(
            f"from incoming semi join stored using ({key}) where absent != []"
        ):
            return

        def completed(old: Cursor) -> Iterator[pa.RecordBatch]:
            for batch in read_arrow(self.staged):
                some = old.below(batch["position"][-1].as_py() + 1)
                rows = pc.index_in(batch["position"], some["position"].combine_chunks())
                absent = batch["absent"].to_pylist()
                for name in kept if len(some) else ():
                    taken = pc.and_(rows.is_valid(), pa.array([name in a for a in absent]))
                    values = pc.if_else(taken, some[name].take(rows).combine_chunks(), batch[name])
                    batch = batch.set_column(batch.schema.get_field_index(name), name, values)
                yield self.kind.with_digests(batch) if len(some) else batch

        with self.session.batches(inherited, ROWS_PER_BATCH) as batches:
            found = write_arrow(
                in_order(batches, self.staged.parent), self.staged.with_suffix(".old")
            )
        if next(read_arrow(found), None) is not None:
            schema = read_arrow(self.staged).schema
            rows = pa.RecordBatchReader.from_batches(schema, completed(Cursor(read_arrow(found))))
            self.staged = write_arrow(rows, self.staged.with_suffix(".completed"))
            self._load()

    def _drop_repeats(self) -> None:
        """A key may stand twice in the input only with the same content."""
        self.session.hold(
            "repeats",
            f"""
            with keyed as (
                select *, {self.key} as key, {self.content} as content from incoming
                where not ({self.kind.several}) and {self._key_hash} in (
                    select {self._key_hash} from incoming group by 1 having count(*) > 1
                )
            ),
            firsts as (
                select
                    key, min(position) as first_position,
                    arg_min(content, position) as first_content,
                    arg_min(line, position) as first_line, arg_min(file, position) as first_file
                from keyed semi join (select key from keyed group by key having count(*) > 1)
                    using (key)
                group by key
            )
            select *, first_line || if(file = first_file, '', ' of ' || first_file) as first_place
            from keyed join firsts using (key) where position > first_position
            """,
        )
        self.refuse(
            self.kind.label + " is also on line {first_place}, with other content. Keep one.",
            "repeats where content != first_content",
        )
        repeats = self.discard("position in (select position from repeats)")
        self.tell(repeats, "Rows that repeat an earlier row exactly, and are stored once")

    def _restore_superseded(self) -> None:
        """An export holds the ratings that were replaced, too."""
        names = ", ".join(n for n in self.table.arrow.names if n not in self.table.derived)
        restored = self.session.insert(
            self.table,
            f"select {names} from incoming where superseded "
            f"except all select {names} from {self.table.name} where dataset = :dataset",
        )
        self.changes.added += restored
        self.changes.unchanged += self.discard("superseded") - restored

    def _compare(self) -> None:
        """Leave in `incoming` only what is to be written, and in `matched` the keys that met."""
        summed = f"select {self.key} as key, sum({self.content}) as content"
        self.session.hold(
            "matched",
            f"""
            select key, position, new.content = old.content as same
            from (
                {summed}, min(position) as position from incoming
                where {self._key_hash} in (select {self._key_hash} from stored) group by all
            ) as new
            join (
                {summed} from stored
                where {self._key_hash} in (select {self._key_hash} from incoming) group by all
            ) as old using (key)
            """,
        )
        if not self.options.replace:
            self.refuse(
                f"{self.kind.label} is already stored, and differs. {self.kind.remedy}",
                "incoming semi join (from matched where not same) using (position)",
            )
        self.changes.unchanged += self.discard(
            f"{self.key} in (select key from matched where same)"
        )
        written, self.changes.replaced = self.session.rows(
            f"select count(*), count(*) filter ({self.key} in (select key from matched)) "
            "from incoming"
        )[0]
        self.changes.added += written - self.changes.replaced

    def _insert(self) -> None:
        names = [n for n in self.table.arrow.names if n not in (*self.scope, *self.table.derived)]
        if not self.table.bulky:
            self.session.insert(
                self.table, f"select {', '.join(names)} from incoming", **self.scope
            )
            return
        wanted = Cursor(
            self.session.table("select position from incoming order by 1").to_reader(1 << 16)
        )

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in read_arrow(self.staged):
                first = batch["position"][0].as_py()
                rows = wanted.below(first + len(batch))["position"].to_numpy() - first
                yield (batch if len(rows) == len(batch) else batch.take(rows)).select(names)

        schema = pa.schema(map(self.table.arrow.field, names))
        self.session.insert(
            self.table, pa.RecordBatchReader.from_batches(schema, batches()), **self.scope
        )
