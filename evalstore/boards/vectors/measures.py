"""The evidence for metrics that judge vectors by categories, tags or ratings."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.boards.evidence import Evidence, Items, NoEvidence, Pair, Rows
from evalstore.boards.vectors import yardsticks
from evalstore.notes import Note, Notes
from evalstore.registry import Metric
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.store import results
from evalstore.store.entrants import Entrant
from evalstore.store.reader import Reader
from evalstore.store.results import Key
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics import Measurement, estimators
from evalstore.vectors.metrics.estimators import Categories, RatedQueries, Tagged, Yardstick
from evalstore.vectors.metrics.labelled import BlockMap


@dataclass(kw_only=True)
class Measures(Evidence):
    """The vectors of some sets, one file each, and what they are judged by."""

    metrics: list[Metric]
    """They share an estimator."""
    yardstick: Yardstick
    resampling: Mapping[str, Any]
    shapes: dict[str, tuple[int, int]]
    """By vector set, in the order of the files."""
    notes: Notes = ()
    blocks: BlockMap = starmap
    _measured: dict[str, Measurement] = field(default_factory=dict)

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        return {key: self._estimate(key, rows) for key in keys}

    def items(self, key: Key) -> Items | None:
        items = self._measurement(key.entrant).items.get(key.metric)
        return Items(*items) if items else None

    def details(self, keys: list[Key]) -> dict[str, pa.Table]:
        """Each category's value, and which categories are mistaken for which."""
        if not isinstance(self.yardstick, Categories | Tagged):
            return {}
        name = keys[0].entrant
        measured = self._measurement(name)
        categories = self.yardstick.categories.unique()
        metrics = [key.metric for key in keys if key.metric in measured.by_category]
        rows = {}
        if metrics:
            estimates = [estimate for m in metrics for estimate in measured.by_category[m]]
            columns = {
                "vector_set": [name] * len(estimates),
                "metric": [metric for metric in metrics for _ in categories],
                "category": categories.to_pylist() * len(metrics),
            }
            rows["category_results"] = pa.table(columns | results.estimate_columns(estimates))
        if measured.confusion is not None and "neighbor_precision" in metrics:
            category, neighbor_category, shares = measured.confusion
            columns = {
                "vector_set": [name] * len(shares),
                "category": categories.take(category),
                "neighbor_category": categories.take(neighbor_category),
                "share": np.asarray(shares, float),
            }
            rows["neighbor_shares"] = pa.table(columns)
        return rows

    def _estimate(self, key: Key, rows: Rows) -> Estimate:
        measured = self._measurement(key.entrant)
        if rows is None:
            return measured.estimates[key.metric].noted(self.notes)
        if measured.within is None or not len(rows):
            return INAPPLICABLE
        is_member = np.zeros(len(self.ids), bool)
        is_member[rows] = True
        return measured.within(is_member)

    def _measurement(self, name: str) -> Measurement:
        if name not in self._measured:
            first = self.metrics[0]
            estimator = first.estimator or partial(estimators.by_function, first.bound)
            vectors = FileMatrix(self.files[list(self.shapes).index(name)], self.shapes[name])
            names = [metric.name for metric in self.metrics]
            self._measured[name] = estimator(
                names, vectors, self.yardstick, run=self.blocks, **self.resampling
            )
        return self._measured[name]


@dataclass(kw_only=True)
class _OnSharedArticles(Measures):
    first_lacks_some: bool
    """Whether the first set lacks an article that the second has."""

    def versus(self, key: Key, rival: str, rows: Rows) -> Pair | None:
        pair = super().versus(key, rival, rows)
        assert pair
        if self.first_lacks_some:
            pair = pair.blocked(Note("lacks_rivals_articles", name=key.entrant))
        return pair.remarked(Note("on_shared_articles"))


def of_one(
    reader: Reader, metrics: list[Metric], vector_set: Entrant, folder: Path, blocks: BlockMap
) -> Evidence:
    """A set that lacks any of the articles is not measured."""
    yardstick, resampling = _read(reader, metrics)
    path = folder / uuid.uuid4().hex
    vectors, lacking = yardsticks.read_vectors(reader, vector_set.name, yardstick, path)
    common = common_fields(reader, metrics, resampling)
    common["files"] = (path,)
    if lacking:
        return NoEvidence(why=Estimate.undefined(lacking, unranked="incomplete"), **common)
    return Measures(
        ids=yardstick.ids,
        metrics=metrics,
        yardstick=yardstick,
        resampling=resampling,
        shapes={vector_set.name: vectors.shape},
        notes=vector_set.notes,
        blocks=blocks,
        **common,
    )


def of_two(reader: Reader, metrics: list[Metric], names: tuple[str, ...], folder: Path) -> Evidence:
    """Two sets on the articles that both have."""
    whole, resampling = _read(reader, metrics)
    assert not isinstance(whole, RatedQueries)
    files = {name: folder / uuid.uuid4().hex for name in names}
    first_has, second_has = (reader.vectors(name, whole.ids, files[name])[1] for name in names)
    shared = whole.within(first_has & second_has)
    return _OnSharedArticles(
        ids=shared.ids,
        metrics=metrics,
        yardstick=shared,
        resampling=resampling,
        shapes={name: reader.vectors(name, shared.ids, files[name])[0].shape for name in names},
        files=tuple(files.values()),
        first_lacks_some=bool((second_has & ~first_has).any()),
        **common_fields(reader, metrics, resampling),
    )


def _read(reader: Reader, metrics: list[Metric]) -> tuple[Yardstick, dict[str, Any]]:
    """What the metrics judge by, and the settings to measure with."""
    first = metrics[0]
    resampling = reader.resampling()
    if first.needs in ("categories", "tags") and first.estimator:
        resampling["exact"] = reader.setting("exact")
    return yardsticks.READERS[first.needs](reader), resampling


def common_fields(
    reader: Reader, metrics: list[Metric], resampling: dict[str, Any]
) -> dict[str, Any]:
    """The fields that any evidence for these vector metrics has. Its inputs gain the metrics."""
    for metric in metrics:
        reader.depend(*metric.digests)
    return {
        "inputs": reader.inputs,
        "settings": metrics[0].described | resampling,
        "lower_is_better": [metric.name for metric in metrics if not metric.higher_is_better],
    }
