"""Vector sets seen through a sample of articles: maps, neighbours and confused categories."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from evalstore.jobs.runner import Runner
from evalstore.store import catalog
from evalstore.store.reader import Reader
from evalstore.vectors.matrix import is_zero
from evalstore.vectors.neighbors import nearest
from evalstore.vectors.projection import FEWEST_POINTS, project
from evalstore.web.report import queries
from evalstore.web.report.queries import Queried

_POINTS = 800
_QUERIES = 3
_NEIGHBORS = 5
_CATEGORIES = 15
# Paul Tol's muted colours, which colour-blind readers can tell apart, and three more.
_COLORS = (
    *("#332288", "#cc6677", "#117733", "#ee7733", "#88ccee", "#882255"),
    *("#44aa99", "#999933", "#aa4499", "#0077bb", "#ddcc77", "#111111"),
)
_OTHERS = "#aaaaaa"
_TITLE = 90


class Heading(NamedTuple):
    id: str
    title: str
    category: str | None


class Point(NamedTuple):
    x: int
    y: int
    place: int
    """In the sample."""


@dataclass(frozen=True)
class Views:
    evaluated: int
    sample: list[Heading]
    colors: dict[str, str]
    """Of the largest categories, which are numbered in this order."""
    maps: dict[str, list[Point]]
    neighbors: list[tuple[Heading, dict[str, list[tuple[Heading, float]]]]]
    confusion: dict[str, Queried]

    def color(self, point: Point) -> str:
        return self.colors.get(self.sample[point.place].category or "", _OTHERS)

    def centres(self, name: str) -> Iterator[tuple[int, Point]]:
        """Each category's number, and its article that has the nearest others of its kind."""
        for number, category in enumerate(self.colors, 1):
            if own := [p for p in self.maps[name] if self.sample[p.place].category == category]:
                places = np.array(own)[:, :2]
                distances = np.linalg.norm(places[:, None] - places, axis=2)
                yield number, own[int(np.median(distances, axis=1).argmin())]


def read(runner: Runner, dataset: str, names: list[str], share: float) -> Views | None:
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
        by_id = catalog.headings(session, ids.take(rows).to_pylist(), _TITLE + 1)
    headings = {}
    for row, id_ in zip(rows, ids.take(rows).to_pylist(), strict=True):
        title, category = by_id.get(id_, ("", None))
        cut = (title or "")[:_TITLE] + "…" * (len(title or "") > _TITLE)
        headings[row] = Heading(id_, cut, category)
    sizes = Counter(filter(None, (headings[row].category for row in drawn)))
    largest = sorted(category for category, _ in sizes.most_common(len(_COLORS)))

    def near(index: int, name: str) -> list[tuple[Heading, float]]:
        found, cosines = (part[index] for part in lists[name])
        return [(headings[r], float(c)) for r, c in zip(found, cosines, strict=True) if r >= 0]

    return Views(
        len(ids),
        [headings[row] for row in drawn],
        dict(zip(largest, _COLORS, strict=False)),
        _maps(runner, dataset, samples) if largest else {},
        [(headings[q], {name: near(i, name) for name in names}) for i, q in enumerate(asked)],
        {name: found for name, found in confusion.items() if found.rows},
    )


def _maps(runner: Runner, dataset: str, samples: dict[str, np.ndarray]) -> dict[str, list[Point]]:
    kept = {name: np.flatnonzero(~is_zero(vectors)) for name, vectors in samples.items()}
    kept = {name: rows for name, rows in kept.items() if len(rows) >= FEWEST_POINTS}
    calls, maps = ((name, partial(project, samples[name][rows])) for name, rows in kept.items()), {}
    with runner.progress.bar(f"{dataset}: drawing maps", len(kept)) as advance:
        for name, done in runner.workers.completed(calls):
            places = (done.result() * 1000).round().astype(int)
            maps[name] = list(map(Point._make, np.column_stack([places, kept[name]]).tolist()))
            advance(1)
    return {name: maps[name] for name in kept}
