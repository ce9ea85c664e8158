"""Single items, with what each of two entrants made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from evalstore.boards.vectors import side_by_side
from evalstore.boards.vectors.side_by_side import Result
from evalstore.jobs.runner import Runner
from evalstore.store import versions
from evalstore.store.digests import text_digest
from evalstore.store.results import Key
from evalstore.store.session import Session
from evalstore.web.report import differences, excerpts, neighbors
from evalstore.web.report.differences import Stretch
from evalstore.web.report.neighbors import Heading, Neighbor

_SUMMARY = 2000
_REASON = 1000
_ABOUT = 300
_TITLE = 100
_BY_NEIGHBORS = ("neighbor_precision", "human_ndcg")
"""The metrics whose items are evaluation articles, judged by their nearest others."""
_RATINGS = """
    select topic, text_digest, criterion, list(value order by value) from counted_judgments
    where dataset = :dataset and topic in (select unnest(:topics))
        and list_contains(:series, system)
    group by topic, text_digest, criterion, system order by all
"""
# A built-in scorer's remarks are shown only where it is the ranking.
_JUDGES = """
    select scorer from scorers
    where dataset = :dataset and (scorer = :ranking or kind in ('graded', 'imported'))
"""
_OPINIONS = """
    select distinct topic, text_digest, scorer, explanation,
        case when lower_is_better and not cells.is_cost then -value else value end
    from {scores} as cells join scorers using (dataset, scorer)
    where dataset = :dataset and topic in (select unnest(:topics)) and explanation is not null
    order by all
"""


class Opinion(NamedTuple):
    """What a judge said of a summary."""

    scorer: str
    value: float | None
    reason: str


@dataclass
class Side:
    """One entrant's part in a case. It has a summary, or results, or neighbours."""

    name: str
    value: float | None
    summary: list[Stretch] | None = None
    ratings: dict[str, list[float]] = field(default_factory=dict)
    opinions: dict[str, Opinion] = field(default_factory=dict)
    results: list[Result] | None = None
    neighbors: list[Neighbor] | None = None


@dataclass
class Case:
    item: str
    about: str
    """The query, or the title of the article."""
    sides: tuple[Side, Side]
    source: str | None = None
    article: Heading | None = None


def read(runner: Runner, dataset: str, key: Key, rival: str, items: pa.Table) -> list[Case]:
    """A case for each row of `compare --items`."""
    rows = items.to_pylist()
    cases = []
    for row in rows:
        sides = Side(key.entrant, row["a"]), Side(rival, row["b"])
        cases.append(Case(row["item"], excerpts.cut(row["about"] or "", _ABOUT), sides))
    if cases and key.board == "systems":
        with runner.reading(dataset) as session:
            _add_summaries(session, key, cases, rows)
    elif cases and key.metric.startswith("search_"):
        _add_results(runner, dataset, cases)
    elif cases and key.metric in _BY_NEIGHBORS:
        _add_neighbors(runner, dataset, cases)
    return cases


def _add_summaries(session: Session, key: Key, cases: Sequence[Case], rows: Sequence[Any]) -> None:
    sources = excerpts.sources(session, (case.item for case in cases))
    sides_by_text: list[dict[tuple[str, str], Side]] = [{}, {}]
    for case, row in zip(cases, rows, strict=True):
        case.source = sources.get(case.item)
        texts = row["a_text"], row["b_text"]
        marked = differences.marked(*(excerpts.cut(text or "", _SUMMARY) for text in texts))
        for side, text, stretches, by_text in zip(
            case.sides, texts, marked, sides_by_text, strict=True
        ):
            if text is not None:
                side.summary = stretches
                by_text[case.item, text_digest(text)] = side
    for side, by_text in zip(cases[0].sides, sides_by_text, strict=True):
        _add_views(session, key, side.name, by_text)


def _add_views(session: Session, key: Key, name: str, sides: dict[tuple[str, str], Side]) -> None:
    """Give a system's summaries, by topic and digest, their ratings and their judges' reasons."""
    series = versions.series_of(session, [name])
    picked = {"topics": [topic for topic, _ in sides] + [""], "series": series}
    for topic, digest, criterion, values in session.rows(_RATINGS, **picked):
        if side := sides.get((topic, digest)):
            side.ratings[criterion] = values
    judges = session.column(_JUDGES, ranking=key.metric)
    if not judges:
        return
    query = _OPINIONS.format(scores=versions.some_score_states(session, series))
    for topic, digest, scorer, reason, value in session.rows(query, scorers=judges, **picked):
        if side := sides.get((topic, digest)):
            side.opinions[scorer] = Opinion(scorer, value, excerpts.cut(reason, _REASON))


def _add_results(runner: Runner, dataset: str, cases: Sequence[Case]) -> None:
    queries = pa.array([case.item for case in cases], pa.string())
    names = [side.name for side in cases[0].sides]
    found = side_by_side.results(runner, dataset, names, queries, _TITLE + 1)
    for place, case in enumerate(cases):
        for side in case.sides:
            if side.name in found:
                results = found[side.name][place]
                side.results = [r._replace(title=excerpts.cut(r.title, _TITLE)) for r in results]


def _add_neighbors(runner: Runner, dataset: str, cases: Sequence[Case]) -> None:
    names = [side.name for side in cases[0].sides]
    found = neighbors.read(runner, dataset, names, [case.item for case in cases], count=10)
    for case, (article, lists) in zip(cases, found, strict=True):
        case.article = article
        for side in case.sides:
            side.neighbors = lists[side.name]
