"""Tables of rankings. Each says what it leaves out, and why a cell is empty."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.verdicts.rankings import Row
from evalstore.web.report.costs import Costs
from evalstore.web.report.rankings import Titled
from evalstore.wording import Words

_ENTRANTS = 8
_SCORERS = 4
_COLUMNS = 6
_PART = 4
_COSTS = 2
_SLICES = 30
_ENTRANTS_IN_SLICES = 4
_REASONS = 4


class Cell(NamedTuple):
    text: str
    interval: str = ""
    is_top: bool = False


_EMPTY = Cell("–")


@dataclass
class Table:
    heads: list[str]
    rows: dict[str, list[Cell]]
    chosen: Sequence[str] = ()
    """The rows to stress."""
    notes: list[str] = field(default_factory=list)


def of_entrants(
    rankings: Sequence[Titled],
    first: Sequence[str],
    say: Words,
    costs: Costs | None = None,
    most: int = _ENTRANTS,
    *,
    has_tiers: bool = False,
) -> Table:
    """Entrants down, in the order of the first ranking, which shows its intervals too.

    The entrants that are named `first` are never left out. Beside a verdict it shows no tiers,
    since those take a clearer lead.
    """
    units = list(costs.by_unit) if costs else []
    shown_units = units[:_COSTS]
    shown = rankings[: _COLUMNS - len(shown_units)]
    everyone = _best_first(rankings)
    names = _kept(everyone, first, most)
    columns = [
        [_cell(ranking, name, with_interval=ranking is shown[0]) for name in names]
        for ranking in shown
    ]
    columns = list(map(_shaded if has_tiers else _unshaded, columns))
    columns += [[Cell(costs.shown(unit, name)) for name in names] for unit in shown_units if costs]
    rows = {name: cells for name, *cells in zip(names, *columns, strict=True)}
    table = Table([ranking.label for ranking in shown] + shown_units, rows, first[:1])
    table.notes += _legend(table, say)
    table.notes += _reasons([r.by_entrant.get(name) for r in shown for name in names], say)
    if len(names) < len(everyone):
        table.notes.append(
            say("{some} of {all} entrants are shown.", some=len(names), all=len(everyone))
        )
    if left_out := [ranking.label for ranking in rankings[len(shown) :]] + units[_COSTS:]:
        table.notes.append(say("Not in this table: {names}.", names=say.names(left_out)))
    return table


def of_scorers(rankings: Sequence[Titled], first: Sequence[str], say: Words) -> Table:
    """The same, with the baseline always in it, and a column for whether each beats that."""
    table = of_entrants(rankings, [*first, BASELINE], say, most=_SCORERS)
    table.chosen = first[:1]
    if BASELINE in rankings[0].ranked:
        table.heads.append(say("Beats length"))
        for name, cells in table.rows.items():
            beats = rankings[0].by_entrant.get(name, {}).get("beats_baseline")
            answer = say("proven") if beats else say("unproven")
            cells.append(Cell("" if name == BASELINE else answer))
    return table


def in_parts(rankings: Sequence[Titled], first: Sequence[str], say: Words) -> list[Table]:
    """All the rankings, in as many tables as it takes to fit a page."""
    starts = range(0, len(rankings), _PART)
    return [
        of_entrants(rankings[start : start + _PART], first, say, has_tiers=True) for start in starts
    ]


def of_slices(slices: Sequence[Titled], whole: Titled, first: Sequence[str], say: Words) -> Table:
    """Slices down and entrants across. Of too many, those with another leader are kept first."""
    everyone = _best_first([whole, *slices])
    upsets = [part for part in slices if part.ranked and part.leader != everyone[0]]
    wanted = [*first, *(part.leader for part in upsets)]
    names = _kept(everyone, [*everyone[:1], *wanted], _ENTRANTS_IN_SLICES)
    largest_first = sorted(slices, key=lambda part: (part not in upsets, -_size(part)))
    shown = sorted(largest_first[:_SLICES], key=lambda part: part.key.slice)
    rows = {
        part.key.slice: [
            Cell(f"{_size(part):,}" if _size(part) else "–"),
            *_shaded([_cell(part, name, with_interval=True) for name in names]),
        ]
        for part in shown
    }
    table = Table(["n", *names], rows)
    table.notes += _reasons([part.by_entrant.get(name) for part in shown for name in names], say)
    if len(names) < len(everyone):
        table.notes.append(
            say("{some} of {all} entrants are shown.", some=len(names), all=len(everyone))
        )
    if len(shown) < len(slices):
        table.notes.append(
            say("{some} of {all} slices are shown.", some=len(shown), all=len(slices))
        )
    return table


def _best_first(rankings: Sequence[Titled]) -> list[str]:
    """Every entrant, by its rank in the first ranking, then in the second, and so on."""

    def ranks(name: str) -> list[float]:
        return [ranking.ranked.get(name, {}).get("rank", math.inf) for ranking in rankings]

    return sorted(
        {name for ranking in rankings for name in ranking.by_entrant},
        key=lambda name: (ranks(name), name),
    )


def _kept(everyone: list[str], first: Sequence[str], most: int) -> list[str]:
    wanted = [name for name in dict.fromkeys([*first, *everyone]) if name in everyone][:most]
    return [name for name in everyone if name in wanted]


def _size(ranking: Titled) -> int:
    return max((row["n"] or 0) for row in ranking.rows)


def _has_value(row: Row) -> bool:
    """A rate such as `false_alarms` has values and no ranks."""
    return row["value"] is not None and bool(row["rank"] or row["state"] == "apart")


def _cell(ranking: Titled, name: str, *, with_interval: bool) -> Cell:
    row = ranking.by_entrant.get(name)
    if row is None or not _has_value(row):
        return _EMPTY
    interval = ranking.interval(row) if with_interval else ""
    return Cell(ranking.shown(row["value"]), interval, is_top=row["tier"] == 1)


def _shaded(cells: list[Cell]) -> list[Cell]:
    """The cells of one ranking. A shade on every value would say nothing, so then none has one."""
    if all(cell.is_top or cell == _EMPTY for cell in cells):
        return _unshaded(cells)
    return cells


def _unshaded(cells: list[Cell]) -> list[Cell]:
    return [cell._replace(is_top=False) for cell in cells]


def _legend(table: Table, say: Words) -> list[str]:
    cells = [cell for cells in table.rows.values() for cell in cells]
    sentences = []
    if any(cell.interval for cell in cells):
        sentences.append(say("Small figures are 95% intervals."))
    if any(cell.is_top for cell in cells):
        sentences.append(say("Shaded values cannot be told from the best of their column."))
    if any(head.endswith("↓") for head in table.heads):
        sentences.append(say("Under ↓, lower is better."))
    return sentences


def _reasons(rows: Sequence[Row | None], say: Words) -> list[str]:
    """Why the empty cells are empty. None is that of an entrant which a ranking does not have."""
    names_by_note = defaultdict[str, dict[str, None]](dict)
    for row in rows:
        if row and not _has_value(row) and row["note"]:
            names_by_note[row["note"]][row["entrant"]] = None
    reasons = [
        say("No value for {names}: {reason}.", names=say.names(list(names)), reason=note)
        for note, names in names_by_note.items()
    ]
    if len(reasons) > _REASONS:
        more = len(reasons) - _REASONS
        reasons[_REASONS:] = [say("The leaderboards have {count} more reasons.", count=more)]
    if None in rows:
        reasons.append(say("A ranking that does not apply to an entrant has a dash."))
    return reasons
