"""`leaderboard`: the rows of a board that were asked for, and which are the usual ones."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

from evalstore import errors, registry
from evalstore.errors import UsageError, nearest
from evalstore.formats.reading.header import fold_name
from evalstore.registry import BY_PEOPLE
from evalstore.store.session import Session
from evalstore.store.statements import Query
from evalstore.workflows import slices

if TYPE_CHECKING:
    import pyarrow as pa

VIEWS = {
    None: "leaderboard",
    "vectors": "vector_leaderboard",
    "scorers": "scorer_leaderboard",
    "systems": "system_leaderboard",
    "metrics": "metric_agreement",
    "raters": "rater_agreement",
}
USUAL = "usual"
"""As a level or a measure of the scorer board: the one that suits each criterion."""
_IN_SLICES = ("metric", "scorer", "criterion", "measure", "slice", "entrant")
Cell = tuple[str, str, str]
"""A criterion, a level and a measure."""
Row = dict[str, Any]


@dataclass(frozen=True)
class Board:
    session: Session
    query: Query
    wanted: Callable[[list[Row]], list[bool]] | None = None
    """Which of the query's rows to keep."""

    def table(self) -> "pa.Table":
        rows = self.session.table(self.query)
        kept = self.wanted(rows.to_pylist()) if self.wanted else None
        return rows.filter(kept) if kept else rows

    def records(self) -> list[Row]:
        rows = self.session.records(self.query)
        return list(compress(rows, self.wanted(rows))) if self.wanted else rows


def leaderboard(
    session: Session,
    datasets: list[str],
    board: str | None,
    by: Sequence[str],
    given: Mapping[str, list[str]],
) -> Board:
    if board not in VIEWS:
        raise errors.unknown("board", board, list(filter(None, VIEWS)))
    filters = {name: values for name, values in given.items() if values and "all" not in values}
    if "criterion" in filters:
        filters["criterion"] = list(map(fold_name, filters["criterion"]))
    if by:
        return _sliced(session, datasets, board, list(map(fold_name, by)), filters)
    usual = [name for name in ("level", "measure") if filters.get(name) == [USUAL]]
    filters = {name: values for name, values in filters.items() if name not in usual}
    if board is None and any(
        given.get(n) for n in {"scorer", "criterion", "measure", "level"} - {*usual}
    ):
        named = "".join(filters.get("scorer", ()))
        board = "systems" if named.startswith(BY_PEOPLE) else "scorers"
    if board == "systems" and (criteria := filters.pop("criterion", None)):
        filters["scorer"] = [*filters.get("scorer", ()), *by_people(criteria)]
    if unknown := filters and filters.keys() - session.columns(VIEWS[board]):
        raise _no_column(VIEWS[board], min(unknown), session.columns(VIEWS[board]))
    for column, names in filters.items():
        _check_names(session, VIEWS[board], column, names)
    picked: dict[str, Any] = {"dataset": datasets} | filters
    wanted = partial(_usual, session, usual) if usual and board == "scorers" else None
    return Board(session, session.select(VIEWS[board], **picked), wanted)


def _no_column(view: str, name: str, columns: Collection[str]) -> UsageError:
    return UsageError(
        f"The view {view} has no {name} to filter by. {nearest(name, columns)}".strip()
    )


def _check_names(session: Session, view: str, column: str, names: Sequence[str]) -> None:
    shown = session.on("").column(session.on("").select(view, column).distinct())
    _check_among(column, names, set(shown))


def _check_among(column: str, names: Sequence[str], shown: set[Any]) -> None:
    """A mistyped name would give an empty board, which looks like one that is yet to be scored."""
    known = sorted(name for name in shown if isinstance(name, str))
    for name in names:
        if known and name not in known and not _could_be_scored(name, known):
            raise errors.unknown(column.replace("_", " "), name, known)


def _could_be_scored(name: str, shown: list[str]) -> bool:
    """Whether it names a method, a level or a measure, or people's ranking on a shown criterion."""
    from evalstore.stats.agreement import ALL_MEASURES, LEVELS, OF_POINTS

    if name.startswith(BY_PEOPLE):
        return not set(by_people([name.partition(":")[2]])).isdisjoint(shown)
    methods = (method.name for method in registry.everything())
    return name in (*methods, *LEVELS, *ALL_MEASURES, *OF_POINTS)


def _usual(session: Session, unnamed: Sequence[str], rows: list[Row]) -> list[bool]:
    cells = [(row["dataset"], (row["criterion"], row["level"], row["measure"])) for row in rows]
    kept = {
        dataset: usual_cells(session.on(dataset), {c for d, c in cells if d == dataset}, unnamed)
        for dataset in dict(cells)
    }
    return [cell in kept[dataset] for dataset, cell in cells]


def by_people(criteria: Iterable[str]) -> list[str]:
    """The names that people's rankings of systems on these criteria would have."""
    return [family + fold_name(criterion) for criterion in criteria for family in BY_PEOPLE]


def usual_cells(session: Session, cells: set[Cell], unnamed: Sequence[str]) -> set[Cell]:
    """An unnamed measure is Spearman's or that of preferences; an unnamed level, the headline's."""
    if "measure" in unnamed:
        rated = {criterion for criterion, _, measure in cells if measure == "spearman"}
        cells = {c for c in cells if c[2] == ("spearman" if c[0] in rated else "pairwise_accuracy")}
    if "level" not in unnamed:
        return cells
    headline = dict(
        session.find(
            "headlines", "criterion", "level", metric="spearman", is_headline=True, sliced_by=""
        )
    )
    best = sorted(cells, key=lambda c: (c[1] == headline.get(c[0]), c[1] == "summary", c[1]))
    return set({(cell[0], cell[2]): cell for cell in best}.values())


def _sliced(
    session: Session,
    datasets: list[str],
    board: str | None,
    by: list[str],
    filters: Mapping[str, list[str]],
) -> Board:
    """With no board and no filter, only the headline rankings."""
    if unknown := filters.keys() - set(_IN_SLICES):
        raise _no_column("slice_leaderboard", min(unknown), _IN_SLICES)
    narrowed = bool(board or filters)
    headlines = set(() if narrowed else session.find("leaderboard", "dataset", "board", "metric"))

    def parts_of(row: Row) -> Row:
        measure, _, criterion = row["metric"].partition(":")
        scorer = row["metric" if row["board"] == "systems" else "entrant"]
        return {**row, "measure": measure, "criterion": criterion, "scorer": scorer}

    def asked_for(row: Row) -> bool:
        parts = parts_of(row)
        if not narrowed:
            return (row["dataset"], row["board"], row["metric"]) in headlines
        return board in (None, row["board"]) and all(parts[n] in v for n, v in filters.items())

    def wanted(rows: list[Row]) -> list[bool]:
        if lacking := [name for name in by if all(row["sliced_by"] != name for row in rows)]:
            if len(datasets) == 1:
                slices.check(session.on(datasets[0]), lacking)
            raise UsageError(
                f'Nothing is ranked by "{lacking[0]}". Run evalstore score --by {",".join(by)}.'
            )
        for column, names in filters.items():
            _check_among(column, names, {parts_of(row)[column] for row in rows})
        return list(map(asked_for, rows))

    query = session.select("slice_leaderboard", dataset=datasets, sliced_by=by)
    return Board(session, query, wanted)
