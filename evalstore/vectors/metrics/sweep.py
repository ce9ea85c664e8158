"""One sweep over pairs of articles, which serves both the silhouette and the neighbours."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evalstore.vectors.matrix import Flags, Integers, blocks
from evalstore.vectors.metrics.labelled import Labelled
from evalstore.vectors.metrics.silhouette import category_means, sample_sizes
from evalstore.vectors.metrics.tiles import DEPTH, Block, DistanceSums, Wanted, compare, read_block
from evalstore.vectors.neighbors import Shortlist


class Sweep:
    """Scores all articles, or only the anchors, against all articles, a tile at a time.

    All articles need only the upper triangle of tiles. Either way each query meets the targets in
    row order, so it has one unfinished category at most, and memory does not grow with their
    number. Only the anchors' silhouettes are also taken within halves.
    """

    def __init__(
        self, labelled: Labelled, zero: Flags, *, anchors: bool, silhouette: bool, neighbors: bool
    ) -> None:
        self._labelled, self._zero = labelled, zero
        self._anchors, self._silhouette, self._neighbors = anchors, silhouette, neighbors
        self._rows = labelled.anchors.rows if anchors else np.arange(labelled.n)
        self._sides = labelled.sides[self._rows] if anchors else labelled.sides[:, :0]
        self._sizes = sample_sizes(labelled)[:, : 1 + self._sides.shape[1]]
        self._ends = np.cumsum(labelled.sizes)
        shape = (len(self._rows), self._sizes.shape[1])
        self._unfinished = np.zeros(shape)
        self.means = np.full((2, *shape), np.inf)
        self.shortlist = Shortlist(len(self._rows) if neighbors else 0, DEPTH)
        self._run()

    def _run(self) -> None:
        labelled = self._labelled
        plan = [
            (part, labelled.blocks[0 if self._anchors else place :])
            for place, part in enumerate(blocks(len(self._rows), labelled.block_size))
        ]
        tasks = (task for part, targets in plan for task in self._tasks(part, targets))
        tiles = ((part, block) for part, targets in plan for block in targets)
        for tile, findings in zip(tiles, labelled.run(compare, tasks), strict=True):
            for (queries, targets), (sums, keys) in zip([tile, tile[::-1]], findings, strict=False):
                if sums is not None:
                    self._add(queries, targets, sums)
                if keys is not None:
                    self.shortlist.add(queries, keys)

    def _tasks(self, part: slice, targets: list[slice]) -> Iterator[tuple[Any, ...]]:
        queries = self._read(self._rows[part])
        for block in targets:
            mirrored = not self._anchors and block != part
            yield (
                queries,
                self._read(np.arange(block.start, block.stop)),
                self._labelled.centre,
                self._wanted(part, block),
                self._wanted(block, part) if mirrored else None,
            )

    def _read(self, rows: Integers) -> Block:
        return read_block(self._labelled, self._zero, rows, halves=self._anchors)

    def _wanted(self, queries: slice, targets: slice) -> Wanted:
        # The bounds lag by however far `run` looks ahead. They only prune, so that changes nothing.
        labels = self._labelled.labels[targets]
        return Wanted(
            self._sizes[labels[0] : labels[-1] + 1] if self._silhouette else None,
            self.shortlist.bounds(queries) if self._neighbors else None,
        )

    def _add(self, queries: slice, targets: slice, found: DistanceSums) -> None:
        means, unfinished = self.means[:, queries], self._unfinished[queries]
        np.minimum(means, found.means, out=means)
        for label, sums in found.cut.items():
            unfinished += sums
            if self._ends[label] <= targets.stop:
                labels = self._labelled.labels[self._rows[queries]] - label
                sizes, sides = self._sizes[[label]], self._sides[queries]
                np.minimum(means, category_means(unfinished[None], sizes, labels, sides), out=means)
                unfinished[:] = 0
