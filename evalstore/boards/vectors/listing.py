"""What any entrant finds for some queries, as lists: a run, a set, keyword search or a fusion.

The board needs no lists of a set, so they are made only when asked for, and never stored.
"""

import uuid
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from evalstore.boards.vectors import keywords, searches
from evalstore.errors import EvalstoreError
from evalstore.jobs.runner import Runner
from evalstore.notes import Note, Notes, worded
from evalstore.store import entrants, search_inputs
from evalstore.store.reader import Input, Reader
from evalstore.vectors import hits, shortlists
from evalstore.vectors.hits import NO_HITS, Hits
from evalstore.vectors.matrix import Matrix
from evalstore.vectors.metrics import bm25
from evalstore.vectors.metrics.retrieval import DEPTH
from evalstore.vectors.shortlists import Best


class CannotListError(EvalstoreError):
    def __init__(self, name: str, why: Notes) -> None:
        self.name = name
        self.why = tuple(note for note in why if note.code != "unranked")
        super().__init__(f"{name}: {worded(self.why)}.")


class Lister:
    """`queries` have id, text and made_from. What it reads is added to `inputs`.

    For queries that are not stored, `encode` gives a set's vectors of them. Only the first `needed`
    must have a text or a vector. Any other that has none finds nothing.
    """

    def __init__(
        self,
        runner: Runner,
        dataset: str,
        folder: Path,
        queries: pa.Table,
        *,
        inputs: set[Input] | None = None,
        encode: Callable[[str], np.ndarray] | None = None,
        needed: int | None = None,
    ) -> None:
        self._runner = runner
        self._dataset = dataset
        self._folder = folder
        self._queries = queries
        self._ids = queries["id"].combine_chunks()
        self._inputs = set[Input]() if inputs is None else inputs
        self._encode = encode
        self._needed = needed
        with runner.reading(dataset) as session:
            self._entrants = entrants.of_vector_board(session)
            self._not_themselves = searches.not_themselves(Reader(session, self._inputs))

    def lists(self, name: str, depth: int = DEPTH) -> list[Hits]:
        """For each query, its first `depth` results."""
        lists = [NO_HITS] * len(self._ids)
        for place, found in self.stream(name, depth):
            # A slice would keep all of a run's results in memory.
            first = found.first(depth)
            lists[place] = Hits(pa.concat_arrays([first.articles]), first.scores.copy())
        return lists

    def stream(self, name: str, depth: int = DEPTH) -> Iterator[tuple[int, Hits]]:
        """Some queries' places with their results, of which there may be more than `depth`."""
        for place, found in self._with_themselves(name, depth + 1):
            query = self._ids[place].as_py()
            yield place, found.without(query) if query in self._not_themselves else found

    def _with_themselves(self, name: str, depth: int) -> Iterator[tuple[int, Hits]]:
        entrant = self._entrants.get(name)
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, self._inputs)
            if entrant is None:
                reader.depend("texts")
                raise CannotListError(name, (Note("no_articles"),))
            search_inputs.identify(reader, entrant)
            if entrant.kind == "searcher" and entrant.method == entrants.RUN:
                if self._encode:
                    raise CannotListError(name, (Note("has_only_its_queries"),))
                yield from search_inputs.hits(reader, name, self._ids)
                return
        if entrant.kind == "searcher":
            of_parents = [self.lists(parent) for parent in entrant.parents]
            yield from enumerate(map(hits.fused, zip(*of_parents, strict=True)))
        elif entrant.kind == "baseline":
            yield from self._as_hits(self._by_keywords(name, depth))
        else:
            yield from self._as_hits(self._by_vectors(name, depth))

    @cached_property
    def _articles(self) -> pa.Table:
        """In order of id, which then decides among equal scores at the end of a list."""
        with self._runner.reading(self._dataset) as session:
            articles = Reader(session, self._inputs).all_articles()
        return searches.in_role("article", articles.sort_by("id"))

    def _as_hits(self, best: Best) -> Iterator[tuple[int, Hits]]:
        ids = self._articles["id"].combine_chunks()
        for place, (rows, scores) in enumerate(zip(best.rows, best.scores, strict=True)):
            is_found = np.isfinite(scores)
            yield place, Hits(ids.take(rows[is_found]), scores[is_found])

    def _by_vectors(self, name: str, depth: int) -> Best:
        vector_set = self._entrants[name]
        if not vector_set.state.usable:
            raise CannotListError(name, vector_set.notes or (Note("not_built"),))
        queries: Matrix | None = self._encode(name) if self._encode else None
        files = [self._folder / uuid.uuid4().hex for _ in range(2)]
        with self._runner.reading(self._dataset) as session:
            reader = Reader(session, self._inputs)
            if queries is None:
                rows = searches.in_role("query", self._queries)
                queries, lacking = searches.read_vectors(reader, name, rows, files[0], self._needed)
                if lacking:
                    raise CannotListError(name, lacking)
            vectors, lacking = searches.read_vectors(reader, name, self._articles, files[1])
            similarity = searches.similarity(session, name)
        if lacking:
            raise CannotListError(name, lacking)
        best = shortlists.by_vectors(queries, vectors, similarity, depth)
        files[1].unlink()
        return best

    def _by_keywords(self, name: str, depth: int) -> Best:
        texts = self._queries["text"]
        if lacking := keywords.lacking(texts[: self._needed]):
            raise CannotListError(name, lacking)
        path = keywords.write_words(self._runner, self._dataset, self._inputs, self._folder)
        asked = keywords.of_queries(self._runner, self._dataset, texts)
        batches = partial(keywords.batches, path, self._articles)
        return bm25.shortlists(asked, len(self._articles), batches, depth)


def answering(known: Mapping[str, entrants.Entrant]) -> list[str]:
    """The entrants that can answer a query."""
    return [
        name
        for name, entrant in known.items()
        if entrant.kind != "baseline" or entrant.method == entrants.BM25
    ]
