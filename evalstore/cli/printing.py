"""Rows for a terminal. Other formats get the rows as they are."""

import shutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer
from rich.cells import cell_len, set_cell_size

from evalstore.formats.writing.rendering import printable, render

if TYPE_CHECKING:
    import pyarrow as pa

    from evalstore.api import ArrowStore
    from evalstore.verdicts.changes import Change
    from evalstore.verdicts.choices import Choice

_NEIGHBOR_WIDTH = 38
_LINE_WIDTH = 100
_MOST_LINES = 5


def say(message: str) -> None:
    print(printable(message))


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_rows(rows: "pa.Table", format: str) -> None:
    print(render(rows, format))


def exit_on_failure(store: "ArrowStore", otherwise: str | None = None) -> None:
    if store.progress.failures:
        store.progress.notify(
            "The next evalstore score tries failed jobs again, unless you remove their entrants. "
            "One that calls an endpoint takes --remote."
        )
        raise typer.Exit(1)
    if otherwise:
        store.progress.notify(otherwise)


def print_choices(choices: "list[Choice]") -> None:
    for choice in choices:
        say("\n" + "\n  ".join(choice_lines(choice)))


def print_changes(changes: "list[Change]", write: Callable[[str], None]) -> None:
    for change in changes:
        first, *others = filter(None, [*change.sentences, change.next_step])
        write("\n" + "\n  ".join([f"{change.dataset} · {first}", *others]))


def choice_lines(choice: "Choice") -> list[str]:
    """At most five. None is broken, so that the command at the end can be copied."""
    last = [f"Note: {' Also, '.join(choice.cautions)}"] if choice.cautions else []
    if choice.next_step:
        last.append(choice.next_step)
    width = _LINE_WIDTH
    while 1 + len(middle := _packed(choice.reasons, width)) + len(last) > _MOST_LINES:
        width += 10
    return [f"{choice.dataset} · {choice.question} {choice.answer}", *middle, *last]


def _packed(sentences: list[str], width: int) -> list[str]:
    """Whole sentences, as many to a line as fit."""
    lines: list[str] = []
    for sentence in sentences:
        if lines and cell_len(f"  {lines[-1]} {sentence}") <= width:
            lines[-1] += f" {sentence}"
        else:
            lines.append(sentence)
    return lines


def print_side_by_side(neighbors: "pa.Table") -> None:
    """One column for each vector set, as many at a time as the terminal has room for."""
    import pyarrow as pa

    columns: dict[str, list[str]] = {}
    for row in neighbors.to_pylist():
        category = f"[{row['category']}] " if row["category"] else ""
        score = f"{row['cosine']:.2f}" if "cosine" in row else f"{row['score']:.3g}"
        cell = printable(" ".join(f"{score} {category}{row['title']}".split()))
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
        columns_shown = [range(1, depth + 1), *table.values()]
        blocks.append(render(pa.table(columns_shown, ["rank", *some]), "table"))
    print("\n\n".join(blocks))


def _clip(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
