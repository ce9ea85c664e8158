"""Whether a leader is settled, for someone who looks again after every rating.

An ordinary 95% test, repeated as ratings arrive, crowns one of several equal entrants sooner or
later. The margin here holds at all sample sizes at once: it is the asymptotic confidence sequence
of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas, "Time-uniform central limit theory".
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalstore.stats.significance import rounded
from evalstore.stats.student import ALPHA

# The sequence takes the variance as known, which it is far from on fewer items.
FEWEST_ITEMS = 10
MOST_ITEMS = 1000
# The mixing parameter ρ², which makes the margin tightest at about 50 items.
_MIXING = 0.2


@dataclass(frozen=True)
class Standing:
    """`more` is how many further items would settle it at the present gaps.

    It is 0 when settled, and None when that is past `MOST_ITEMS` or there is nothing to go by.
    """

    items: int
    leader: str | None = None
    rival: str | None = None
    more: int | None = None


def standing(names: Sequence[str], values: NDArray[np.float64]) -> Standing:
    """`values` is entrants × items. The rival is the entrant that is hardest to rule out."""
    entrants, items = values.shape
    if entrants < 2 or items < 3:
        return Standing(items)
    best = int(rounded(values.mean(axis=1)).argmax())
    rivals = [index for index in range(entrants) if index != best]
    gaps = values[best] - values[rivals]
    sizes = np.arange(max(items, FEWEST_ITEMS), max(items, MOST_ITEMS) + 1)
    spread = sizes * _MIXING + 1
    margins = np.sqrt(2 * spread / (sizes**2 * _MIXING) * np.log(spread**0.5 * len(rivals) / ALPHA))
    clear = gaps.mean(axis=1, keepdims=True).round(10) > np.outer(gaps.std(axis=1, ddof=1), margins)
    rival = rivals[int(np.lexsort((gaps.mean(axis=1), clear.sum(axis=1)))[0])]
    enough = sizes[clear.all(axis=0)]
    more = int(enough[0]) - items if len(enough) else None
    return Standing(items, names[best], names[rival], more)
