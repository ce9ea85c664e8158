"""Rows of summaries as systems × topics matrices, matched by name and never by position."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.stats.observations import Preferences

UNNAMED = "unnamed-"
"""How the name of a system starts that is another one in each topic."""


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

    def units(self, shared: pa.Table) -> np.ndarray:
        """For each topic, the place of the first that has the same sources: usually its own.

        `shared` holds the topic and the sources_digest of those that share theirs.
        """
        shared = shared.filter(pc.is_in(shared["topic"], self.topics)).sort_by("topic")
        places = np.asarray(pc.index_in(shared["topic"], self.topics), np.int64)
        digests = shared["sources_digest"].combine_chunks()
        units = np.arange(len(self.topics))
        units[places] = places[np.asarray(pc.index_in(digests, digests), np.int64)]
        return units

    def flags(self, rows: pa.Table) -> np.ndarray:
        """Systems × topics: which of the cells the rows name."""
        flags = np.zeros(self.shape, bool)
        flags[self.places(rows)] = True
        return flags

    def counts(self, rows: pa.Table) -> np.ndarray:
        """Systems × topics: how many of the rows name each cell."""
        counts = np.zeros(self.shape, np.int64)
        np.add.at(counts, self.places(rows), 1)
        return counts

    def choices(self, rows: pa.Table) -> Preferences:
        """Rows of topic, a, b, value and shown_first as preferences."""
        a = np.asarray(pc.index_in(rows["a"], self.systems), np.int64)
        b = np.asarray(pc.index_in(rows["b"], self.systems), np.int64)
        topics = np.asarray(pc.index_in(rows["topic"], self.topics), np.int64)
        orders = pc.if_else(pc.equal(rows["shown_first"], rows["a"]), 1, -1).fill_null(0)
        won = np.asarray(rows["value"], float)
        return Preferences.of(len(self.systems), a, b, topics, won, np.asarray(orders, np.int64))

    def matrix(self, rows: pa.Table, column: str = "value") -> np.ndarray:
        """The mean of each cell's values, and NaN where it has none. Other rows are left out."""
        systems, topics = self._indices(rows)
        is_inside = pc.and_(pc.is_valid(systems), pc.is_valid(topics))
        rows = rows.filter(pc.and_(is_inside, pc.is_valid(rows[column])))
        cells = np.ravel_multi_index(self.places(rows), self.shape)
        size = len(self.systems) * len(self.topics)
        totals = np.bincount(cells, np.asarray(rows[column], float), size)
        with np.errstate(invalid="ignore"):
            return (totals / np.bincount(cells, minlength=size)).reshape(self.shape)

    def _indices(self, rows: pa.Table) -> tuple[pa.Array, pa.Array]:
        return pc.index_in(rows["system"], self.systems), pc.index_in(rows["topic"], self.topics)


def of_criterion(judgments: pa.Table, criterion: str) -> pa.Table:
    return judgments.filter(pc.equal(judgments["criterion"], criterion))
