"""Building a summary one sentence at a time."""

import math
from bisect import insort
from collections.abc import Iterable
from time import monotonic

import numpy as np

from evalstore.summaries.counts import Floats, Ints
from evalstore.summaries.objectives import Objective, objective_of
from evalstore.summaries.optimizers.selection import Budget, Selection
from evalstore.summaries.topic import Theta, Topic

_ROUNDING = 1e-12


def greedy(
    theta: Theta | None, topic: Topic, budget: Budget, *, seed: int, time_limit: float
) -> Selection:
    """The better of two passes: by gain in θ, and by gain for the cost (Leskovec et al. 2007)."""
    objective = objective_of(theta, topic)
    clock = Clock(time_limit)
    chosen = climb(objective, budget.costs(topic), budget.capacity, clock)
    return Selection.of(topic, chosen, clock.note)


class Clock:
    """A time limit that remembers whether it cut a search short."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._deadline = monotonic() + seconds
        self.note: str | None = None

    def expired(self) -> bool:
        if monotonic() >= self._deadline:
            self.note = f"the search stopped at its time limit of {self._seconds:g} s"
        return self.note is not None


def climb(objective: Objective, costs: dict[int, int], capacity: int, clock: Clock) -> list[int]:
    if not costs:
        return []
    candidates, prices = np.array(list(costs)), np.array(list(costs.values()))
    alone = _within_time(objective.extended([], candidates), clock)
    (by_gain, value), (by_rate, other) = (
        _one_pass(objective, candidates, prices, alone, capacity, clock, per_cost)
        for per_cost in (False, True)
    )
    return by_rate if exceeds(other, value) else by_gain


def exceeds(value: float, other: float) -> bool:
    """Whether a value of θ is higher than another by more than rounding."""
    return value > other and not math.isclose(value, other, rel_tol=_ROUNDING)


def _one_pass(
    objective: Objective,
    candidates: Ints,
    prices: Ints,
    values: Floats,
    room: int,
    clock: Clock,
    per_cost: bool,
) -> tuple[list[int], float]:
    """The sentences chosen and their θ, given the `values` of the candidates alone."""
    chosen: list[int] = []
    # θ is not asked about the empty summary, which a user's function may not expect.
    current = min(0.0, float(values.min()))
    while len(candidates):
        if chosen:
            values = _within_time(objective.extended(chosen, candidates), clock)
        merits = (values - current) / prices[: len(values)] if per_cost else values
        # The earliest of equals wins, whichever way rounding fell.
        top = float(merits[merits.argmax()])
        best = int((merits >= top - _ROUNDING * abs(top)).argmax())
        if chosen and not objective.fills_budget and not exceeds(values[best], current):
            break
        insort(chosen, int(candidates[best]))
        current, room = float(values[best]), room - int(prices[best])
        left = prices <= room
        left[best] = False
        candidates, prices = candidates[left], prices[left]
    return chosen, current


def _within_time(values: Iterable[float], clock: Clock) -> Floats:
    """All of an array; of lazy values, the first and as many more as there is time for."""
    if isinstance(values, np.ndarray):
        return values
    taken: list[float] = []
    for value in values:
        taken.append(value)
        if clock.expired():
            break
    return np.array(taken)
