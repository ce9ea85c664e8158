"""The evidence for searches: by queries, by articles, by titles, and against a set's parent."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.evidence import Evidence, Items, NoEvidence, Rows
from evalstore.boards.vectors import searches
from evalstore.boards.vectors.measures import common_fields
from evalstore.boards.vectors.searches import Search
from evalstore.jobs.runner import Runner
from evalstore.makers.vectors import corpora, texts_due
from evalstore.makers.vectors.recipes import Wording
from evalstore.notes import Note, Notes
from evalstore.registry import Metric
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.intervals import mean_of_items
from evalstore.store import tables
from evalstore.store.arrow_files import read_parquet
from evalstore.store.entrants import Entrant
from evalstore.store.reader import Input, Reader
from evalstore.store.results import Key
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.bm25 import by_bm25
from evalstore.vectors.metrics.labelled import BlockMap
from evalstore.vectors.metrics.retrieval import Found, by_vectors
from evalstore.vectors.similarity import COSINE

_KEYWORDS = Wording(pos="content")
Finder = Callable[..., Found]
"""Given a search and the evidence's files, says where an entrant ranks the relevant articles."""


@dataclass(kw_only=True)
class Findings(Evidence):
    """What one entrant finds for each query."""

    metrics: dict[str, Metric]
    search: Search
    find: Finder
    resampling: Mapping[str, Any]
    notes: Notes = ()
    ids_are_queries: bool = True

    def estimates(self, keys: list[Key], rows: Rows) -> dict[Key, Estimate]:
        if rows is not None and not len(rows):
            return dict.fromkeys(keys, INAPPLICABLE)
        queries = slice(None) if rows is None else rows
        estimates = {}
        for key in keys:
            values, by_chance, at_best = self._values[key.metric][:, queries]
            mean = mean_of_items(values, **self.resampling).noted(self.notes)
            estimates[key] = replace(mean, chance=by_chance.mean(), best=at_best.mean())
        return estimates

    def items(self, key: Key) -> Items:
        return Items(np.arange(len(self.ids)), self._values[key.metric][0])

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        """For each metric, three rows of a value for each query: its own, by chance and at best."""
        judged = self.search.judged
        findings = (
            self.find(self.search, *self.files),
            Found.by_chance(judged),
            Found.at_best(judged),
        )
        return {
            name: np.array([metric.bound(found) for found in findings], float)
            for name, metric in self.metrics.items()
        }


class Gatherer:
    """Reads each search once, for all entrants."""

    def __init__(
        self, runner: Runner, dataset: str, sets: dict[str, Entrant], folder: Path
    ) -> None:
        self._runner = runner
        self._dataset = dataset
        self._sets = sets
        self._folder = folder
        self._search = cache(self._read_search)

    def evidence(self, metrics: list[Metric], name: str) -> Evidence:
        needs = metrics[0].needs
        vector_set = self._sets.get(name)
        parent = vector_set.parents[0] if vector_set and vector_set.parents else None
        has_model = vector_set is None or bool(self._sets[parent or name].recipe)
        search, parent_lacks, inputs = self._search(needs, parent if needs == "parent" else None)
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, set(inputs))
            resampling = reader.resampling()
            for metric in metrics:
                reader.depend(*metric.digests)
        common = common_fields(reader, metrics, resampling)
        if (needs == "parent" and not parent) or (needs == "titles" and not has_model):
            return NoEvidence(why=INAPPLICABLE, **common)
        if parent_lacks:
            return NoEvidence(why=Estimate.undefined(parent_lacks, unranked="incomplete"), **common)
        if not len(search.queries):
            return NoEvidence(why=Estimate.undefined(Note("no_query")), **common)

        if vector_set:
            find, files, lacking = self._vectors(name, search, needs, reader.inputs)
        else:
            find, files, lacking = _by_keywords, (self._words(name, needs, reader.inputs),), ()
        common["files"] = files
        if lacking:
            if not has_model and lacking[-1].code == "lacks_queries":
                lacking += (Note("ingest_queries"),)
            return NoEvidence(why=Estimate.undefined(lacking, unranked="incomplete"), **common)
        return Findings(
            ids=search.names,
            metrics={metric.name: metric for metric in metrics},
            search=search,
            find=find,
            resampling=resampling,
            notes=vector_set.notes if vector_set else (),
            **common,
        )

    def _read_search(self, needs: str, parent: str | None) -> tuple[Search, Notes, set[Input]]:
        """A search, what its `parent` lacks to say what is relevant in it, and what was read."""
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session)
            search = searches.READERS[needs](reader)
            if parent is None:
                return search, (), reader.inputs
            path = self._folder / "parent"
            vectors, lacking = searches.read_vectors(reader, parent, search.candidates, path)
        if not lacking:
            search = searches.with_neighbors(search, vectors)
        return search, lacking, reader.inputs

    def _vectors(
        self, name: str, search: Search, needs: str, inputs: set[Input]
    ) -> tuple[Finder, tuple[Path, ...], Notes]:
        """How a set searches, the files of its vectors, and what it lacks."""
        files = tuple(self._folder / uuid.uuid4().hex for _ in range(2))
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, inputs)
            _, lacks_queries = searches.read_vectors(reader, name, search.queries, files[0])
            vectors, lacks_articles = searches.read_vectors(
                reader, name, search.candidates, files[1]
            )
            similarity = session.first(tables.vector_sets, "similarity", vector_set=name)
        # A parent's neighbours are those by cosine, as the category metrics have them.
        if needs == "parent" or not similarity:
            similarity = COSINE
        find = partial(_by_vectors, vectors.shape[1], similarity, self._runner.workers.starmap)
        return find, files, lacks_articles or lacks_queries

    def _words(self, name: str, needs: str, inputs: set[Input]) -> Path:
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, inputs)
            reader.depend(name)
            reader.languages()
            texts = texts_due.texts(reader, [needs], None)
        path = self._folder / uuid.uuid4().hex
        return corpora.write_texts(self._runner, self._dataset, _KEYWORDS, texts, path)


def _by_vectors(
    dim: int, similarity: str, blocks: BlockMap, search: Search, queries: Path, candidates: Path
) -> Found:
    query_vectors = FileMatrix(queries, (len(search.queries), dim))
    vectors = FileMatrix(candidates, (len(search.candidates), dim))
    return by_vectors(search.judged, query_vectors, vectors, blocks, similarity)


def _by_keywords(search: Search, words: Path) -> Found:
    queries = np.full(len(search.queries), "", object)
    for rows, texts in _texts(words, search.queries):
        queries[rows] = texts
    return by_bm25(search.judged, queries.tolist(), partial(_texts, words, search.candidates))


def _texts(words: Path, wanted: pa.Table) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Some of the `wanted` texts at a time: their places there, and their words."""
    role = wanted["role"][0].as_py()
    places = {id_: place for place, id_ in enumerate(wanted["id"].to_pylist())}
    for batch in read_parquet(words):
        batch = batch.filter(pc.field("role") == role)
        rows = np.array([places.get(id_, -1) for id_ in batch["id"].to_pylist()], np.int64)
        is_wanted = rows >= 0
        if is_wanted.any():
            yield rows[is_wanted], batch["text"].filter(is_wanted).to_pylist()
