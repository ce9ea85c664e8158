"""Which texts a vector set has yet to encode."""

from collections.abc import Collection

import pyarrow as pa

from evalstore.store import earlier_vectors, tables
from evalstore.store.reader import TOKENS_KEY, Reader
from evalstore.store.search_inputs import ASKED_QUERIES
from evalstore.store.session import Session

# Needs besides those that metrics declare.
EVERY_ARTICLE = "every article"
EVALUATED = "evaluated"
CALIBRATION = "calibration"
ASKED = "asked queries"
TRAINING_SAMPLE = """
    select article_id as id from splits where dataset = :dataset and side = 'train'
    order by md5(article_id) limit 5000
"""
"""What a shrunken set is fitted on."""

_IN_DATASET = "where dataset = :dataset"
_IS_EVALUATED = f"id in (select article_id from splits {_IN_DATASET} and side = 'eval')"
# The articles that each need takes.
_ARTICLES = {
    EVERY_ARTICLE: "true",
    "queries": "true",
    ASKED: "true",
    "related": "true",
    "clicks": f"id in (select distinct article from clicks {_IN_DATASET})",
    EVALUATED: _IS_EVALUATED,
    "categories": _IS_EVALUATED,
    "tags": _IS_EVALUATED,
    "rated queries": _IS_EVALUATED,
    "rated pairs": f"id in (select unnest([a, b]) from similarities {_IN_DATASET})",
    CALIBRATION: f"id in ({TRAINING_SAMPLE})",
}
_PRESENT = f"select 'article' as role, id, {TOKENS_KEY} as made_from from articles {_IN_DATASET}"
_QUERIES = f"select 'query', id, text_digest, false from queries {_IN_DATASET}"
_LABELLED = f"select query from relevance {_IN_DATASET}"
_TITLES_AND_BODIES = "select unnest(['title', 'body']), id, made_from, opens from titled"
_NONE_TITLED = pa.schema({"id": pa.string(), "made_from": pa.string(), "opens": pa.bool_()})
_ENCODED = f"""
    select 'article' as role, article_id as id, made_from from vectors
    {_IN_DATASET} and vector_set = :name
    union all select role, id, made_from from probes {_IN_DATASET} and vector_set = :name
"""
_EVERY_TEXT = f"""
    select unnest(['article', 'title', 'body']), id, made_from from ({_PRESENT})
    union all select 'query', id, text_digest from queries {_IN_DATASET}
"""
_SET_ASIDE = "dataset, vector_set, checksum, vector, made_from, input_key, seconds, tokens, cut"


def texts(
    reader: Reader, needs: Collection[str], besides: str | None, *, articles: bool = True
) -> pa.Table:
    """role, id, made_from and opens of each text that the needs take, `besides` those of a set."""
    conditions = {_ARTICLES[need] for need in needs if articles and need in _ARTICLES}
    is_needed = " or ".join(sorted(conditions)) or "false"
    parts = [f"select *, false as opens from ({_PRESENT}) where {is_needed}", _TITLES_AND_BODIES]
    if ASKED in needs:
        parts.append(f"{_QUERIES} and id in ({ASKED_QUERIES})")
    elif "queries" in needs:
        parts.append(f"{_QUERIES} and id in ({_LABELLED})")
    titled = reader.into(set()).titled() if "titles" in needs else _NONE_TITLED.empty_table()
    query = f"""
        from ({" union all ".join(parts)}) anti join ({_ENCODED}) using (role, id, made_from)
        order by role, id
    """
    with reader.session.viewing("titled", titled):
        return reader.session.table(query, name=besides)


def set_aside_outdated(session: Session, name: str) -> None:
    """Move a ready-made set's vectors of edited texts to `earlier_vectors`."""
    keys = {tables.vectors: ("'article'", "article_id"), tables.probes: ("role", "id")}
    for table, (role, id_) in keys.items():
        is_outdated = f"({role}, {id_}, made_from) not in ({_EVERY_TEXT})"
        if session.count(table, is_outdated, vector_set=name):
            rows = f"""
                select {_SET_ASIDE}, {role} as role, {id_} as id from {table.name}
                {_IN_DATASET} and vector_set = :name and {is_outdated}
            """
            session.hold("outdated", rows, name=name)
            earlier_vectors.keep(session, "from outdated")
            session.delete(table, is_outdated, vector_set=name)
