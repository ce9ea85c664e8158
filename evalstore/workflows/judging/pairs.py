"""How similar two articles are: random queries, each with the pooled top 5 of the vector sets."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.stats.boards import plain_means
from evalstore.stats.bounded import Bounds
from evalstore.stats.sequential import Standing, standing
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.store.session import Session
from evalstore.store.workspace import Workspace
from evalstore.vectors.metrics.human import ndcg_by_query, unjudged
from evalstore.workflows.judging import selection
from evalstore.workflows.judging.questions import SIMILARITY
from evalstore.workflows.judging.records import Similarity
from evalstore.workflows.judging.task import Item, Passage, Task
from evalstore.workflows.vectors.items import rated_queries, read_vectors


@dataclass(kw_only=True)
class PairTask(Task):
    workspace: Workspace
    _nearest: dict[str, dict[int, list[int]]] = field(default_factory=dict)
    """For each vector set and query, by their rows among the evaluation articles."""
    _counted: list[str] = field(default_factory=list)

    name, called, together = SIMILARITY, "queries", True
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
        rows, self._nearest = list(dict.fromkeys([*drawn, *judged.queries])), {}
        with self.workspace.temporary() as folder:
            for name, each in catalog.vector_sets(session).items():
                if name not in (self.entrants or [name]) or not rows:
                    continue
                vectors, lacking = read_vectors(Reader(session), name, judged, folder / "vectors")
                if reason := lacking if each.state.usable else each.note or "not built":
                    self.notify(f"{name} is left out ({reason}).")
                else:
                    found = judged.neighbors(vectors, rows).tolist()
                    self._nearest[name] = dict(zip(rows, found, strict=True))

        def ids(some: Any) -> list[str]:
            return sorted({judged.ids[row].as_py() for row in some if row >= 0})

        self._counted = ids(judged.queries)
        pools = {
            ids([q])[0]: ids(r for own in self._nearest.values() for r in own[q]) for q in rows
        }
        wanted = {id_ for query, pool in pools.items() for id_ in (query, *pool)}
        articles = {row.id: row for row in session.find(tables.articles, id=wanted)}
        return {
            query: [self._item(articles[query], articles[other], pool) for other in pool]
            for query, pool in pools.items()
        }

    def _item(self, a: Any, b: Any, pool: list[str]) -> Item:
        digest = "".join(sorted([a.text_digest, b.text_digest]))
        blank = Similarity(self.dataset, a.id, b.id, digest, json.dumps(pool, ensure_ascii=False))
        return Item(
            a.id, [Passage(a.title, a.body)], [Passage(b.title, b.body)], {SIMILARITY: blank}
        )

    def stored(self, session: Session) -> list[Any]:
        return session.rows(
            """
            select [least(a, b), greatest(a, b), text_digest], rater, value from stored_similarities
            where dataset = :dataset and not superseded
                and (a in (select unnest(:parts)) or b in (select unnest(:parts)))
            """,
            parts=[*self.parts, ""],
        )

    def standings(self, session: Session) -> dict[str, Standing]:
        rated = rated_queries(Reader(session))
        pools = [rated.judged[query] for query in rated.queries]
        lists = {name: [own[q] for q in rated.queries] for name, own in self._nearest.items()}
        ranked = {name: found for name, found in lists.items() if not unjudged(found, pools)}
        values = np.array([ndcg_by_query(found, pools) for found in ranked.values()])
        found = Standing(0)
        if values.size:
            found = standing(plain_means(values, Bounds.scale(0, 1)), dict(enumerate(ranked)))
        waiting = [
            name for name in self.entrants or catalog.vector_sets(session) if name not in ranked
        ]
        unrelated = len(pools) - found.items if ranked else 0
        return {SIMILARITY: replace(found, unranked=waiting, uncounted=unrelated)}
