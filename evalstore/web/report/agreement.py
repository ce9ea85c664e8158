"""A scorer beside the ratings that it is judged by, and the summaries on which the two part."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.makers.scorers.catalogue import BASELINE
from evalstore.stats.levels import midranks
from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.web.report import excerpts, queries
from evalstore.web.report.rankings import Titled

_POINTS = 400
_DISAGREEMENTS = 4
_TEXT = 1000
# A summary must stand this much higher among all by one of the two than by the other.
_LEAST_GAP = 0.25
# The view `disagreements` has the same values, but also places every summary within its topic.
_RATED = """
    with rated as (
        select topic, system, round(avg(value), 10) as human from distinct_judgments
        where dataset = :dataset and criterion = :criterion group by all
    )
    select scorer, topic, system, human, round(value, 10) as score
    from rated join score_states using (topic, system)
    where dataset = :dataset and scorer in (:scorer, :baseline) and value is not null
    order by md5(topic || system)
"""
_TEXTS = """
    select topic, system, entrant, text, explanation
    from outputs join score_states using (dataset, topic, system)
    where dataset = :dataset and scorer = :scorer and topic in (select unnest(:topics))
"""


class Dot(NamedTuple):
    score: float
    human: float
    summaries: int
    """How many have these very values."""


class Sample(NamedTuple):
    dots: list[Dot]
    sql: str


class Disagreement(NamedTuple):
    topic: str
    system: str
    human: float
    score: float
    is_overrated: bool
    human_place: float
    """The share of the other summaries that people put below it."""
    scorer_place: float
    text: str | None
    explanation: str | None
    source: str | None


@dataclass(frozen=True)
class Agreement:
    criterion: str
    scorer: str
    is_pass_fail: bool
    lower_is_better: bool
    samples: dict[str, Sample]
    """Summaries under that scorer, and under the baseline."""
    disagreements: list[Disagreement]


def read(session: Session, ranking: Titled, advised: str | None, share: float) -> Agreement:
    """Read how one scorer agrees with people.

    An LLM judge is chosen whatever its rank, since it gives reasons for its scores. With no judge,
    the `advised` scorer is chosen, or else the leader.
    """
    criterion = ranking.key.criterion
    judges = session.counts(tables.graders, "scorer", criterion=criterion)
    scorer = min(
        ranking.ranked, key=lambda name: (name not in judges, name == BASELINE, name != advised)
    )
    rated = session.table(_RATED, criterion=criterion, scorer=scorer, baseline=BASELINE)
    samples = {}
    for name in dict.fromkeys([scorer, BASELINE]):
        rows = _under(rated, name)[: int(_POINTS * share)]
        values = Counter(zip(rows["score"].to_pylist(), rows["human"].to_pylist(), strict=True))
        sql = queries.text("agreement", dataset=session.dataset, criterion=criterion, scorer=name)
        if values:
            samples[name] = Sample([Dot(*pair, count) for pair, count in values.items()], sql)
    ((is_pass_fail, is_fault),) = session.find(
        "criteria", "pass_fail", "lower_is_better", criterion=criterion
    )
    worst = _disagreements(session, scorer, _under(rated, scorer), is_pass_fail, is_fault)
    return Agreement(criterion, scorer, is_pass_fail, is_fault, samples, worst)


def _under(rated: pa.Table, scorer: str) -> pa.Table:
    return rated.filter(pc.field("scorer") == scorer)


def _disagreements(
    session: Session, scorer: str, rated: pa.Table, is_pass_fail: bool, is_fault: bool
) -> list[Disagreement]:
    """The most overrated and the most underrated summaries by turns, each of another topic."""
    scores = rated["score"].to_numpy()
    merits = -rated["human"].to_numpy() if is_fault else rated["human"].to_numpy()
    excesses = _beyond_the_other_side(scores, merits) if is_pass_fail else _gaps(scores, merits)
    overrated, underrated = (
        [row for row in np.argsort(-excess, kind="stable")[:100] if excess[row] >= 0]
        for excess in excesses
    )
    rows_by_topic: dict[str, int] = {}
    for row in chain.from_iterable(zip_longest(overrated, underrated)):
        if row is not None and len(rows_by_topic) < _DISAGREEMENTS:
            rows_by_topic.setdefault(rated["topic"][row].as_py(), row)

    sources = excerpts.sources(session, rows_by_topic)
    summaries = session.rows(_TEXTS, scorer=scorer, topics=[*rows_by_topic, ""])
    texts = {summary[:2]: summary[2:] for summary in summaries}
    human_places, scorer_places = _places(merits), _places(scores)
    found = []
    for topic, row in rows_by_topic.items():
        (values,) = rated.slice(row, 1).to_pylist()
        system, text, reason = texts[topic, values["system"]]
        found.append(
            Disagreement(
                topic=topic,
                system=system,
                human=values["human"],
                score=values["score"],
                is_overrated=row in overrated,
                human_place=float(human_places[row]),
                scorer_place=float(scorer_places[row]),
                text=text and excerpts.cut(text, _TEXT),
                explanation=reason and excerpts.cut(reason, _TEXT),
                source=sources.get(topic),
            )
        )
    return found


def _places(values: np.ndarray) -> np.ndarray:
    """For each value, the share of the others that are lower. Ties count half."""
    return np.asarray((midranks(values) - 1) / max(len(values) - 1, 1))


def _gaps(scores: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each summary is overrated, and underrated, beyond the least gap that is told of.

    One with the best rating or the worst score cannot be overrated, whatever its ties make of its
    places, nor one with the worst rating or the best score underrated.
    """
    gaps = _places(scores) - _places(merits)
    too_high = np.where((merits < merits.max()) & (scores > scores.min()), gaps, 0)
    too_low = np.where((merits > merits.min()) & (scores < scores.max()), -gaps, 0)
    return too_high - _LEAST_GAP, too_low - _LEAST_GAP


def _beyond_the_other_side(scores: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each failure scores above the usual pass, and each pass below the usual failure.

    Any other summary gets less than 0, as does one on which the raters are split.
    """
    failed, passed = merits == merits.min(), merits == merits.max()
    usual_failure, usual_pass = np.median(scores[failed]), np.median(scores[passed])
    too_high = np.where(failed & ~passed, scores - usual_pass, -1)
    too_low = np.where(passed & ~failed & (scores < usual_pass), usual_failure - scores, -1)
    return too_high, too_low
