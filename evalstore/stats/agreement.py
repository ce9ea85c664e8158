"""How well a scorer agrees with people, with intervals over both systems and topics."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from evalstore.errors import UsageError
from evalstore.stats import levels
from evalstore.stats.correlation import Array
from evalstore.stats.estimate import Estimate, joined
from evalstore.stats.levels import Cells
from evalstore.stats.measures import DISCOUNTS
from evalstore.stats.resampling import percentiles
from evalstore.stats.significance import critical_value
from evalstore.stats.ties import tied, varies

_Step = Callable[..., dict[str, Array]]
_STEPS: dict[str, tuple[Callable[[Cells], Cells], _Step, _Step]] = {
    "summary": (levels.topic_rankings, Cells.measure, levels.summary_draws),
    "system": (levels.system_ranking, Cells.measure, levels.system_draws),
    "global": (levels.global_ranking, levels.global_values, levels.global_draws),
}
LEVELS = tuple(_STEPS)
MEASURES = ("pearson", "spearman", "kendall", "ndcg", "spearman_partial")
ALL_MEASURES = (*MEASURES, "ndcg_jk")

# Two points always correlate at ±1. Within a topic that is still a vote to be averaged.
MIN_POINTS = 3
MIN_INTERVAL_SYSTEMS = 4
MIN_INTERVAL_TOPICS = 3


def agreement(
    scores: Array,
    human: Array,
    *,
    level: str,
    measures: Sequence[str] = MEASURES,
    lengths: Array | None = None,
    resamples: int,
    seed: int,
) -> dict[str, Estimate]:
    """Each measure of `scores` against `human`, both systems × topics and higher is better.

    The cells that count are those where `human` is not NaN. `n` is the number of topics, systems
    or summaries behind the value, by level. The global level has no nDCG. Intervals are
    bootstraps over systems and topics (Deutsch, Dror and Roth 2021); `resamples=0` skips them.
    Calls with the same judged cells, `resamples` and `seed` share their draws.
    """
    _check_names(level, measures)
    wanted = [name for name in measures if level != "global" or name not in DISCOUNTS]
    cells = _judged(scores, human, lengths if "spearman_partial" in wanted else None)
    if reason := _too_little(cells, level):
        return dict.fromkeys(wanted, Estimate(None, note=reason))
    names = [name for name in wanted if name != "spearman_partial" or lengths is not None]

    arrange, measure, resample = _STEPS[level]
    rankings = arrange(cells)
    values = {name: value.ravel() for name, value in measure(rankings, names).items()}
    found = {name: _estimate(name, values[name], rankings, level) for name in names}

    defined = [name for name in names if found[name].value is not None]
    if resamples and defined:
        systems, topics = cells.human.shape
        for name, draws in resample(cells, defined, resamples, seed).items():
            counted = found[name].n if level == "summary" else topics
            reason = _no_interval(draws, systems, counted)
            if reason:
                note = joined(found[name].note, f"no interval: {reason}")
                found[name] = replace(found[name], note=note)
            else:
                low, high = _interval(name, values[name], draws)
                found[name] = replace(found[name], low=low, high=high, draws=draws)
    no_lengths = Estimate(None, note="the summaries' lengths are unknown")
    return {name: found.get(name, no_lengths) for name in wanted}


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


def _judged(scores: Array, human: Array, lengths: Array | None) -> Cells:
    """The judged cells, without the systems and topics that have none."""
    judged = ~np.isnan(human)
    for side in (scores, human, lengths):
        if side is not None and (side.shape != human.shape or not np.isfinite(side[judged]).all()):
            raise ValueError("every judged cell needs a finite score, human value and length")
    kept = np.ix_(judged.any(axis=1), judged.any(axis=0))
    cells = Cells(scores, human, lengths).map(lambda side: np.where(judged, side, np.nan)[kept])
    return replace(cells, human=gains(cells.human, scale=np.nanmax(np.abs(human), initial=0.0)))


def _too_little(cells: Cells, level: str) -> str | None:
    judged = ~np.isnan(cells.human)
    if not judged.any():
        return "no summary is judged"
    if level == "summary" and judged.sum(axis=0).max() < 2:
        return "no topic has two judged summaries"
    if level == "system" and len(judged) < MIN_POINTS:
        return f"needs {MIN_POINTS} judged systems, has {len(judged)}"
    if level == "global" and judged.sum() < MIN_POINTS:
        return f"needs {MIN_POINTS} judged summaries, has {judged.sum()}"
    return None


def _estimate(name: str, values: Array, rankings: Cells, level: str) -> Estimate:
    """The mean of a measure over the rankings where it is defined, and what was left out."""
    ordered, counted = varies(rankings.human), ~np.isnan(values)
    if not ordered.any():
        where = {"summary": " within each topic", "system": " between systems", "global": ""}
        return Estimate(None, note=f"the human values are all equal{where[level]}")
    if not counted.any():
        return Estimate(None, note="length alone gives the human order")

    constant = counted & ~varies(rankings.scores)
    notes = []
    if level == "summary":
        n = int(counted.sum())
        for topics, what in (
            (~ordered, "left out: no two human values differ"),
            (ordered & ~counted, "left out: length alone gives the human order"),
            (constant, "tied throughout by the scorer"),
        ):
            if topics.any():
                notes.append(f"{topics.sum()} of {len(topics)} topics {what}")
    else:
        n = int((~np.isnan(rankings.human)).sum())
        if constant.any():
            notes.append("the scorer is constant")
    if name == "spearman_partial" and _is_length(rankings):
        notes.append("the scorer is length itself, so nothing is left of it")

    chance = 0.0
    if name in DISCOUNTS:
        all_tied = Cells(rankings.human * 0, rankings.human, None)
        chance = float(np.nanmean(all_tied.measure([name])[name]))
    value = float(values[counted].mean())
    return Estimate(value, chance=chance, n=n, note="; ".join(notes) or None)


def _is_length(rankings: Cells) -> bool:
    lengths = rankings.lengths
    return lengths is not None and np.array_equal(rankings.scores, lengths, equal_nan=True)


def _no_interval(draws: Array, systems: int, topics: int) -> str | None:
    if systems < MIN_INTERVAL_SYSTEMS:
        return f"needs {MIN_INTERVAL_SYSTEMS} judged systems, has {systems}"
    if topics < MIN_INTERVAL_TOPICS:
        return f"needs {MIN_INTERVAL_TOPICS} topics, has {topics}"
    if np.isfinite(draws).sum() < max(2, len(draws) / 2):
        return "too few draws have a value"
    return None


def _interval(name: str, values: Array, draws: Array) -> tuple[float, float]:
    """The percentile interval of the mean of `values`, guarded against repeated systems.

    Repeats raise nDCG, whose interval is widened by that bias. They lower a correlation only
    a little, but with many topics that can outgrow the draws' spread. So an interval always
    holds the value and, at summary level, its t interval over topics.
    """
    values = values[~np.isnan(values)]
    n, value = len(values), float(values.mean())
    margin = critical_value(n - 1) * float(values.std(ddof=1)) / n**0.5 if n > 1 else 0.0
    bias, least = (float(np.nanmean(draws)) - value, 0.0) if name in DISCOUNTS else (0.0, -1.0)
    low, high = percentiles(draws)
    low, high = min(low, low - bias, value - margin), max(high, high - bias, value + margin)
    return max(low, least), min(high, 1.0)
