"""Optimisers (O): each picks source sentences, within a budget, that a scorer (θ) rates highly."""

from evalstore.summaries.objectives import CoverageScorer
from evalstore.summaries.optimizers.baselines import lead, random
from evalstore.summaries.optimizers.genetic_search import genetic
from evalstore.summaries.optimizers.greedy_search import greedy
from evalstore.summaries.optimizers.integer_program import ilp
from evalstore.summaries.optimizers.selection import Budget, Search, Selection
from evalstore.summaries.topic import Theta

__all__ = ["BASELINES", "OPTIMIZERS", "Budget", "Search", "Selection", "can_serve"]

BASELINES: dict[str, Search] = {"lead": lead, "random": random}
OPTIMIZERS: dict[str, Search] = {"ilp": ilp, "greedy": greedy, "genetic": genetic, **BASELINES}


def can_serve(optimizer_name: str, theta: Theta | None) -> bool:
    """Whether an optimiser works with this θ, or with none. A plugin is taken to serve any.

    A baseline serves none: a system named after a θ that it ignored would mislead.
    """
    if optimizer_name == "ilp":
        return isinstance(theta, CoverageScorer)
    if optimizer_name in OPTIMIZERS:
        return (theta is None) == (optimizer_name in BASELINES)
    return True
