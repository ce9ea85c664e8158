"""How similar two articles are: random queries, each with the pooled top 5 of the vector sets."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.vectors.yardsticks import rated_queries, read_vectors
from evalstore.notes import worded
from evalstore.rating import selection
from evalstore.rating.questions import SIMILARITY
from evalstore.rating.records import Similarity
from evalstore.rating.task import Item, Passage, Task
from evalstore.stats.bounded import Bounds
from evalstore.stats.contest import plain_means
from evalstore.stats.sequential import Standing, standing
from evalstore.store import entrants, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.workspace import Workspace
from evalstore.vectors.metrics.estimators import RatedQueries
from evalstore.vectors.metrics.human import ndcg_by_query, unjudged


@dataclass(kw_only=True)
class PairTask(Task):
    workspace: Workspace
    _nearest: dict[str, dict[int, list[int]]] = field(default_factory=dict)
    """For each vector set and query, its neighbours. All are rows among the evaluated articles."""
    _counted: list[str] = field(default_factory=list)

    name = SIMILARITY
    called = "queries"
    together = True
    reads = ("texts", "split", "vectors:", "recipe:")

    @property
    def counted(self) -> list[str]:
        """A query that imported ratings completed counts too, so a new set must be judged on it."""
        return self._counted

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        return selection.queries(session, count)

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        judged = rated_queries(Reader(session))
        drawn = pc.index_in(pa.array(parts, pa.string()), judged.ids).to_pylist()
        queries = list(dict.fromkeys([*drawn, *judged.queries]))
        self._nearest = self._neighbors(session, judged, queries) if queries else {}
        self._counted = _ids(judged, judged.queries)
        pools = {}
        for query in queries:
            neighbors = [row for by_query in self._nearest.values() for row in by_query[query]]
            pools[judged.ids[query].as_py()] = _ids(judged, neighbors)
        wanted = set(pools).union(*pools.values())
        articles = {row.id: row for row in session.find(tables.articles, id=wanted)}
        return {
            query: [self._item(articles[query], articles[other], pool) for other in pool]
            for query, pool in pools.items()
        }

    def _neighbors(
        self, session: Session, judged: RatedQueries, queries: list[int]
    ) -> dict[str, dict[int, list[int]]]:
        """Each vector set's nearest rows to each query. A set that has none is told of."""
        nearest = {}
        with self.workspace.temporary() as folder:
            for name, vector_set in entrants.vector_sets(session).items():
                if self.entrants and name not in self.entrants:
                    continue
                vectors, lacking = read_vectors(Reader(session), name, judged, folder / "vectors")
                if not vector_set.state.usable:
                    self.notify(f"{name} is left out ({vector_set.note or 'not built'}).")
                elif lacking:
                    self.notify(f"{name} is left out ({worded(lacking)}).")
                else:
                    neighbors = judged.neighbors(vectors, queries).tolist()
                    nearest[name] = dict(zip(queries, neighbors, strict=True))
        return nearest

    def _item(self, a: Any, b: Any, pool: list[str]) -> Item:
        """The item of a query `a` and its neighbour `b`, both rows of `articles`."""
        digest = "".join(sorted([a.text_digest, b.text_digest]))
        blank = Similarity(self.dataset, a.id, b.id, digest, json.dumps(pool, ensure_ascii=False))
        return Item(
            a.id, [Passage(a.title, a.body)], [Passage(b.title, b.body)], {SIMILARITY: blank}
        )

    def stored(self, session: Session) -> list[Any]:
        return session.rows(
            f"""
            select [{Similarity.CELL_SQL}], rater, value from stored_similarities
            where dataset = :dataset and not superseded
                and (a in (select unnest(:parts)) or b in (select unnest(:parts)))
            """,
            parts=[*self.parts, ""],
        )

    def standings(self, session: Session) -> dict[str, Standing]:
        rated = rated_queries(Reader(session))
        pools = [rated.judged[query] for query in rated.queries]
        ranked = {}
        for name, by_query in self._nearest.items():
            neighbors = [by_query[query] for query in rated.queries]
            if not unjudged(neighbors, pools):
                ranked[name] = ndcg_by_query(neighbors, pools)
        values = np.array(list(ranked.values()))
        result = Standing(0)
        if values.size:
            result = standing(plain_means(values, Bounds.scale(0, 1)), dict(enumerate(ranked)))
        contenders = self.entrants or entrants.vector_sets(session)
        waiting = [name for name in contenders if name not in ranked]
        unrelated = len(pools) - result.items if ranked else 0
        return {SIMILARITY: replace(result, unranked=waiting, uncounted=unrelated)}


def _ids(judged: RatedQueries, rows: Iterable[int]) -> list[str]:
    """The distinct ids of those rows, in order. A negative row stands for no neighbour."""
    return sorted({judged.ids[row].as_py() for row in rows if row >= 0})
