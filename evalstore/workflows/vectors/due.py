"""Which texts a vector set has yet to encode."""

from collections.abc import Collection

import pyarrow as pa

from evalstore.store import earlier_vectors, tables
from evalstore.store.reader import TOKENS_KEY, Reader
from evalstore.store.session import Session

EVERY_ARTICLE, EVALUATED, CALIBRATION = "every article", "evaluated", "calibration"
"""Needs besides those that metrics declare."""
TRAINING_SAMPLE = """
    select article_id as id from splits where dataset = :dataset and side = 'train'
    order by md5(article_id) limit 5000
"""
"""What a shrunken set is fitted on."""

_NONE_TITLED = pa.schema({"id": pa.string(), "made_from": pa.string(), "opens": pa.bool_()})
_MINE = "where dataset = :dataset"
_ARTICLES = {
    (EVERY_ARTICLE, "queries", "related"): "true",
    (EVALUATED, "categories", "tags", "rated queries"): (
        f"id in (select article_id from splits {_MINE} and side = 'eval')"
    ),
    ("rated pairs",): f"id in (select unnest([a, b]) from similarities {_MINE})",
    (CALIBRATION,): f"id in ({TRAINING_SAMPLE})",
}
_PRESENT = f"""
    select 'article' as role, id, {TOKENS_KEY} as made_from from articles {_MINE}
"""
_KEPT = "dataset, vector_set, checksum, vector, made_from, input_key, seconds, tokens, cut"
_STORED = f"""
    select 'article' as role, article_id as id, made_from from vectors
    {_MINE} and vector_set = :name
    union all select role, id, made_from from probes {_MINE} and vector_set = :name
"""


def items(
    reader: Reader, needs: Collection[str], besides: str | None, *, articles: bool = True
) -> pa.Table:
    """role, id, made_from and opens of all that the needs take, `besides` what a set has."""
    picked = [where for some, where in _ARTICLES.items() if articles and set(some) & set(needs)]
    parts = [f"select *, false as opens from ({_PRESENT}) where {' or '.join(picked) or 'false'}"]
    if "queries" in needs:
        parts.append(
            f"select 'query', id, text_digest, false from queries {_MINE} "
            f"and id in (select query from relevance {_MINE} and value > 0)"
        )
    parts.append("select unnest(['title', 'body']), id, made_from, opens from titled")
    titled = reader.into(set()).titled() if "titles" in needs else _NONE_TITLED.empty_table()
    with reader.session.viewing("titled", titled):
        return reader.session.table(
            f"from ({' union all '.join(parts)}) anti join ({_STORED}) using (role, id, made_from) "
            "order by role, id",
            name=besides,
        )


def set_aside_outdated(session: Session, name: str) -> None:
    """Move a costly set's vectors of edited texts to `earlier_vectors`."""
    present = f"""
        select unnest(['article', 'title', 'body']), id, made_from from ({_PRESENT})
        union all select 'query', id, text_digest from queries {_MINE}
    """
    for table, role, id_ in (
        (tables.vectors, "'article'", "article_id"),
        (tables.probes, "role", "id"),
    ):
        outdated = f"({role}, {id_}, made_from) not in ({present})"
        if session.count(table, where=outdated, vector_set=name):
            columns = f"{_KEPT}, {role} as role, {id_} as id"
            rows = f"select {columns} from {table.name} {_MINE} and vector_set = :name"
            session.hold("outdated", f"{rows} and {outdated}", name=name)
            earlier_vectors.keep(session, "from outdated")
            session.delete(table, outdated, vector_set=name)
