"""How similar two articles are: random queries, each with the pooled top 5 of the vector sets."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.boards.vectors.yardsticks import rated_queries, read_vectors
from evalstore.notes import worded
from evalstore.rating import selection
from evalstore.rating.items import Item, Passage
from evalstore.rating.ledger import Ledger
from evalstore.rating.questions import SIMILARITY
from evalstore.rating.records import Pool, Rating, Similarity
from evalstore.rating.task import Task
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
    _told: set[str] = field(default_factory=set)

    name = SIMILARITY
    called = ("query", "queries")
    together = True
    reads = ("texts", "split", "vectors:", "recipe:")

    def draw(self, session: Session, count: int) -> dict[str, bool]:
        """A query that imported ratings completed is begun too: a new set must be judged on it."""
        judged = rated_queries(Reader(session))
        return selection.queries(session, count, _ids(judged, judged.queries))

    def items(self, session: Session, parts: list[str]) -> dict[str, list[Item]]:
        judged = rated_queries(Reader(session))
        rows = pc.index_in(pa.array([*self._parts, *parts], pa.string()), judged.ids).to_pylist()
        self._nearest = self._neighbors(session, judged, rows)
        pools = {}
        for query, row in zip(parts, rows[-len(parts) :], strict=True):
            neighbors = [other for by_query in self._nearest.values() for other in by_query[row]]
            pools[query] = _ids(judged, neighbors)
        articles = _articles(session, set(pools).union(*pools.values()))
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
                    self._tell_once(f"{name} is left out ({vector_set.note or 'not built'}).")
                elif lacking:
                    self._tell_once(f"{name} is left out ({worded(lacking)}).")
                else:
                    neighbors = judged.neighbors(vectors, queries).tolist()
                    nearest[name] = dict(zip(queries, neighbors, strict=True))
        return nearest

    def _tell_once(self, notice: str) -> None:
        if notice not in self._told:
            self._told.add(notice)
            self.notify(notice)

    def _item(self, a: Any, b: Any, pool: list[str]) -> Item:
        """The item of a query `a` and its neighbour `b`, both rows of `articles`."""
        digest = "".join(sorted([a.text_digest, b.text_digest]))
        blank = Similarity(self.dataset, a.id, b.id, digest, json.dumps(pool, ensure_ascii=False))
        return Item(
            a.id, [Passage(a.title, a.body)], [Passage(b.title, b.body)], {SIMILARITY: blank}
        )

    def stored(self, session: Session, parts: Sequence[str]) -> list[Rating | Pool]:
        rows = session.rows(
            """
            select a, b, text_digest, coalesce(pool, ''), coalesce(rater, ''), value, chosen
            from similarities
            where dataset = :dataset
                and (a in (select unnest(:parts)) or b in (select unnest(:parts)))
            """,
            parts=[*parts, ""],
        )
        pools = [
            Pool(self.dataset, *row) for row in session.find(tables.pools, "article_id", "pool")
        ]
        return [*(Similarity(self.dataset, *row) for row in rows), *pools]

    def no_longer_asked(self, session: Session, ratings: Sequence[Rating]) -> list[Item]:
        pairs = [r.parts for r in ratings if isinstance(r, Similarity) and r.chosen == "pooled"]
        articles = _articles(session, {id_ for pair in pairs for id_ in pair})
        items = []
        for query, other in pairs:
            pool = [item.first_blank.parts[1] for item in self._parts[query]]
            item = self._item(articles[query], articles[other], pool or [other])
            items.append(replace(item, is_asked=False))
        return items

    def implied(self, items: Sequence[Item], ledger: Ledger) -> list[Pool]:
        """The board knows a query by the ratings that were given under it. There may be none."""
        asked = [item.first_blank for item in items if item.is_asked]
        if not asked or not isinstance(asked[0], Similarity):
            return []
        pool = Pool(self.dataset, asked[0].a, asked[0].pool)
        known = set()
        for rating in (rating for blank in asked for rating in ledger.of_cell(blank.cell)):
            if isinstance(rating, Similarity) and rating.chosen == "pooled":
                known.add(Pool(self.dataset, rating.a, rating.pool))
        return [] if pool in known or pool in ledger.pools else [pool]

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


def _articles(session: Session, ids: set[str]) -> dict[str, Any]:
    return {row.id: row for row in session.find(tables.articles, id=ids)}


def _ids(judged: RatedQueries, rows: Iterable[int]) -> list[str]:
    """The distinct ids of those rows, in order. A negative row stands for no neighbour."""
    return sorted({judged.ids[row].as_py() for row in rows if row >= 0})
