"""Whether a scorer favours a system, or length, beyond what people do.

Its scores must first be put into rating points, and noise on both sides leaves that slope open:
it lies between those of the two regressions. An interval here spans both, so noise alone, which
makes any scorer seem kind to the worst system, is never taken for bias.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalstore.stats.correlation import Array
from evalstore.stats.student import ALPHA, Student

_FEWEST_TOPICS = 10


class Bias(NamedTuple):
    """In rating points: against the other systems, or for a standard deviation of log length."""

    system: int | None
    """None for length."""
    low: float
    high: float


def biases(scores: Array, ratings: Array, lengths: Array | None) -> list[Bias]:
    """Those that are shown to be above zero, after Bonferroni's correction.

    All are systems × topics. A topic counts if every rated system has both values on it.
    """
    known = ~np.isnan(scores + ratings)
    systems = np.flatnonzero(known.sum(axis=1) >= _FEWEST_TOPICS)
    cells = np.ix_(systems, known[systems].all(axis=0))
    f, y = scores[cells], ratings[cells]
    if not len(systems) or (n := f.shape[1]) < _FEWEST_TOPICS:
        return []
    own_f, own_y = (side - side.mean(axis=1, keepdims=True) for side in (f, y))
    if (product := (own_f * own_y).sum()) <= 0:
        return []
    excesses = [slope * f - y for slope in (product / (own_f**2).sum(), (own_y**2).sum() / product)]

    def against_the_rest(row: int) -> Callable[[Array], Array]:
        return lambda excess: (excess[row] - excess.mean(axis=0)) * len(f) / (len(f) - 1)

    by_topic: dict[int | None, Callable[[Array], Array]] = {}
    by_topic |= {int(s): against_the_rest(row) for row, s in enumerate(systems) if len(systems) > 1}
    if lengths is not None and not np.isnan(size := np.log1p(lengths[cells])).any():
        size -= size.mean(axis=1, keepdims=True)
        if size.std() > 1e-9:
            by_topic[None] = lambda excess: (
                (excess - excess.mean(axis=1, keepdims=True)) * size / size.std()
            ).mean(axis=0)
    found = []
    for what, contrast in by_topic.items():
        values = np.array([contrast(excess) for excess in excesses])
        test = Student(values.mean(axis=1), values.std(axis=1, ddof=1) / np.sqrt(n), n - 1, n)
        low, high = test.interval(ALPHA / len(by_topic))
        if low.min() > 1e-9:
            found.append(Bias(what, float(low.min()), float(high.max())))
    return found
