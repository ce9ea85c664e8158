"""The evidence for searches: by queries, by articles, by titles, and against a set's parent."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evalstore.boards.evidence import Evidence, Items, NoEvidence, Rows
from evalstore.boards.vectors import holes, keywords, label_signs, searches
from evalstore.boards.vectors.listing import CannotListError, Lister
from evalstore.boards.vectors.measures import common_fields
from evalstore.boards.vectors.searches import Search
from evalstore.jobs.runner import Runner
from evalstore.notes import Note, Notes
from evalstore.registry import Metric
from evalstore.stats.estimate import INAPPLICABLE, Estimate
from evalstore.stats.intervals import mean_of_items
from evalstore.store import entrants, search_inputs
from evalstore.store.entrants import Entrant
from evalstore.store.reader import Input, Reader
from evalstore.store.results import Key
from evalstore.vectors.hits import by_lists
from evalstore.vectors.matrix import FileMatrix
from evalstore.vectors.metrics.bm25 import by_bm25
from evalstore.vectors.metrics.labelled import BlockMap
from evalstore.vectors.metrics.retrieval import Found, by_vectors
from evalstore.vectors.similarity import COSINE

_FEW_UNANSWERED = 0.05
Finder = Callable[..., Found]
"""Given a search and the evidence's files, says where an entrant ranks the labelled articles."""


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
        return {key: self._estimate(key, rows) for key in keys}

    def items(self, key: Key) -> Items:
        return Items(np.arange(len(self.ids)), self._values[key.metric][0])

    def _estimate(self, key: Key, rows: Rows) -> Estimate:
        judged = self.search.judged
        if rows is not None and not len(rows):
            return INAPPLICABLE
        # Where every label says "relevant", any order of the labelled articles is perfect.
        if key.metric == holes.CONDENSED and judged.gains.all():
            return INAPPLICABLE
        queries = slice(None) if rows is None else rows
        values, by_chance, at_best = self._values[key.metric][:, queries]
        mean = mean_of_items(values, **self.resampling).noted(self.notes)
        if key.metric == holes.JUDGED and rows is not None:
            return label_signs.of_slice(mean, self._found, rows)
        if key.metric == holes.JUDGED:
            assert self.search.labels
            are_hits = np.asarray(self.search.labels["is_a_hit"])
            return label_signs.of_whole(mean, self._found, are_hits)
        # Without the articles, nothing says how many a search had to choose from.
        if not judged.candidates or key.metric == holes.CONDENSED:
            return mean
        return replace(mean, chance=by_chance.mean(), best=max(at_best.mean(), values.mean()))

    @cached_property
    def _found(self) -> Found:
        return self.find(self.search, *self.files)

    @cached_property
    def _values(self) -> dict[str, np.ndarray]:
        """For each metric, three rows of a value for each query: its own, by chance and at best."""
        judged = self.search.judged
        findings = self._found, Found.by_chance(judged), Found.at_best(judged)
        measured = [found.of_first(self.search.measured) for found in findings]
        return {
            name: np.array([metric.bound(found) for found in measured], float)
            for name, metric in self.metrics.items()
        }


class _Way(NamedTuple):
    """How an entrant searches."""

    find: Finder | None = None
    files: tuple[Path, ...] = ()
    lacking: Notes = ()
    """The notes that unrank it, if it cannot."""
    notes: Notes = ()


class Gatherer:
    """Reads each search once, for all entrants."""

    def __init__(
        self, runner: Runner, dataset: str, known: Mapping[str, Entrant], folder: Path
    ) -> None:
        self._runner = runner
        self._dataset = dataset
        self._entrants = known
        self._folder = folder
        self._search = cache(self._read_search)

    def evidence(self, metrics: list[Metric], name: str) -> Evidence:
        needs = metrics[0].needs
        entrant = self._entrants[name]
        parent = entrant.parents[0] if entrant.parents else None
        search, parent_lacks, inputs = self._search(needs, parent if needs == "parent" else None)
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, set(inputs))
            resampling = reader.resampling()
            search_inputs.identify(reader, entrant)
            common = common_fields(reader, metrics, resampling)
        if (needs == "parent" and not parent) or (needs == "titles" and not self._has_model(name)):
            return NoEvidence(why=INAPPLICABLE, **common)
        if parent_lacks:
            return NoEvidence(why=Estimate.undefined(parent_lacks, unranked="incomplete"), **common)
        if not search.measured:
            return NoEvidence(why=Estimate.undefined(Note("no_query")), **common)

        way = self._way(entrant, search, needs, reader.inputs)
        common["files"] = way.files
        if way.lacking or way.find is None:
            return NoEvidence(why=Estimate.undefined(way.lacking, unranked="incomplete"), **common)
        return Findings(
            ids=search.names,
            metrics={metric.name: metric for metric in metrics},
            search=search,
            find=way.find,
            resampling=resampling,
            notes=entrant.notes + way.notes,
            **common,
        )

    def _has_model(self, name: str) -> bool:
        """Whether a set, or the one that it is shrunk from, can encode any text."""
        origin = entrants.lineage(self._entrants, [name])[-1]
        return bool(self._entrants[origin].recipe)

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

    def _way(self, entrant: Entrant, search: Search, needs: str, inputs: set[Input]) -> _Way:
        if entrant.kind == "searcher":
            return self._by_lists(entrant.name, search, inputs)
        if entrant.kind != "baseline":
            return self._by_vectors(entrant.name, search, needs, inputs)
        if entrant.method == entrants.BM25:
            return self._by_keywords(search, inputs)
        with self._runner.reading(self._dataset) as session:
            days = search_inputs.days(
                Reader(session, inputs), search.candidates["id"].combine_chunks()
            )
        return _Way(partial(_by_dates, days[:, None]))

    def _by_vectors(self, name: str, search: Search, needs: str, inputs: set[Input]) -> _Way:
        files = tuple(self._folder / uuid.uuid4().hex for _ in range(2))
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, inputs)
            _, lacks_queries = searches.read_vectors(
                reader, name, search.queries, files[0], search.measured
            )
            vectors, lacks_articles = searches.read_vectors(
                reader, name, search.candidates, files[1]
            )
            # A parent's neighbours are those by cosine, as the category metrics have them.
            similarity = COSINE if needs == "parent" else searches.similarity(session, name)
        if needs == "queries" and (
            textless := keywords.lacking(search.queries["text"][: search.measured])
        ):
            lacks_queries = textless
        elif needs == "queries" and lacks_queries and not self._has_model(name):
            lacks_queries += (Note("ingest_queries"),)
        find = partial(_by_vectors, vectors.shape[1], similarity, self._runner.workers.starmap)
        return _Way(find, files, lacks_articles or lacks_queries)

    def _by_keywords(self, search: Search, inputs: set[Input]) -> _Way:
        queries = None
        if "text" in search.queries.column_names:
            if lacking := keywords.lacking(search.queries["text"][: search.measured]):
                return _Way(lacking=lacking)
            queries = keywords.of_queries(self._runner, self._dataset, search.queries["text"])
        words = keywords.write_words(self._runner, self._dataset, inputs, self._folder)
        return _Way(partial(_by_keywords, queries), (words,))

    def _by_lists(self, name: str, search: Search, inputs: set[Input]) -> _Way:
        assert search.labels
        lister = Lister(
            self._runner,
            self._dataset,
            self._folder,
            search.queries,
            inputs=inputs,
            needed=search.measured,
        )
        articles = search.labels["article"].combine_chunks()
        try:
            found = by_lists(search.judged, articles, lister.stream(name))
        except CannotListError as error:
            return _Way(lacking=(Note("unranked"), *error.why, Note("as_a_part", name=error.name)))
        way = _Way(lambda _: found)
        if not found.tied.any():
            return way._replace(lacking=(Note("unranked"), Note("finds_no_label")))
        unanswered = int((found.listed[: search.measured] == 0).sum())
        if not unanswered:
            return way
        notes = [Note("unanswered", name=name, some=unanswered, all=search.measured)]
        if unanswered > _FEW_UNANSWERED * search.measured:
            notes.append(Note("maybe_crashed"))
        return way._replace(notes=tuple(notes))


def _by_vectors(
    dim: int, similarity: str, blocks: BlockMap, search: Search, queries: Path, candidates: Path
) -> Found:
    query_vectors = FileMatrix(queries, (len(search.queries), dim))
    vectors = FileMatrix(candidates, (len(search.candidates), dim))
    return by_vectors(search.judged, query_vectors, vectors, blocks, similarity)


def _by_dates(days: np.ndarray, search: Search) -> Found:
    """The articles that were published nearest in time come first."""
    return by_vectors(search.judged, days[search.query_rows], days, similarity="manhattan")


def _by_keywords(queries: list[str] | None, search: Search, words: Path) -> Found:
    """With no `queries`, articles are the queries."""
    if queries is None:
        of_articles = np.full(len(search.queries), "", object)
        for rows, texts in keywords.batches(words, search.queries):
            of_articles[rows] = texts.to_pylist()
        queries = of_articles.tolist()
    return by_bm25(search.judged, queries, partial(keywords.batches, words, search.candidates))
