"""The geometry of the charts. Templates draw them as SVG, with every name as ordinary text."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from evalstore.verdicts.rankings import Ranking, Row

_MARGIN = 0.06
_MOST_TICKS = 5
_MOST_POINTS = 20
# The room that a point's number takes on a phone, in per cent of the chart's width and height.
_LABEL = (6, 5.5)

Place = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False

    @classmethod
    def of(cls, values: Iterable[float | None], *, log: bool = False) -> "Axis":
        known = [value for value in values if value is not None] or [0]
        log = log and 0 < 4 * min(known) <= max(known)
        low, high = (math.log10(v) if log else v for v in (min(known), max(known)))
        margin = _MARGIN * (high - low) or abs(high) / 10 or 1
        return cls(low - margin, high + margin, log)

    def at(self, value: float) -> float:
        """In per cent of its length."""
        place = math.log10(value) if self.log else value
        return round(100 * (place - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Two to six round values: their places, and their labels."""
        values = self._decades() if self.log else self._steps()
        return [(self.at(v), f"{v:,.6g}".replace("-", "−")) for v in values]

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


def interval_axis(rows: Sequence[Row], line: float | None) -> Axis:
    """A line that is far off would squeeze the intervals, so then it is left outside."""
    ends = [row[end] for row in rows for end in ("value", "ci_low", "ci_high")]
    own = Axis.of(ends)
    near = line is not None and max(own.low - line, line - own.high) <= own.high - own.low
    return Axis.of([*ends, line]) if near else own


class Priced(NamedTuple):
    cost: float
    value: float
    name: str
    tier: int | None
    interval: tuple[float | None, float | None]


def against_cost(ranking: Ranking, costs: Mapping[str, float]) -> list[Priced]:
    """The best of the entrants whose cost is known."""
    return [
        Priced(costs[name], row["value"], name, row["tier"], (row["ci_low"], row["ci_high"]))
        for name, row in ranking.ranked.items()
        if name in costs
    ][:_MOST_POINTS]


def label_places(points: Sequence[Place]) -> list[Place]:
    """For each point, the nearest place beside it that no point or earlier label takes."""
    taken, (wide, high) = list(points), _LABEL

    def around(x: float, y: float) -> Iterator[Place]:
        for ring in count(1):
            for down in sorted(range(-ring, ring + 1), key=abs):
                for across in (ring - abs(down), abs(down) - ring):
                    yield round(x + across * wide, 2), round(y + down * high, 2)

    def is_free(place: Place) -> bool:
        clear = all(
            abs(place[0] - x) > wide - 0.1 or abs(place[1] - y) > high - 0.1 for x, y in taken
        )
        return clear and min(place) > 0 and max(place) < 100

    for point in points:
        taken.append(next(filter(is_free, around(*point))))
    return taken[len(points) :]


def matrix(
    rankings: Sequence[Ranking], most: int, first: Collection[str | None] = ()
) -> dict[str, list[Any]]:
    """For the entrants that stand highest anywhere: each one's row in each ranking, or None."""
    rows = [{row["entrant"]: row for row in ranking.rows} for ranking in rankings]

    def standing(name: str) -> tuple[bool, float, float]:
        ranks = [own[name]["rank"] or math.inf for own in rows if name in own]
        return name not in first, min(ranks), sum(ranks)

    names = sorted(dict.fromkeys(name for own in rows for name in own), key=standing)[:most]
    return {name: [own.get(name) for own in rows] for name in names}
