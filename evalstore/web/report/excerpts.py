"""Users' texts, cut to a length that a report can hold."""

from collections.abc import Iterable

from evalstore.store.session import Session

_SOURCE = 6000
_SOURCES = f"""
    select topic, list(concat_ws(chr(10), title, left(body, {_SOURCE + 1})) order by id)
    from articles where dataset = :dataset and topic in (select unnest(:topics)) group by topic
"""


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def sources(session: Session, topics: Iterable[str]) -> dict[str, str]:
    """The start of each topic's sources, as one text."""
    rows = session.rows(_SOURCES, topics=[*topics, ""])
    return {topic: cut("\n\n".join(texts), _SOURCE) for topic, texts in rows}
