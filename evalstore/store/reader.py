"""How jobs read their inputs. Every method records the digests of what it returns, because a
forgotten input is how an outdated result would get ranked."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.store import catalog, digests, tables
from evalstore.store.arrow_files import ROWS_PER_BATCH, in_order, write_parquet
from evalstore.store.session import Session
from evalstore.store.table import Table
from evalstore.vectors.matrix import FileMatrix

T = TypeVar("T")
Input = tuple[str, str, str | None]
"""A dataset, the name of a digest, and the digest that was read: None if there was none."""

SAMPLE = 2000
"""How many articles serve as queries, where any could."""
_VALUES_PER_BATCH = 4_000_000
_THIS_SET = "dataset = :dataset and vector_set = :name"
BARE = r"regexp_replace(lower({}), '[^\pL\pN]', '', 'g')"
"""SQL for only the letters and digits of a text, in lower case."""
_SIDED = """(
    select articles.*, side = 'train' as train from articles
    join splits on splits.dataset = articles.dataset and splits.article_id = articles.id
    where articles.dataset = :dataset
)"""
_LANGUAGE = "(select language from datasets where dataset = :dataset)"
# Tokens are kept by this, since one text may be read in two languages.
TOKENS_KEY = f"concat(text_digest, nullif(language, {_LANGUAGE}))"
# The topics and texts in which some `:owners` have items in some `:states`.
_DUE = """
    select topic, {} as text_digest, list(distinct {owner}) as due from {view}
    where dataset = :dataset and list_contains(:owners, {owner}) and list_contains(:states, state)
    group by all
"""
_ITEMS = {
    "scores": _DUE.format("text_digest", owner="scorer", view="score_states"),
    "summaries": _DUE.format("null::varchar", owner="system", view="writing_states"),
    "texts": """select distinct topic, text_digest, 0 as due from outputs
        where dataset = :dataset and text is not null and rests is not true and not has_lapsed""",
    "wanted": "select topic, text_digest, 0 as due from wanted",
    "versions": """select distinct topic, text_digest, 0 as due from outputs
        where dataset = :dataset and text is not null and list_contains(:owners, entrant)""",
}


class Reader:
    """What it reads is added to `inputs`, which is usually a job's own set."""

    def __init__(self, session: Session, inputs: set[Input] | None = None) -> None:
        self.session, self.dataset = session, session.dataset
        self.inputs = set[Input]() if inputs is None else inputs
        self._present: dict[tuple[str, str], str] = {}
        self._kept: dict[str, Any] = {}

    def into(self, inputs: set[Input]) -> "Reader":
        """A reader for another job, in the same transaction."""
        other = Reader(self.session, inputs)
        other._present, other._kept = self._present, self._kept
        return other

    def depend(self, *names: str, dataset: str | None = None) -> None:
        if not self._present:
            digests.refresh(self.session)
            rows = self.session.on("").find(tables.digests, "dataset", "name", "digest")
            self._present.update({(home, name): digest for home, name, digest in rows})
        home = dataset or self.dataset
        self.inputs.update((home, name, self._present.get((home, name))) for name in names)

    def follow(self, read: Iterable[Iterable[Any]]) -> None:
        """Depend on the same things as other runs did, as those things are now."""
        for dataset, name, _ in read:
            self.depend(name, dataset=dataset)

    def read_by(self, run_ids: str, **values: Any) -> set[Input]:
        """The inputs of the runs that a query names."""
        # Not `select distinct unnest`: DuckDB would compare only the first of the new columns.
        query = f"select unnest(inputs, recursive := true) from runs where run_id in ({run_ids})"
        return set(map(tuple, self.session.rows(query, **values)))

    def setting(self, name: str) -> Any:
        self.depend(name)
        return self.session.first(tables.datasets, name)

    def resampling(self) -> dict[str, Any]:
        """The `seed` and `resamples` that all entrants share, which is what pairs their draws."""
        self.depend("statistics")
        return {name: self.setting(name) for name in ("seed", "resamples")}

    def languages(self) -> list[str]:
        """All that texts are in, the dataset's first. Items record their own topic's instead."""
        codes = self._once("languages", partial(catalog.languages, self.session))
        self.depend("language", *(f"tokens:{code}" for code in codes))
        return codes

    # Articles and vectors

    def articles(self, *columns: str) -> pa.Table:
        """id, train, the key of its tokens as text_digest, and any labels, of every article."""
        self.depend("articles" if columns else "texts", "split")
        names = ", ".join(["id", "train", f"{TOKENS_KEY} as text_digest", *columns])
        return self.session.table(f"select {names} from {_SIDED}")

    def training_digest(self) -> str:
        """Of the training texts and their languages."""
        self.depend("texts", "split")
        return str(
            self.session.value(f"select sum(short_hash({TOKENS_KEY})) from {_SIDED} where train")
        )

    def texts_other_than(self, known: pa.Table, path: Path) -> Path:
        """Write that key, language, title and body of each distinct text whose key is not known."""
        self.depend("texts")
        with self.session.viewing("known", known):
            new = self.session.table(
                f"select min(id) as id from articles where dataset = :dataset and {TOKENS_KEY} "
                f"not in (select text_digest from known) group by {TOKENS_KEY}"
            )
        query = f"""
            select {TOKENS_KEY} as text_digest, title, body,
                coalesce(language, {_LANGUAGE}) as language
            from articles semi join new using (id)
        """
        with (
            self.session.viewing("new", new),
            self.session.batches(f"{query} where dataset = :dataset", ROWS_PER_BATCH) as batches,
        ):
            return write_parquet(batches, path)

    def texts(self, ids: pa.Array, path: Path) -> Path:
        """Write id, title, body of those articles, in that order."""
        self.depend("texts")
        places = pa.table({"id": ids, "position": np.arange(len(ids))})
        query = "select places.*, title, body from articles join places using (id) "
        query += "where dataset = :dataset"
        return self._write_in_order(query, places, path)

    def tagged_articles(self) -> pa.Table:
        """id, tags, copy_key of the evaluation articles that have tags, in a fixed random order."""
        self.depend("articles", "split")
        return self.session.table(
            f"select id, tags, copy_key from {_SIDED} where not train and len(tags) > 0 "
            "order by md5(id)"
        )

    def evaluation_articles(self, *, with_category: bool) -> pa.Table:
        """id, category, copy_key, sorted by category and id."""
        self.depend("articles", "split")
        return self.session.table(
            f"select id, category, copy_key from {_SIDED} "
            "where not train and (category is not null or not :only) order by category, id",
            only=with_category,
        )

    def vectors(self, name: str, ids: pa.Array, path: Path) -> tuple[FileMatrix, np.ndarray]:
        """A vector set's rows in the order of `ids`, on disk, and which of them it has."""
        matrix, found = self._matrix(tables.vectors, name, pa.table({"article_id": ids}), path)
        # A lazy set's vectors follow from its model and the texts, however many more it gains.
        if not (found.all() and self.session.first(tables.vector_sets, "lazy", vector_set=name)):
            self.depend(f"vectors:{name}")
        return matrix, found

    def probes(self, name: str, wanted: pa.Table, path: Path) -> tuple[FileMatrix, np.ndarray]:
        """The same for rows of role, id and made_from, whose texts the caller has read."""
        matrix, found = self._matrix(tables.probes, name, wanted, path)
        self.follow_set(name)
        if not found.all():
            self.depend(f"probes:{name}")
        return matrix, found

    def follow_set(self, name: str) -> None:
        """Depend on all that decides any vector of the set."""
        self._follow_build(name)
        (row,) = self.session.find(tables.vector_sets, "lazy", "recipe", vector_set=name)
        if not row.lazy:
            self.depend(f"vectors:{name}")
        if not row.recipe:
            self.depend(f"probes:{name}")

    def _follow_build(self, name: str) -> None:
        """A set's vectors go out of date with whatever they were made from."""
        run = f"select run_id from vector_sets where {_THIS_SET}"
        self.inputs |= self._once(f"built:{name}", partial(self.read_by, run, name=name))

    def _matrix(
        self, table: Table, name: str, wanted: pa.Table, path: Path
    ) -> tuple[FileMatrix, np.ndarray]:
        self._follow_build(name)
        dim = self.session.first(tables.vector_sets, "dim", vector_set=name) or 1
        matrix, found = FileMatrix.create(path, (len(wanted), dim)), np.zeros(len(wanted), bool)
        query = (
            f"select position, vector from {table.name} join wanted "
            f"using ({', '.join(wanted.column_names)}) where {_THIS_SET}"
        )
        with (
            self.session.viewing(
                "wanted", wanted.append_column("position", pa.arange(0, len(wanted)))
            ),
            self.session.batches(query, max(1, _VALUES_PER_BATCH // dim), name=name) as batches,
        ):
            for batch in batches:
                positions = batch["position"].to_numpy()
                matrix[positions] = batch["vector"].flatten().to_numpy().reshape(-1, dim)
                found[positions] = True
        return matrix, found

    def all_articles(self) -> pa.Table:
        """id and copy_key, as stored."""
        self.depend("texts")
        return self.session.table(self.session.select(tables.articles, "id", "copy_key"))

    def titled(self) -> pa.Table:
        """id, made_from, and whether the body `opens` with the title, of a sample of the evaluation
        articles that have both. An article stays in the sample, by and large, as others arrive."""
        self.depend("texts", "split")
        query = f"""
            with chosen as (
                select id from {_SIDED} where not train and title not null and body not null
                order by md5(id) limit {SAMPLE}
            )
            select
                id, {TOKENS_KEY} as made_from,
                {BARE.format("body")} ^@ {BARE.format("title")} as opens
            from articles semi join chosen using (id)
            where dataset = :dataset and {BARE.format("body")} != {BARE.format("title")}
            order by id
        """
        return self._once("titled", partial(self.session.table, query))

    def rated_pairs(self, *, pooled: bool) -> pa.Table:
        """a, b, value: each unordered pair's mean rating. Pooled pairs only if asked for."""
        self.depend("similarities")
        return self.session.table(
            """
            select least(a, b) as a, greatest(a, b) as b, list_avg(list_sort(list(value))) as value
            from similarities where dataset = :dataset and (:pooled or chosen != 'pooled')
            group by all order by all
            """,
            pooled=pooled,
        )

    def pools(self) -> dict[str, list[list[str]]]:
        """For each article that was asked about as a query, each pool that it was asked with."""
        self.depend("similarities", "pools")
        rows = self.session.rows(
            """
            select a, list(distinct coalesce(pool, '[]')) from (
                select dataset, a, pool from similarities where chosen = 'pooled'
                union all select dataset, article_id, pool from pools
            )
            where dataset = :dataset group by a
            """
        )
        return {query: list(map(json.loads, pools)) for query, pools in rows}

    # Summaries

    def summaries(self, entrants: Collection[str] | None = None) -> pa.Table:
        """The summaries of some entrants, or else all that do not rest: topic, system, entrant,
        text_digest, and `is_empty`, which is NULL where no text was given."""
        self.depend("summaries", "versions", "outdated summaries")
        picked = "rests is not true" if entrants is None else "list_contains(:entrants, entrant)"
        return self.session.table(
            "select topic, system, entrant, text_digest, text = '' as is_empty from outputs "
            f"where dataset = :dataset and not has_lapsed and {picked} order by topic, system",
            entrants=[*(entrants or ()), ""],
        )

    def shared_sources(self) -> pa.Table:
        """topic and sources_digest, of the topics whose sources are another's too."""
        self.depend("shared sources")
        return self.session.table(self.session.select("shared_sources", "topic", "sources_digest"))

    def judgments(self, *, of_each_version: bool = False) -> pa.Table:
        """A text that several versions wrote has its ratings once, unless `of_each_version`."""
        self.depend("judgments", "versions")
        view = "counted_judgments" if of_each_version else "distinct_judgments"
        names = ("topic", "system", "criterion", "rater", "value")
        query = self.session.select(view, *names, order_by="all")
        return self._once(view, partial(self.session.table, query))

    def faults(self) -> set[str]:
        """The criteria on which lower is better."""
        self.depend("judgments")
        return set(self.session.counts(tables.criterion_traits, "criterion", lower_is_better=True))

    def merits(self) -> pa.Table:
        """The judgments, negated where lower is better."""
        rows = self.judgments()
        turned = pc.is_in(rows["criterion"], pa.array(self.faults(), pa.string()))
        values = pc.if_else(turned, pc.negate(rows["value"]), rows["value"])
        return rows.set_column(rows.column_names.index("value"), "value", values)

    def preferences(self) -> pa.Table:
        self.depend("preferences")
        names = ("topic", "a", "b", "criterion", "value", "shown_first")
        query = self.session.select("preferences", *names, order_by="all")
        return self._once("preferences", partial(self.session.table, query))

    def choices(self, scorer: str) -> pa.Table:
        """A model's preferences, in the same form."""
        self.depend(f"chosen:{scorer}", "summaries")
        names = ("topic", "a", "b", "value", "shown_first")
        query = self.session.select("counted_choices", *names, scorer=scorer, order_by="all")
        return self.session.table(query)

    def scales(self) -> dict[str, tuple[float, float]]:
        """The declared scale of each criterion that has one."""
        self.depend("criteria")
        return {row.criterion: (row.low, row.high) for row in self.session.find(tables.criteria)}

    def slices(self, of: str, by: str) -> pa.Table:
        """slice and its members, for each slice `of` the topics, the articles or the queries."""
        self.depend("labels", "articles")
        if by == "language":
            self.depend("language")
        return self.session.table(
            f"select slice, list(distinct member) as members from {of}_slices "
            "where dataset = :dataset and sliced_by = :by group by slice order by slice",
            by=by,
        )

    def model(self, scorer: str, dataset: str) -> str | None:
        """A learned scorer's model as JSON, if it is up to date."""
        self.depend(f"model:{scorer}", dataset=dataset)
        current = """from models join run_states using (run_id)
            where dataset = :home and scorer = :scorer and state = 'done'"""
        self.inputs |= self.read_by(f"select run_id {current}", home=dataset, scorer=scorer)
        model: str | None = self.session.value(
            f"select model {current}", home=dataset, scorer=scorer
        )
        return model

    def topics(
        self, path: Path, items: str, owners: Sequence[str] = (), states: Sequence[str] = ()
    ) -> Path:
        """Write the texts of each topic in which the `owners` have `items` in those `states`.

        A row is a source, a reference or a summary, in order of topic. Its `digest` is that of
        all the topic's sources, of all its references, or of the summary, and `due` lists owners.
        This records nothing, since an item is stored with those digests of its own.
        """
        mine = "where dataset = :dataset and topic in (select topic from due)"
        places = f"""
            with due as materialized ({_ITEMS[items]}),
            parts as (
                select topic, 'sources' as role, id as name, rowid as row from articles {mine}
                union all select topic, 'references', text, rowid from reference_summaries {mine}
                union all select topic, 'summary', text_digest, min(rowid)
                from stored_summaries semi join due using (topic, text_digest) {mine} group by all
            )
            select
                parts.topic, role, row, due.due, language, tokens,
                case role
                    when 'sources' then sources_digest when 'references' then references_digest
                    else name
                end as digest,
                row_number() over (order by parts.topic, role, name) - 1 as position
            from parts
            left join (from topic_digests where dataset = :dataset) using (topic)
            left join due on due.topic = parts.topic and due.text_digest = name
        """
        texts = " union all ".join(
            f"select places.* exclude (row), {text} as text from {table} "
            f"join (from places where role = '{role}') as places on row = {table}.rowid"
            for role, table, text in (
                ("sources", "articles", "coalesce(body, title)"),
                ("references", "reference_summaries", "text"),
                ("summary", "stored_summaries", "text"),
            )
        )
        keys = self.session.table(places, owners=list(owners), states=list(states))
        return self._write_in_order(texts, keys, path)

    def _once(self, name: str, read: Callable[[], T]) -> T:
        """For what many jobs of one transaction read."""
        if name not in self._kept:
            self._kept[name] = read()
        found: T = self._kept[name]
        return found

    def _write_in_order(self, texts: str, places: pa.Table, path: Path) -> Path:
        """`places` holds keys and their `position`, to which the query `texts` joins the texts."""
        with (
            self.session.viewing("places", places),
            self.session.batches(texts, ROWS_PER_BATCH) as batches,
        ):
            return write_parquet(in_order(batches, path.parent), path)
