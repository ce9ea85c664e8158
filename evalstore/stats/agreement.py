"""How well a scorer agrees with people, with intervals over both systems and topics."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from evalstore.errors import UsageError
from evalstore.notes import Note
from evalstore.stats import levels, pooled, resampling
from evalstore.stats.bounded import Bounds, padded_mean
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate
from evalstore.stats.levels import Cells
from evalstore.stats.measures import DISCOUNTS
from evalstore.stats.ties import tied, varies
from evalstore.stats.uneven import Indices

_Step = Callable[..., dict[str, Array]]
_STEPS: dict[str, tuple[Callable[[Cells], Cells], _Step, _Step]] = {
    "summary": (levels.topic_rankings, Cells.measure, levels.summary_draws),
    "system": (levels.system_ranking, Cells.measure, levels.system_draws),
    "global": (levels.global_ranking, levels.global_values, levels.global_draws),
}
LEVELS = (*_STEPS, "within")
_CORRELATIONS = ("pearson", "spearman", "kendall", "spearman_partial")
MEASURES_AT = {
    "summary": (*_CORRELATIONS, *DISCOUNTS, "pairwise_accuracy"),
    "system": (*_CORRELATIONS, *DISCOUNTS),
    "global": _CORRELATIONS,
    "within": _CORRELATIONS,
}
MEASURES = ("pearson", "spearman", "kendall", "ndcg", "spearman_partial")
ALL_MEASURES = MEASURES_AT["summary"]
OF_POINTS = (*pooled.PASS_FAIL, "kappa")
"""Measures at the global level, for ratings that are points of a scale."""

# Two points always correlate at ±1. Within a topic that is still a vote to be averaged.
MIN_POINTS = 3
_ALL_EQUAL = {
    "summary": Note("human_equal_in_topics"),
    "system": Note("human_equal_between_systems"),
    "global": Note("human_equal"),
}


def agreement(
    scores: Array,
    human: Array,
    *,
    level: str,
    measures: Sequence[str] = MEASURES,
    lengths: Array | None = None,
    units: Indices | None = None,
    resamples: int,
    seed: int,
) -> dict[str, Estimate]:
    """Each measure of `scores` against `human`, both systems × topics and higher is better.

    The cells that count are those where neither is NaN. `n` is the number of topics, systems or
    summaries behind the value, by level. Measures that the level lacks are left out. Intervals are
    bootstraps over systems and topics (Deutsch, Dror and Roth 2021); `resamples=0` skips them.
    Topics that have one number in `units` are drawn together, and count as one.
    Calls with the same `human`, `resamples` and `seed` share their draws.
    """
    _check_names(level, measures)
    wanted = [name for name in measures if name in MEASURES_AT[level]]
    cells = _cells(scores, human, wanted, lengths, units)
    if reason := _too_little(cells, level):
        return dict.fromkeys(wanted, Estimate.undefined(reason))
    names = [name for name in wanted if name != "spearman_partial" or lengths is not None]
    if level == "within":
        found = pooled.within(cells, names, resamples, seed)
    else:
        found = _bootstrapped(cells, level, names, resamples, seed)
    no_lengths = Estimate.undefined(Note("no_lengths"))
    return {name: found.get(name, no_lengths) for name in wanted}


def _bootstrapped(
    cells: Cells, level: str, names: Sequence[str], resamples: int, seed: int
) -> dict[str, Estimate]:
    arrange, measure, resample = _STEPS[level]
    rankings = arrange(cells)
    values = {name: value.ravel() for name, value in measure(rankings, names).items()}
    found = {name: _estimate(name, values[name], rankings, level) for name in names}
    defined = [name for name in names if found[name].value is not None]
    systems = len(cells.human)
    units = cells.units
    if not (resamples and defined):
        return found
    if level == "system" and systems < (fewest := resampling.MIN_RESAMPLED_SYSTEMS):
        note = Note("no_interval"), Note("few_systems", least=fewest, count=systems)
        return found | {name: found[name].noted(note) for name in defined}
    for name, draws in resample(cells, defined, resamples, seed).items():
        if level == "summary":
            found[name] = over_topics(found[name], name, values[name], units, draws, systems)
        else:
            shape = systems, units.max() + 1
            found[name] = _with_draws(found[name], name, values[name], draws, shape)
    return found


def by_topic(
    scores: Array, human: Array, measures: Sequence[str], lengths: Array | None
) -> dict[str, Array]:
    """What each measure at the summary level is the mean of: a value for each topic, or NaN."""
    rankings = levels.topic_rankings(_cells(scores, human, measures, lengths))
    is_judged = ~np.isnan(human).all(axis=0)
    values = {}
    for name, of_judged in rankings.measure(measures).items():
        values[name] = np.full(human.shape[1], np.nan)
        values[name][is_judged] = of_judged.ravel()
    return values


def _cells(
    scores: Array,
    human: Array,
    measures: Sequence[str],
    lengths: Array | None,
    units: Indices | None = None,
) -> Cells:
    cells = judged_cells(scores, human, lengths if "spearman_partial" in measures else None, units)
    return replace(cells, human=gains(cells.human, scale=np.nanmax(np.abs(human), initial=0.0)))


def gains(human: Array, scale: float) -> Array:
    """Human values without their rounding noise, and shifted so that none is negative.

    They are means of ratings as large as `scale`, so 1e-17 is noise here, as it need not be in a
    score. nDCG needs the shift, and no correlation changes with it.
    """
    clean = tied(human.ravel(), scale).reshape(human.shape)
    return clean - np.nanmin(clean, initial=0.0)


def _check_names(level: str, measures: Sequence[str]) -> None:
    if level not in LEVELS:
        raise UsageError(f"There is no level {level!r}. Choose from {', '.join(LEVELS)}.")
    for name in measures:
        if name not in ALL_MEASURES:
            raise UsageError(
                f"There is no measure {name!r}. Choose from {', '.join(ALL_MEASURES)}."
            )


def judged_cells(
    scores: Array, human: Array, lengths: Array | None = None, units: Indices | None = None
) -> Cells:
    """The cells that have both values, among the systems and topics that people judged.

    A scorer's gaps leave the shape alone, so that its draws stay paired with the others'.
    """
    judged = ~np.isnan(human)
    both = judged & ~np.isnan(scores)
    for side in (scores, human, lengths):
        if side is not None and not np.isfinite(side[both]).all():
            raise ValueError("every judged cell needs a finite score, human value and length")
    kept = np.ix_(judged.any(axis=1), judged.any(axis=0))
    cells = Cells(scores, human, lengths).map(lambda side: np.where(both, side, np.nan)[kept])
    return replace(cells, shared=None if units is None else units[judged.any(axis=0)])


def _too_little(cells: Cells, level: str) -> Note | None:
    judged = ~np.isnan(cells.human)
    if not judged.any():
        return Note("none_judged")
    if level == "summary" and judged.sum(axis=0).max() < 2:
        return Note("no_two_judged")
    if level == "system" and len(judged) < MIN_POINTS:
        return Note("few_systems", least=MIN_POINTS, count=len(judged))
    if level in ("global", "within") and judged.sum() < MIN_POINTS:
        return Note("few_summaries", least=MIN_POINTS, count=judged.sum())
    return None


def _estimate(name: str, values: Array, rankings: Cells, level: str) -> Estimate:
    """The mean of a measure over the rankings where it is defined, and what was left out."""
    ordered, counted = varies(rankings.human), ~np.isnan(values)
    if not ordered.any():
        return Estimate.undefined(_ALL_EQUAL[level])
    if not counted.any():
        return Estimate.undefined(Note("length_decides"))

    constant = counted & ~varies(rankings.scores)
    notes = []
    if level == "summary":
        n = int(counted.sum())
        for topics, code in (
            (~ordered, "topics_unordered"),
            (ordered & ~counted, "topics_by_length"),
            (constant, "topics_tied"),
        ):
            if topics.any():
                notes.append(Note(code, some=topics.sum(), all=len(topics)))
    else:
        n = int((~np.isnan(rankings.human)).sum())
        if constant.any():
            notes.append(Note("constant_scorer"))
    if name == "spearman_partial" and rankings.is_length:
        notes.append(Note("is_length"))

    chance = 0.5 if name == "pairwise_accuracy" else 0.0
    if name in DISCOUNTS:
        all_tied = Cells(rankings.human * 0, rankings.human, None)
        chance = float(np.nanmean(all_tied.measure([name])[name]))
    value = float(values[counted].mean())
    return Estimate(value, chance=chance, n=n, notes=tuple(notes))


def over_topics(
    estimate: Estimate, name: str, values: Array, units: Indices, draws: Array, systems: int
) -> Estimate:
    """Add the interval to a mean of a value for each topic. Its `n` becomes that of their units."""
    is_known = ~np.isnan(values)
    _, of_known = np.unique(units[is_known], return_inverse=True)
    means = np.bincount(of_known, values[is_known]) / np.bincount(of_known)
    return _with_draws(replace(estimate, n=len(means)), name, means, draws, (systems, len(means)))


def _with_draws(
    estimate: Estimate, name: str, values: Array, draws: Array, shape: tuple[int, int]
) -> Estimate:
    """Add the percentile interval to a mean of `values`, from draws of so many systems and topics.

    Repeated systems raise nDCG, whose interval is widened by that bias. They lower a correlation
    only a little, but with many topics that can outgrow the draws' spread. So an interval always
    holds the value and, at summary level, its padded t interval over topics.
    """
    systems, topics = shape
    if topics < pooled.MIN_TOPICS:
        return estimate.noted(pooled.too_few_topics(topics))
    if np.isfinite(draws).sum() < max(2, len(draws) / 2):
        return estimate.noted(Note("no_interval"), Note("few_draws"))
    values = values[~np.isnan(values)]
    value = estimate.value or 0.0
    least = -1.0 if name in _CORRELATIONS else 0.0
    # All zeros are no sample: a constant scorer gets them by rule.
    varied = len(values) > 1 and (values.any() or not least)
    padded = padded_mean(values, Bounds.scale(least, 1)).interval() if varied else ()
    bias = float(np.nanmean(draws)) - value if name in DISCOUNTS else 0.0
    middle = resampling.percentiles(draws)
    ends = np.clip([value, *middle, *np.subtract(middle, bias), *padded], least, 1)
    estimate = replace(estimate, low=float(ends.min()), high=float(ends.max()), draws=draws)
    return estimate.noted(resampling.scope(systems))
