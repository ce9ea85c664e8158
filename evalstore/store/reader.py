"""How jobs read their inputs. Every method records the digests of what it returns, because a
forgotten input is how an outdated result would get ranked."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from evalstore.store.artifacts import SHARED
from evalstore.store.runs import Input
from evalstore.store.session import Session
from evalstore.store.workspace import write_parquet
from evalstore.vectors.matrix import FileMatrix

ARTICLES_PER_BATCH = 1000
_VALUES_PER_BATCH = 4_000_000

_SIDED = """(
    select articles.*, side from articles
    join splits on splits.dataset = articles.dataset and splits.article_id = articles.id
    where articles.dataset = :dataset
)"""
ARTICLE_TEXT = {
    "title": "coalesce(title, '')",
    "body": "coalesce(body, '')",
    "full": "concat_ws(chr(10), title, body)",
}


class Reader:
    def __init__(self, session: Session, inputs: Sequence[Input] = ()) -> None:
        self._session = session
        self._inputs = set(inputs)
        self.dataset = session.dataset

    @property
    def inputs(self) -> list[Input]:
        return sorted(self._inputs, key=repr)

    def include(self, other: "Reader") -> None:
        self._inputs |= other._inputs

    def depend(self, *names: str, dataset: str | None = None) -> dict[str, str]:
        """Record artifacts as read, and return the digests of those that exist."""
        dataset = self.dataset if dataset is None else dataset
        digests = dict(
            self._session.rows(
                "select name, digest from artifacts "
                "where dataset = :dataset and list_contains(:names, name)",
                dataset=dataset,
                names=list(names),
            )
        )
        self._inputs.update((dataset, name, digests.get(name)) for name in names)
        return digests

    def methods(self, *names: str) -> None:
        self.depend(*names, dataset=SHARED)

    def setting(self, name: str) -> Any:
        self.depend(name)
        return self._session.value(f"select {name} from datasets where dataset = :dataset")

    def _inherit(self, run_ids: str, **values: Any) -> None:
        """What was made from an input goes out of date with it, however many steps lie between."""
        # Not `select distinct unnest`: DuckDB would compare only the first of the new columns.
        rows = self._session.rows(
            f"select unnest(inputs, recursive := true) from runs where run_id in ({run_ids})",
            **values,
        )
        self._inputs.update(map(tuple, rows))

    # Articles and vectors

    def training_sides(self) -> pa.Table:
        """id, train, text_digest of every article."""
        self.depend("texts", "split")
        return self._session.table(f"select id, side = 'train' as train, text_digest from {_SIDED}")

    def labelled_sides(self) -> pa.Table:
        """The same, with category and copy_key."""
        self.depend("articles", "split")
        return self._session.table(
            f"select id, side = 'train' as train, category, copy_key, text_digest from {_SIDED}"
        )

    def texts_other_than(self, known: pa.Table, path: Path) -> Path:
        """Write text_digest, title, body of each distinct text whose digest is not known."""
        self.depend("texts")
        query = """
            select text_digest, title, body from articles
            semi join (
                select min(id) as id from articles anti join known using (text_digest)
                where dataset = :dataset group by text_digest
            ) using (id)
            where dataset = :dataset
        """
        with self._session.viewing("known", known):
            return self._write(query, path)

    def untokenised_corpus(self, text: str, path: Path) -> Path:
        self.depend("texts", "split")
        return self._write(
            f"select id, side = 'train' as train, {ARTICLE_TEXT[text]} as text from {_SIDED} "
            "order by text_digest, id",
            path,
        )

    def evaluation_articles(self, *, with_category: bool) -> pa.Table:
        """id, category, copy_key, sorted by category and id."""
        self.depend("articles", "split")
        return self._session.table(
            f"select id, category, copy_key from {_SIDED} "
            "where side = 'eval' and (category is not null or not :only) order by category, id",
            only=with_category,
        )

    def vectors(self, name: str, ids: pa.Array, path: Path) -> tuple[FileMatrix, np.ndarray]:
        """A vector set's rows in the order of `ids`, on disk, and which of them it has."""
        this_set = "dataset = :dataset and vector_set = :name"
        self.depend(f"vectors:{name}")
        self._inherit(f"select run_id from vector_sets where {this_set}", name=name)
        dim = self._session.value(f"select dim from vector_sets where {this_set}", name=name) or 1
        matrix, found = FileMatrix.create(path, (len(ids), dim)), np.zeros(len(ids), bool)
        wanted = pa.table({"article_id": ids, "position": np.arange(len(ids))})
        query = (
            f"select position, vector from vectors join wanted using (article_id) where {this_set}"
        )
        size = max(1, _VALUES_PER_BATCH // dim)
        with (
            self._session.viewing("wanted", wanted),
            self._session.batches(query, size, name=name) as batches,
        ):
            for batch in batches:
                positions = batch["position"].to_numpy()
                matrix[positions] = batch["vector"].flatten().to_numpy().reshape(-1, dim)
                found[positions] = True
        return matrix, found

    def rated_pairs(self, *, pooled: bool) -> pa.Table:
        """a, b, value: each unordered pair's mean rating. Pooled pairs only if asked for."""
        self.depend("similarities")
        return self._session.table(
            """
            select least(a, b) as a, greatest(a, b) as b, list_avg(list_sort(list(value))) as value
            from similarities where dataset = :dataset and (:pooled or chosen != 'pooled')
            group by all order by all
            """,
            pooled=pooled,
        )

    def pools(self) -> dict[str, list[list[str]]]:
        """For each article that was asked about as a query, each pool that it was asked with."""
        self.depend("similarities")
        rows = self._session.rows(
            "select a, list(distinct coalesce(pool, '[]')) from similarities "
            "where dataset = :dataset and chosen = 'pooled' group by a"
        )
        return {query: list(map(json.loads, pools)) for query, pools in rows}

    def vector_results(self) -> pa.Table:
        """The ranked results of the vector board, with their draws."""
        self.depend("results:vectors")
        ranked = "from ranked_results where dataset = :dataset and board = 'vectors' and rank > 0"
        self._inherit(f"select run_id {ranked}")
        return self._session.table(
            f"select * from results semi join (select * {ranked}) using (run_id, metric, entrant) "
            "order by metric, entrant"
        )

    # Summaries

    def topics(self, path: Path, *, scored_by: Sequence[str] | None) -> Path:
        """Write topic, role, system, text, text_digest, scorers in order of topic: the summaries
        that any of `scored_by` has yet to score, with their topics' sources and references. With
        None, every topic that has sources, and no summaries.

        This records nothing: a scorer reads only some roles, and names them to `depend`.
        """
        wanted = "articles where dataset = :dataset" if scored_by is None else "unscored"
        return self._write(
            f"""
            with unscored as (
                select topic, system, list(scorer) as scorers from ({_UNSCORED}) group by all
            ),
            parts as (
                select dataset, topic, 'source' as role, id as system,
                    coalesce(body, title) as text, text_digest, null as scorers from articles
                union all
                select dataset, topic, 'reference', null, text, null, null from reference_summaries
                union all
                select dataset, topic, 'summary', system, text, text_digest, scorers
                from summaries join unscored using (topic, system)
            )
            select * exclude (dataset) from parts
            where dataset = :dataset and topic in (select topic from {wanted})
            order by topic, role, system, text
            """,
            path,
            scorers=list(scored_by or ()),
        )

    def unfinished(self, scorers: Sequence[str]) -> list[str]:
        """Those of the scorers that have yet to score some summary."""
        query = f"select distinct scorer from ({_UNSCORED}) order by scorer"
        return self._session.column(query, scorers=list(scorers))

    def summaries(self) -> pa.Table:
        self.depend("summaries")
        return self._session.table("select topic, system from summaries where dataset = :dataset")

    def thetas(self) -> dict[str, str]:
        """The θ that each generated system was optimised for."""
        query = "select system, theta from summarizers where dataset = :dataset and theta not null"
        thetas = dict(self._session.rows(query))
        self.depend(*(f"summarizer:{system}" for system in thetas))
        return thetas

    def judgments(self) -> pa.Table:
        self.depend("judgments")
        return self._session.table(
            "select topic, system, criterion, rater, value from judgments "
            "where dataset = :dataset order by all"
        )

    def scores(self, scorer: str) -> pa.Table:
        """topic, system, value, held_out: the scorer's values that stand, higher being better."""
        self.depend(f"scores:{scorer}", f"imported:{scorer}")
        this_scorer = "dataset = :dataset and scorer = :scorer"
        self._inherit(
            f"select run_id from scorers where {this_scorer} union "
            f"select run_id from scores anti join outdated_runs using (run_id) where {this_scorer}",
            scorer=scorer,
        )
        return self._session.table(
            f"""
            select topic, system, summary_scores.value, held_out from summary_scores
            left join scores using (dataset, topic, system, scorer)
            where {this_scorer} and summary_scores.value is not null
            """,
            scorer=scorer,
        )

    def is_negated(self, scorer: str) -> bool:
        self.depend(f"imported:{scorer}")
        query = "select lower_is_better from scorers where dataset = :dataset and scorer = :scorer"
        return bool(self._session.value(query, scorer=scorer))

    def model(self, scorer: str, dataset: str) -> str | None:
        """A learned scorer's model as JSON, if it is up to date."""
        self.depend(f"model:{scorer}", dataset=dataset)
        current = (
            "from models anti join outdated_runs using (run_id) "
            "where dataset = :dataset and scorer = :scorer"
        )
        names = {"dataset": dataset, "scorer": scorer}
        self._inherit(f"select run_id {current}", **names)
        model: str | None = self._session.value(f"select model {current}", **names)
        return model

    def _write(self, query: str, path: Path, **values: Any) -> Path:
        with self._session.batches(query, ARTICLES_PER_BATCH, **values) as batches:
            return write_parquet(batches, path)


_UNSCORED = """
    select scorer, topic, system
    from summaries cross join (select unnest(cast(:scorers as varchar[])) as scorer)
    anti join (from scores anti join outdated_runs using (run_id))
        using (dataset, topic, system, scorer, text_digest)
    where dataset = :dataset
"""
