"""Scorers beside the ratings that they are judged by."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.verdicts.rankings import Ranking
from evalstore.web.report import queries
from evalstore.web.report.queries import Queried

_POINTS = 400
_CRITERIA = 8
_DISAGREEMENTS = 3
_SOURCES = """
    select topic, left(arg_min(concat_ws(chr(10), title, left(body, 6000)), id), 6000) from articles
    where dataset = :dataset and topic in (select unnest(:topics)) group by topic
"""


@dataclass(frozen=True)
class Criterion:
    name: str
    scorer: str
    samples: dict[str, Queried]
    """Summaries under that scorer, and under the baseline."""
    rates: dict[str, dict[str, Any]]
    disagreements: Queried
    sources: dict[str, str]


def read(
    session: Session, headlines: Sequence[Ranking], named: dict[str, str], share: float
) -> list[Criterion]:
    """`named` are the scorers that the first screen names, by criterion."""
    found = [r for r in headlines if r.key.metric == "spearman" and r.ranked][:_CRITERIA]
    return [_criterion(session, ranking, named, int(_POINTS * share)) for ranking in found]


def _criterion(session: Session, ranking: Ranking, named: dict[str, str], points: int) -> Criterion:
    name = ranking.key.criterion
    # A judge is shown wherever it ranks, since only it can say why it disagrees.
    judges = session.counts(tables.graders, "scorer", criterion=name)
    scorer = min(
        ranking.ranked,
        key=lambda each: (each not in judges, each == "length", each != named.get(name)),
    )
    samples = {
        each: queries.query(session, "agreement", criterion=name, scorer=each, limit=points)
        for each in (scorer, "length")
        if each in ranking.ranked
    }
    rates = queries.query(session, "rates", criterion=name, scorer=scorer).rows
    picked = {"criterion": name, "scorer": scorer, "level": ranking.key.level}
    worst = queries.query(session, "disagreements", limit=_DISAGREEMENTS, **picked)
    sources = dict(session.rows(_SOURCES, topics=["", *(row["topic"] for row in worst.rows)]))
    return Criterion(name, scorer, samples, {row["measure"]: row for row in rates}, worst, sources)
