"""Correcting a rater's name: what one tab has answered goes from the wrong name to the right."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from evalstore.rating.records import Cell, Rating, Record, Step, as_rows, of_row
from evalstore.rating.work import Work


def moved(work: Work, page: str, wrong: str, right: str) -> Iterator[Record]:
    """The records that undo each of the tab's answers, and give it again under the right name.

    The wrong name may be a colleague's. So only this tab's answers move, and any rating that they
    replaced comes back. An answer stays if it has been changed since, or the right name has one.
    """
    ledger = work.ledger
    by_cell = defaultdict[Cell, list[Step]](list)
    for step in ledger.history(wrong):
        if step.action == "rate" and step.step.startswith(page):
            by_cell[_earlier(step).cell].append(step)
    for cell, steps in by_cell.items():
        by_rater = {rating.rater: rating for rating in ledger.of_cell(cell)}
        last = steps[-1]
        (value,) = json.loads(last.answers)[last.item].values()
        if right in by_rater or wrong not in by_rater or by_rater[wrong].value != value:
            continue
        for step in steps:
            yield replace(step, step=f"undo-{step.step}", action="undo", item=step.step)
        yield _earlier(steps[0])
        rating = replace(by_rater[wrong], rater=right)
        blank = json.dumps(as_rows([replace(rating, value=None)]))
        yield replace(last, step=f"{last.step}-moved", rater=right, earlier=blank)
        yield rating


def _earlier(step: Step) -> Rating:
    (rating,) = map(of_row, json.loads(step.earlier))
    assert isinstance(rating, Rating)
    return rating
