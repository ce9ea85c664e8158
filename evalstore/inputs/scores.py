"""Imported scores: the values that another tool's scorer gave to summaries, and their costs."""

from collections.abc import Iterator

import pyarrow as pa

from evalstore import registry
from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.header import Form
from evalstore.formats.reading.problems import Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs import series
from evalstore.inputs.merge import Merge
from evalstore.inputs.ratings import AGAINST, TAKES, TEXTS, AboutText, about_summaries
from evalstore.store import tables
from evalstore.store.entrants import imported_scorer
from evalstore.store.session import Session
from evalstore.store.statements import Query


class Scores(AboutText):
    name = "scores"
    table = tables.imported_scores
    form = Form(
        name,
        required=(("topic",), ("system",)),
        optional=(
            *("scorer", "value", "text_digest", "lower_is_better", "is_cost"),
            *series.COLUMNS,
            *AGAINST,
        ),
        unused=TEXTS,
        wide=True,
    )
    label = 'the {scorer} score of topic "{topic}", system "{system}"'
    listed = False
    subject = ("topic", "system", "scorer")
    # A cost may well be the same for another text.
    column_of = """case when scorer not in (
        select scorer from scorers where dataset = :dataset and is_cost
    ) then [system, scorer] end"""
    measure = "scorer"
    takes = TAKES
    in_reach = series.IN_REACH
    extra = (("lower_is_better", pa.bool_()), ("is_cost", pa.bool_()))

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        return about_summaries(self, "score", table, reading)

    def before(self, merge: Merge) -> None:
        _record_scorers(merge)
        super().before(merge)
        _add_explanations(merge)

    def exported(self, session: Session, name: str | None) -> Query:
        return f"""
            select topic, {series.IN_PARTS}, scorer, value, text_digest, lower_is_better, is_cost,
                sources_digest, lapsed, explanation
            from imported_scores join scorers using (dataset, scorer)
            left join {series.NAMES} using (dataset, system)
            where dataset = :dataset order by all
        """


def _add_explanations(merge: Merge) -> None:
    """A score that is stored already may gain its reason. Only --replace changes one."""
    session = merge.session
    session.hold("explained", "from incoming where explanation is not null")
    if not session.value("select count(*) from explained"):
        return
    same = [f"old.{name} = new.{name}" for name in ("topic", "system", "scorer", "text_digest")]
    same += ["old.sources_digest is not distinct from new.sources_digest", "old.value = new.value"]
    if not merge.options.replace:
        same.append("old.explanation is null")
    changes = {"explanation": "new.explanation"}
    session.update_from(tables.imported_scores, "explained", changes, " and ".join(same))


def _record_scorers(merge: Merge) -> None:
    """Each keeps its direction, and stays a cost or a score, unless an option or the file says."""
    session, directions = merge.session, merge.options.directions
    stored = {row.scorer: row for row in session.find(tables.scorers)}
    rules = session.counts(tables.rules, "scorer")
    choosers = session.counts(tables.model_preferences, "scorer")
    rows = []
    for name, lower_is_better, is_cost in session.rows(
        "select scorer, bool_or(lower_is_better), bool_or(is_cost) from incoming "
        "group by 1 order by 1"
    ):
        old = stored.get(name)
        if registry.is_reserved_scorer(name) or name in rules or (old and old.kind != "imported"):
            raise InputError(
                f'"{name}" is the name of a scorer that evalstore computes. Rename yours, as in '
                f"--score my_{name.replace(':', '_')}={name}."
            )
        if name in choosers:
            raise InputError(
                f'"{name}" holds a model\'s preferences. Give these scores another name.'
            )
        if is_cost is None:
            is_cost = bool(old and old.is_cost)
        if is_cost and name in directions.higher:
            raise UsageError(
                f'"{name}" is a cost, so lower is better. Name it with --score instead.'
            )
        if lower_is_better is None and old:
            lower_is_better = old.lower_is_better
        lower_is_better = is_cost or bool(directions.lower_is_better(name, lower_is_better))
        if old and old.lower_is_better != lower_is_better:
            merge.notify(f"{'Lower' if lower_is_better else 'Higher'} is now better for {name}.")
        rows.append(imported_scorer(name, lower_is_better=lower_is_better, is_cost=is_cost))
    session.put(tables.scorers, pa.Table.from_pylist(rows, tables.scorers.arrow))
