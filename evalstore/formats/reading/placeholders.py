"""Numbers that may stand for "not graded", such as −1 among scores from 1 to 10."""

from dataclasses import dataclass, field

_NINES = (99, 999, 9999)
_HIGHEST_POINT = 10


@dataclass
class Extremes:
    """The two lowest and the two highest distinct values of a column."""

    values: list[float] = field(default_factory=list)

    def add(self, value: float) -> None:
        if len(self.values) < 4 or not self.values[1] <= value <= self.values[2]:
            ordered = sorted({*self.values, value})
            self.values = ordered if len(ordered) <= 4 else ordered[:2] + ordered[-2:]

    @property
    def placeholder(self) -> float | None:
        """A whole number that is the only negative one, or a row of nines far above the rest."""
        if len(self.values) < 2:
            return None
        lowest, second = self.values[:2]
        is_up_or_down = self.values == [lowest, -lowest]
        if lowest < 0 <= second and lowest.is_integer() and not is_up_or_down:
            return lowest
        if self.values[-1] in _NINES and self.values[-2] <= _HIGHEST_POINT:
            return self.values[-1]
        return None
