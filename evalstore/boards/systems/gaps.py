"""What a gate's candidate lacks and its baseline has, and how that counts against the candidate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.evidence import Pair, Rows
from evalstore.formats.reading.problems import plural
from evalstore.notes import Note
from evalstore.stats.observations import MAY_LACK, Observations, Preferences
from evalstore.stats.significance import Versus
from evalstore.stats.systems import lacked
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.summaries.grid import Grid, of_criterion

# Where the candidate, a, has no text and the baseline has. Topics that only the candidate has
# offset those, since in an arena each topic has just two systems.
_WITHOUT_TEXT = """
    with sole as (
        select topic, min(system) as system from summaries
        where dataset = :dataset and system in (:a, :b) and text != ''
        group by topic having count(*) = 1
    )
    select topic from sole where system = :b
    qualify row_number() over (order by md5(topic)) > (select count(*) from sole where system = :a)
"""
_REPLACED_CHOICES = """
    select distinct criterion, topic from stored_preferences
    anti join preferences using (dataset, topic, a, b, criterion)
    semi join summaries using (dataset, topic)
    where dataset = :dataset and not superseded and :a in (a, b) and :b in (a, b)
"""
Tested = Callable[[Observations], Versus]
"""Sets the candidate against the baseline on some values."""


@dataclass(frozen=True)
class Gaps:
    """Systems and topics are places in the grid."""

    candidate: int
    baseline: int
    written: np.ndarray
    """Systems × topics: which summaries there are."""
    without_text: np.ndarray
    """The topics where the candidate's summary is missing or empty, and the baseline's is not."""
    has_any_text: bool
    replaced: dict[str, np.ndarray]
    """By criterion, the topics where a choice between the two has lapsed."""

    @classmethod
    def read(
        cls, session: Session, names: tuple[str, str], grid: Grid, written: np.ndarray
    ) -> Self:
        def places(rows: pa.Table) -> np.ndarray:
            return np.asarray(pc.index_in(rows["topic"], grid.topics), np.int64)

        a, b = names
        choices = session.table(_REPLACED_CHOICES, a=a, b=b)
        criteria = choices["criterion"].unique().to_pylist()
        return cls(
            grid.systems.index(a).as_py(),
            grid.systems.index(b).as_py(),
            written,
            places(session.table(_WITHOUT_TEXT, a=a, b=b)),
            bool(session.first(tables.summaries, system=a, where="text != ''")),
            {criterion: places(of_criterion(choices, criterion)) for criterion in criteria},
        )

    def counted(
        self, pair: Pair, observations: Observations, tested: Tested, rows: Rows, by_people: bool
    ) -> Pair:
        """The pair with its test `at_worst`, and a remark on what was assumed."""
        if isinstance(observations, Preferences):
            return self._head_to_head(pair, observations, tested, rows)
        if observations.complete:
            # What other systems score must not stand in for a gap of the baseline's.
            observations = observations.among([self.candidate, self.baseline])
            pair = replace(pair, versus=tested(observations))
        pair = self._with_worst_values(pair, observations, tested)
        if by_people and rows is None:
            return self._unless_unrated(pair, observations)
        return pair

    def _with_worst_values(self, pair: Pair, observations: Observations, tested: Tested) -> Pair:
        """Where the baseline has a value, a missing summary or score is the worst.

        A summary that merely awaits its rating cannot fail the candidate, but may keep it from
        passing.
        """
        a, b = self.candidate, self.baseline
        lacking = lacked(observations, a, b)
        failed = lacking if observations.complete else lacking[~self.written[a, lacking]]
        bounds = observations.bounds
        worst = bounds.floor if pair.higher_is_better else bounds.ceiling
        is_bounded = True
        if not np.isfinite(worst):
            # With no end to the scale, the worst that was seen can stand in for only a few gaps.
            worst = bounds.low if pair.higher_is_better else bounds.high
            is_bounded = len(lacking) <= MAY_LACK * len(observations.topics_of(b))

        def with_worst_on(topics: np.ndarray) -> Versus:
            return (
                tested(observations.with_worst(a, b, topics, worst)) if len(topics) else pair.versus
            )

        at_worst = with_worst_on(lacking)
        test = at_worst.gap.test if is_bounded and not at_worst.caveat else None
        remarks = []
        if len(failed):
            topics = plural(len(failed), "topic")
            remarks.append(Note("counted_as_worst", topics=topics, worst=f"{worst:.4g}"))
        if unrated := len(lacking) - len(failed):
            code = "rate_candidate" if observations.direct else "candidate_unscored"
            remarks.append(Note(code, topics=plural(unrated, "topic")))
        return replace(pair, versus=with_worst_on(failed), at_worst=test).remarked(remarks)

    def _unless_unrated(self, pair: Pair, observations: Observations) -> Pair:
        """Forbid a pass if the candidate failed on many topics that nobody rated.

        Failed outputs tend to go unrated. A candidate that has no texts at all has not failed.
        """
        rated = observations.among([self.candidate, self.baseline]).topics
        unrated = len(np.setdiff1d(self.without_text, rated)) if self.has_any_text else 0
        total = self.written[self.baseline].sum()
        if unrated <= MAY_LACK * total:
            return pair
        remark = Note("unrated_failures", some=unrated, all=total)
        return replace(pair, at_worst=None).remarked(remark)

    def _head_to_head(self, pair: Pair, choices: Preferences, tested: Tested, rows: Rows) -> Pair:
        """Where the two have met, others stay out: beating weak ones would narrow the gap."""
        a, b = self.candidate, self.baseline
        meetings = choices.among([a, b])
        if len(meetings.values):
            choices = meetings
        criterion = pair.key.metric.partition(":")[2]
        unseen = self.without_text
        if criterion in self.replaced:
            unseen = np.union1d(unseen, self.replaced[criterion])
        if rows is not None:
            unseen = np.intersect1d(unseen, rows)
        at_worst = tested(choices.with_worst(a, b, unseen, 0)).gap.test
        remark = Note("must_survive", topics=plural(len(unseen), "topic")) if len(unseen) else None
        return replace(pair, versus=tested(choices), at_worst=at_worst).remarked(remark)
