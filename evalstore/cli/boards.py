"""Leaderboards for a terminal: each ranking under a heading, with what belongs beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any

from evalstore.cli.printing import print_rows, tell
from evalstore.formats.writing.rendering import amount, printable, render_columns

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstore.api import ArrowStore

Row = dict[str, Any]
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
    def __init__(self, store: "ArrowStore", rows: list[Row], top: int | None) -> None:
        self._store, self._top, names = store, top, list(rows[0])
        self._heading, self._entrant = names[: names.index("rank")], names[names.index("rank") + 1]
        self._rankings = defaultdict[tuple[str, ...], list[Row]](list)
        for row in map(_with_version, rows):
            self._rankings[tuple(row[name] for name in self._heading)].append(row)

    def __iter__(self) -> Iterator[str]:
        for key, rows in self._rankings.items():
            measure, _ = _measure(rows[0])
            if measure not in _RATES or _with_measure(key, measure, "auroc") not in self._rankings:
                heading = " · ".join(key)
                if rows[0].get("level") == "within" and "within" not in key:
                    heading += " · within systems"
                yield printable("\n".join([heading, *self._lines(key, rows)]))

    def _lines(self, key: tuple[str, ...], rows: list[Row]) -> Iterator[str]:
        shown = rows
        if self._top and len(rows) > self._top:
            shown = rows[: self._top]
            shown += [row for row in rows[self._top :] if row[self._entrant] in self._baselines]
        notes = [(row["note"] or "").split("; ") for row in rows if row["value"] is not None]
        notes = notes or [(row["note"] or "").split("; ") for row in rows]
        common = [part for part in notes[0] if part and all(part in each for each in notes)]
        table: Row = {n: [row.get(n) for row in shown] for n in ("rank", self._entrant, *_COLUMNS)}
        table["beats_baseline"] = [
            {True: "yes", False: "no"}.get(b) for b in table["beats_baseline"]
        ]
        table = {
            n: c for n, c in table.items() if n not in ("coverage", "best") or {*c} - {1, None}
        }
        table |= self._beside(key, rows[0], table[self._entrant])
        own = (
            [part for part in (row["note"] or "").split("; ") if part not in common]
            for row in shown
        )
        table["note"] = ["; ".join(parts) or None for parts in own]
        yield render_columns({n: cells for n, cells in table.items() if set(cells) != {None}})
        if len(shown) < len(rows):
            yield f"… and {len(rows) - len(shown)} more: evalstore leaderboard"
        if common:
            yield f"All: {'; '.join(common)}"
        yield from self._people(rows[0])

    def _beside(
        self, key: tuple[str, ...], first: Row, names: Sequence[str]
    ) -> dict[str, list[Any]]:
        """A scorer's rates stand beside its AUROC, and a system's costs beside its quality."""
        found = defaultdict[str, Row](dict)
        if _measure(first)[0] == "auroc":
            for rate, title in _RATES.items():
                for row in self._rankings.get(_with_measure(key, "auroc", rate), ()):
                    found[title][row[self._entrant]] = _share(row)
        if (first.get("board") == "systems" or self._entrant == "system") and "slice" not in first:
            for row in (row for row in self._costs if row["dataset"] == first["dataset"]):
                found[f"{row['cost']} mean"][row["system"]] = amount(row["mean"])
                found[f"{row['cost']} p95"][row["system"]] = amount(row["p95"])
        if first.get("board") == "vectors" or self._entrant == "vector_set":
            for row in (row for row in self._sizes if row["dataset"] == first["dataset"]):
                found["bytes"][row["vector_set"]] = row["bytes"]
                # Only a costly model counts tokens. The time of any other is negligible.
                if row["tokens"] is not None:
                    found["s/1k"][row["vector_set"]] = round(row["seconds"])
                    found["tokens/1k"][row["vector_set"]] = round(row["tokens"])
        return {title: list(map(cells.get, names)) for title, cells in found.items()}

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

    def _people(self, row: Row) -> Iterator[str]:
        """Under a ranking of scorers, what the raters themselves reach."""
        if "slice" in row or "scorers" not in (row.get("board"), f"{self._entrant}s"):
            return
        measure, criterion = _measure(row)
        labels = {(None, name): label for name, label in _ALPHAS.items()}
        labels[row["level"], measure] = "one rater against the rest"
        if found := [
            f"{labels[r['level'], r['measure']]} {r['value']:.3f}"
            for r in self._raters
            if (r["dataset"], r["criterion"]) == (row["dataset"], criterion)
            and (r["level"], r["measure"]) in labels
            and r["value"] is not None
        ]:
            yield f"Raters: {'; '.join(found)}"


def _with_version(row: Row) -> Row:
    """A system is shown with its version, as the headlines have it."""
    return row | {"system": f"{row['system']}@{row['version']}"} if row.get("version") else row


def _measure(row: Row) -> tuple[str, str]:
    """And the criterion. The headlines join the two in one name."""
    measure, _, criterion = row.get("metric", "").partition(":")
    return row.get("measure", measure), row.get("criterion", criterion)


def _with_measure(key: tuple[str, ...], old: str, new: str) -> tuple[str, ...]:
    return tuple(new + part[len(old) :] if part.partition(":")[0] == old else part for part in key)


def _share(row: Row) -> str | None:
    if row["ci_low"] is None:
        return None if row["value"] is None else f"{row['value']:.0%}"
    return f"{row['value']:.0%} ({100 * row['ci_low']:.0f}–{100 * row['ci_high']:.0f})"
