"""What `score`, `compare` and `gate` ask of the boards."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """What a `score` is to rank."""

    metrics: Sequence[str] | None = None
    """None if it leaves the vector sets alone."""
    scorers: Sequence[str] | None = None
    """None if it leaves the summaries alone."""
    levels: Sequence[str] = ()
    measures: Sequence[str] = ()
    """Besides the usual ones."""


@dataclass(frozen=True)
class Asked:
    """Which entrants to set against each other, and on what. Empty means the usual."""

    names: tuple[str, ...]
    """Two, but for a gate that holds one to a bar, and for a verdict on all."""
    dataset: str
    board: str | None = None
    metrics: Sequence[str] = ()
    """Vector metrics, measures of agreement, or the scorers that rank systems."""
    criteria: Sequence[str] = ()
    level: str | None = None
    by: Sequence[str] = ()
    strict: bool = False
    """Whether what the first entrant lacks counts against it, as it does for a gate."""
