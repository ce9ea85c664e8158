"""Criteria: the scale and the rubric on which people rate."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import NamedTuple

import pyarrow as pa

from evalstore.errors import InputError, UsageError
from evalstore.formats.reading.cells import Record, take, to_flag, to_required_key, to_text
from evalstore.formats.reading.header import Form, fold_name
from evalstore.formats.reading.nested import unpacked
from evalstore.formats.reading.numbers import NumberReader
from evalstore.formats.reading.problems import BadValueError, Reading, Row
from evalstore.formats.reading.table import FileTable
from evalstore.inputs.directions import Directions
from evalstore.inputs.kind import InputKind, StatusLine
from evalstore.inputs.merge import Merge
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.statements import Query
from evalstore.summaries.rubrics import Rubric

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_TYPED = re.compile(rf"{_NUMBER}\s*(?:[-–~〜]|\.\.|to)\s*{_NUMBER}")
_POINT = re.compile(rf"(?:^|[;|\n,])\s*{_NUMBER}\s*[=:]")
_TRAITS = ("pass_fail", "lower_is_better")
NEITHER = (
    "{criterion} is pass or fail, and {value:g} is neither. Write 1 or 0. If it takes shares, pass "
    "--scale {criterion}=0-1."
)


class Scale(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @classmethod
    def parse(cls, typed: str) -> "Scale":
        text = unicodedata.normalize("NFKC", typed).strip().lower().replace("pass/fail", "0-1")
        if (ends := _TYPED.fullmatch(text)) and float(ends[1]) < float(ends[2]):
            return cls(float(ends[1]), float(ends[2]))
        raise UsageError(f'--scale cannot be "{typed}". Write it as 1-5, or pass/fail.')

    @staticmethod
    def is_pass_fail(typed: str) -> bool:
        """`0-1` has the same ends, but takes fractions."""
        return "pass" in unicodedata.normalize("NFKC", typed).lower()

    def fits(self, other: "Scale") -> bool:
        return other.low <= self.low and self.high <= other.high

    def check(self, name: str, value: float, *, is_pass_fail: bool = False) -> None:
        if is_pass_fail and 0 < value < 1:
            raise BadValueError(NEITHER.format(criterion=name, value=value))
        if not self.low <= value <= self.high:
            raise BadValueError(
                f"{name} {value:g} is off the scale, {self}. Correct it or, if it means that "
                f"there is none, pass --missing={value:g}."
            )


class Criteria(InputKind):
    name = "criteria"
    table = tables.criteria
    form = Form(
        name,
        required=(("criterion",), ("low",), ("high",)),
        optional=("question", "labels", *_TRAITS),
    )
    label = "the scale or rubric of {criterion}"
    kept = ("question", "labels")
    extra = tuple((name, pa.bool_()) for name in _TRAITS)
    remedy = "Ratings on another scale need another criterion. To change it, pass --replace."

    def rows(self, table: FileTable, reading: Reading) -> Iterator[Row]:
        number = NumberReader(reading.options.decimal, table.semicolons)

        def convert(record: Record, line: int) -> Iterator[Row]:
            low, high = take(record, "low", number), take(record, "high", number)
            if low is None or high is None or not low < high:
                raise BadValueError("a scale needs two numbers, with low below high.")
            row: Row = {"criterion": fold_name(take(record, "criterion", to_required_key))}
            if "question" in record:
                row["question"] = take(record, "question", to_text) or None
            if "labels" in record:
                row["labels"] = take(record, "labels", lambda c: _labels(c, Scale(low, high)))
            row |= {name: take(record, name, to_flag) for name in _TRAITS}
            yield row | {"low": low, "high": high}

        yield from table.rows(reading, convert)
        table.report_ignored(self.form, reading)

    def before(self, merge: Merge) -> None:
        """A rubric may join a scale that came with ratings, since nothing is overwritten."""
        settle_directions(merge)
        for name, pass_fail in merge.session.rows(
            "select criterion, pass_fail from incoming where pass_fail is not null"
        ):
            set_trait(merge.session, name, "pass_fail", pass_fail)
            shares = {"where": "value > 0 and value < 1", "criterion": name, "superseded": False}
            if pass_fail and (share := merge.session.first(tables.judgments, "value", **shares)):
                raise InputError(
                    f"{name} cannot be pass or fail: it has ratings such as {share:g}. If it takes "
                    f"shares, pass --scale {name}=0-1."
                )
        bare = """question is null and labels is null and (criterion, low, high) in (
            select criterion, low, high from incoming where coalesce(question, labels) is not null
        )"""
        merge.session.delete(self.table, bare)
        merge.session.execute(f"delete from stored where {bare}")

    def after(self, merge: Merge) -> None:
        for row in merge.session.rows(
            """
            select criterion, low, high, count(*) as ratings, min(value) as value
            from incoming join stored_judgments using (criterion)
            where dataset = :dataset and not superseded and value not between low and high
            group by all order by all
            """
        ):
            raise InputError(
                f"{row.criterion} cannot have the scale {Scale(row.low, row.high)}: "
                f"{row.ratings:,} of its stored ratings are off it, such as {row.value:g}."
            )

    def exported(self, session: Session, name: str | None) -> Query:
        return """
            select criterion, low, high, question, labels, pass_fail, lower_is_better
            from stored_criteria left join criterion_traits using (dataset, criterion)
            where dataset = :dataset order by criterion
        """

    def status(self, session: Session) -> Iterator[StatusLine]:
        for row in session.find("criteria", declared=True):
            yield row.criterion, 1, str(Scale(row.low, row.high))


def _labels(cell: object, scale: Scale) -> str | None:
    """JSON from points to words. A plain list names every point, or the two ends."""
    given = unpacked(cell)
    if not isinstance(given, list | Mapping):
        if not (text := to_text(given)):
            return None
        before, *parts = _POINT.split(text)
        numbered = parts and not before
        given = (
            dict(zip(parts[::2], parts[1::2], strict=True))
            if numbered
            else re.split("[;|\n]", text)
        )
    if isinstance(given, list):
        points = list(scale) if len(given) == 2 else [scale.low + n for n in range(len(given))]
        if points[-1:] != [scale.high]:
            raise BadValueError("do not fit the scale. Number them, as in 1=poor; 5=excellent.")
        given = dict(zip(points, given, strict=True))
    words = {NumberReader(None)(point): to_text(word) for point, word in given.items()}
    if any(point is None or not scale.low <= point <= scale.high for point in words):
        raise BadValueError(f"name a point that is off the scale, {scale}.")
    return json.dumps(
        {f"{p:g}": word for p, word in sorted(words.items()) if word}, ensure_ascii=False
    )


def stored_rubric(session: Session, criterion: str) -> Rubric | None:
    """On the criterion's scale, be that declared or only seen in its ratings."""
    for row in session.find("criteria", criterion=criterion):
        labels = json.loads(row.labels or "{}")
        return Rubric(row.low, row.high, row.question, labels, row.pass_fail, row.lower_is_better)
    return None


def declare(session: Session, criterion: str, rubric: Rubric) -> None:
    labels = json.dumps(rubric.labels, ensure_ascii=False) if rubric.labels else None
    row = asdict(rubric) | {"criterion": criterion, "labels": labels}
    session.put(tables.criteria, pa.Table.from_pylist([row], tables.criteria.arrow))


def settle_directions(merge: Merge) -> None:
    """Record the direction of each incoming criterion, as the options or the file give it."""
    for name, in_file in merge.session.rows(
        "select criterion, bool_or(lower_is_better) from incoming group by 1 order by 1"
    ):
        directions = merge.options.directions
        settle_direction(merge.session, name, directions, merge.notify, in_file)


def settle_direction(
    session: Session,
    criterion: str,
    directions: Directions,
    notify: Callable[[str], None],
    in_file: bool | None = None,
) -> None:
    stored = trait(session, criterion, "lower_is_better")
    lower = directions.lower_is_better(criterion, stored if in_file is None else in_file)
    if bool(lower) != bool(stored):
        notify(f"{'Lower' if lower else 'Higher'} is now better for {criterion}.")
    set_trait(session, criterion, "lower_is_better", lower)


def trait(session: Session, criterion: str, name: str) -> bool | None:
    """A column of `criterion_traits`. None where the user has not said."""
    value: bool | None = session.first(tables.criterion_traits, name, criterion=criterion)
    return value


def set_trait(session: Session, criterion: str, name: str, value: bool | None) -> None:
    if value == trait(session, criterion, name):
        return
    if not session.update(tables.criterion_traits, {name: value}, criterion=criterion):
        session.insert(tables.criterion_traits, [{"criterion": criterion, name: value}])
