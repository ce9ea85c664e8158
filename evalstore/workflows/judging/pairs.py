"""How similar two articles are: random queries, each with the pooled top 5 of every vector set."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.errors import UsageError
from evalstore.jobs.runner import Runner
from evalstore.stats.sequential import Standing, standing
from evalstore.store import catalog, tables
from evalstore.store.reader import Reader
from evalstore.vectors.metrics.human import query_ndcg
from evalstore.workflows.judging import selection
from evalstore.workflows.judging.journal import Similarity
from evalstore.workflows.judging.task import Item, Passage, Scale, Task
from evalstore.workflows.methods import record_methods
from evalstore.workflows.vectors import building, due
from evalstore.workflows.vectors.items import rated_queries, read_vectors
from evalstore.workflows.vectors.recipes import default_grid

Lists = dict[str, dict[str, list[str]]]
"""For each query, its nearest articles under each vector set."""


class PairTask(Task):
    name = "similarity"
    ends = ("unrelated", "the same story")

    @classmethod
    def read(cls, runner: Runner, dataset: str, limit: int, scale: str | None) -> Self:
        with runner.reading(dataset) as session:
            has, any_set = catalog.contents(session), catalog.vector_sets(session)
            task = cls(has.language, Scale.parse(scale or "0-4"), selection.raters(session))
            stored = session.find("similarities")
        task.scale.check("similarity", [row.value for row in stored])
        if not any_set:
            building.record(runner, dataset, default_grid(has))
        record_methods(runner, dataset)
        building.build(runner, dataset, [due.EVALUATED])
        lists, evaluated = _neighbors(runner, dataset, limit)
        ids = {id_ for query in lists for id_ in (query, *_pool(lists, query))}
        with runner.reading(dataset) as session:
            articles = {row.id: row for row in session.find(tables.articles, id=ids)}
        for row in stored:
            task.ratings[_cell(row.a, row.b), "value"].append((row.rater, row.value))
        task.ask(dataset, lists, articles, evaluated)
        return task

    def ask(
        self,
        dataset: str,
        lists: Lists,
        articles: Mapping[str, Any],
        evaluated: Mapping[str, set[str]],
    ) -> None:
        """A pair is one item, however many sets or queries share it."""
        self._lists, self._partners = lists, defaultdict(set, evaluated)
        asked = set()
        for query in lists:
            pool = _pool(lists, query)
            listed = json.dumps(pool, ensure_ascii=False)
            for other in [other for other in pool if _cell(query, other) not in asked]:
                asked.add(_cell(query, other))
                self._partners[query].add(other)
                self._partners[other].add(query)
                a, b = articles[query], articles[other]
                digest = "".join(sorted([a.text_digest, b.text_digest]))
                blank = Similarity(dataset, query, other, digest, listed, "")
                texts = [Passage(a.title, a.body)], Passage(b.title, b.body)
                self.items.append(Item(query, *texts, {"value": blank}, _cell(query, other)))
        # One whose pairs all came up under earlier queries leaves no record of being a query.
        self._queries = list(dict.fromkeys(item.group for item in self.items))

    def standings(self) -> dict[str, Standing]:
        names, columns = sorted(next(iter(self._lists.values()), {})), []
        for query in self._queries:
            found = self._lists[query]
            means = {b: self.mean(_cell(query, b), "value") for b in self._partners[query]}
            rated = {b: mean for b, mean in means.items() if mean is not None}
            if rated.keys() >= set(_pool(self._lists, query)) and any(rated.values()):
                columns.append(
                    [query_ndcg([rated[b] for b in found[n]], rated.values()) for n in names]
                )
        values = np.array(columns, float).reshape(len(columns), len(names)).T
        return {"human_ndcg": standing(names, values)}

    def row(self, item: Item) -> dict[str, object]:
        pair = item.questions["value"]
        assert isinstance(pair, Similarity)
        texts = {"a_text": str(item.context[0]), "b_text": str(item.subject)}
        keys = {"a": pair.a, "b": pair.b, "chosen": "pooled", "pool": pair.pool}
        return texts | keys | {"text_digest": pair.text_digest}


def _cell(a: str, b: str) -> tuple[str, str]:
    return min(a, b), max(a, b)


def _pool(lists: Lists, query: str) -> list[str]:
    return sorted({other for found in lists[query].values() for other in found})


def _neighbors(runner: Runner, dataset: str, limit: int) -> tuple[Lists, dict[str, set[str]]]:
    """Each query's lists, and the articles that it has been rated against, as `score` sees them."""
    with runner.reading(dataset) as session:
        judged, queries = rated_queries(Reader(session)), selection.queries(session, limit)
        names = [name for name, each in catalog.vector_sets(session).items() if each.state.usable]
    # A query that imported ratings completed counts too, so a new set must be judged on it.
    rows = pc.index_in(pa.array(queries, pa.string()), judged.ids).to_pylist()
    rows = list(dict.fromkeys([*judged.queries, *rows]))

    def ids(some: Any) -> list[str]:
        return [judged.ids[int(row)].as_py() for row in some if row >= 0]

    lists: Lists = {query: {} for query in ids(rows)}
    with (
        runner.temporary() as folder,
        runner.progress.bar(f"{dataset}: finding neighbours", len(names)) as advance,
    ):
        for name in names:
            with runner.reading(dataset) as session:
                vectors, lacking = read_vectors(Reader(session), name, judged, folder / "vectors")
            if lacking:
                runner.progress.notify(f"{name} is left out, being {lacking}.")
            elif rows:
                for query, found in zip(lists, judged.neighbors(vectors, rows), strict=True):
                    lists[query][name] = ids(found)
            advance(1)
    if not any(_pool(lists, query) for query in lists):
        raise UsageError(
            f'No vector set of the dataset "{dataset}" gives its evaluation articles any '
            "neighbour, so there is nothing to rate. See evalstore status."
        )
    partners = (set(ids(judged.judged.get(row, ()))) for row in rows)
    return lists, dict(zip(lists, partners, strict=True))
