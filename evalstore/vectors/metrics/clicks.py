"""Where a recommender puts the article that a reader opened next, among those of the moment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from evalstore.vectors.matrix import Floats, Integers, Matrix
from evalstore.vectors.metrics.retrieval import DEPTH, Found, Judgments, by_vectors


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


Placer = Callable[[Moment], tuple[Integers, Integers]]
"""For each step: how many candidates come before its answer, and how many tie with that."""


@dataclass(frozen=True)
class Log:
    steps: Steps
    traffic: Traffic
    articles: int
    window: int
    """In hours. The candidates are the articles that were clicked so long before a step's hour."""

    def moments(self) -> Iterator[Moment]:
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
            if len(answerable):
                candidates = np.flatnonzero(counts)
                answers = np.searchsorted(candidates, steps.seconds[answerable])
                yield Moment(
                    answerable, steps.firsts[answerable], answers, candidates, counts[candidates]
                )

    def found(self, place: Placer) -> tuple[Integers, Found]:
        """The user of each step that has an answer, and where that answer is put."""
        parts = [(moment.steps, *place(moment)) for moment in self.moments()]
        steps, above, tied = np.hstack(parts) if parts else np.zeros((3, 0), np.int64)
        ones = np.ones(len(steps))
        listed = np.full(len(steps), DEPTH)
        return self.steps.users[steps], Found(np.arange(len(steps)), ones, above, tied, listed)


def by_value(values: Floats | Integers, moment: Moment) -> tuple[Integers, Integers]:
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


def by_popularity(moment: Moment) -> tuple[Integers, Integers]:
    return by_value(moment.counts, moment)


def by_date(days: Floats, moment: Moment) -> tuple[Integers, Integers]:
    return by_value(days[moment.candidates], moment)


def by_chance(moment: Moment) -> tuple[Integers, Integers]:
    return by_value(np.zeros(len(moment.candidates)), moment)


def by_nearness(vectors: Matrix, similarity: str, moment: Moment) -> tuple[Integers, Integers]:
    count = len(moment.steps)
    copies = moment.queries, moment.candidates
    judged = Judgments(
        np.arange(count), moment.answers, np.ones(count), len(moment.candidates), copies
    )
    candidates = _Rows(vectors, moment.candidates)
    found = by_vectors(judged, vectors[moment.queries], candidates, similarity=similarity)
    return found.above, found.tied


@dataclass(frozen=True)
class _Rows:
    """Some rows of a matrix, which are read only when asked for."""

    matrix: Matrix
    rows: Integers

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), self.matrix.shape[1]

    def __getitem__(self, rows: slice | Integers, /) -> Floats:
        return self.matrix[self.rows[rows]]
