"""What scorers are measured against, and the scorer board's statistic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.stats import pooled
from evalstore.stats.agreement import ALL_MEASURES, OF_POINTS, agreement, judged_cells
from evalstore.stats.estimate import Estimate
from evalstore.stats.evidence import MAY_LACK, Preferences
from evalstore.stats.pairwise import pairwise_accuracy
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.workflows.boards import INAPPLICABLE
from evalstore.workflows.summaries import values
from evalstore.workflows.summaries.grid import Grid, of_criterion
from evalstore.workflows.summaries.values import Scored

PAIRWISE = "pairwise_accuracy"


@dataclass(frozen=True)
class Criterion:
    human: np.ndarray
    """Systems × topics: the mean rating of each summary, negated if lower is better."""
    points: tuple[float, float] | None
    """The ends of its scale, if all ratings are whole numbers."""
    choices: Preferences | None

    def on(self, topics: np.ndarray) -> "Criterion":
        choices = self.choices and self.choices.on(topics)
        choices = choices and replace(choices, topics=np.searchsorted(topics, choices.topics))
        return Criterion(self.human[:, topics], self.points, choices)

    def needed(self, measure: str) -> np.ndarray:
        """The summaries whose scores a measure reads."""
        if measure != PAIRWISE or self.choices is None:
            return np.asarray(~np.isnan(self.human))
        cells = np.zeros(self.human.shape, bool)
        cells[self.choices.systems, self.choices.topics] = True
        return cells


@dataclass(frozen=True)
class Judged:
    grid: Grid
    criteria: dict[str, Criterion]
    lengths: np.ndarray
    settings: dict[str, Any]

    @classmethod
    def read(cls, reader: Reader) -> "Judged":
        judgments, choices, scales = reader.merits(), reader.preferences(), reader.scales()
        faults = reader.faults()
        settings = reader.resampling() | {"global_intervals": reader.setting("global_intervals")}
        cells = [judgments.select(["topic", "system"])]
        cells += (choices.select(["topic", s]).rename_columns(["topic", "system"]) for s in "ab")
        grid, lengths = Grid.of(pa.concat_tables(cells)), values.read(reader, ["length"])
        reader.inputs.update(*(each.inputs for each in lengths))
        criteria, compared = {}, catalog.preferred(reader.session)
        for name in [*catalog.criteria(reader.session), *compared]:
            ratings = np.asarray(of_criterion(judgments, name)["value"], float)
            if name in faults:
                low, high = values.rating_bounds(-ratings, scales.get(name))[:2]
                ends = -high, -low
            else:
                ends = values.rating_bounds(ratings, scales.get(name))[:2]
            criteria[name] = Criterion(
                grid.human(judgments, name),
                ends if len(ratings) and _are_points(ratings, ends) else None,
                grid.choices(of_criterion(choices, name)) if name in compared else None,
            )
        unknown = np.full(grid.shape, np.nan)
        return cls(grid, criteria, grid.matrix(lengths[0].rows) if lengths else unknown, settings)

    def scores(self, scored: Scored, level: str) -> np.ndarray:
        """A fitted scorer that has seen a system's ratings could just be recognising the system.

        Within systems that gains it nothing, so there it need not be enough of them to hold out.
        """
        column = "held_out" if scored.fitted else "value"
        if level == "within" and scored.rows[column].null_count == len(scored.rows):
            column = "value"
        return self.grid.matrix(scored.rows, column)

    def estimates(
        self,
        scores: np.ndarray,
        criterion: str,
        level: str,
        measures: Sequence[str],
        topics: np.ndarray | None = None,
    ) -> dict[str, Estimate]:
        """The board's statistic, on the judged summaries of some topics that have scores."""
        judged, lengths = self.criteria[criterion], self.lengths
        on_scale = judged.points is not None and _are_points(scores, judged.points)
        if topics is not None:
            judged, scores, lengths = judged.on(topics), scores[:, topics], lengths[:, topics]
        human, drawing = judged.human, {n: self.settings[n] for n in ("resamples", "seed")}
        found = dict.fromkeys(measures, INAPPLICABLE)
        usual = [name for name in measures if name in ALL_MEASURES]
        if level != "summary" and not np.isnan(human[~self.grid.named]).all():
            note = "the systems have no names, so only the summary level applies"
            return found | dict.fromkeys(usual, Estimate(None, note=note))
        if PAIRWISE in usual and judged.choices is not None:
            found[usual.pop(usual.index(PAIRWISE))] = pairwise_accuracy(
                scores, judged.choices, **drawing
            )
        if usual:
            known = not np.isnan(lengths[~np.isnan(human + scores)]).any()
            slow = level == "global" and not self.settings["global_intervals"]
            found |= agreement(
                scores,
                human,
                level=level,
                measures=usual,
                lengths=lengths if known else None,
                **drawing | ({"resamples": 0} if slow else {}),
            )
        if judged.points and set(measures) & set(OF_POINTS):
            found |= _of_points(scores, human, judged.points, on_scale, drawing)
        return {name: found[name] for name in measures}


def _of_points(
    scores: np.ndarray,
    human: np.ndarray,
    ends: tuple[float, float],
    on_scale: bool,
    drawing: dict[str, Any],
) -> dict[str, Estimate]:
    """Several raters' mean goes to the nearest point. An even split of pass and fail has none."""
    pass_fail = ends in ((0, 1), (-1, 0))
    split = (human == ends[0] + 0.5) & pass_fail
    cells = judged_cells(scores, np.where(split, np.nan, np.floor(human + 0.5)))
    if np.isnan(cells.human).all():
        return {}
    found: dict[str, Estimate] = {}
    if pass_fail:
        found |= pooled.pass_fail(replace(cells, human=cells.human - ends[0]), **drawing)
    if on_scale:
        found["kappa"] = pooled.kappa(cells, **drawing)
    note = f"{split.sum():,} left out, on which the raters split" if split.any() else None
    return {name: estimate.noted(note) for name, estimate in found.items()}


def _are_points(values: np.ndarray, ends: tuple[float, float]) -> bool:
    known = values[~np.isnan(values)]
    return bool(((known == known.round()) & (ends[0] <= known) & (known <= ends[1])).all())


def gaps(scores: np.ndarray, needed: np.ndarray) -> tuple[str | None, bool]:
    """The note on a scorer that lacks some judged summaries, and whether they are too many."""
    total, lacking = needed.sum(), np.isnan(scores[needed]).sum()
    note = f"it scores {total - lacking:,} of the {total:,} judged summaries"
    return note if lacking else None, bool(lacking > MAY_LACK * total)
