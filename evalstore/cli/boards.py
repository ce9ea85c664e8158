"""Leaderboards for a terminal: each ranking under a heading, with what belongs beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evalstore.cli.printing import print_rows, tell
from evalstore.formats.writing.rendering import amount, printable, render_columns

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstore.api import ArrowStore

Row = dict[str, Any]
Heading = tuple[str, ...]
_COLUMNS = (
    "value",
    "ci_low",
    "ci_high",
    "tier",
    "beats_baseline",
    "chance",
    "best",
    "n",
    "coverage",
)
_USUALLY_ONE = ("best", "coverage")
"""Columns that are left out while all their cells are 1."""
_YES_OR_NO = {True: "yes", False: "no", None: None}
_BOARDS_BY_ENTRANT = {"vector_set": "vectors", "system": "systems", "scorer": "scorers"}
_BASELINES = "select name from entrants where is_baseline"
_RATES = {"failures_caught": "failures caught", "false_alarms": "false alarms"}
_ALPHAS = {"krippendorff_alpha": "Krippendorff's α", "krippendorff_alpha_ordinal": "ordinal α"}


def print_board(store: "ArrowStore", rows: list[Row], top: int | None = None) -> None:
    """Each ranking is cut to its `top` entrants and the baseline."""
    if rows and "rank" in rows[0]:
        print("\n\n".join(_Rankings(store, rows, top)))
    elif rows:
        print(render_columns({name: [row[name] for row in rows] for name in rows[0]}))
    _tell_if_empty(rows)


def print_board_as(rows: "pa.Table", format: str) -> None:
    """For a format other than a table, which gets the rows as they are."""
    print_rows(rows, format)
    _tell_if_empty(rows)


def _tell_if_empty(rows: Sized) -> None:
    if not len(rows):
        tell(
            "There are no such results. evalstore score computes them, and evalstore status shows "
            "what is stored."
        )


class _Rankings:
    """The text of each ranking. The columns before `rank` are its heading, and the one after that
    names the entrant."""

    def __init__(self, store: "ArrowStore", rows: list[Row], top: int | None) -> None:
        self._store = store
        self._top = top
        columns = list(rows[0])
        heading = columns[: columns.index("rank")]
        self._entrant = columns[len(heading) + 1]
        self._rankings = defaultdict[Heading, list[Row]](list)
        for row in map(_with_version, rows):
            self._rankings[tuple(row[name] for name in heading)].append(row)

    def __iter__(self) -> Iterator[str]:
        for heading, rows in self._rankings.items():
            measure, _ = _measure(rows[0])
            if measure in _RATES and _with_measure(heading, measure, "auroc") in self._rankings:
                continue  # It stands beside the AUROC.
            title = " · ".join(heading)
            if rows[0].get("level") == "within" and "within" not in heading:
                title += " · within systems"
            yield printable("\n".join([title, *self._lines(heading, rows)]))

    def _lines(self, heading: Heading, rows: list[Row]) -> Iterator[str]:
        shown = rows
        if self._top and len(rows) > self._top:
            baselines = [row for row in rows[self._top :] if row[self._entrant] in self._baselines]
            shown = rows[: self._top] + baselines
        shared_notes = _shared_notes(rows)
        table = self._columns(shown)
        for title, by_entrant in self._beside(heading, rows[0]).items():
            table[title] = [by_entrant.get(row[self._entrant]) for row in shown]
        table["note"] = [_own_notes(row, shared_notes) for row in shown]
        filled = {title: cells for title, cells in table.items() if set(cells) != {None}}
        yield render_columns(filled)
        if len(shown) < len(rows):
            yield f"… and {len(rows) - len(shown)} more: evalstore leaderboard"
        if shared_notes:
            yield f"All: {'; '.join(shared_notes)}"
        if self._board_of(rows[0]) == "scorers" and "slice" not in rows[0]:
            yield from self._raters_line(rows[0])

    def _board_of(self, row: Row) -> str | None:
        """The headlines name each row's board. A board's own view is known by its entrants."""
        return row.get("board") or _BOARDS_BY_ENTRANT.get(self._entrant)

    def _columns(self, rows: list[Row]) -> dict[str, list[Any]]:
        names = "rank", self._entrant, *_COLUMNS
        table = {name: [row.get(name) for row in rows] for name in names}
        table["beats_baseline"] = [_YES_OR_NO[cell] for cell in table["beats_baseline"]]
        for name in _USUALLY_ONE:
            if set(table[name]) <= {1, None}:
                del table[name]
        return table

    def _beside(self, heading: Heading, first: Row) -> dict[str, Row]:
        """More columns, each with its cells by entrant: a scorer's rates beside its AUROC, and
        what a system or a vector set costs beside its quality."""
        columns = defaultdict[str, Row](dict)
        measure, _ = _measure(first)
        board = self._board_of(first)
        if measure == "auroc":
            for rate, title in _RATES.items():
                for row in self._rankings.get(_with_measure(heading, "auroc", rate), ()):
                    columns[title][row[self._entrant]] = _share(row)
        if board == "systems" and "slice" not in first:
            for row in _in_dataset(self._costs, first["dataset"]):
                columns[f"{row['cost']} mean"][row["system"]] = amount(row["mean"])
                columns[f"{row['cost']} p95"][row["system"]] = amount(row["p95"])
        if board == "vectors":
            for row in _in_dataset(self._sizes, first["dataset"]):
                columns["bytes"][row["vector_set"]] = row["bytes"]
                # Only a costly model counts tokens. The time of any other is negligible.
                if row["tokens"] is not None:
                    columns["s/1k"][row["vector_set"]] = round(row["seconds"])
                    columns["tokens/1k"][row["vector_set"]] = round(row["tokens"])
        return columns

    def _raters_line(self, first: Row) -> Iterator[str]:
        """Under a ranking of scorers, what the raters themselves reach."""
        measure, criterion = _measure(first)
        labels = {(None, name): label for name, label in _ALPHAS.items()}
        labels[first["level"], measure] = "one rater against the rest"
        figures = []
        for row in _in_dataset(self._raters, first["dataset"]):
            label = labels.get((row["level"], row["measure"]))
            if label and row["criterion"] == criterion and row["value"] is not None:
                figures.append(f"{label} {row['value']:.3f}")
        if figures:
            yield f"Raters: {'; '.join(figures)}"

    @cached_property
    def _baselines(self) -> list[str]:
        return list(self._store.sql(_BASELINES)["name"].to_pylist())

    @cached_property
    def _costs(self) -> list[Row]:
        return list(map(_with_version, self._store.costs("systems")))

    @cached_property
    def _sizes(self) -> list[Row]:
        return self._store.costs("vectors")

    @cached_property
    def _raters(self) -> list[Row]:
        return self._store.records("raters")


def _in_dataset(rows: list[Row], dataset: str) -> list[Row]:
    return [row for row in rows if row["dataset"] == dataset]


def _notes(row: Row) -> list[str]:
    """The views join a row's notes in one text."""
    return row["note"].split("; ") if row["note"] else []


def _shared_notes(rows: list[Row]) -> list[str]:
    """The notes that every row with a value has. They are said once, under the table."""
    with_values = [row for row in rows if row["value"] is not None]
    first, *others = map(_notes, with_values or rows)
    return [note for note in first if all(note in notes for notes in others)]


def _own_notes(row: Row, shared: list[str]) -> str | None:
    return "; ".join(note for note in _notes(row) if note not in shared) or None


def _with_version(row: Row) -> Row:
    """A system is shown with its version, as the headlines have it."""
    return row | {"system": f"{row['system']}@{row['version']}"} if row.get("version") else row


def _measure(row: Row) -> tuple[str, str]:
    """A row's measure and criterion. The headlines join the two in one name."""
    measure, _, criterion = row.get("metric", "").partition(":")
    return row.get("measure", measure), row.get("criterion", criterion)


def _with_measure(heading: Heading, old: str, new: str) -> Heading:
    """The heading of the same ranking by another measure."""
    parts = (part.partition(":") for part in heading)
    return tuple((new if name == old else name) + colon + rest for name, colon, rest in parts)


def _share(row: Row) -> str | None:
    if row["ci_low"] is None:
        return None if row["value"] is None else f"{row['value']:.0%}"
    return f"{row['value']:.0%} ({100 * row['ci_low']:.0f}–{100 * row['ci_high']:.0f})"
