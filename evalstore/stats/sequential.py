"""Whether a leader is settled, for someone who looks again after every rating.

An ordinary 95% test, repeated as ratings arrive, crowns one of several equal entrants sooner or
later. The margin here holds at all sample sizes at once: it is the asymptotic confidence sequence
of Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas, "Time-uniform central limit theory".

That takes the variance as known, though a rare disaster may not have come up yet. So the board's
own test of each gap is padded with one more item at either end of the scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evalstore.notes import Notes
from evalstore.stats.bounded import Bounds, padded
from evalstore.stats.contest import Contest
from evalstore.stats.significance import rounded
from evalstore.stats.student import ALPHA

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
    values: Mapping[str, float] = field(default_factory=dict)
    unranked: Sequence[str] = ()
    """Contenders that lack ratings. While there are any, nothing is settled."""
    uncounted: int = 0
    """Items that were rated, but tell no entrant from another."""
    blocks: Notes = ()
    """What would keep `score` from taking the leader. While there is any, nothing is settled."""
    left: int | None = None
    """Where what is to be rated is a fixed list, how much of it is left."""

    @property
    def settled(self) -> bool:
        return self.more == 0 and not self.unranked and not self.blocks


def standing(
    contest: Contest, names: Mapping[int, str], *, higher_is_better: bool = True
) -> Standing:
    """Among the entrants at those places. The rival is the one that is hardest to rule out."""
    values = {name: float(contest.values[place]) for place, name in names.items()}
    merits = rounded(list(values.values())) * (1 if higher_is_better else -1)
    best = list(names)[int(merits.argmax())]
    items, rivals = contest.estimates[best].n, np.array([n for n in names if n != best])
    if not len(rivals) or items < 3:
        return Standing(items, values=values)
    test = contest.test(best, rivals) if higher_is_better else -contest.test(best, rivals)
    gap, error, n = (
        a[:, None] for a in np.broadcast_arrays(test.centre, test.error, test.freedom + 1)
    )
    if test.fisher:
        gap, error = np.tanh(gap), error / np.cosh(gap) ** 2
    sizes = n + np.arange(max(MOST_ITEMS - items, 0) + 1)
    then = padded(gap, error**2 * n / sizes, sizes, 1, Bounds.scale(-contest.reach, contest.reach))
    spread = sizes * _MIXING + 1
    margins = np.sqrt(2 * spread / (sizes * _MIXING) * np.log(spread**0.5 * len(rivals) / ALPHA))
    clear = (then.centre > then.error * margins) & (sizes >= FEWEST_ITEMS)
    rival = rivals[np.lexsort((gap[:, 0], clear.sum(axis=1)))[0]]
    more = next(map(int, np.flatnonzero(clear.all(axis=0))), None)
    return Standing(items, names[best], names[rival], more, values)
