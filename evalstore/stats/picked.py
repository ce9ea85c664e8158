"""Whether the rated topics can be a random sample, by scorers that cover all the topics."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.correlation import Array

_CUTS = (0.1, 0.5, 0.9)
_LEVEL = 0.04
"""At most this share of random samples is taken for picked. In simulations it is about 1%."""


def looks_random(
    scorers: Sequence[Array], rated: NDArray[np.bool_], units: NDArray[np.int64] | None = None
) -> bool:
    """Whether the rated topics' scores, and the gaps between systems there, are like the rest's.

    Each scorer is a matrix of systems × topics. Each system's scores, and its gap to the systems'
    mean, part the topics at the median and in either tail. Fisher's exact test asks whether the
    rated topics hold their share of each part, with Bonferroni's correction.
    Of the topics that have one number in `units`, a rated one and an unrated one stand for all.
    """
    if units is not None:
        _, firsts = np.unique(2 * units + rated, return_index=True)
        scorers = [scores[:, firsts] for scores in scorers]
        rated = rated[firsts]
    if not len(scorers) or rated.all() or not rated.any():
        return True
    traits = np.vstack([part for s in scorers for part in (s, s - s.mean(axis=0))]).round(12)
    traits = traits[~np.isnan(traits).all(axis=1)]
    cuts = np.nanquantile(traits, _CUTS, axis=1, keepdims=True, method="nearest")
    parts = _distinct(np.vstack([*(traits < cuts), *(traits > cuts)]))
    if not len(parts):
        return True
    p = _fisher(parts[:, rated].sum(axis=1), parts.sum(axis=1), int(rated.sum()), len(rated))
    return bool(p.min() * len(parts) > _LEVEL)


def _distinct(parts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Each way to part the topics once. A part and its complement are one way."""
    without_first = parts ^ parts[:, :1]
    by_bits = {np.packbits(part).tobytes(): part for part in without_first if part.any()}
    return np.array(list(by_bits.values()))


def _fisher(seen: np.ndarray, sizes: np.ndarray, sample: int, total: int) -> Array:
    """Two-sided p for each part: a sample of all topics held `seen` of the part's `sizes`."""
    from scipy.special import gammaln

    def log_choices(of: np.ndarray | int, taken: np.ndarray | int) -> Array:
        # Where more are taken than there are, gammaln is infinite, and the chance 0.
        return np.asarray(gammaln(of + 1) - gammaln(taken + 1) - gammaln(of - taken + 1))

    counts = np.arange(sample + 1)
    inside = log_choices(sizes[:, None], counts)
    outside = log_choices(total - sizes[:, None], sample - counts)
    chances = np.exp(inside + outside - log_choices(total, sample))
    at_most = chances.sum(axis=1, where=counts <= seen[:, None])
    at_least = chances.sum(axis=1, where=counts >= seen[:, None])
    return np.asarray(2 * np.minimum(at_most, at_least))
