"""Evidence: some entrants' items, with the one statistic that a board takes of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalstore.notes import Given, Note, Notes, joined, worded
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.significance import Versus, difference, rounded
from evalstore.stats.student import Student
from evalstore.store.reader import Input
from evalstore.store.results import Key

Rows = np.ndarray | None
"""The places among the evidence's `ids` of a slice's members. None is the whole dataset."""


class Items(NamedTuple):
    """What one result is the mean of."""

    rows: np.ndarray
    """Places among the evidence's `ids`."""
    values: np.ndarray

    @classmethod
    def present(cls, values: np.ndarray) -> "Items":
        """From a value for each id, which is NaN where there is none."""
        rows = np.flatnonzero(~np.isnan(values))
        return cls(rows, values[rows])


@dataclass(frozen=True)
class Pair:
    """Two entrants in one ranking, for `compare` and `gate`."""

    key: Key
    """The first entrant's place."""
    versus: Versus
    higher_is_better: bool = True
    at_worst: Student | None = None
    """The test of the gap if all that is unknown goes against the first entrant. None if
    something forbids a pass, whatever the gap."""
    at_best: Student | None = None
    """The test if all that is unknown goes for it, where that could undo a failure."""
    blocks: Notes = ()
    """What is wrong with the evidence, where more of the same would not mend it."""
    remarks: Notes = ()
    caveats: Notes = ()
    """What holds for the whole ranking."""
    finding: Note | None = None
    """It stands in place of a verdict, where the row is about both entrants at once."""

    @classmethod
    def of_draws(cls, key: Key, a: Estimate, b: Estimate, higher_is_better: bool = True) -> "Pair":
        """From two estimates whose draws are paired."""
        gap = difference(a, b)
        return cls(key, Versus(a, b, gap), higher_is_better, at_worst=gap.test)

    @property
    def as_seen(self) -> Student | None:
        """The test of the gap. One that something else could explain decides nothing."""
        return None if self.versus.caveat else self.at_best or self.versus.gap.test

    @property
    def may_be_explained_away(self) -> bool:
        """Whether what is unknown could undo the gap, whichever way that points."""
        return self.at_best is not None and bool(self.blocks)

    def upward(self, test: Student | None) -> Student | None:
        """A test of the gap, turned so that higher is better."""
        return test if test is None or self.higher_is_better else -test

    def remarked(self, *remarks: Given) -> "Pair":
        return replace(self, remarks=joined(self.remarks, *remarks))

    def doubted(self, block: Note) -> "Pair":
        """The pair with a large hole in its evidence. It can pass only if it does `at_worst`."""
        return replace(self, blocks=joined(self.blocks, block))

    def blocked(self, *blocks: Given) -> "Pair":
        """The pair with a reason why the first entrant cannot pass. It goes before lesser ones."""
        return replace(self, at_worst=None, blocks=joined(*blocks, self.blocks))

    def as_row(self) -> dict[str, Any]:
        """The columns that `compare` and `gate` have in common."""
        a, b, gap = self.versus.a, self.versus.b, self.versus.gap
        figures = {"a": a.value, "b": b.value, "difference": gap.value}
        figures |= {"ci_low": gap.low, "ci_high": gap.high, "p": gap.p}
        row: dict[str, Any] = {
            name: None if value is None or math.isnan(value) else float(rounded(value))
            for name, value in figures.items()
        }
        return row | {
            "metric": self.key.metric,
            "within": self.key.criterion or None,
            "n": min(a.n, b.n),
            "sliced_by": self.key.sliced_by or None,
            "slice": self.key.slice or None,
            "note": worded(self.caveats),
        }


class Solo(NamedTuple):
    """One entrant in one ranking, for a gate that holds it to a fixed bar."""

    key: Key
    estimate: Estimate
    at_worst: tuple[float, float] | None
    """Its interval, widened by all that is unknown. None if something forbids a pass."""
    notes: Notes = ()
    sign: int = 1
    """−1 if the stored items are the negatives of these values."""
    at_best: tuple[float, float] | None = None
    """The interval that a failure must hold for, where what is unknown could undo one."""

    @classmethod
    def of(cls, key: Key, estimate: Estimate) -> "Solo":
        """Where nothing is unknown."""
        if estimate.low is None or estimate.high is None:
            return cls(key, estimate, None, estimate.notes or (Note("no_test"),))
        return cls(key, estimate, (estimate.low, estimate.high))

    def negated(self) -> "Solo":
        """In the scorer's own sign, where the board has turned it so that higher is better."""
        value, low, high = (
            None if end is None else -end
            for end in (self.estimate.value, self.estimate.high, self.estimate.low)
        )
        at_worst = self.at_worst and (-self.at_worst[1], -self.at_worst[0])
        estimate = replace(self.estimate, value=value, low=low, high=high)
        return self._replace(estimate=estimate, at_worst=at_worst, sign=-1)


@dataclass(kw_only=True)
class Evidence(ABC):
    """It may go to a worker, so it holds data and never a session."""

    inputs: set[Input]
    """The digests that were read to gather it. A change to any outdates its results."""
    ids: pa.Array
    """The topics, queries or articles that its items are of."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What its runs record."""
    lower_is_better: Collection[str] = ()
    """The names of such metrics."""
    files: tuple[Path, ...] = ()
    """Data that is too large for memory. It is sent along, and deleted once it is measured."""
    ids_are_queries: bool = False

    @abstractmethod
    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        """The statistic for each of the keys, which are all of one slice or of the whole."""

    def items(self, key: Key) -> Items | None:
        """The items under a result of the whole dataset, if that is a mean."""
        return None

    def digest(self) -> str | None:
        """A digest of all that its estimates and items are taken from, if it can give one.

        While that stays the same, its results are kept, whatever else has changed in the store.
        """
        return None

    def details(self, keys: list[Key]) -> dict[str, pa.Table]:
        """Any other rows that belong to these results, by the name of their table."""
        return {}

    def versus(self, key: Key, rival: str, rows: Rows) -> Pair | None:
        """The key's entrant against a rival. None for a slice that has nothing of them."""
        estimates = self.estimates([key, key.of(rival)], rows)
        a, b = estimates[key], estimates[key.of(rival)]
        if rows is not None and INAPPLICABLE in (a, b):
            return None
        return Pair.of_draws(key, a, b, key.metric not in self.lower_is_better)


@dataclass(kw_only=True)
class NoEvidence(Evidence):
    """For an entrant that cannot be measured. Each of its places says why."""

    why: Estimate
    ids: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        return dict.fromkeys(keys, self.why)
