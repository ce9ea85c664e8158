"""The categories that a vector set mixes up."""

from dataclasses import dataclass
from typing import NamedTuple

from evalstore.store.session import Session
from evalstore.web.report import queries

_CATEGORIES = 15
_PAIRS = 3
_COUNT = """
    select count(distinct category) from category_confusion
    where dataset = :dataset and vector_set = :vector_set
"""


class Mixed(NamedTuple):
    category: str
    neighbor_category: str
    share: float


@dataclass(frozen=True)
class Confusion:
    categories: list[str]
    """The categories of the most confused pairs, sorted by name."""
    category_count: int
    shares: dict[tuple[str, str], float]
    worst: list[Mixed]
    sql: str


def read(session: Session, vector_set: str) -> Confusion | None:
    found = queries.query(session, "confusion", vector_set=vector_set, limit=_CATEGORIES)
    if not found.rows:
        return None
    rows = [Mixed(**row) for row in found.rows]
    mixed = [row for row in rows if row.category != row.neighbor_category and row.share]
    return Confusion(
        categories=sorted({row.category for row in rows}),
        category_count=session.value(_COUNT, vector_set=vector_set),
        shares={(row.category, row.neighbor_category): row.share for row in rows},
        worst=sorted(mixed, key=lambda row: -row.share)[:_PAIRS],
        sql=found.sql,
    )
