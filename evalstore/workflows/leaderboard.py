"""`leaderboard`: the rows of a board that were asked for, and which are the usual ones."""

from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.formats.reading.header import fold_name
from evalstore.registry import BY_PEOPLE
from evalstore.store import results
from evalstore.store.session import Session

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
Cell = tuple[str, str, str]
"""A criterion, a level and a measure."""


def leaderboard(
    session: Session,
    datasets: list[str],
    board: str | None,
    by: Sequence[str],
    given: Mapping[str, list[str]],
) -> pa.Table:
    if board not in VIEWS:
        choices = ", ".join(filter(None, VIEWS))
        raise UsageError(f'There is no board "{board}". Choose from {choices}.')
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
    columns = session.raw.view(VIEWS[board]).columns
    if unknown := [name for name in filters if name not in columns]:
        raise UsageError(f"The view {VIEWS[board]} has no {unknown[0]} to filter by.")
    rows = results.view(session, VIEWS[board], {"dataset": datasets} | filters)
    if not (usual and board == "scorers" and len(rows)):
        return rows
    cells = list(
        zip(
            *(rows[c].to_pylist() for c in ("dataset", "criterion", "level", "measure")),
            strict=True,
        )
    )
    kept = {
        (dataset, *cell)
        for dataset in datasets
        for cell in usual_cells(
            session.on(dataset), {c[1:] for c in cells if c[0] == dataset}, usual
        )
    }
    return rows.filter([cell in kept for cell in cells])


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
) -> pa.Table:
    """With no board and no filter, only the headline rankings."""
    rows = results.view(session, "slice_leaderboard", {"dataset": datasets, "sliced_by": by})
    if lacking := [name for name in by if name not in rows["sliced_by"].to_pylist()]:
        raise UsageError(
            f'Nothing is ranked by "{lacking[0]}". Run evalstore score --by {",".join(by)}.'
        )
    if unknown := filters.keys() - {"metric", "scorer", "criterion", "measure", "slice", "entrant"}:
        raise UsageError(f"The view slice_leaderboard has no {min(unknown)} to filter by.")
    headlines = set(map(tuple, session.find("leaderboard", "dataset", "board", "metric")))

    def wanted(row: Mapping[str, str]) -> bool:
        measure, _, criterion = row["metric"].partition(":")
        scorer = row["metric" if row["board"] == "systems" else "entrant"]
        parts = {**row, "measure": measure, "criterion": criterion, "scorer": scorer}
        if not (board or filters):
            return (row["dataset"], row["board"], row["metric"]) in headlines
        return board in (None, row["board"]) and all(parts[n] in v for n, v in filters.items())

    return rows.filter(list(map(wanted, rows.to_pylist())))
