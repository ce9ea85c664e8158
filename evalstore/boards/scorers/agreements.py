"""The evidence of the scorer board: scorers' values beside people's."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import joblib
import numpy as np

from evalstore.boards.evidence import Evidence, Items, Pair, Rows
from evalstore.boards.scorers.judged import Judged
from evalstore.boards.values import Scored, bias_notes
from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.notes import Note, Notes, joined
from evalstore.stats.agreement import ALL_MEASURES
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.measures import DISCOUNTS
from evalstore.stats.observations import MAY_LACK, Preferences
from evalstore.store.reader import Input
from evalstore.store.results import Key


class _Gaps(NamedTuple):
    """How many of the summaries that a measure reads have no score."""

    lacking: int
    total: int

    @property
    def note(self) -> Note | None:
        if not self.lacking:
            return None
        return Note("scores_some", some=self.total - self.lacking, all=self.total)

    @property
    def are_too_many(self) -> bool:
        return self.lacking > MAY_LACK * self.total


@dataclass(kw_only=True)
class Agreements(Evidence):
    judged: Judged
    scorers: dict[str, Scored]
    _matrices: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    _by_topic: dict[tuple[str, str], dict[str, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, judged: Judged, scorers: list[Scored], inputs: set[Input]) -> Self:
        return cls(
            inputs=inputs.union(*(scored.inputs for scored in scorers)),
            ids=judged.grid.topics,
            settings=judged.settings,
            lower_is_better=["false_alarms"],
            judged=judged,
            scorers={scored.name: scored for scored in scorers},
        )

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        together = defaultdict[tuple[str, str, str], list[Key]](list)
        for key in keys:
            together[key.entrant, key.criterion, key.level].append(key)
        estimates: dict[Key, Estimate] = {}
        for (_, criterion, level), alike in together.items():
            measures = [key.metric for key in alike]
            scores, own = self._scores(alike[0]), self._own_choices(alike[0])
            taken = self.judged.estimates(scores, criterion, level, measures, rows, own)
            estimates |= {key: self._entered(key, taken[key.metric], rows) for key in alike}
        return estimates

    def items(self, key: Key) -> Items | None:
        """Only at the summary level is a value a mean over topics."""
        if key.level != "summary":
            return None
        if (key.entrant, key.criterion) not in self._by_topic:
            scores, own = self._scores(key), self._own_choices(key)
            by_topic = self.judged.by_topic(scores, key.criterion, ALL_MEASURES, own)
            self._by_topic[key.entrant, key.criterion] = by_topic
        return Items.present(self._by_topic[key.entrant, key.criterion][key.metric])

    def digest(self) -> str:
        """Summaries that nobody has judged are no part of it."""
        grid = self.judged.grid
        names = ["\n".join(side.to_pylist()) for side in (grid.systems, grid.topics)]
        parts: list[object] = [names, vars(self.judged) | {"grid": None}]
        for scored in self.scorers.values():
            values = [grid.matrix(scored.rows, column) for column in ("value", "held_out")]
            has_values = [
                scored.rows[name].null_count < len(scored.rows) for name in ("value", "held_out")
            ]
            as_judged = {
                "rows": (values, has_values),
                "choices": self.judged.own_choices(scored),
                "untried": bool(scored.untried),
            }
            parts.append(vars(scored) | as_judged | {"inputs": None, "method": None})
        return str(joblib.hash(parts))

    def versus(self, key: Key, rival: str, rows: Rows) -> Pair | None:
        """Two scorers on the summaries that both score. With no gaps, that is the board's figure.

        On its own summaries, a judge would gain by refusing the hard ones.
        """
        keys = key, key.of(rival)
        gaps, rival_gaps = (self._gaps(side, rows) for side in keys)
        if rows is not None and not gaps.total:
            return None
        either_lacks = np.isnan(self._scores(keys[0]) + self._scores(keys[1]))
        estimates = []
        for side in keys:
            scores = np.where(either_lacks, np.nan, self._scores(side))
            own = self._own_choices(side)
            taken = self.judged.estimates(scores, key.criterion, key.level, [key.metric], rows, own)
            estimates.append(taken[key.metric])
        a, b = estimates
        if INAPPLICABLE in (a, b):
            a = b = Estimate.undefined(Note("not_for_both", measure=key.metric))
        pair = Pair.of_draws(key, a, b, key.metric not in self.lower_is_better)
        if gaps.are_too_many:
            return pair.blocked(Note("about", name=key.entrant), gaps.note)
        if gaps.lacking or rival_gaps.lacking:
            return pair.remarked(Note("on_shared_summaries"))
        return pair

    def _scores(self, key: Key) -> np.ndarray:
        """Systems × topics."""
        if (key.entrant, key.level) not in self._matrices:
            scores = self.judged.scores(self.scorers[key.entrant], key.level)
            self._matrices[key.entrant, key.level] = scores
        return self._matrices[key.entrant, key.level]

    def _own_choices(self, key: Key) -> Preferences | None:
        return self.judged.own_choices(self.scorers[key.entrant])

    def _gaps(self, key: Key, rows: Rows) -> _Gaps:
        topics = slice(None) if rows is None else rows
        needed = self.judged.criteria[key.criterion].needed(key.metric)[:, topics]
        lacking = np.isnan(self._scores(key)[:, topics][needed])
        return _Gaps(int(lacking.sum()), int(needed.sum()))

    def _entered(self, key: Key, estimate: Estimate, rows: Rows) -> Estimate:
        """The estimate as it enters the board, with its notes."""
        gaps = self._gaps(key, rows)
        if estimate is INAPPLICABLE or (rows is not None and not gaps.total):
            return INAPPLICABLE
        scored = self.scorers[key.entrant]
        scores = self._scores(key)
        if why := self._why_no_value(key, gaps, rows):
            estimate = Estimate.undefined(why, unranked="absent" if scored.is_due else "incomplete")
        elif scored.is_fitted and scored.name != f"learned:{key.criterion}":
            estimate = replace(estimate, draws=None, unranked="apart")
            estimate = estimate.noted(gaps.note, Note("unranked"), Note("other_criterion"))
        else:
            estimate = estimate.noted(gaps.note)
            if key.entrant == BASELINE and key.metric in DISCOUNTS:
                backwards = self.judged.estimates(
                    -scores, key.criterion, key.level, [key.metric], rows
                )
                estimate = replace(estimate, reversed=backwards[key.metric])
        estimate = estimate.noted(scored.notes)
        if scored.judges == key.criterion and key.metric == "spearman" and rows is None:
            human = self.judged.criteria[key.criterion].human
            grid, (scores, human, lengths) = self.judged.by_system(
                scores, human, self.judged.lengths
            )
            biases = bias_notes(scores, human, lengths, grid)
            estimate = estimate.noted(biases.values())
        return estimate

    def _why_no_value(self, key: Key, gaps: _Gaps, rows: Rows) -> Notes:
        scored = self.scorers[key.entrant]
        if not gaps.total:
            return (Note("judgments_lapsed"),)
        scores = self._scores(key) if rows is None else self._scores(key)[:, rows]
        if scored.is_fitted and len(scored.rows) and np.isnan(scores).all():
            return Note("unranked"), Note("none_held_out")
        if gaps.are_too_many or (gaps.lacking and scored.untried):
            return joined(Note("unranked"), gaps.note)
        return ()
