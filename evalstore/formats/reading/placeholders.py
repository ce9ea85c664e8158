"""Numbers that may stand for "not graded", such as −1 among scores from 1 to 10."""

from dataclasses import dataclass, field

_NINES = (99, 999, 9999)
_MOST_CODES = 3


@dataclass
class Extremes:
    """The few lowest and the two highest distinct values of a column."""

    values: list[float] = field(default_factory=list)

    def add(self, value: float) -> None:
        lowest = _MOST_CODES + 1
        if len(self.values) < lowest + 2 or not self.values[-3] <= value <= self.values[-2]:
            ordered = sorted({*self.values, value})
            self.values = ordered[:lowest] + ordered[lowest:][-2:]

    @property
    def placeholders(self) -> list[float]:
        """Negative whole numbers that do not continue the scale, or nines far above the rest."""
        codes = [value for value in self.values if value < 0]
        rest = self.values[len(codes) :]
        if not rest:
            return []
        if 0 < len(codes) <= _MOST_CODES and all(code.is_integer() for code in codes):
            is_up_or_down = codes[0] == -rest[-1] and rest[0] > 0
            if not is_up_or_down and (len(codes) == 1 or rest[0] >= 1):
                return codes
        if len(rest) > 1 and rest[-1] in _NINES and rest[-1] > 5 * rest[-2]:
            return rest[-1:]
        return []
