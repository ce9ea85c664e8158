"""Where a recommender puts the article that a reader opened next, among those of the moment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evalstore.vectors.matrix import Floats, Integers, Matrix, blocks, is_zero
from evalstore.vectors.metrics.retrieval import DEPTH, TOP, Found, tally
from evalstore.vectors.similarity import of_all, of_pairs

_STEPS_AT_ONCE, _HOURS_AT_ONCE, _ARTICLES_AT_ONCE = 512, 12, 4096
# Scores in float32 that are this close are a tie.
_TIE = 2e-6


class Steps(NamedTuple):
    """Two clicks in a row by one user, in order of hour. Articles are row numbers."""

    users: Integers
    hours: Integers
    firsts: Integers
    seconds: Integers


class Traffic(NamedTuple):
    """How often each article was clicked in each hour, in order of hour."""

    hours: Integers
    articles: Integers
    counts: Integers


class Moment(NamedTuple):
    """The steps of one hour whose second article is a candidate."""

    steps: Integers
    queries: Integers
    """Each step's first article."""
    answers: Integers
    """The place of its second among the candidates."""
    candidates: Integers
    counts: Integers
    """How often each candidate was clicked in the window."""


Places = tuple[Integers, Integers]
"""For each step: how many candidates come before its answer, and how many tie with that."""
Placer = Callable[[list[Moment]], list[Places]]


@dataclass(frozen=True)
class Log:
    steps: Steps
    traffic: Traffic
    articles: int
    window: int
    """In hours. The candidates are the articles that were clicked so long before a step's hour."""

    def _moments(self) -> Iterator[Moment]:
        steps, traffic = self.steps, self.traffic
        counts = np.zeros(self.articles, np.int64)
        oldest = newest = 0
        starts = np.flatnonzero(np.diff(steps.hours, prepend=steps.hours[:1] - 1))
        for start, stop in pairwise([*starts, len(steps.hours)]):
            hour = steps.hours[start]
            first, last = np.searchsorted(traffic.hours, [hour - self.window, hour])
            np.add.at(counts, traffic.articles[newest:last], traffic.counts[newest:last])
            np.subtract.at(counts, traffic.articles[oldest:first], traffic.counts[oldest:first])
            oldest, newest = first, last
            answerable = start + np.flatnonzero(counts[steps.seconds[start:stop]])
            for part in blocks(len(answerable), _STEPS_AT_ONCE):
                some = answerable[part]
                candidates = np.flatnonzero(counts)
                answers = np.searchsorted(candidates, steps.seconds[some])
                yield Moment(some, steps.firsts[some], answers, candidates, counts[candidates])

    def _stretches(self) -> Iterator[list[Moment]]:
        """A few moments in a row, which have nearly the same candidates."""
        stretch: list[Moment] = []
        for moment in self._moments():
            stretch.append(moment)
            steps = sum(len(moment.steps) for moment in stretch)
            if len(stretch) == _HOURS_AT_ONCE or steps >= _STEPS_AT_ONCE:
                yield stretch
                stretch = []
        if stretch:
            yield stretch

    def found(self, place: Placer) -> tuple[Integers, Found]:
        """The user of each step that has an answer, and where that answer is put. Counting may
        stop at `TOP` above."""
        parts = [
            (moment.steps, *places)
            for moments in self._stretches()
            for moment, places in zip(moments, place(moments), strict=True)
        ]
        steps, above, tied = np.hstack(parts) if parts else np.zeros((3, 0), np.int64)
        ones = np.ones(len(steps))
        listed = np.full(len(steps), DEPTH)
        return self.steps.users[steps], Found(np.arange(len(steps)), ones, above, tied, listed)


def _by_value(values: Floats | Integers, moment: Moment) -> Places:
    """Candidates are ranked by one value each, whatever the query, which is left out."""
    targets = values[moment.answers]
    in_order = np.sort(values)
    below_or_tied = np.searchsorted(in_order, targets, "right")
    above = len(values) - below_or_tied
    tied = below_or_tied - np.searchsorted(in_order, targets, "left")
    own = np.searchsorted(moment.candidates, moment.queries).clip(max=len(values) - 1)
    is_candidate = moment.candidates[own] == moment.queries
    above -= is_candidate & (values[own] > targets)
    tied -= is_candidate & (values[own] == targets)
    return above, tied


def by_popularity(moments: list[Moment]) -> list[Places]:
    return [_by_value(moment.counts, moment) for moment in moments]


def by_date(days: Floats, moments: list[Moment]) -> list[Places]:
    return [_by_value(days[moment.candidates], moment) for moment in moments]


def by_chance(moments: list[Moment]) -> list[Places]:
    return [_by_value(np.zeros(len(moment.candidates)), moment) for moment in moments]


def by_nearness(vectors: Matrix, similarity: str, moments: list[Moment]) -> list[Places]:
    """A zero vector finds nothing, and is never found."""
    is_candidate = np.zeros((len(moments), vectors.shape[0]), bool)
    for row, moment in enumerate(moments):
        is_candidate[row, moment.candidates] = True
    sizes = [len(moment.steps) for moment in moments]
    hours = np.repeat(np.arange(len(moments)), sizes)
    queries = np.concatenate([moment.queries for moment in moments])
    asked = vectors[queries]
    answers = vectors[np.concatenate([m.candidates[m.answers] for m in moments])]
    targets = of_pairs(similarity, asked, answers)
    tie = _TIE * np.abs(targets).max(initial=1)

    above = np.where(is_zero(asked) | is_zero(answers), DEPTH, 0)
    tied = np.zeros_like(above)
    every = np.flatnonzero(is_candidate.any(axis=0))
    for block in blocks(len(every), _ARTICLES_AT_ONCE):
        live = np.flatnonzero(above < TOP)
        if not len(live):
            break
        rows = every[block]
        articles = vectors[rows]
        scores = of_all(similarity, asked[live], articles)
        is_out = ~is_candidate[:, rows] | is_zero(articles)
        scores[is_out[hours[live]] | (queries[live, None] == rows)] = -np.inf
        more_above, more_tied = tally(scores, np.arange(len(live)), targets[live], tie)
        above[live] += more_above
        tied[live] += more_tied
    ends = np.cumsum(sizes)[:-1]
    return list(zip(np.split(above, ends), np.split(tied.clip(1), ends), strict=True))
