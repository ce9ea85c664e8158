"""A question, and its answer in sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evalstore.verdicts.costs import Costs
from evalstore.verdicts.leaks import Leaks
from evalstore.verdicts.rankings import Ranking

SENTENCES = 4
"""The most rankings whose figures are given."""


@dataclass
class Choice:
    dataset: str
    board: str
    question: str
    rankings: Sequence[Ranking] = field(repr=False)
    costs: Costs = field(repr=False)
    written: Mapping[str, int] = field(repr=False, default_factory=dict)
    """How many summaries of each system are not empty."""
    leaks: Leaks = field(repr=False, default_factory=Leaks)
    answer: str = ""
    entrant: str | None = None
    """None where the evidence cannot choose."""
    reasons: list[str] = field(default_factory=list)
    """The first says how sure it is."""
    cautions: list[str] = field(default_factory=list)
    by_criterion: dict[str, str] = field(default_factory=dict)
    """Of scorers, the one to take for each criterion that has one."""

    @property
    def is_of_systems(self) -> bool:
        return self.board == "systems"
