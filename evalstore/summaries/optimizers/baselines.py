"""Summarisers that use no θ."""

from itertools import accumulate

from evalstore.summaries.optimizers.selection import Budget, Selection, topic_generator
from evalstore.summaries.topic import Theta, Topic


def lead(
    theta: Theta | None, topic: Topic, budget: Budget, *, seed: int, time_limit: float
) -> Selection:
    """The opening sentences, up to the first that no longer fits."""
    costs = budget.costs(topic)
    spent = zip(costs, accumulate(costs.values()), strict=True)
    return Selection.of(topic, [index for index, total in spent if total <= budget.capacity])


def random(
    theta: Theta | None, topic: Topic, budget: Budget, *, seed: int, time_limit: float
) -> Selection:
    """Sentences drawn at random until none fits."""
    costs = budget.costs(topic)
    order = topic_generator(topic, seed).permutation(list(costs))
    return Selection.of(topic, budget.fill(costs, order.tolist()))
