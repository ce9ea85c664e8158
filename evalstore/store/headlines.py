"""Which rankings are meant where a user names none, or names only a criterion."""

from collections.abc import Iterable

from evalstore.formats.reading.header import fold_name
from evalstore.registry import BY_PEOPLE
from evalstore.store.session import Session

Cell = tuple[str, str, str]
"""A criterion, a level and a measure of the scorer board."""


def by_people(criteria: Iterable[str]) -> list[str]:
    """The names that people's rankings of systems on these criteria would have."""
    return [family + fold_name(criterion) for criterion in criteria for family in BY_PEOPLE]


def at_usual_measure(cells: set[Cell]) -> set[Cell]:
    """Spearman's for a criterion that has ratings, and else that of preferences."""
    rated = {criterion for criterion, _, measure in cells if measure == "spearman"}
    return {
        (criterion, level, measure)
        for criterion, level, measure in cells
        if measure == ("spearman" if criterion in rated else "pairwise_accuracy")
    }


def at_usual_level(session: Session, cells: set[Cell]) -> set[Cell]:
    """One level for each criterion and measure: the headline's, or else the summary level."""
    rows = session.find(
        "headlines", "criterion", "level", metric="spearman", is_headline=True, sliced_by=""
    )
    headline_level = dict(rows)

    def preference(cell: Cell) -> tuple[bool, bool, str]:
        criterion, level, _ = cell
        return level == headline_level.get(criterion), level == "summary", level

    best = {}
    for criterion, level, measure in sorted(cells, key=preference):
        best[criterion, measure] = criterion, level, measure
    return set(best.values())
