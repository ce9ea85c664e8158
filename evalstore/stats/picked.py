"""Whether the rated topics can be a random sample, by scorers that cover all the topics.

Each scorer is a matrix of systems × topics. The tests are Fisher's exact one: whether the rated
topics hold their share of some part of all the topics.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.correlation import Array
from evalstore.stats.student import Student

Flags = NDArray[np.bool_]
_CUTS = (0.1, 0.5, 0.9)
# Counts are whole numbers and the parts overlap, so about 1% of random samples fail each test.
_LEVEL = 0.04
_LEVEL_FOR_LOSSES = 0.025
_LEVEL_FOR_SAMPLES = 0.005


def looks_random(scorers: Sequence[Array], rated: Flags) -> bool:
    """Whether the rated topics' scores, and the gaps between systems there, are like the rest's.

    Each system's scores, and its gap to the systems' mean, part the topics at the median and in
    either tail. Bonferroni's correction is for the number of those parts.
    """
    if not len(scorers) or rated.all() or not rated.any():
        return True
    traits = np.vstack([part for s in scorers for part in (s, s - s.mean(axis=0))]).round(12)
    traits = traits[~np.isnan(traits).all(axis=1)]
    cuts = np.nanquantile(traits, _CUTS, axis=1, keepdims=True, method="nearest")
    parts = _distinct(np.vstack([*(traits < cuts), *(traits > cuts)]))
    if not len(parts):
        return True
    p = 2 * np.minimum(*_tails(parts, rated))
    return bool(p.min() * len(parts) > _LEVEL)


def hides_losses(scorers: Sequence[Array], rated: Flags) -> bool:
    """Whether a scorer finds the first of two systems worse more often than better, and the rated
    topics hold too few of those losses.

    This is the one way of picking that turns a failure into a pass, so it gets a test of its own.
    """
    losses = [a < b for a, b in scorers if (a < b).sum() > (a > b).sum()]
    if not losses or rated.all() or not rated.any():
        return False
    at_most, _ = _tails(np.array(losses), rated)
    return bool(at_most.min() * len(scorers) < _LEVEL_FOR_LOSSES)


def samples_differ(of_rated: Sequence[Array], of_all: Sequence[Array]) -> bool:
    """Whether a system's rated samples score otherwise than all its samples of the same topics.

    Each array holds one scorer's mean on each topic. The test is Student's t on their gaps.
    """
    for rated, every in zip(of_rated, of_all, strict=True):
        gaps = (rated - every).round(12)
        gaps = gaps[~np.isnan(gaps)]
        if len(gaps) > 1 and gaps.any():
            test = Student(
                gaps.mean(), gaps.std(ddof=1) / len(gaps) ** 0.5, len(gaps) - 1, len(gaps)
            )
            if test.p * len(of_all) < _LEVEL_FOR_SAMPLES:
                return True
    return False


def drawn(rated: Flags, units: NDArray[np.int64]) -> NDArray[np.int64]:
    """The topics that stand for what was drawn: one of each unit, if whole units were rated."""
    _, firsts, places = np.unique(units, return_index=True, return_inverse=True)
    return firsts if (rated == rated[firsts][places]).all() else np.arange(len(rated))


def _distinct(parts: Flags) -> Flags:
    """Each way to part the topics once. A part and its complement are one way."""
    without_first = parts ^ parts[:, :1]
    by_bits = {np.packbits(part).tobytes(): part for part in without_first if part.any()}
    return np.array(list(by_bits.values()))


def _tails(parts: Flags, rated: Flags) -> tuple[Array, Array]:
    """For each part, the chances that a random sample holds so little of it, and so much."""
    from scipy.special import gammaln

    def log_choices(of: np.ndarray | int, taken: np.ndarray | int) -> Array:
        # Where more are taken than there are, gammaln is infinite, and the chance 0.
        return np.asarray(gammaln(of + 1) - gammaln(taken + 1) - gammaln(of - taken + 1))

    sample, total = int(rated.sum()), len(rated)
    sizes = parts.sum(axis=1, keepdims=True)
    seen = parts[:, rated].sum(axis=1, keepdims=True)
    counts = np.arange(sample + 1)
    ways = log_choices(sizes, counts) + log_choices(total - sizes, sample - counts)
    chances = np.exp(ways - log_choices(total, sample))
    return chances.sum(axis=1, where=counts <= seen), chances.sum(axis=1, where=counts >= seen)
