"""How often a scorer prefers the summary that people chose."""

import numpy as np

from evalstore.notes import Note
from evalstore.stats import resampling
from evalstore.stats.agreement import over_topics
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.observations import Preferences, numbered
from evalstore.stats.significance import rounded
from evalstore.stats.uneven import Indices


def pairwise_accuracy(
    scores: Array,
    choices: Preferences,
    resamples: int,
    seed: int,
    units: Indices | None = None,
    own: Preferences | None = None,
) -> Estimate:
    """The mean over topics of the share of choices that `scores`, systems × topics, get right.

    People's ties are left out, or a constant scorer would win. The scorer's own count half.
    A draw weights a choice by the product of its two systems' counts. Where a scorer has made its
    `own` choice between two summaries, that goes before their scores.
    """
    from scipy.sparse import csr_array

    won, right = _judged_choices(scores, choices, own)
    if not (known := ~np.isnan(right)).any():
        return Estimate.undefined(Note("no_preference"))
    systems = numbered(np.stack([won.systems, won.rivals]))
    pairs, places = np.unique(systems, axis=1, return_inverse=True)
    hits, totals = (
        csr_array((np.where(known, weights, 0.0), (numbered(won.topics), places.ravel())))
        for weights in (right, 1.0)
    )
    with np.errstate(invalid="ignore"):
        values = np.asarray(hits.sum(axis=1) / totals.sum(axis=1))
        n, count = int(np.isfinite(values).sum()), int(systems.max()) + 1
        estimate = Estimate(float(np.nanmean(values)), chance=0.5, n=n)
        if not resamples:
            return estimate
        compared = np.unique(won.topics)
        units = numbered(compared if units is None else units[compared])
        counts, draw = resampling.system_counts(count, resamples, seed)
        weights, sums = counts[pairs[0]] * counts[pairs[1]], np.zeros((2, resamples))
        for block, topics in resampling.topic_counts(units, resamples, seed):
            shares = ((hits[block] @ weights) / (totals[block] @ weights))[:, draw]
            sums += np.nansum(topics * shares, axis=0), topics.sum(axis=0, where=shares >= 0)
        return over_topics(estimate, "pairwise_accuracy", values, units, sums[0] / sums[1], count)


def accuracy_by_topic(scores: Array, choices: Preferences, own: Preferences | None = None) -> Array:
    """What `pairwise_accuracy` is the mean of: a value for each topic, or NaN."""
    won, right = _judged_choices(scores, choices, own)
    known = ~np.isnan(right)
    topics = won.topics[known]
    hits = np.bincount(topics, right[known], scores.shape[1])
    with np.errstate(invalid="ignore"):
        return hits / np.bincount(topics, minlength=scores.shape[1])


def _judged_choices(
    scores: Array, choices: Preferences, own: Preferences | None
) -> tuple[Preferences, Array]:
    """The choices that have a winner, and whether the scorer makes each: 1, ½, 0 or NaN."""
    won = choices.where(choices.values > 0.5)
    winners = rounded(scores[won.systems, won.topics])
    losers = rounded(scores[won.rivals, won.topics])
    leads = winners - losers
    if own is not None:
        shares = _shares_in(own, won)
        leads = np.where(np.isnan(shares + leads), leads, rounded(shares) - 0.5)
    return won, (1 + np.sign(leads)) / 2


def _shares_in(own: Preferences, asked: Preferences) -> Array:
    """For each meeting in `asked`, the mean of `own` on that very meeting, or NaN."""
    both = own.joined(asked)
    _, meetings = np.unique([both.topics, both.systems, both.rivals], axis=1, return_inverse=True)
    of_own, of_asked = np.split(meetings.ravel(), [len(own.values)])
    totals = np.bincount(of_own, own.values, len(both.values))
    with np.errstate(invalid="ignore"):
        return (totals / np.bincount(of_own, minlength=len(both.values)))[of_asked]
