"""Measures over all judged summaries at once, which even a single system allows.

They are the correlations within systems, and how well a scorer tells passes from failures.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalstore.notes import Note, Notes
from evalstore.stats import influence, resampling
from evalstore.stats import within as in_systems
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.influence import Measured
from evalstore.stats.intervals import with_share_interval
from evalstore.stats.levels import Cells
from evalstore.stats.student import critical_value
from evalstore.stats.ties import tied, varies

RATES = ("failures_caught", "false_alarms")
PASS_FAIL = ("auroc", *RATES)
MIN_TOPICS = 3
_FOLDS = 10
_CORRELATIONS = {
    "pearson": in_systems.pearson,
    "spearman": in_systems.spearman,
    "kendall": in_systems.kendall,
}


def within(cells: Cells, measures: Sequence[str], resamples: int, seed: int) -> dict[str, Estimate]:
    """Correlations among each system's own summaries, pooled over the systems."""
    judged = ~np.isnan(cells.human)
    rest = cells.map(lambda side: _residuals(side, judged))
    if not varies(rest.human):
        return dict.fromkeys(measures, Estimate.undefined(Note("human_equal_in_systems")))

    owners = np.nonzero(judged)[0]
    systems = np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1)

    def correlate(name: str, x: Array, y: Array) -> Measured:
        if varies(x) and varies(y):
            return _CORRELATIONS[name](x, y, systems)
        return Measured(0.0, 0 * x)

    found = {}
    for name in measures:
        if name == "spearman_partial" and rest.lengths is not None:
            pairs = (
                (rest.scores, rest.human),
                (rest.scores, rest.lengths),
                (rest.human, rest.lengths),
            )
            found[name] = influence.held_fixed(*(correlate("spearman", *pair) for pair in pairs))
        else:
            found[name] = correlate(name, rest.scores, rest.human)
    note = None if varies(rest.scores) else Note("constant_in_systems")
    estimates = _with_intervals(found, cells, dict.fromkeys(found, judged[judged]), resamples, seed)
    if "spearman_partial" in found and cells.is_length:
        estimates["spearman_partial"] = estimates["spearman_partial"].noted(Note("is_length"))
    return {name: estimate.noted(note) for name, estimate in estimates.items()}


def _residuals(side: Array, judged: np.ndarray) -> Array:
    means = np.nansum(side, axis=1) / np.maximum(judged.sum(axis=1), 1)
    return tied((side - means[:, None])[judged], np.abs(side[judged]))


def kappa(cells: Cells, resamples: int, seed: int) -> Estimate:
    """For scores that are points of the ratings' own scale, as are the human values."""
    judged = ~np.isnan(cells.human)
    if not varies(human := cells.human[judged]):
        return Estimate.undefined(Note("human_equal"))
    found = {"kappa": influence.kappa(cells.scores[judged], human)}
    # All the evidence is in the ratings that are not the commonest.
    points, counts = np.unique(human, return_counts=True)
    rare = {"kappa": human != points[counts.argmax()]}
    return _with_intervals(found, cells, rare, resamples, seed)["kappa"]


def pass_fail(cells: Cells, resamples: int, seed: int) -> dict[str, Estimate]:
    """`auroc`, and the shares of failures and of passes that the scorer flags.

    Human values are 1 or 0. A topic is flagged by a threshold that was chosen without its fold.
    """
    judged = ~np.isnan(cells.human)
    scores, passed = tied(cells.scores[judged]), cells.human[judged]
    if not varies(passed):
        reason = Note("all_pass") if passed.all() else Note("all_fail")
        return dict.fromkeys(PASS_FAIL, Estimate.undefined(reason))
    units = cells.units
    folds = np.random.default_rng([seed, 3]).permutation(units.max() + 1)[units] % _FOLDS
    fold, flagged = folds[np.nonzero(judged)[1]], np.zeros(len(scores))
    for held_out in (fold == number for number in np.unique(fold)):
        flagged[held_out] = scores[held_out] < threshold(scores[~held_out], passed[~held_out])
    found = {
        "auroc": influence.auroc(scores, passed),
        "failures_caught": influence.rate(flagged, 1 - passed),
        "false_alarms": influence.rate(flagged, passed),
    }
    sides = (passed == (passed.mean() < 0.5), passed == 0, passed == 1)
    evidence = dict(zip(found, sides, strict=True))
    estimates = _with_intervals(found, cells, evidence, resamples, seed)
    cut = threshold(scores, passed)
    at_cut = {name: influence.rate(scores < cut, 1.0 * evidence[name]) for name in RATES}
    for name, other in _with_intervals(at_cut, cells, evidence, resamples, seed).items():
        # The folds' thresholds differ from the one that is given, so the interval allows for both.
        own = estimates[name]
        ends = [end for e in (own, other) for end in (e.low, e.high) if end is not None]
        estimates[name] = Estimate(
            own.value,
            min(ends, default=None),
            max(ends, default=None),
            n=int(evidence[name].sum()),
            notes=own.notes,
            # Flagging everything catches every failure, so neither rate can rank scorers alone.
            unranked="apart",
        ).noted(Note("threshold", threshold=f"{cut:.4g}") if varies(scores) else None)
    return estimates


def too_few_topics(count: int) -> Notes:
    return Note("no_interval"), Note("few_topics", least=MIN_TOPICS, count=count)


def threshold(scores: Array, passed: Array) -> float:
    """Midway between the two scores where failures caught less false alarms is greatest."""
    points, places = np.unique(scores, return_inverse=True)
    if len(points) < 2:
        return -np.inf
    weights = np.where(passed, -1 / max(passed.sum(), 1), 1 / max((1 - passed).sum(), 1))
    best = int(np.cumsum(np.bincount(places, weights))[:-1].round(12).argmax())
    return float(points[best : best + 2].mean())


def _with_intervals(
    found: dict[str, Measured],
    cells: Cells,
    evidence: dict[str, np.ndarray],
    resamples: int,
    seed: int,
) -> dict[str, Estimate]:
    """Wilson's intervals, so that a perfect score on a few summaries is no certainty.

    `evidence` flags the summaries that each measure rests on. Their units set its freedom.
    """
    judged = ~np.isnan(cells.human)
    units = cells.units
    influences = np.zeros((len(found), *judged.shape))
    influences[:, judged] = [each.influence for each in found.values()]
    drawn = None
    if resamples:
        drawn = resampling.deviations(np.nan_to_num(influences), units, resamples, seed)
    estimates, n = {}, int(judged.sum())
    for place, (name, (value, _, error_by_chance)) in enumerate(found.items()):
        least = 0.0 if name in PASS_FAIL else -1.0
        topics = len(np.unique(units[np.nonzero(judged)[1]][evidence[name]]))
        estimate = Estimate(value, chance=(least + 1) / 2, n=n)
        if np.isnan(value):
            estimate = Estimate.undefined(Note("length_decides"))
        elif drawn is not None and topics < MIN_TOPICS:
            estimate = estimate.noted(too_few_topics(topics))
        elif drawn is not None and least and not (value or drawn[place].any()):
            # A constant scorer gets its zero by rule.
            estimate = replace(estimate, low=0.0, high=0.0, draws=drawn[place])
        elif drawn is not None:
            # Influences understate the error on few topics, as a sandwich estimator does.
            deviations = drawn[place] * topics / (topics - 2)
            share = with_share_interval(
                (value - least) / (1 - least), deviations / (1 - least), topics
            )
            low, high = (least + (1 - least) * (end or 0.0) for end in (share.low, share.high))
            # Where both sides are rarely off their usual value, the sample may hold no item with
            # both, and the influences then miss most of the error.
            reach = critical_value(topics - 1) * error_by_chance * (1 - value**2)
            low, high = max(min(low, value - reach), least), min(max(high, value + reach), 1.0)
            # Differences are tested with the freedom of all n summaries.
            deviations *= critical_value(topics - 1) / critical_value(n - 1)
            estimate = replace(estimate, low=low, high=high, draws=value + deviations)
            estimate = estimate.noted(resampling.scope(len(judged)))
        estimates[name] = estimate
    return estimates
