"""How jobs read what a search is judged by. Like a `Reader`'s methods, each function records the
digests of what it returns."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalstore.store.entrants import Entrant
from evalstore.store.reader import BARE, SAMPLE, Reader
from evalstore.vectors.hits import Hits

ASKED_QUERIES = f"""
    with labelled as (select distinct query as id from relevance where dataset = :dataset)
    from labelled union all (
        select id from queries anti join labelled using (id) where dataset = :dataset
        order by md5(id) limit {SAMPLE}
    )
"""
_LISTS_PER_BATCH = 256


def identify(reader: Reader, entrant: Entrant) -> None:
    """Depend on what a name on the vector board stands for. Any entrant may take a
    baseline's."""
    reader.depend(f"searcher:{entrant.name}")
    if entrant.kind == "baseline":
        reader.depend(f"vectors:{entrant.name}", f"recipe:{entrant.name}")


def days(reader: Reader, ids: pa.Array) -> np.ndarray:
    """Each article's date as a number of days, where the earliest is 1. Without a date it is 0."""
    reader.depend("articles")
    dated = reader.session.table(
        "select id, 1 + epoch(published_at - min(published_at) over ()) / 86400 as day "
        "from articles where dataset = :dataset"
    )
    return np.asarray(dated["day"].take(pc.index_in(ids, dated["id"])).fill_null(0))


def labels(reader: Reader) -> pa.Table:
    """query, article, value, whether the label `is_a_hit` of a rater who never gave a 0, and
    whether the query `is_answered` by any article. In order of query, the answered first."""
    reader.depend("queries", "relevance")
    return reader.session.table(
        """
        with hits as (
            select distinct query, article, true as is_a_hit from stored_relevance
            where dataset = :dataset and not superseded
            qualify min(value) over (partition by rater) > 0
        )
        select
            query, article, greatest(value, 0) as value, is_a_hit is true as is_a_hit,
            max(relevance.value) over (partition by query) > 0 as is_answered
        from relevance left join hits using (query, article)
        where dataset = :dataset
        order by not is_answered, query, article
        """
    )


def queries(reader: Reader, ids: pa.Array | None = None) -> pa.Table:
    """id, text and made_from of those queries; or of all that have a label, and a sample of
    the rest. A label may be of a query that has no text."""
    reader.depend("queries", "relevance")
    if ids is None:
        ids = reader.session.table(f"from ({ASKED_QUERIES}) order by id")["id"]
    query = """
        select id, text, text_digest as made_from
        from wanted left join (from queries where dataset = :dataset) using (id)
        order by position
    """
    with reader.session.viewing("wanted", pa.table({"id": ids, "position": np.arange(len(ids))})):
        return reader.session.table(query)


def hits(reader: Reader, run: str, queries: pa.Array) -> Iterator[tuple[int, Hits]]:
    """What a run found for any of those queries, with each query's place among them."""
    reader.depend(f"found:{run}")
    query = """
        select position, articles, scores from found_articles join wanted using (query)
        where dataset = :dataset and searcher = :run
    """
    wanted = pa.table({"query": queries, "position": pa.arange(0, len(queries))})
    with (
        reader.session.viewing("wanted", wanted),
        reader.session.batches(query, _LISTS_PER_BATCH, run=run) as batches,
    ):
        for batch in batches:
            for position, articles, scores in zip(*batch.columns, strict=True):
                yield position.as_py(), Hits(articles.values, np.asarray(scores.values))


def queries_that_are_articles(reader: Reader) -> pa.Array:
    """The ids of the queries that are an article too, by both id and text."""
    reader.depend("queries", "texts")
    text, body, whole = map(BARE.format, ("text", "body", "concat(title, body)"))
    rows = reader.session.table(
        "select id from queries join articles using (dataset, id) "
        f"where dataset = :dataset and {text} in ({body}, {whole})"
    )
    return rows["id"].combine_chunks()


def related(reader: Reader) -> pa.Table:
    """query, article, value: both directions of each pair, for a sample of the queries."""
    reader.depend("related", "texts")
    return reader.session.table(
        f"""
        with copies as (select id, copy_key from articles where dataset = :dataset),
        pairs as (
            select unnest([a, b]) as query, unnest([b, a]) as article, value from related
            join copies as one on one.id = a join copies as other on other.id = b
            where dataset = :dataset and one.copy_key != other.copy_key
        )
        select query, article, list_sum(list_sort(list(value))) as value from pairs
        where query in (
            from (select distinct query from pairs) order by md5(query) limit {SAMPLE}
        )
        group by all order by all
        """
    )
