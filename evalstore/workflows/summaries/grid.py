"""Rows of summaries as systems × topics matrices, matched by name and never by position."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.inputs.summaries import UNNAMED
from evalstore.stats.evidence import Preferences
from evalstore.store.reader import Input, Reader
from evalstore.workflows.slices import WHOLE


@dataclass(frozen=True)
class Parts:
    """A grid's slices by one column."""

    by: str
    topics: Mapping[str, np.ndarray | None]
    """Their places in the grid. None is all of them."""
    inputs: set[Input]


@dataclass(frozen=True)
class Grid:
    systems: pa.Array
    topics: pa.Array

    @classmethod
    def of(cls, rows: pa.Table) -> "Grid":
        return cls(pc.unique(rows["system"]).sort(), pc.unique(rows["topic"]).sort())

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.systems), len(self.topics)

    @property
    def named(self) -> np.ndarray:
        """Which systems are the same from topic to topic. The `tac` layout names none."""
        return ~np.asarray(pc.starts_with(self.systems, UNNAMED), bool)

    def places(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        system, topic = self._indices(rows)
        return np.asarray(system, np.int64), np.asarray(topic, np.int64)

    def parts(self, reader: Reader, by: str) -> Parts:
        if by == WHOLE:
            return Parts(by, {WHOLE: None}, set())
        members = (own := reader.into(set())).slices("topic", by)
        places = {
            name: pc.index_in(some, self.topics).drop_null() for name, some in members.items()
        }
        return Parts(
            by, {n: np.sort(np.asarray(p, np.int64)) for n, p in places.items()}, own.inputs
        )

    def choices(self, rows: pa.Table) -> Preferences:
        a, b = (np.asarray(pc.index_in(rows[side], self.systems), np.int64) for side in "ab")
        topics = np.asarray(pc.index_in(rows["topic"], self.topics), np.int64)
        return Preferences.of(len(self.systems), a, b, topics, np.asarray(rows["value"], float))

    def matrix(self, rows: pa.Table, column: str = "value") -> np.ndarray:
        """The mean of each cell's values, and NaN where it has none. Other rows are left out."""
        inside = pc.and_(*map(pc.is_valid, self._indices(rows)))
        rows = rows.filter(pc.and_(inside, pc.is_valid(rows[column])))
        cells, size = np.ravel_multi_index(self.places(rows), self.shape), int(np.prod(self.shape))
        totals = np.bincount(cells, np.asarray(rows[column], float), size)
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(cells, minlength=size)).reshape(self.shape)

    def human(self, judgments: pa.Table, criterion: str) -> np.ndarray:
        """The human value of each summary: the mean over its raters."""
        return self.matrix(of_criterion(judgments, criterion))

    def _indices(self, rows: pa.Table) -> tuple[pa.Array, pa.Array]:
        return pc.index_in(rows["system"], self.systems), pc.index_in(rows["topic"], self.topics)


def of_criterion(judgments: pa.Table, criterion: str) -> pa.Table:
    return judgments.filter(pc.equal(judgments["criterion"], criterion))
