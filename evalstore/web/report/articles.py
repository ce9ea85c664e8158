"""Vector sets seen through a random sample of articles: on maps, and by their neighbours."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from evalstore.jobs.runner import Runner
from evalstore.store.reader import Reader
from evalstore.vectors.matrix import is_zero
from evalstore.vectors.projection import FEWEST_POINTS, project
from evalstore.web.report import charts, neighbors
from evalstore.web.report.charts import Place
from evalstore.web.report.neighbors import Heading, Neighborhood

_POINTS = 800
_EXAMPLES = 3
_NEIGHBORS = 5
# Paul Tol's muted colours, which colour-blind readers can tell apart, and three more.
_COLORS = (
    *("#332288", "#cc6677", "#117733", "#ee7733", "#88ccee", "#882255"),
    *("#44aa99", "#999933", "#aa4499", "#0077bb", "#ddcc77", "#111111"),
)
_OTHERS = "#aaaaaa"


class Point(NamedTuple):
    """An article's position on a map that is 1,000 units wide and high."""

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
    neighborhoods: list[Neighborhood]

    @property
    def category_count(self) -> int:
        return len({article.category for article in self.sample} - {None})

    def color(self, point: Point) -> str:
        return self.colors.get(self.sample[point.place].category or "", _OTHERS)

    def numbers(self, name: str) -> dict[int, Place]:
        """Where each category's number stands: near the article that is most among its kind."""
        centres = {}
        for number, category in enumerate(self.colors, 1):
            if own := [p for p in self.maps[name] if self.sample[p.place].category == category]:
                places = np.array(own)[:, :2]
                distances = np.linalg.norm(places[:, None] - places, axis=2)
                x, y = places[np.median(distances, axis=1).argmin()]
                centres[number] = float(x) / 10, float(y) / 10
        return dict(zip(centres, charts.label_places(list(centres.values())), strict=True))


def read(runner: Runner, dataset: str, names: list[str], share: float) -> Views | None:
    """Maps of all those sets, and the neighbours under the first two."""
    with runner.reading(dataset) as session:
        ids = Reader(session).evaluation_articles(with_category=False)["id"].combine_chunks()
        if not names or not len(ids):
            return None
        size = max(_EXAMPLES, int(_POINTS * share))
        drawn = ids.take(np.random.default_rng(0).permutation(len(ids))[:size])
        by_id = neighbors.headings(session, drawn.to_pylist())
    sample = [by_id[id_] for id_ in drawn.to_pylist()]
    sizes = Counter(article.category for article in sample if article.category)
    largest = sorted(category for category, _ in sizes.most_common(len(_COLORS)))

    vectors = {}
    with runner.temporary() as folder, runner.reading(dataset) as session:
        for name in names if largest else ():
            matrix, _ = Reader(session).vectors(name, drawn, folder / "vectors")
            vectors[name] = matrix[np.arange(len(drawn))]
    examples = [article.id for article in sample[:_EXAMPLES]]
    return Views(
        evaluated=len(ids),
        sample=sample,
        colors=dict(zip(largest, _COLORS, strict=False)),
        maps=_maps(runner, dataset, vectors),
        neighborhoods=neighbors.read(runner, dataset, names[:2], examples, _NEIGHBORS),
    )


def _maps(runner: Runner, dataset: str, samples: dict[str, np.ndarray]) -> dict[str, list[Point]]:
    kept = {name: np.flatnonzero(~is_zero(vectors)) for name, vectors in samples.items()}
    kept = {name: rows for name, rows in kept.items() if len(rows) >= FEWEST_POINTS}
    calls = ((name, partial(project, samples[name][rows])) for name, rows in kept.items())
    maps = {}
    with runner.progress.bar(f"{dataset}: drawing maps", len(kept)) as advance:
        for name, done in runner.workers.completed(calls):
            places = (done.result() * 1000).round().astype(int)
            maps[name] = list(map(Point._make, np.column_stack([places, kept[name]]).tolist()))
            advance(1)
    return {name: maps[name] for name in kept}
