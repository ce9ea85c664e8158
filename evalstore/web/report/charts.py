"""The geometry of the charts. Templates draw them as SVG, with every name as ordinary text."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import NamedTuple

from evalstore.verdicts.rankings import Ranking, Row

_MARGIN = 0.06
_MOST_TICKS = 5
_MOST_POINTS = 20
# The room that a point's number takes on a phone, in per cent of the chart's width and height.
_LABEL = (7.5, 7.5)
_APART = 4.5
"""The room that a point takes on a phone, in per cent of the chart's width or height."""
_TICK_ROOM = 30
"""How many characters fit along a narrow chart."""

Place = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False
    factor: int = 1
    """Its labels are so many times its values: 100 for per cent or points."""

    @classmethod
    def of(cls, values: Iterable[float | None], *, log: bool = False, factor: int = 1) -> "Axis":
        known = [value for value in values if value is not None] or [0]
        log = log and 0 < 4 * min(known) <= max(known)
        low, high = (math.log10(v) if log else v for v in (min(known), max(known)))
        margin = _MARGIN * (high - low) or abs(high) / 10 or 1
        return cls(low - margin, high + margin, log, factor)

    def at(self, value: float) -> float:
        """In per cent of its length."""
        place = math.log10(value) if self.log else value
        return round(100 * (place - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        """In per cent from the top, where it stands upright."""
        return round(100 - self.at(value), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Two to six round values: their places, and their labels."""
        values = self._decades() if self.log else self._steps()
        return [(self.at(value), _tick(value * self.factor)) for value in values]

    @property
    def labelled_ticks(self) -> list[tuple[float, str]]:
        """As many of those as have room for their labels side by side."""
        ticks = self.ticks
        longest = max(len(label) for _, label in ticks) + 1
        return ticks[:: math.ceil(len(ticks) * longest / _TICK_ROOM)]

    def _steps(self) -> list[float]:
        least = (self.high - self.low) / 5.1
        power = 10.0 ** math.floor(math.log10(least))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= least)
        return [
            n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]

    def _decades(self) -> list[float]:
        powers = range(math.floor(self.low), math.ceil(self.high))
        for digits in ((1, 2, 5), (1, 3), (1,)):
            values = [n * 10.0**power for power in powers for n in digits]
            values = [value for value in values if 0 <= self.at(value) <= 100]
            if len(values) <= _MOST_TICKS:
                break
        return values[:: math.ceil(len(values) / _MOST_TICKS)]


def _tick(value: float) -> str:
    return f"{Decimal(f'{value + 0.0:.6g}'):,f}".replace("-", "−")


def interval_axis(rows: Sequence[Row], line: float | None, factor: int = 1) -> Axis:
    """A line that is far off would squeeze the intervals, so then it is left outside."""
    ends = [row[end] for row in rows for end in ("value", "ci_low", "ci_high")]
    own = Axis.of(ends, factor=factor)
    is_near = line is not None and max(own.low - line, line - own.high) <= own.high - own.low
    return Axis.of([*ends, line], factor=factor) if is_near or line == 0 else own


class Mark(NamedTuple):
    """A point and its interval, in per cent of a chart's width and height from its top left."""

    x: float
    y: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, x: float, row: Row, axis: Axis) -> "Mark":
        ends = (row["ci_low"], row["ci_high"])
        low, high = (None if end is None else axis.down(end) for end in ends)
        return cls(round(x, 2), axis.down(row["value"]), low, high)

    def hides(self, other: "Mark") -> bool:
        """Whether the two would touch, with their intervals."""
        own, others = ([y for y in mark[1:] if y is not None] for mark in (self, other))
        gap = max(min(own) - max(others), min(others) - max(own))
        return abs(self.x - other.x) < _APART - 0.1 and gap < _APART


class Priced(NamedTuple):
    """A ranking against a cost."""

    across: Axis
    up: Axis
    rows: list[Row]
    marks: list[Mark]
    labels: list[Place]
    total: int
    """How many entrants have both a rank and a cost."""


def against_cost(
    ranking: Ranking, costs: Mapping[str, float], line: float | None, factor: int
) -> Priced | None:
    """The best of the entrants whose cost is known. None if their costs are all the same."""
    known = [row for name, row in ranking.ranked.items() if name in costs]
    rows = known[:_MOST_POINTS]
    prices = [costs[row["entrant"]] for row in rows]
    if len(set(prices)) < 2:
        return None
    across = Axis.of(prices, log=True)
    ends = [row[end] for row in rows for end in ("value", "ci_low", "ci_high")]
    up = Axis.of([*ends, line], factor=factor)
    marks: list[Mark] = []
    for price, row in zip(prices, rows, strict=True):
        marks.append(_moved_aside(Mark.of(across.at(price), row, up), marks))
    points = [(mark.x, mark.y) for mark in marks]
    return Priced(across, up, rows, marks, label_places(points, taken=points), len(known))


def _moved_aside(mark: Mark, others: Sequence[Mark]) -> Mark:
    """The mark, as near its own place across as it can be without hiding another."""
    steps = sorted(range(-_MOST_POINTS, _MOST_POINTS + 1), key=abs)
    moved = (mark._replace(x=round(mark.x + step * _APART, 2)) for step in steps)
    free = (m for m in moved if 0 <= m.x <= 100 and not any(map(m.hides, others)))
    return next(free, mark)


def over_versions(
    points: Sequence[Row], factor: int
) -> tuple[Axis, list[float], list[Mark | None]]:
    """The axis of the values, each version's place across, and its mark if it has a value."""
    ends = [point[end] for point in points for end in ("value", "ci_low", "ci_high")]
    up = Axis.of(ends, factor=factor)
    places = [round(100 * (number + 0.5) / len(points), 2) for number in range(len(points))]
    marks = [
        None if point["value"] is None else Mark.of(x, point, up)
        for x, point in zip(places, points, strict=True)
    ]
    return up, places, marks


def label_places(points: Sequence[Place], taken: Sequence[Place] = ()) -> list[Place]:
    """For each point, the nearest place that is neither `taken` nor an earlier label's."""
    wide, high = _LABEL
    labels: list[Place] = []

    def around(x: float, y: float) -> Iterator[Place]:
        for ring in count():
            for down in sorted(range(-ring, ring + 1), key=abs):
                for across in (ring - abs(down), abs(down) - ring):
                    yield round(x + across * wide, 2), round(y + down * high, 2)

    def is_free(place: Place) -> bool:
        is_clear = all(
            abs(place[0] - x) > wide - 0.1 or abs(place[1] - y) > high - 0.1
            for x, y in (*taken, *labels)
        )
        return is_clear and min(place) >= 0 and max(place) <= 100

    for point in points:
        labels.append(next(filter(is_free, around(*point))))
    return labels
