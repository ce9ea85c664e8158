"""Vector sets seen through a sample of articles: maps, neighbours and confused categories."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.vectors.matrix import is_zero
from evalstore.vectors.neighbors import nearest
from evalstore.vectors.projection import FEWEST_POINTS, project
from evalstore.web.report import queries
from evalstore.web.report.queries import Queried
from evalstore.web.report.rankings import Ranking

_POINTS = 800
_SETS = 24
_QUERIES = 8
_NEIGHBORS = 5
_CATEGORIES = 15
# Okabe and Ito's colours, which colour-blind readers can tell apart, less the pale yellow.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#222222")
_SHAPES = {"circle": "●", "triangle-up": "▲", "square": "■", "diamond": "◆"}
Heading = tuple[str, str | None]
"""An article's title and category."""


@dataclass(frozen=True)
class Views:
    evaluated: int
    sample: dict[str, Any]
    """The `titles` of the articles on the maps, their `groups`, and each group's `legend`."""
    maps: dict[str, list[list[int]]]
    """For each vector set: x, y and place in the sample of each article with a nonzero vector."""
    neighbors: list[tuple[Heading, dict[str, list[tuple[Heading, float]]]]]
    confusion: dict[str, Queried]


def read(runner: Runner, dataset: str, ranking: Ranking, share: float) -> Views | None:
    names = [row["entrant"] for row in ranking.ranked[:_SETS] if row["entrant"] != catalog.BM25]
    with runner.reading(dataset) as session:
        articles = Reader(session).evaluation_articles(with_category=False)
    if not names or not len(articles):
        return None
    ids, copies = articles["id"].combine_chunks(), np.asarray(articles["copy_key"])
    drawn = np.random.default_rng(0).permutation(len(ids))[: max(_QUERIES, int(_POINTS * share))]
    asked, samples, lists, confusion = drawn[:_QUERIES], {}, {}, {}
    with runner.temporary() as folder:
        for name in names:
            with runner.reading(dataset) as session:
                vectors, _ = Reader(session).vectors(name, ids, folder / "vectors")
                confusion[name] = queries.query(
                    session, "confusion", vector_set=name, limit=_CATEGORIES
                )
            samples[name] = vectors[drawn]
            lists[name] = nearest(
                vectors[asked], vectors, _NEIGHBORS, query_copies=copies[asked], copies=copies
            )
    rows = sorted({*drawn, *(r for found, _ in lists.values() for r in found.flat if r >= 0)})
    with runner.reading(dataset) as session:
        by_id = catalog.headings(session, ids.take(rows).to_pylist(), 90)
    by_id = {id_: (title[:90], kind and kind[:60]) for id_, (title, kind) in by_id.items()}
    headings = {row: by_id.get(ids[int(row)].as_py(), ("(removed)", None)) for row in rows}

    def near(index: int, name: str) -> list[tuple[Heading, float]]:
        found, cosines = (part[index] for part in lists[name])
        return [(headings[r], float(c)) for r, c in zip(found, cosines, strict=True) if r >= 0]

    return Views(
        len(ids),
        _sample([headings[row] for row in drawn]),
        _maps(runner, dataset, samples),
        [(headings[q], {name: near(i, name) for name in names}) for i, q in enumerate(asked)],
        {name: found for name, found in confusion.items() if found.rows},
    )


def _sample(headings: list[Heading]) -> dict[str, Any]:
    """Shapes repeat on another cycle than colours, so that no two groups share both."""
    sizes = Counter(category for _, category in headings if category is not None)
    named = sorted(category for category, _ in sizes.most_common(_CATEGORIES))
    shapes = list(_SHAPES)
    legend = [
        {"name": name, "color": _COLORS[n % len(_COLORS)], "shape": shapes[n % len(shapes)]}
        for n, name in enumerate(named)
    ]
    groups = [named.index(c) if c in named else len(named) for _, c in headings]
    if len(named) in groups:
        legend.append(
            {"name": "others" if named else "articles", "color": "#999", "shape": "circle"}
        )
    return {
        "titles": [title for title, _ in headings],
        "groups": groups,
        "legend": [entry | {"symbol": _SHAPES[entry["shape"]]} for entry in legend],
    }


def _maps(
    runner: Runner, dataset: str, samples: dict[str, np.ndarray]
) -> dict[str, list[list[int]]]:
    kept = {name: np.flatnonzero(~is_zero(vectors)) for name, vectors in samples.items()}
    kept = {name: rows for name, rows in kept.items() if len(rows) >= FEWEST_POINTS}
    calls, maps = ((name, partial(project, samples[name][rows])) for name, rows in kept.items()), {}
    with runner.progress.bar(f"{dataset}: drawing maps", len(kept)) as advance:
        for name, done in runner.workers.completed(calls):
            places = (done.result() * 1000).round().astype(int)
            maps[name] = np.column_stack([places, kept[name]]).tolist()
            advance(1)
    return {name: maps[name] for name in kept}
