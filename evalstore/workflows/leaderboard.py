"""`leaderboard`: the rows of a board that were asked for."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import pyarrow as pa

from evalstore import registry
from evalstore.boards import slices
from evalstore.errors import UsageError, nearest, unknown
from evalstore.formats.reading.header import fold_name
from evalstore.registry import BY_PEOPLE
from evalstore.stats.agreement import ALL_MEASURES, LEVELS, OF_POINTS
from evalstore.store import headlines, tables
from evalstore.store.session import Session
from evalstore.store.statements import Query

VIEWS = {
    None: "leaderboard",
    "vectors": "vector_leaderboard",
    "scorers": "scorer_leaderboard",
    "systems": "system_leaderboard",
    "trend": "system_trend",
    "metrics": "metric_agreement",
    "raters": "rater_agreement",
}
USUAL = "usual"
"""As a level or a measure of the scorer board: the one that suits each criterion."""
_WITHOUT_A_VIEW = (
    "dataset",
    "metric",
    "rank",
    "entrant",
    "value",
    "ci_low",
    "ci_high",
    "tier",
    "n",
    "note",
)
_OF_SUMMARIES = ("scorer", "criterion", "measure", "level")
"""The filters that pick a board, where none is named."""
_IN_SLICES = ("metric", "scorer", "criterion", "measure", "slice", "entrant")
Row = dict[str, Any]
Filters = dict[str, list[str]]


@dataclass(frozen=True)
class BoardRows:
    session: Session
    query: Query
    wanted: Callable[[list[Row]], list[bool]] | None = None
    """Says which of the query's rows to keep."""

    def table(self) -> pa.Table:
        rows = self.session.table(self.query)
        is_kept = self.wanted(rows.to_pylist()) if self.wanted else None
        return rows.filter(is_kept) if is_kept else rows

    def records(self) -> list[Row]:
        rows = self.session.records(self.query)
        return list(compress(rows, self.wanted(rows))) if self.wanted else rows


def leaderboard(
    session: Session, datasets: list[str], board: str | None, by: Sequence[str], given: Filters
) -> BoardRows:
    if board not in VIEWS and not session.first(tables.results, board=board):
        known = dict.fromkeys([*filter(None, VIEWS), *session.counts(tables.results, "board")])
        raise unknown("board", board, known)
    filters = {name: values for name, values in given.items() if values and "all" not in values}
    if "criterion" in filters:
        filters["criterion"] = [fold_name(name) for name in filters["criterion"]]
    if by:
        return _sliced(session, datasets, board, [fold_name(name) for name in by], filters)
    usual = [name for name in ("level", "measure") if filters.get(name) == [USUAL]]
    filters = {name: values for name, values in filters.items() if name not in usual}
    if board is None and any(given.get(name) for name in _OF_SUMMARIES if name not in usual):
        names_people = "".join(filters.get("scorer", ())).startswith(BY_PEOPLE)
        board = "systems" if names_people else "scorers"

    view = VIEWS.get(board, "standings")
    picked: dict[str, Any] = {"dataset": datasets} | _for_view(session, view, filters)
    if board not in VIEWS:
        picked |= {"board": board, "sliced_by": "", "order_by": "dataset, metric, rank, entrant"}
        return BoardRows(session, session.select(view, *_WITHOUT_A_VIEW, **picked))
    query = session.select(view, **picked)
    if board == "scorers" and usual:
        return BoardRows(session, query, partial(_usual, session, usual))
    return BoardRows(session, query)


def _for_view(session: Session, view: str, filters: Filters) -> Filters:
    """The filters by the view's own columns. One that it cannot meet is refused."""
    if not filters:
        return {}
    columns = session.columns(view)
    filters = dict(filters)
    if "criterion" in filters and "system" in columns:
        people = headlines.by_people(filters.pop("criterion"))
        filters["scorer"] = [*filters.get("scorer", ()), *people]
    for column, names in filters.items():
        if column not in columns:
            raise _no_column(view, column, columns)
        _check_among(column, names, set(session.on("").counts(view, column)))
    return filters


def _no_column(view: str, name: str, columns: Collection[str]) -> UsageError:
    message = f"The view {view} has no {name} to filter by. {nearest(name, columns)}"
    return UsageError(message.strip())


def _check_among(column: str, names: Sequence[str], shown: set[Any]) -> None:
    """A mistyped name would give an empty board, which looks like one that is yet to be scored."""
    known = sorted(name for name in shown if isinstance(name, str))
    for name in names:
        if known and name not in known and not _could_be_scored(name, known):
            raise unknown(column.replace("_", " "), name, known)


def _could_be_scored(name: str, shown: list[str]) -> bool:
    """Whether it names a method, a level or a measure, or people's ranking on a shown criterion."""
    if name.startswith(BY_PEOPLE):
        criterion = name.partition(":")[2]
        return any(other in shown for other in headlines.by_people([criterion]))
    methods = [method.name for method in registry.everything()]
    return name in (*methods, *LEVELS, *ALL_MEASURES, *OF_POINTS)


def _usual(session: Session, unnamed: Sequence[str], rows: list[Row]) -> list[bool]:
    """Which rows of the scorer board are at the usual measure or level, where that is `unnamed`."""

    def cell(row: Row) -> headlines.Cell:
        return row["criterion"], row["level"], row["measure"]

    kept = {}
    for dataset in {row["dataset"] for row in rows}:
        cells = {cell(row) for row in rows if row["dataset"] == dataset}
        if "measure" in unnamed:
            cells = headlines.at_usual_measure(cells)
        if "level" in unnamed:
            cells = headlines.at_usual_level(session.on(dataset), cells)
        kept[dataset] = cells
    return [cell(row) in kept[row["dataset"]] for row in rows]


def _sliced(
    session: Session, datasets: list[str], board: str | None, by: list[str], filters: Filters
) -> BoardRows:
    """With no board and no filter, only the headline rankings."""
    for column in filters:
        if column not in _IN_SLICES:
            raise _no_column("slice_leaderboard", column, _IN_SLICES)

    def wanted(rows: list[Row]) -> list[bool]:
        _check_ranked(session, datasets, by, {row["sliced_by"] for row in rows})
        if not (board or filters):
            headline = set(session.find("leaderboard", "dataset", "board", "metric"))
            return [(row["dataset"], row["board"], row["metric"]) in headline for row in rows]
        rows = [_with_parts(row) for row in rows]
        for column, names in filters.items():
            _check_among(column, names, {row[column] for row in rows})
        return [
            board in (None, row["board"]) and all(row[c] in names for c, names in filters.items())
            for row in rows
        ]

    query = session.select("slice_leaderboard", dataset=datasets, sliced_by=by)
    return BoardRows(session, query, wanted)


def _check_ranked(session: Session, datasets: list[str], by: list[str], ranked: set[str]) -> None:
    lacking = [column for column in by if column not in ranked]
    if not lacking:
        return
    if len(datasets) == 1:
        slices.check(session.on(datasets[0]), lacking)
    raise UsageError(
        f'Nothing is ranked by "{lacking[0]}". Run evalstore score --by {",".join(by)}.'
    )


def _with_parts(row: Row) -> Row:
    """A row of the slices, with the columns that the other boards have for its names."""
    measure, _, criterion = row["metric"].partition(":")
    scorer = row["metric"] if row["board"] == "systems" else row["entrant"]
    return row | {"measure": measure, "criterion": criterion, "scorer": scorer}
