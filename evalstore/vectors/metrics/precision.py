"""Neighbour precision: the share of an article's 10 nearest others that are in its category."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.stats.intervals import with_share_interval
from evalstore.vectors.matrix import Flags, Floats, Integers, blocks
from evalstore.vectors.metrics.centroids import Moments
from evalstore.vectors.metrics.intervals import half_difference, mean_deviations, mean_scores
from evalstore.vectors.metrics.labelled import Labelled
from evalstore.vectors.metrics.sampling import Sample, half_sums, segments
from evalstore.vectors.metrics.tiles import Block, read_block, tile, tolerance
from evalstore.vectors.neighbors import Keys, Shortlist, unpack

NEIGHBORS = 10
# Half as many neighbours among half the articles reach as far.
_NEIGHBORS_IN_HALF = NEIGHBORS // 2

# The label, the neighbour's label, and that label's share of the neighbours.
Confusion = tuple[Integers, Integers, Floats]


@dataclass(frozen=True)
class _Lists:
    """The shortlists of some queries, as queries by places."""

    squares: Floats
    lengths: Floats
    hits: Flags
    # The places that stand for a tie too long for the list, and that tie's share of hits by split.
    overflow: Flags
    tie_hits: Floats


@dataclass(frozen=True)
class Precisions:
    """The precision of each query article."""

    labelled: Labelled
    queries: Sample
    scores: Floats
    in_halves: Floats
    """Queries by splits: the same among the articles of the query's own half."""

    def within(self, members: Flags) -> Estimate:
        """The mean over the flagged articles. The pool stays whole, as precision grows with it."""
        is_member = members[self.queries.rows]
        if not is_member.any():
            return Estimate.undefined(Note("none_sampled"))
        weights = self.queries.weights[is_member]
        sides = self.labelled.sides[self.queries.rows[is_member]]
        one_label = np.zeros(len(weights), np.int64)
        sums = half_sums(self.in_halves[is_member] * weights[:, None], one_label, sides)
        sizes = half_sums(weights, one_label, sides)
        deviations = half_difference(sums / np.where(sizes > 0.5, sizes, np.nan))[0]
        value = float(np.average(self.scores[is_member], weights=weights))
        return with_share_interval(value, deviations, len(weights))


def neighbor_precision(
    labelled: Labelled, moments: Moments, queries: Sample, shortlist: Shortlist
) -> tuple[list[Estimate], Confusion, Precisions]:
    """The precision of each category and then of all articles; the categories' confusion; and the
    precision of each query."""
    k = len(labelled.sizes)
    parts = blocks(len(queries.rows), labelled.block_size)
    lists, cells, scores = [], [], np.zeros(len(queries.rows))
    for part in parts:
        rows = queries.rows[part]
        found, query, label, share = _neighborhoods(labelled, moments, rows, shortlist.keys[part])
        own = labelled.labels[rows][query]
        scores[part] = np.bincount(query, share * (label == own), len(rows))
        weight = share * queries.weights[part][query] / labelled.sizes[own]
        cells.append(_sum_by_key(own * k + label, weight))
        lists.append(found)

    in_halves = _rescaled(labelled, queries, _in_halves(labelled, queries, shortlist, parts, lists))
    estimates = _estimates(labelled, queries, scores, in_halves)
    if labelled.resamples:
        # Under shuffled categories, any neighbour is a random other article.
        chances = (labelled.sizes - 1) / (labelled.n - 1) * (1 - moments.zero.mean())
        chances = np.append(chances, chances @ labelled.sizes / labelled.n)
        estimates = [replace(e, chance=float(c)) for e, c in zip(estimates, chances, strict=True)]
    keys, shares = _sum_by_key(*(np.concatenate(column) for column in zip(*cells, strict=True)))
    precisions = Precisions(labelled, queries, scores, in_halves)
    return estimates, (keys // k, keys % k, shares), precisions


def by_rule(
    labelled: Labelled,
    moments: Moments,
    queries: Sample,
    shortlist: Shortlist,
    is_right: Callable[[Integers, Integers], Flags],
) -> Precisions:
    """The precision of each query, where a rule says which of its neighbours are right."""
    parts, lists, scores = blocks(len(queries.rows), labelled.block_size), [], []
    for part in parts:
        rows, (neighbors, squares) = queries.rows[part], unpack(shortlist.keys[part])
        hits, lengths = is_right(rows, neighbors), moments.squares[rows]
        scores.append(np.vecdot(_places(squares, lengths, neighbors >= 0, NEIGHBORS)[0], hits))
        no_ties = np.zeros((len(rows), labelled.sides.shape[1]), np.float32)
        lists.append(_Lists(squares, lengths, hits, np.zeros_like(hits), no_ties))
    in_halves = _in_halves(labelled, queries, shortlist, parts, lists)
    return Precisions(labelled, queries, np.concatenate(scores), in_halves)


def _in_halves(
    labelled: Labelled,
    queries: Sample,
    shortlist: Shortlist,
    parts: list[slice],
    lists: list[_Lists],
) -> Floats:
    tasks = (
        (found, labelled.sides[unpack(shortlist.keys[part])[0]] == sides[:, None])
        for part, found in zip(parts, lists, strict=True)
        for sides in [labelled.sides[queries.rows[part]]]
    )
    return np.concatenate(list(labelled.run(_scores_in_halves, tasks)))


def _rescaled(labelled: Labelled, queries: Sample, in_halves: Floats) -> Floats:
    """A small category cannot fill every place, and the share it can fill differs in a half."""
    ceilings = _ceilings(labelled.sizes, NEIGHBORS)
    labels, sides = labelled.labels[queries.rows], labelled.sides[queries.rows]
    first, second = (
        np.divide(ceilings[:, None], half, out=np.ones_like(half), where=half > 0)
        for half in (_ceilings(sizes, _NEIGHBORS_IN_HALF) for sizes in labelled.half_sizes)
    )
    return in_halves * np.where(sides, first[labels], second[labels])


def _estimates(
    labelled: Labelled, queries: Sample, scores: Floats, in_halves: Floats
) -> list[Estimate]:
    ceilings = _ceilings(labelled.sizes, NEIGHBORS)
    return [
        replace(with_share_interval(value, row, int(n), float(ceiling)), best=float(ceiling))
        for value, row, n, ceiling in zip(
            mean_scores(labelled, scores, queries),
            mean_deviations(labelled, in_halves, queries),
            [*labelled.sizes, labelled.n],
            [*ceilings, np.average(ceilings, weights=labelled.sizes)],
            strict=True,
        )
    ]


def _ceilings(sizes: Floats | Integers, k: int) -> Floats:
    """The best precision that each category could have among `k` neighbours."""
    ceilings: Floats = np.clip(sizes - 1, 0, k) / np.clip(sizes.sum(axis=0) - 1, 1, k)
    return ceilings


def _places(
    squares: Floats, lengths: Floats, present: Flags, k: int
) -> tuple[Floats, Flags, Floats]:
    """Each listed article's share of the `k` nearest places, who ties for the last, and where."""
    ranks = np.cumsum(present, axis=1, dtype=np.int8)
    places = np.minimum(ranks[:, -1:], k)
    last = np.take_along_axis(squares, (ranks >= places).argmax(axis=1, keepdims=True), axis=1)
    last[places == 0] = 0
    slack = tolerance(last, lengths[:, None])
    nearer = present & (squares < last - slack)
    tied = present & ~nearer & (squares <= last + slack)
    left = places - nearer.sum(axis=1, keepdims=True)
    each = left / np.maximum(tied.sum(axis=1, keepdims=True), 1)
    return (nearer + tied * each) / np.maximum(places, 1), tied, last[:, 0]


def _neighborhoods(
    labelled: Labelled, moments: Moments, rows: Integers, keys: Keys
) -> tuple[_Lists, Integers, Integers, Floats]:
    """The queries' lists, and triples of query, neighbour's label and share of the neighbours."""
    neighbors, squares = unpack(keys)
    lengths, labels = moments.squares[rows], labelled.labels[neighbors]
    shares, tied, last = _places(squares, lengths, neighbors >= 0, NEIGHBORS)
    overflow = tied & tied[:, -1:]
    query, place = np.nonzero((shares > 0) & ~overflow)
    triples = [(query, labels[query, place], shares[query, place])]

    tie_hits = np.zeros((len(rows), labelled.sides.shape[1]), np.float32)
    if len(long := np.flatnonzero(tied[:, -1])):
        by_label, tie_hits[long] = _long_ties(labelled, moments, rows[long], last[long])
        by_label *= (shares * overflow)[long].sum(axis=1, keepdims=True)
        query, label = np.nonzero(by_label)
        triples.append((long[query], label, by_label[query, label]))
    lists = _Lists(squares, lengths, labels == labelled.labels[rows, None], overflow, tie_hits)
    query, label, share = (np.concatenate(column) for column in zip(*triples, strict=True))
    return lists, query, label, share


def _long_ties(
    labelled: Labelled, moments: Moments, rows: Integers, last: Floats
) -> tuple[Floats, Floats]:
    """Of all articles at each query's `last` distance: each label's share, and hits by split."""
    queries = read_block(labelled, moments.zero, rows, halves=True)
    slack = tolerance(last, moments.squares[rows])
    tasks = (
        (
            queries,
            read_block(labelled, moments.zero, block, halves=True),
            labelled.centre,
            last,
            slack,
        )
        for block in (np.arange(block.start, block.stop) for block in labelled.blocks)
    )
    by_label = np.zeros((len(rows), len(labelled.sizes)))
    in_half = np.zeros((2, *queries.sides.shape))
    for block, (counts, halves) in zip(
        labelled.blocks, labelled.run(_count_ties, tasks), strict=True
    ):
        by_label[:, np.unique(labelled.labels[block])] += counts
        in_half += halves
    return by_label / by_label.sum(axis=1, keepdims=True), in_half[0] / np.maximum(in_half[1], 1)


def _count_ties(
    queries: Block, targets: Block, centre: Floats, last: Floats, slack: Floats
) -> tuple[Floats, Floats]:
    """Tied targets by label; then, within the query's own half, tied hits and all tied."""
    gaps = tile(queries, targets, centre)
    gaps -= last[:, None]
    tied = np.abs(gaps, out=gaps) <= slack[:, None].astype(np.float32)
    tied &= (queries.articles.copies[:, None] != targets.articles.copies) & ~targets.articles.zero
    counts = np.column_stack([tied[:, rows].sum(axis=1) for _, rows in segments(targets.labels)])
    halves = []
    for mask in (tied & (queries.labels[:, None] == targets.labels), tied):
        first = mask.astype(np.float32) @ targets.sides.astype(np.float32)
        halves.append(np.where(queries.sides, first, mask.sum(axis=1, keepdims=True) - first))
    return counts, np.stack(halves)


def _scores_in_halves(lists: _Lists, same_half: Flags) -> Floats:
    """Queries by splits: the precision among the articles of the query's own half."""
    listed = np.isfinite(lists.squares)
    scores = np.empty_like(lists.tie_hits)
    for split in range(same_half.shape[2]):
        present = listed & same_half[..., split]
        shares = _places(lists.squares, lists.lengths, present, _NEIGHBORS_IN_HALF)[0]
        hits = np.where(lists.overflow, lists.tie_hits[:, split, None], lists.hits)
        scores[:, split] = np.vecdot(shares, hits)
    return scores


def _sum_by_key(keys: Integers, values: Floats) -> tuple[Integers, Floats]:
    distinct, places = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(places, values).astype(np.float64)
