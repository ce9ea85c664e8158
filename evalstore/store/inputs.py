"""A dataset's inputs as `ingest` takes them, for export."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

import pyarrow as pa

from evalstore.store import artifacts
from evalstore.store.session import Session

# `text` is only for the record: it shows what a rating of a replaced summary was given to.
_QUERIES = {
    "articles": """
        select id, title, body, category, published_at, split, topic
        from articles where dataset = :dataset""",
    "summaries": "select topic, system, text, text_digest from summaries where dataset = :dataset",
    "references": "select topic, text from reference_summaries where dataset = :dataset",
    "judgments": """
        select topic, system, criterion, rater, value, text_digest, superseded, text
        from stored_judgments
        left join (
            from earlier_summaries anti join summaries using (dataset, topic, system, text_digest)
        ) using (dataset, topic, system, text_digest)
        where dataset = :dataset order by all""",
    "scores": """
        select topic, system, scorer, value, text_digest, lower_is_better
        from imported_scores join scorers using (dataset, scorer)
        where dataset = :dataset order by all""",
    "similarities": """
        select a, b, rater, value, chosen, pool, text_digest, superseded
        from stored_similarities where dataset = :dataset order by all""",
    "vectors": """
        select article_id as id, vector from vectors
        where dataset = :dataset and vector_set = :name""",
}
KINDS = tuple(_QUERIES)


def present(session: Session) -> Iterator[tuple[str, str | None]]:
    """Each kind that has rows, in an order that can be ingested, and each imported vector set."""
    for kind in KINDS[:-1]:
        if session.value(f"select 1 from ({_QUERIES[kind]}) limit 1"):
            yield kind, None
    for name in session.column(
        "select vector_set from vector_sets where dataset = :dataset and recipe is null order by 1"
    ):
        yield "vectors", name


def digests(session: Session) -> dict[str, str]:
    """The digest of each input, by the name of its artifact. Nothing computed is among them."""
    imported = {f"vectors:{name}" for kind, name in present(session) if kind == "vectors"}
    return {
        name: digest
        for name, digest in artifacts.recorded(session).items()
        if name in KINDS or name in imported or name.startswith("imported:")
    }


def rows(
    session: Session, kind: str, name: str | None
) -> AbstractContextManager[pa.RecordBatchReader]:
    return session.batches(_QUERIES[kind], 5000, name=name)
