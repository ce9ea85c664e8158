"""Which criteria a task asks about, on which scales, and how much. A restart changes none."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from evalstore.errors import UsageError
from evalstore.inputs.criteria import Scale, stored_rubric, trait
from evalstore.rating.questions import RELEVANCE, SIMILARITY, Question
from evalstore.store import tables
from evalstore.store.session import Session

_CHOICE = Scale(1, 3)


class Quota(NamedTuple):
    """How much a task asks."""

    limit: int
    """How many parts, in all."""
    overlap: int
    """How many raters for each item."""


def last_quota(session: Session, task: str) -> Quota | None:
    """The quota with which the task was last started."""
    rows = session.find(tables.rating_quotas, "parts", "overlap", task=task)
    return Quota(*rows[0]) if rows else None


def last_asked(session: Session, task: str) -> list[str]:
    """The criteria that the task asked about when it was last started, in order."""
    query = session.select(
        tables.rating_tasks, "criterion", task=task, where="position >= 0", order_by="position"
    )
    return session.column(query)


def read(session: Session, task: str, criteria: Sequence[str]) -> dict[str, Question]:
    questions = {}
    for name in criteria:
        scale = _scale(session, task, name, None)
        rubric = stored_rubric(session, name)
        lower_is_better = task == "summaries" and bool(trait(session, name, "lower_is_better"))
        questions[name] = Question(task, name, scale, rubric, lower_is_better)
    return questions


def changes(session: Session, task: str, criteria: Sequence[str], typed: str | None) -> pa.Table:
    """The rows to put in `rating_tasks` for these criteria to be asked. `typed` is `--scale`."""
    given = Scale.parse(typed) if typed else None
    scales = {name: _scale(session, task, name, given) for name in criteria}
    if given and given not in scales.values():
        fixed = ", ".join(f"{name} is {s.low:g}-{s.high:g}" for name, s in scales.items())
        raise UsageError(
            f"Ratings on two scales cannot be averaged, and {fixed}. Leave --scale out."
        )
    for name, scale in scales.items():
        _check_points(name, scale)
        _check_stored_ratings(session, task, name, scale)
    query = session.select(tables.rating_tasks, *tables.rating_tasks.arrow.names, task=task)
    stored = {row["criterion"]: row for row in session.records(query)}
    wanted = {name: row | {"position": None} for name, row in stored.items()}
    for position, (name, scale) in enumerate(scales.items()):
        wanted[name] = {"task": task, "criterion": name, "position": position} | scale._asdict()
    changed = [row for name, row in wanted.items() if row != stored.get(name)]
    return pa.Table.from_pylist(changed, tables.rating_tasks.arrow)


def _scale(session: Session, task: str, name: str, given: Scale | None) -> Scale:
    """The scale that is fixed already; or else the given, the last asked, or the usual one."""
    if task == "preferences":
        return _CHOICE
    if task == RELEVANCE:
        return _scale_of_labels(session, given)
    if declared := session.find(tables.criteria, "low", "high", criterion=name):
        return Scale(*declared[0])
    asked = session.find(tables.rating_tasks, "low", "high", task=task, criterion=name)
    is_begun = task == SIMILARITY and session.first(tables.similarities, chosen="pooled")
    if asked and (is_begun or not given):
        return Scale(*asked[0])
    if given:
        return given
    if task == SIMILARITY:
        return Scale(0, 4)
    is_pass_fail = session.first("criteria", criterion=name, low=0, high=1)
    return Scale(0, 1) if is_pass_fail else Scale(1, 5)


def _scale_of_labels(session: Session, given: Scale | None) -> Scale:
    """New labels on another scale than the old would favour whoever finds the new articles."""
    asked = session.find(tables.rating_tasks, "low", "high", task=RELEVANCE)
    top = max(session.counts(tables.relevance, "value"), default=0)
    is_begun = session.first(tables.relevance, where="rater is not null")
    if asked and (is_begun or not (given or top > 0)):
        return Scale(*asked[0])
    if top > 0:
        return Scale(0, math.ceil(top))
    if given and given.low:
        raise UsageError("Labels start at 0, which is not relevant. Pass a --scale such as 0-3.")
    return given or Scale(0, 1)


def _check_points(name: str, scale: Scale) -> None:
    low, high = scale
    are_whole = low % 1 == 0 and high % 1 == 0
    if not (are_whole and 0 <= low < high <= 10 and high - low < 10):
        raise UsageError(
            f"{name} cannot be asked from {scale}. It takes up to ten points from 0 to 10, such "
            "as 1-5. Choose with --criteria or --scale."
        )


def _check_stored_ratings(session: Session, task: str, name: str, scale: Scale) -> None:
    """Refuse a scale on which the criterion's stored ratings cannot have been given."""
    if task == SIMILARITY:
        query = session.select("similarities", "value")
    elif task == "summaries":
        query = session.select("judgments", "value", criterion=name)
    else:
        return
    values = session.column(query.distinct())
    if not values:
        return
    seen = Scale(min(values), max(values))
    are_shares = seen.high <= 1 and any(value % 1 for value in values)
    is_declared = session.first(tables.criteria, criterion=name)
    if not seen.fits(scale) or (are_shares and not is_declared):
        raise UsageError(
            f"The stored ratings of {name} run from {seen}, which does not fit the scale "
            f"{scale.low:g}-{scale.high:g}. Pass their --scale, so that the new ones agree."
        )
