"""The board of raters: how well the people agree with each other."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.boards.board import Board
from evalstore.boards.evidence import Evidence, Rows
from evalstore.boards.requests import Request
from evalstore.jobs.runner import Runner
from evalstore.notes import Note
from evalstore.stats.agreement import LEVELS
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.raters import krippendorff_alpha, rater_agreement
from evalstore.store import tables
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.summaries.grid import Grid, of_criterion

_RATED_TWICE = """
    select distinct criterion from distinct_judgments where dataset = :dataset
    group by criterion, topic, system having count(*) > 1 order by 1
"""
_PAIRS_RATED_TWICE = """
    select dense_rank() over (order by least(a, b), greatest(a, b)) as unit, value
    from similarities where dataset = :dataset
    qualify count(*) over (partition by least(a, b), greatest(a, b)) > 1 order by all
"""
# No criterion has a space in its name.
_OF_PAIRS = "article similarity"
_IS_ORDINAL = {"krippendorff_alpha": False, "krippendorff_alpha_ordinal": True}
_CORRELATIONS = ("pearson", "spearman", "kendall")


class RaterBoard(Board):
    name = "raters"
    method = "rater_agreement"
    is_joint = True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.size = session.count(tables.judgments)
        self._criteria = session.column(_RATED_TWICE) if self.size else []
        if session.first(tables.similarities) and session.value(_PAIRS_RATED_TWICE):
            self._criteria.append(_OF_PAIRS)

    def places(self, session: Session, request: Request) -> list[Key]:
        keys = []
        for criterion in self._criteria:
            keys += [Key(self.name, alpha, "raters", criterion) for alpha in _IS_ORDINAL]
            if criterion != _OF_PAIRS:
                cells = product(_CORRELATIONS, LEVELS)
                keys += [Key(self.name, measure, "raters", criterion, at) for measure, at in cells]
        return keys

    def can_have(self, session: Session) -> Callable[[Key], bool]:
        return lambda key: key.criterion in self._criteria

    def task(self, key: Key) -> str:
        return f"raters of {key.criterion}"

    def gather(self, runner: Runner, tasks: list[list[Key]], folder: Path) -> Iterator[Evidence]:
        with runner.reading(self.dataset) as session:
            of_summaries = Reader(session)
            of_summaries.depend("statistics")
            judgments = of_summaries.judgments()
            of_pairs = Reader(session)
            of_pairs.depend("statistics", "similarities")
            pairs = session.table(_PAIRS_RATED_TWICE)
        for keys in tasks:
            criterion = keys[0].criterion
            if criterion == _OF_PAIRS:
                ids = pa.array([], pa.string())
                yield _PairRatings(inputs=of_pairs.inputs, ids=ids, ratings=pairs)
            else:
                ratings = of_criterion(judgments, criterion)
                ids = Grid.of(ratings).topics
                yield _SummaryRatings(inputs=of_summaries.inputs, ids=ids, ratings=ratings)


@dataclass(kw_only=True)
class _PairRatings(Evidence):
    ratings: pa.Table

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        units = np.asarray(self.ratings["unit"])
        values = np.asarray(self.ratings["value"], float)
        return {key: _alpha(key, units, values) for key in keys}


@dataclass(kw_only=True)
class _SummaryRatings(Evidence):
    ratings: pa.Table

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        systems, topics = Grid.of(self.ratings).places(self.ratings)
        units = systems * len(self.ids) + topics
        raters = _rater_numbers(self.ratings["rater"].to_pylist(), units)
        values = np.asarray(self.ratings["value"], float)
        estimates = {}
        for key in keys:
            if key.metric in _IS_ORDINAL and len(np.unique(values)) <= 2:
                # With two values, every level of measurement gives the same.
                nominal = _alpha(key, units, values).noted(Note("nominal"))
                estimates[key] = INAPPLICABLE if _IS_ORDINAL[key.metric] else nominal
            elif key.metric in _IS_ORDINAL:
                estimates[key] = _alpha(key, units, values)
            else:
                estimates[key] = rater_agreement(
                    systems, topics, raters, values, level=key.level, measure=key.metric
                )
        return estimates


def _alpha(key: Key, units: np.ndarray, values: np.ndarray) -> Estimate:
    return krippendorff_alpha(units, values, ordinal=_IS_ORDINAL[key.metric])


def _rater_numbers(names: list[str | None], units: np.ndarray) -> np.ndarray:
    """A number for the rater of each rating. The anonymous ratings of a summary get different ones.

    They arrive sorted by value, so they are dealt out in a seeded order: otherwise one "rater"
    would always be the harshest, and would agree with the rest too well.
    """
    numbers: dict[object, int] = {}
    anonymous_so_far = Counter[int]()
    raters = np.zeros(len(names), np.int64)
    for row in np.random.default_rng(0).permutation(len(names)):
        if names[row] is None:
            anonymous_so_far[units[row]] += 1
        rater = names[row] or anonymous_so_far[units[row]]
        raters[row] = numbers.setdefault(rater, len(numbers))
    return raters
