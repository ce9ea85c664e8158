"""Neighbour precision where articles have several tags: a neighbour is right if it shares one."""

from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from evalstore.notes import Note
from evalstore.stats.estimate import Estimate
from evalstore.vectors.matrix import Flags, Integers, Matrix, blocks
from evalstore.vectors.metrics import centroids, precision
from evalstore.vectors.metrics.labelled import BlockMap, Labelled
from evalstore.vectors.metrics.measurement import Measurement
from evalstore.vectors.metrics.sampling import Sample
from evalstore.vectors.metrics.sweep import Sweep
from evalstore.vectors.metrics.validity import unfit_for_intervals, unfit_vectors, zero_note


def tagged_precision(
    vectors: Matrix,
    tags: Any,
    copies: Integers,
    *,
    seed: int,
    resamples: int,
    exact: bool = False,
    run: BlockMap = starmap,
) -> Measurement:
    """`tags` is a sparse matrix of articles × tags.

    The rows must be in random order, since a tie too long to list is judged by its first rows.
    """
    n, name = vectors.shape[0], "neighbor_precision"
    if n < 2:
        return Measurement({name: Estimate.undefined(Note("few_tagged"), n=n)})
    labelled = Labelled(vectors, np.zeros(n, np.int64), copies, seed, resamples, run)
    if too_few := unfit_for_intervals(labelled.labels, copies) if resamples else None:
        labelled = replace(labelled, resamples=0)
    moments = centroids.moments(labelled)
    if reason := unfit_vectors(moments.variance, moments.zero):
        return Measurement({name: Estimate.undefined(reason, n=n)})
    sampled = labelled.large and not exact
    queries = labelled.anchors if sampled else Sample(np.arange(n), np.ones(n))
    sweep = Sweep(labelled, moments.zero, anchors=sampled, silhouette=False, neighbors=True)

    def share_a_tag(rows: Integers, neighbors: Integers) -> Flags:
        both = tags[np.repeat(rows, neighbors.shape[1])] * tags[neighbors.ravel()]
        return np.asarray(both.sum(axis=1) > 0).reshape(neighbors.shape)

    precisions = precision.by_rule(labelled, moments, queries, sweep.shortlist, share_a_tag)
    within = precisions.within
    anchors = labelled.anchors.rows
    alike = np.concatenate(
        [
            (tags[anchors[part]] @ tags.T).count_nonzero(axis=1) - 1
            for part in blocks(len(anchors), 16)
        ]
    )
    found = replace(
        within(np.ones(n, bool)),
        n=n,
        chance=float(alike.mean() / (n - 1) * (1 - moments.zero.mean()))
        if labelled.resamples
        else None,
        best=float(np.minimum(alike, precision.NEIGHBORS).mean() / min(precision.NEIGHBORS, n - 1)),
    )
    anchored = Note("anchors", some=len(anchors)) if sampled else None
    by_tag = [within(tags[:, [tag]].toarray()[:, 0] > 0) for tag in range(tags.shape[1])]
    notes = Note("by_tags"), anchored, zero_note(moments.zero), too_few
    items = {name: (queries.rows, precisions.scores)}
    return Measurement({name: found.noted(*notes)}, {name: by_tag}, within=within, items=items)
