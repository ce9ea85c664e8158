"""Imported scores: the values that another tool's scorer gave to summaries."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore import registry
from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import Record, take, take_name, to_flag, to_key
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.formats.reading.values import Values
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import TEXTS, AboutText
from evalstore.store import tables
from evalstore.store.session import Query, Session


class Scores(AboutText):
    name = "scores"
    table = tables.imported_scores
    form = Form(
        name,
        required=(("topic",), ("system",)),
        optional=("scorer", "value", "text_digest", "lower_is_better"),
        unused=TEXTS,
        wide=True,
    )
    label = 'the {scorer} score of topic "{topic}", system "{system}"'
    listed = False
    subject = ("topic", "system", "scorer")
    extra = (("lower_is_better", pa.bool_()),)

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        values = Values(table, self.form, "scorer", reading)

        def convert(record: Record, line: int) -> Iterator[Row]:
            row: Row = {name: take_name(record, name, reading) for name in ("topic", "system")}
            row["text_digest"] = take(record, "text_digest", to_key)
            row["lower_is_better"] = take(record, "lower_is_better", to_flag)
            for scorer, value in values.of(record, line):
                yield row | {"scorer": scorer, "value": value}

        return values.rows(convert)

    def before(self, merge: Merge) -> None:
        """Record the scorers. Each keeps its direction unless an option or the file gives one."""
        session, options = merge.session, merge.options
        said = dict(
            session.rows("select scorer, bool_or(lower_is_better) from incoming group by 1")
        )
        stored = {row.scorer: row for row in session.find(tables.scorers)}
        for name in sorted(said):
            if registry.is_reserved_scorer(name) or (
                name in stored and stored[name].kind != "imported"
            ):
                raise InputError(
                    f'"{name}" is the name of a scorer that evalstore computes. Rename yours in '
                    f'the file, for example to "my_{name.replace(":", "_")}".'
                )
            if name in stored and said[name] is None:
                said[name] = stored[name].lower_is_better
        lower, higher = (
            {*map(fold_name, n)} for n in (options.lower_is_better, options.higher_is_better)
        )
        if wrong := sorted((lower | higher) - said.keys() | (lower & higher)):
            raise UsageError(
                f'--lower-is-better or --higher-is-better names "{wrong[0]}". Give one of them any '
                f"of the scorers in the file: {', '.join(sorted(said))}."
            )
        said |= dict.fromkeys(lower, True) | dict.fromkeys(higher, False)
        for name in sorted(said.keys() & stored.keys()):
            if said[name] != stored[name].lower_is_better:
                merge.notify(f"{'Lower' if said[name] else 'Higher'} is now better for {name}.")
        rows = [
            {"scorer": name, "kind": "imported", "needs": [], "lower_is_better": bool(negated)}
            for name, negated in said.items()
        ]
        session.put(tables.scorers, pa.Table.from_pylist(rows, tables.scorers.arrow))
        super().before(merge)

    def exported(self, session: Session, name: str | None) -> Query:
        return """
            select topic, system, scorer, value, text_digest, lower_is_better
            from imported_scores join scorers using (dataset, scorer)
            where dataset = :dataset order by all
        """
