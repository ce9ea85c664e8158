"""Streaming passes for the categories' centroids, and for each article's distance to its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalstore.vectors.matrix import Flags, Floats, Integers, squared_norms
from evalstore.vectors.metrics.labelled import Labelled, centred
from evalstore.vectors.metrics.sampling import segments


@dataclass(frozen=True)
class Moments:
    """Sums of the centred unit vectors, and each one's squared length."""

    sums: Floats  # categories × dimensions
    first_half_sums: Floats  # categories × splits × dimensions
    squares: Floats
    zero: Flags

    @property
    def variance(self) -> float:
        """The mean squared distance of the unit vectors to their mean."""
        mean = self.sums.sum(axis=0) / len(self.squares)
        return float(self.squares.mean() - mean @ mean)


def moments(labelled: Labelled) -> Moments:
    categories, dimensions = len(labelled.sizes), labelled.vectors.shape[1]
    found = Moments(
        np.zeros((categories, dimensions)),
        np.zeros((categories, labelled.sides.shape[1], dimensions)),
        np.empty(labelled.n),
        np.empty(labelled.n, bool),
    )
    tasks = (
        (labelled.vectors[block], labelled.centre, labelled.labels[block], labelled.sides[block])
        for block in labelled.blocks
    )
    for block, part in zip(labelled.blocks, labelled.run(_block_moments, tasks), strict=True):
        met = slice(labelled.labels[block.start], labelled.labels[block.stop - 1] + 1)
        found.sums[met] += part.sums
        found.first_half_sums[met] += part.first_half_sums
        found.squares[block], found.zero[block] = part.squares, part.zero
    return found


def _block_moments(raw: NDArray[Any], centre: Floats, labels: Integers, sides: Flags) -> Moments:
    unit, zero = centred(raw, centre)
    unit = unit.astype(np.float64)
    parts = [rows for _, rows in segments(labels)]
    return Moments(
        np.stack([unit[rows].sum(axis=0) for rows in parts]),
        np.stack([sides[rows].T.astype(np.float64) @ unit[rows] for rows in parts]),
        squared_norms(unit),
        zero,
    )


def distances_to_centroid(labelled: Labelled, centroids: Floats) -> Floats:
    """Each article's distance to the centroid of its own category."""
    tasks = (
        (labelled.vectors[block], labelled.centre, labels - labels[0], centroids[np.unique(labels)])
        for block in labelled.blocks
        for labels in [labelled.labels[block]]
    )
    return np.concatenate(list(labelled.run(_block_distances, tasks)))


def _block_distances(
    raw: NDArray[Any], centre: Floats, labels: Integers, centroids: Floats
) -> Floats:
    offsets = centred(raw, centre)[0].astype(np.float64)
    for label, rows in segments(labels):
        offsets[rows] -= centroids[label]
    return np.sqrt(squared_norms(offsets))
