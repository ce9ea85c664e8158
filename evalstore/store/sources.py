"""Ratings, choices and imported scores hold only against the sources that they were given for."""

from evalstore.store import tables
from evalstore.store.session import Session
from evalstore.store.table import Table

GIVEN_AGAINST = (
    tables.judgments,
    tables.preferences,
    tables.imported_scores,
    tables.model_preferences,
)
PRESENT = "(select topic, sources_digest from topic_sources where dataset = :dataset)"
"""SQL for the digest of each topic's sources."""


def follow(session: Session) -> int:
    """Let values lapse whose sources were replaced, and return if those did. Call this after any
    change to either. Returns how many have lapsed just now.

    A value with no digest belongs to the first sources that its topic has. While a topic has
    none, nothing can be told, so its values stay as they are.
    """
    rated = [table for table in GIVEN_AGAINST if session.first(table)]
    if not rated:
        return 0
    session.hold("present_sources", f"from {PRESENT}")
    replaced = "coalesce(old.sources_digest != new.sources_digest, false)"
    behind = f"old.topic = new.topic and (old.sources_digest is null or old.lapsed != {replaced})"
    lapsing = 0
    for table in rated:
        changing, lapses = session.rows(
            f"select count(*), count(*) filter ({replaced}) "
            f"from {table.name} as old, present_sources as new "
            f"where dataset = :dataset and {behind}"
        )[0]
        lapsing += lapses
        if changing:
            digest = "coalesce(old.sources_digest, new.sources_digest)"
            values = {"sources_digest": digest, "lapsed": replaced}
            session.update_from(table, "present_sources", values, behind)
    return lapsing


def number_arrivals(session: Session, table: Table) -> None:
    """Mark the ratings that were just stored as later than all others.

    That tells ratings which outlived a rewrite from those that were given after it.
    """
    if "arrival" in table.columns and session.first(table, where="arrival is null"):
        last = session.value(f"select max(arrival) from {table.name} where dataset = :dataset")
        session.update(table, {"arrival": (last or 0) + 1}, "arrival is null")
