"""A genetic search that asks nothing of θ but its values (Peyrard and Eckle-Kohler 2016)."""

import numpy as np

from evalstore.summaries.objectives import objective_of
from evalstore.summaries.optimizers.greedy_search import Clock, climb, exceeds
from evalstore.summaries.optimizers.selection import Budget, Selection, topic_generator
from evalstore.summaries.topic import Theta, Topic

_POPULATION = 40
_GENERATIONS = 100
_PATIENCE = 15
_MUTATION_RATE = 0.5

_Summary = tuple[int, ...]


def genetic(
    theta: Theta | None, topic: Topic, budget: Budget, *, seed: int, time_limit: float
) -> Selection:
    """Breed summaries, starting from random ones and greedy's, until the best stops improving."""
    objective = objective_of(theta, topic)
    costs = budget.costs(topic)
    if not costs:
        return Selection.of(topic, [])
    clock = Clock(time_limit)
    breeder = _Breeder(budget, costs, topic_generator(topic, seed), objective.fills_budget)
    start = tuple(climb(objective, costs, budget.capacity, clock))
    fitness = {start: objective.value(start)}
    best, last_gain = start, 0
    children = [breeder.stranger() for _ in range(_POPULATION)]
    for generation in range(_GENERATIONS):
        for child in children:
            if child not in fitness and not clock.expired():
                fitness[child] = objective.value(child)
                if exceeds(fitness[child], fitness[best]):
                    best, last_gain = child, generation
        if clock.note or generation - last_gain >= _PATIENCE:
            break
        survivors = sorted(fitness, key=fitness.__getitem__, reverse=True)[:_POPULATION]
        children = [breeder.child(survivors) for _ in range(_POPULATION)]
    return Selection.of(topic, best, clock.note)


class _Breeder:
    """Makes summaries that are within the budget and never empty."""

    def __init__(
        self, budget: Budget, costs: dict[int, int], generator: np.random.Generator, fill: bool
    ) -> None:
        self._budget = budget
        self._costs = costs
        self._generator = generator
        self._always_fill = fill
        self._sentences = np.array(list(costs))
        self._prices = np.array(list(costs.values()))

    def stranger(self) -> _Summary:
        return self._top_up([])

    def child(self, ranked: list[_Summary]) -> _Summary:
        """Some of two parents' sentences, each parent the better of two drawn, and mutations."""
        generator = self._generator
        mother, father = generator.integers(len(ranked), size=(2, 2)).min(axis=1)
        genes = [*ranked[mother], *ranked[father]]
        generator.shuffle(genes)
        add, drop, top_up = generator.random(3) < _MUTATION_RATE
        if add:
            genes.insert(0, int(self._sentences[generator.integers(len(self._sentences))]))
        taken = self._budget.fill(self._costs, genes)
        if drop and len(taken) > 1:
            del taken[generator.integers(len(taken))]
        return self._top_up(taken) if top_up or self._always_fill else tuple(taken)

    def _top_up(self, taken: list[int]) -> _Summary:
        room = self._budget.capacity - sum(self._costs[index] for index in taken)
        others = self._generator.permutation(self._sentences[self._prices <= room])
        return tuple(self._budget.fill(self._costs, taken + others.tolist()))
