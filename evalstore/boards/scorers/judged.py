"""What scorers are measured against, and the scorer board's statistic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards import values
from evalstore.boards.values import Scored
from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note
from evalstore.stats import pooled
from evalstore.stats.agreement import ALL_MEASURES, OF_POINTS, agreement, by_topic, judged_cells
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.observations import Preferences
from evalstore.stats.pairwise import accuracy_by_topic, pairwise_accuracy
from evalstore.store import catalog, versions
from evalstore.store.reader import Reader
from evalstore.summaries.grid import Grid, of_criterion

PAIRWISE = "pairwise_accuracy"
Scale = tuple[float, float]


@dataclass(frozen=True)
class Criterion:
    human: np.ndarray
    """Systems × topics: the mean rating of each summary, negated if lower is better."""
    points: Scale | None
    """The ends of its scale, if all ratings are whole numbers."""
    choices: Preferences | None

    def on(self, topics: np.ndarray) -> "Criterion":
        """The same for only some topics, which are numbered anew."""
        return Criterion(self.human[:, topics], self.points, _on_topics(self.choices, topics))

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
    """Each sample of a system has a row of its own, since people rate and scorers score each."""
    entrants: list[str]
    """The system that each row belongs to."""
    criteria: dict[str, Criterion]
    lengths: np.ndarray
    units: np.ndarray
    """One number for the topics that share a source."""
    settings: dict[str, Any]

    @classmethod
    def read(cls, reader: Reader) -> "Judged":
        judgments = reader.merits()
        choices = reader.preferences()
        cells = [judgments.select(["topic", "system"])]
        for side in ("a", "b"):
            cells.append(choices.select(["topic", side]).rename_columns(["topic", "system"]))
        grid = Grid.of(pa.concat_tables(cells))

        scales = reader.scales()
        faults = reader.faults()
        compared = catalog.preferred(reader.session)
        criteria = {}
        for name in [*catalog.criteria(reader.session), *compared]:
            ratings = of_criterion(judgments, name)
            points = _points(np.asarray(ratings["value"], float), scales.get(name), name in faults)
            preferred = grid.choices(of_criterion(choices, name)) if name in compared else None
            criteria[name] = Criterion(grid.matrix(ratings), points, preferred)

        lengths = np.full(grid.shape, np.nan)
        for scored in values.read(reader, [BASELINE]):
            reader.inputs |= scored.inputs
            lengths = grid.matrix(scored.rows)
        settings = reader.resampling() | {"global_intervals": reader.setting("global_intervals")}
        entrant_of = versions.entrant_of(reader.session)
        entrants = [entrant_of.get(name, name) for name in grid.systems.to_pylist()]
        return cls(grid, entrants, criteria, lengths, grid.units(reader.shared_sources()), settings)

    def own_choices(self, scored: Scored) -> Preferences | None:
        """The choices that a model made between judged summaries, if it is one that chooses."""
        if scored.choices is None:
            return None
        is_judged = pc.field("topic").isin(self.grid.topics)
        for side in "ab":
            is_judged &= pc.field(side).isin(self.grid.systems)
        return self.grid.choices(scored.choices.filter(is_judged))

    def by_system(
        self, scores: np.ndarray, human: np.ndarray, lengths: np.ndarray
    ) -> tuple[Grid, list[np.ndarray]]:
        """The three with one row for each system: the mean of its rated and scored samples."""
        names, owners = np.unique(self.entrants, return_inverse=True)
        if len(names) == len(owners):
            return self.grid, [scores, human, lengths]
        members = (np.arange(len(names))[:, None] == owners).astype(float)
        counts = ~np.isnan(scores + human)
        with np.errstate(invalid="ignore"):
            means = [
                members @ np.where(counts, matrix, 0) / (members @ counts)
                for matrix in (scores, human, lengths)
            ]
        return Grid(pa.array(names), self.grid.topics), means

    def scores(self, scored: Scored, level: str) -> np.ndarray:
        """A scorer's values as systems × topics.

        A fitted scorer that has seen a system's ratings could just be recognising the system, so
        its held-out values count. Within systems that gains it nothing, so there it may lack them.
        """
        column = "held_out" if scored.is_fitted else "value"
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
        own: Preferences | None = None,
    ) -> dict[str, Estimate]:
        """Each measure, on the judged summaries that have scores, of some topics or of all."""
        judged = self.criteria[criterion]
        lengths = self.lengths
        units = self.units if topics is None else self.units[topics]
        is_on_scale = judged.points is not None and _are_points(scores, judged.points)
        if topics is not None:
            judged, scores, lengths = judged.on(topics), scores[:, topics], lengths[:, topics]
            own = _on_topics(own, topics)
        human = judged.human
        drawing = {"resamples": self.settings["resamples"], "seed": self.settings["seed"]}
        estimates = dict.fromkeys(measures, INAPPLICABLE)
        of_ratings = [name for name in measures if name in ALL_MEASURES]
        if level != "summary" and not np.isnan(human[~self.grid.named]).all():
            nameless = Estimate.undefined(Note("nameless_systems"))
            return estimates | dict.fromkeys(of_ratings, nameless)

        if PAIRWISE in of_ratings and judged.choices is not None:
            of_ratings.remove(PAIRWISE)
            estimates[PAIRWISE] = pairwise_accuracy(
                scores, judged.choices, units=units, own=own, **drawing
            )
        if level == "system":
            _, (scores, human, lengths) = self.by_system(scores, human, lengths)
        if of_ratings:
            is_too_slow = level == "global" and not self.settings["global_intervals"]
            estimates |= agreement(
                scores,
                human,
                level=level,
                measures=of_ratings,
                lengths=_if_known(lengths, scores, human),
                units=units,
                resamples=0 if is_too_slow else drawing["resamples"],
                seed=drawing["seed"],
            )
        if judged.points and set(measures) & set(OF_POINTS):
            estimates |= _of_points(scores, human, units, judged.points, is_on_scale, drawing)
        return {name: estimates[name] for name in measures}

    def by_topic(
        self, scores: np.ndarray, criterion: str, measures: Sequence[str], own: Preferences | None
    ) -> dict[str, np.ndarray]:
        """What the estimates at the summary level are the means of. NaN is a topic left out."""
        judged = self.criteria[criterion]
        lengths = _if_known(self.lengths, scores, judged.human)
        by_measure = {}
        if not np.isnan(judged.human + scores).all():
            possible = [m for m in measures if m != "spearman_partial" or lengths is not None]
            by_measure = by_topic(scores, judged.human, possible, lengths)
        if judged.choices is not None:
            by_measure[PAIRWISE] = accuracy_by_topic(scores, judged.choices, own)
        return by_measure


def _on_topics(choices: Preferences | None, topics: np.ndarray) -> Preferences | None:
    if choices is None:
        return None
    choices = choices.on(topics)
    return replace(choices, topics=np.searchsorted(topics, choices.topics))


def _if_known(lengths: np.ndarray, scores: np.ndarray, human: np.ndarray) -> np.ndarray | None:
    """The lengths, if every summary that counts has one."""
    counts = ~np.isnan(human + scores)
    return None if np.isnan(lengths[counts]).any() else lengths


def _points(merits: np.ndarray, declared: Scale | None, is_negated: bool) -> Scale | None:
    if is_negated:
        bounds = values.rating_bounds(-merits, declared)
        ends = -bounds.high, -bounds.low
    else:
        bounds = values.rating_bounds(merits, declared)
        ends = bounds.low, bounds.high
    return ends if len(merits) and _are_points(merits, ends) else None


def _are_points(numbers: np.ndarray, ends: Scale) -> bool:
    known = numbers[~np.isnan(numbers)]
    return bool(((known == known.round()) & (ends[0] <= known) & (known <= ends[1])).all())


def _of_points(
    scores: np.ndarray,
    human: np.ndarray,
    units: np.ndarray,
    ends: Scale,
    is_on_scale: bool,
    drawing: dict[str, Any],
) -> dict[str, Estimate]:
    """The measures that take ratings as points of their scale.

    Several raters' mean goes to the nearest point. An even split of pass and fail has none.
    """
    is_pass_fail = ends in ((0, 1), (-1, 0))
    is_split = (human == ends[0] + 0.5) & is_pass_fail
    cells = judged_cells(scores, np.where(is_split, np.nan, np.floor(human + 0.5)), units=units)
    if np.isnan(cells.human).all():
        return {}
    estimates: dict[str, Estimate] = {}
    if is_pass_fail:
        estimates |= pooled.pass_fail(replace(cells, human=cells.human - ends[0]), **drawing)
    if is_on_scale:
        estimates["kappa"] = pooled.kappa(cells, **drawing)
    note = Note("raters_split", count=is_split.sum()) if is_split.any() else None
    return {name: estimate.noted(note) for name, estimate in estimates.items()}
