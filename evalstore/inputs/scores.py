"""Imported scores: the values that another tool's scorer gave to summaries, and their costs."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore import registry
from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import TAKES, TEXTS, AboutText, about_summaries
from evalstore.store import catalog, tables
from evalstore.store.queries import Query
from evalstore.store.session import Session


class Scores(AboutText):
    name = "scores"
    table = tables.imported_scores
    form = Form(
        name,
        required=(("topic",), ("system",)),
        optional=("scorer", "value", "text_digest", "lower_is_better", "is_cost"),
        unused=TEXTS,
        wide=True,
    )
    label = 'the {scorer} score of topic "{topic}", system "{system}"'
    listed = False
    subject = ("topic", "system", "scorer")
    takes = TAKES
    extra = (("lower_is_better", pa.bool_()), ("is_cost", pa.bool_()))

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        return about_summaries(self, "score", table, reading)

    def before(self, merge: Merge) -> None:
        _record_scorers(merge)
        super().before(merge)

    def exported(self, session: Session, name: str | None) -> Query:
        return """
            select topic, system, scorer, value, text_digest, lower_is_better, is_cost
            from imported_scores join scorers using (dataset, scorer)
            where dataset = :dataset order by all
        """


def _record_scorers(merge: Merge) -> None:
    """Each keeps its direction, and stays a cost or a score, unless an option or the file says."""
    session, options = merge.session, merge.options
    stored = {row.scorer: row for row in session.find(tables.scorers)}
    lower, higher = (
        {*map(fold_name, n)} for n in (options.lower_is_better, options.higher_is_better)
    )
    rows = []
    for name, negated, cost in session.rows(
        "select scorer, bool_or(lower_is_better), bool_or(is_cost) from incoming "
        "group by 1 order by 1"
    ):
        old = stored.get(name)
        if registry.is_reserved_scorer(name) or (old and old.kind != "imported"):
            raise InputError(
                f'"{name}" is the name of a scorer that evalstore computes. Rename yours, as in '
                f"--score my_{name.replace(':', '_')}={name}."
            )
        cost = bool(old and old.is_cost) if cost is None else cost
        if cost and name in higher:
            raise UsageError(
                f'"{name}" is a cost, so lower is better. Name it with --score instead.'
            )
        if name in lower | higher:
            negated = name in lower
        elif negated is None:
            negated = bool(old and old.lower_is_better)
        row = {"scorer": name, "kind": "imported", "needs": [], "is_cost": cost}
        rows.append(row | {"lower_is_better": negated or cost})
        if old and old.lower_is_better != (negated or cost):
            merge.notify(f"{'Lower' if negated or cost else 'Higher'} is now better for {name}.")
    names = [row["scorer"] for row in rows]
    higher -= set(catalog.criteria(session)) - {*names}
    if wrong := sorted((lower | higher) - {*names} | (lower & higher)):
        raise UsageError(
            f'--lower-is-better or --higher-is-better names "{wrong[0]}". Give one of them any '
            f"of the scorers in the file: {', '.join(map(str, names))}."
        )
    session.put(tables.scorers, pa.Table.from_pylist(rows, tables.scorers.arrow))
