"""Finding edits that were made behind evalstore's back, and taking them on."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from evalstore.store import artifacts
from evalstore.store.outcomes import retire_results
from evalstore.store.session import Session

# table -> (its key, its content, the digest columns that follow from that)
_DIGESTED = {
    "articles": (["id"], "title, body", ["text_digest", "copy_key"]),
    "summaries": (["topic", "system"], "text", ["text_digest"]),
    "vectors": (["vector_set", "article_id"], "vector", ["checksum"]),
}

# (table, its columns, the table and columns that they must be found in)
_REFERENCES = [
    ("vectors", "article_id", "articles", "id"),
    ("vectors", "vector_set", "vector_sets", "vector_set"),
    ("splits", "article_id", "articles", "id"),
    ("stored_similarities", "a", "articles", "id"),
    ("stored_similarities", "b", "articles", "id"),
    ("imported_scores", "scorer", "scorers", "scorer"),
    ("scores", "scorer", "scorers", "scorer"),
    ("scores", "run_id", "runs", "run_id"),
    ("results", "run_id", "runs", "run_id"),
    ("vector_sets", "run_id", "runs", "run_id"),
]
_UNIQUE = {
    "vectors": "vector_set, article_id",
    "splits": "article_id",
    "scores": "scorer, topic, system",
    "imported_scores": "scorer, topic, system, text_digest",
    "results": "board, metric, criterion, level, entrant",
}


def problems(session: Session) -> Iterator[tuple[str, str]]:
    """What is wrong in a dataset: where, and how."""
    for table, (key, _, _) in _DIGESTED.items():
        if edited := _edited_rows(session, table):
            first = ", ".join(str(edited[0][column]) for column in key)
            yield table, f"{len(edited):,} rows were edited, such as {first}"
    recorded = artifacts.recorded(session)
    for name in artifacts.every_name(session):
        if artifacts.compute(session, name) != recorded.get(name):
            yield name, "the rows do not match their digest"
    for table, column, parent, target in _REFERENCES:
        if count := session.value(f"select count(*) {_dangling(table, column, parent, target)}"):
            yield table, f"{count:,} rows have a {column} that is not in {parent}"
    for table, columns in _UNIQUE.items():
        if count := session.value(
            f"select count(*) - count(distinct ({columns})) from {table} where dataset = :dataset"
        ):
            yield table, f"{count:,} rows repeat a key"


def accept_edits(session: Session) -> None:
    """Take the inputs as they now stand, and forget all that was computed from them."""
    for table, (key, _, digests) in _DIGESTED.items():
        if edited := _edited_rows(session, table):
            with session.viewing("edited", pa.Table.from_pylist(edited)):
                session.execute(
                    f"update {table} set {', '.join(f'{c} = edited.{c}' for c in digests)} "
                    "from edited where dataset = :dataset and "
                    + " and ".join(f"{table}.{column} = edited.{column}" for column in key)
                )
    retire_results(session, "true")
    for table in ("scores", "models", "tiers", "category_results", "neighbor_shares"):
        session.execute(f"delete from {table} where dataset = :dataset")
    for table in ("vector_sets", "scorers"):
        session.execute(f"update {table} set run_id = null where dataset = :dataset")
    session.execute(
        "delete from vectors where dataset = :dataset and vector_set in "
        "(select vector_set from vector_sets where dataset = :dataset and recipe is not null)"
    )
    session.execute(f"delete {_dangling('splits', 'article_id', 'articles', 'id')}")
    artifacts.refresh(session, *artifacts.every_name(session))


def _dangling(table: str, column: str, parent: str, target: str) -> str:
    return (
        f"from {table} where dataset = :dataset and {column} is not null "
        f"and {column} not in (select {target} from {parent} where dataset = :dataset)"
    )


def _edited_rows(session: Session, table: str) -> list[dict[str, object]]:
    """The key and the right digests of each row whose stored digests are wrong."""
    key, content, digests = _DIGESTED[table]
    query = f"select {', '.join(key + digests)}, {content} from {table} where dataset = :dataset"
    edited = []
    with session.batches(query, 2000) as batches:
        for stored in batches:
            right = artifacts.with_digests(table, stored.drop_columns(digests))
            wrong = pc.not_equal(right[digests[0]], stored[digests[0]])
            edited += right.select(key + digests).filter(wrong).to_pylist()
    return edited
