"""What the rule finds for one question, before it is put in words."""

from dataclasses import dataclass

from evalstore.notes import Notes
from evalstore.verdicts.duels import Duel, Duels
from evalstore.verdicts.rankings import Ranking
from evalstore.verdicts.savings import Saving

TAKE, LEADS, CLOSE, NONE = "take", "leads", "close", "none"


@dataclass(frozen=True)
class Finding:
    verdict: str
    ranking: Ranking
    """The one that decides, or else the one on which the entrant risks most."""
    entrant: str | None = None
    """The one to take, or the best guess. For `none`, the one that would have been."""
    duel: Duel | None = None
    """The entrant against its closest rival, or where it is blocked."""
    at_risk: float | None = None
    duels: Duels | None = None
    why: Notes = ()
    """What blocks a verdict."""
    is_ahead: bool = False
    """Whether it is ahead of every rival on some ranking."""
    saving: Saving | None = None
    """An entrant that costs less: why `entrant` is taken, or else one that lacks only margins."""
    savers_duels: Duels | None = None
    """The duels of the latter."""
    more: int | None = None
    """For a close verdict, about how many more items would decide it."""

    @property
    def blamed(self) -> str | None:
        """The entrant that the first reason for a block is about, if it names one."""
        return dict(self.why[0].values).get("name") if self.why else None

    @property
    def is_behind(self) -> bool:
        """Whether the best guess is shown to trail a rival on its ranking."""
        return self.verdict == CLOSE and self.duel is not None and self.duel.is_behind

    @property
    def closest(self) -> Duel | None:
        """The duel whose figures say most: for a winner, that with the best of its rivals."""
        if self.verdict in (TAKE, LEADS) and self.duels:
            return self.duels.nearest(self.ranking.key)
        return self.duel
