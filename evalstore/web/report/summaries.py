"""Scorers beside the ratings that they are judged by."""

from dataclasses import dataclass
from typing import Any

from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.web.report import queries
from evalstore.web.report.queries import Queried
from evalstore.web.report.rankings import Ranking

_POINTS = 800
_CRITERIA = 8
_LEADERS = 2
_DISAGREEMENTS = 5


@dataclass(frozen=True)
class Criterion:
    name: str
    scatters: list[dict[str, Any]]
    """One chart for each leading scorer and the baseline."""
    sql: str
    leader: str
    disagreements: Queried


def read(session: Session, headlines: list[Ranking], share: float) -> list[Criterion]:
    found = [r for r in headlines if r.key.metric == "spearman" and r.ranked][:_CRITERIA]
    return [_criterion(session, ranking, int(_POINTS * share)) for ranking in found]


def _criterion(session: Session, ranking: Ranking, points: int) -> Criterion:
    name, ranked = ranking.key.criterion, [row["entrant"] for row in ranking.ranked]
    # A judge comes first wherever it ranks, since only it can say why it disagrees.
    judges = session.counts(tables.graders, "scorer", criterion=name)
    ranked.sort(key=lambda scorer: scorer not in judges)
    scorers = [s for place, s in enumerate(ranked) if place < _LEADERS or s in ranking.baselines]
    samples = [
        queries.query(session, "agreement", criterion=name, scorer=scorer, limit=points)
        for scorer in scorers
    ]
    scatters = [
        {"scorer": scorer, "criterion": name, "points": [_point(row) for row in sample.rows]}
        for scorer, sample in zip(scorers, samples, strict=True)
    ]
    worst = queries.query(
        session, "disagreements", criterion=name, scorer=scorers[0], limit=_DISAGREEMENTS
    )
    return Criterion(name, scatters, samples[0].sql, scorers[0], worst)


def _point(row: dict[str, Any]) -> list[object]:
    return [float(f"{row['score']:.5g}"), round(row["human"], 3), row["system"][:40]]
