"""Rows for a terminal. Other formats get the rows as they are."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import pyarrow as pa
from rich.cells import cell_len, set_cell_size

from evalstore.formats.writing.rendering import printable, render

_NEIGHBOR_WIDTH = 38


def say(message: str) -> None:
    print(printable(message))


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_rows(rows: pa.Table, format: str) -> None:
    print(render(rows, format))


def print_board(
    rows: pa.Table, format: str, top: int | None = None, raters: pa.Table | None = None
) -> None:
    """Each ranking under its own heading, cut to the `top` entrants and the baseline."""
    if format != "table" or "rank" not in rows.column_names:
        print_rows(rows, format)
    elif rows.num_rows:
        people = [] if raters is None else raters.to_pylist()
        print("\n\n".join(_rankings(rows, top, people)))
    if not rows.num_rows:
        tell(
            "There are no such results. evalstore score computes them, and evalstore status shows "
            "what is stored."
        )


def _rankings(rows: pa.Table, top: int | None, raters: list[dict[str, Any]]) -> Iterator[str]:
    names = rows.column_names
    heading, entrant = names[: names.index("rank")], names[names.index("rank") + 1]
    numbered = enumerate(rows.to_pylist())
    for key, group in groupby(numbered, key=lambda pair: [pair[1][name] for name in heading]):
        places, ranking = zip(*group, strict=True)
        # Slices, because making an Arrow array from a list imports pandas, which is slow.
        shown = [
            rows.slice(places[index], 1)
            for index, row in enumerate(ranking)
            if not top or index < top or row[entrant] == "length"
        ]
        notes = {row["note"] for row in ranking}
        table = _filled(pa.concat_tables(shown), entrant, with_notes=len(notes) > 1)
        lines = [printable(" · ".join(key)), render(table, "table")]
        if len(shown) < len(ranking):
            lines.append(f"… and {len(ranking) - len(shown)} more: evalstore leaderboard")
        if len(notes) == 1 and (note := notes.pop()):
            lines.append(printable(f"All: {note}"))
        yield "\n".join([*lines, *_people(ranking[0], raters)])


def _filled(rows: pa.Table, entrant: str, *, with_notes: bool) -> pa.Table:
    columns = ["rank", entrant, "value", "ci_low", "ci_high", "tier", "chance", "n"]
    columns += ["note"] if with_notes else []
    return rows.select(
        [
            name
            for name in columns
            if name in rows.column_names and rows[name].null_count < len(rows)
        ]
    )


def _people(row: Mapping[str, Any], raters: list[dict[str, Any]]) -> list[str]:
    """Under a ranking of scorers, what the raters themselves reach."""
    measure, _, criterion = row.get("metric", "").partition(":")
    measure, criterion = row.get("measure", measure), row.get("criterion", criterion)
    labels = {
        (row.get("level", "summary"), measure): "one rater against the rest",
        (None, "krippendorff_alpha"): "Krippendorff's α",
    }
    found = [
        f"{labels[r['level'], r['measure']]} {r['value']:.3f}"
        for r in raters
        if (r["dataset"], r["criterion"]) == (row["dataset"], criterion)
        and (r["level"], r["measure"]) in labels
        and r["value"] is not None
    ]
    return [f"Raters: {'; '.join(found)}"] if found and measure != "human" else []


def print_side_by_side(neighbors: pa.Table) -> None:
    """One column for each vector set, as many at a time as the terminal has room for."""
    columns: dict[str, list[str]] = {}
    for row in neighbors.to_pylist():
        category = f"[{row['category']}] " if row["category"] else ""
        cell = printable(" ".join(f"{row['cosine']:.2f} {category}{row['title']}".split()))
        columns.setdefault(row["vector_set"], []).append(cell)
    room = shutil.get_terminal_size((130, 24)).columns - 6
    across = max(1, min(len(columns), room // (_NEIGHBOR_WIDTH + 2)))
    width, names, blocks = room // across - 2, list(columns), []
    for start in range(0, len(names), across):
        some = names[start : start + across]
        depth = max(len(columns[name]) for name in some)
        table = {
            name: [_clip(c, width) for c in (columns[name] + [""] * depth)[:depth]] for name in some
        }
        blocks.append(
            render(pa.table([range(1, depth + 1), *table.values()], ["rank", *some]), "table")
        )
    print("\n\n".join(blocks))


def _clip(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
