"""Imported and costly vectors of replaced texts, which are kept in case a text returns."""

from evalstore.store import tables
from evalstore.store.session import Session

_IN_DATASET = "dataset = :dataset"
_KEY = "(vector_set, role, id, made_from)"


def keep(session: Session, rows: str) -> None:
    """Keep the rows of a query with the columns of `probes`, in place of any of the same text."""
    session.delete(tables.earlier_vectors, f"{_KEY} in (select {_KEY[1:-1]} from ({rows}))")
    session.insert(tables.earlier_vectors, f"select * exclude (dataset) from ({rows})")


def follow_imported(session: Session, rewritten: str) -> int:
    """Set aside the imported vectors of rewritten articles, and bring back those of their new
    texts. Returns how many were set aside.

    `rewritten` is SQL for rows of id, `earlier` and new `digest`, and whether that `corrects` it.
    """
    sets = list(session.counts(tables.vector_sets, "vector_set", recipe=None))
    if not sets or not session.value(f"select count(*) from {rewritten}"):
        return 0
    imported = f"select vector_set from vector_sets where {_IN_DATASET} and recipe is null"
    keep(
        session,
        f"""
        select dataset, vector_set, 'article' as role, id, earlier as made_from, checksum, vector
        from vectors join {rewritten} on id = article_id
        where {_IN_DATASET} and vector_set in ({imported})
        """,
    )
    replaced = f"article_id in (select id from {rewritten} where not corrects)"
    gone = session.delete(tables.vectors, replaced, vector_set=sets)
    session.insert(
        tables.vectors,
        f"""
        select vector_set, id as article_id, checksum, vector
        from earlier_vectors join {rewritten} using (id)
        where {_IN_DATASET} and vector_set in ({imported}) and made_from = digest
            and (vector_set, id) not in (
                select vector_set, article_id from vectors where {_IN_DATASET}
            )
        """,
    )
    return gone
