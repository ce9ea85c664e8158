"""Settling the language of each article and topic: as it was given, or else by its text."""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa

from evalstore.store import catalog, tables
from evalstore.store.arrow_files import ROWS_PER_BATCH
from evalstore.store.catalog import LANGUAGE
from evalstore.store.session import Session
from evalstore.text.language import LANGUAGES_OF_SCRIPT, SAMPLE_CHARACTERS, detect_language

_RAREST = 0.001
_POOLED_TEXTS = 50
_MINE = "where dataset = :dataset"
_GIVEN = f"(select article_id, topic, value as given from labels {_MINE} and label = '{LANGUAGE}')"
_SAMPLE = f"concat_ws(' ', left(title, {SAMPLE_CHARACTERS // 2}), left(body, {SAMPLE_CHARACTERS}))"
# A topic's label is that of its summaries. It decides for an article only if the text cannot.
_ARTICLES = f"""
    select id, articles.topic, detected,
        coalesce(own.given, if(length(detected) = 2, null, shared.given)) as given
    from articles
    left join {_GIVEN} as own on own.article_id = id
    left join {_GIVEN} as shared on shared.topic = articles.topic {_MINE}
"""
_SOURCELESS = f"""
    select topic, left(arg_min(text, (rank, text)), {SAMPLE_CHARACTERS}) as text
    from (
        select dataset, topic, text, 1 as rank from reference_summaries
        union all select dataset, topic, text, if(text > '', 2, 3) from stored_summaries
    )
    anti join articles using (dataset, topic) {_MINE} group by topic
"""


def are_settled(session: Session) -> bool:
    """They are not in a store that has just been upgraded."""
    lacking = f"""from stored_summaries anti join articles using (dataset, topic)
        anti join topic_languages using (dataset, topic) {_MINE}"""
    return not (session.first(tables.articles, language=None) or session.value(lacking))


def settle(session: Session) -> None:
    _detect_in_articles(session)
    with session.viewing("sourceless", _detected(session, _SOURCELESS)):
        session.hold(
            "found",
            f"""{_ARTICLES} union all by name
            select * exclude (article_id) from sourceless left join {_GIVEN} using (topic)""",
        )
    counts = Counter(
        dict(session.rows("select coalesce(given, detected), count(*) from found group by 1"))
    )
    counts.pop(None, None)
    settings = catalog.settings(session)
    stated = settings["language"] if settings["language_given"] else None
    readings = _readings(session, counts, stated)
    totals = Counter[str | None]()
    for detected, count in counts.items():
        totals[readings[detected]] += count
    usual = stated or max(sorted(filter(None, totals)), key=totals.__getitem__, default="en")
    session.update(tables.datasets, {"language": usual})
    chosen = {"detected": list(readings), "reading": list(readings.values())}
    with session.viewing("chosen", pa.table(chosen, pa.schema(dict.fromkeys(chosen, pa.string())))):
        session.hold(
            "settled",
            f"""select id, topic, coalesce(given, reading, language) as language
            from found left join chosen using (detected), datasets {_MINE}""",
        )
    _store(session)


def _store(session: Session) -> None:
    changed = "old.id = new.id and old.language is distinct from new.language"
    session.update_from(tables.articles, "settled", {"language": "new.language"}, changed)
    session.delete(tables.topic_languages)
    session.insert(
        tables.topic_languages,
        f"""
        with counted as (
            select topic, language, count(id) as articles from settled group by all
        )
        select topic, coalesce(min(given), arg_min(language, (-articles, language))) as language
        from counted left join {_GIVEN} using (topic) group by topic
        having count(*) > 1 or sum(articles) = 0 or min(given) != min(language)
        """,
    )


def _detect_in_articles(session: Session) -> None:
    """Once for each text. The articles' own texts are streamed, and only their ids are joined."""
    unlabelled = f"id not in (select article_id from {_GIVEN} where article_id is not null)"
    due = session.table(session.select(tables.articles, "id", where=unlabelled, detected=None))
    if not len(due):
        return
    with session.viewing("due", due):
        found = _detected(
            session, f"select id, {_SAMPLE} as text from articles semi join due using (id) {_MINE}"
        )
    with session.viewing("told", found):
        session.update_from(
            tables.articles, "told", {"detected": "new.detected"}, "old.id = new.id"
        )


def _detected(session: Session, query: str) -> pa.Table:
    """The query's rows with, for `text`, its language or else only its script."""
    with session.batches(query, ROWS_PER_BATCH) as batches:
        schema = pa.schema({batches.schema.names[0]: pa.string(), "detected": pa.string()})
        parts = []
        for batch in batches:
            found = (text and detect_language(text) for text in batch["text"].to_pylist())
            names = [each.language or each.script if each else None for each in found]
            parts.append(pa.record_batch([batch[0], names], schema))
    return pa.Table.from_batches(parts, schema)


def _readings(
    session: Session, counts: Mapping[str, int], stated: str | None
) -> dict[str, str | None]:
    """The language to read each detection as.

    A text that is too short to tell is in its script's usual language here. So is one whose
    language is so rare that it is more likely a mistake.
    """
    readings: dict[str, str | None] = {name: name for name in counts}
    for script, codes in LANGUAGES_OF_SCRIPT.items():
        sure = {code: counts[code] for code in codes if code in counts}
        usual = max(sure, key=sure.__getitem__, default=stated if stated in codes else None)
        if script in counts and not usual:
            # Names in Latin letters turn up in every language.
            plain = stated if script == "Latin" else "ja" if script == "Han" else None
            usual = (not stated and _pooled(session, script)) or plain or codes[0]
        readings[script] = usual
        total = sum(sure.values()) + counts.get(script, 0)
        readings |= {code: usual for code, count in sure.items() if count < _RAREST * total}
    return readings


def _pooled(session: Session, script: str) -> str | None:
    """Headlines that are each too short may tell together."""
    first = f"""select id from articles {_MINE} and detected = :script
        order by text_digest limit {_POOLED_TEXTS}"""
    texts = session.column(
        f"select {_SAMPLE} from articles {_MINE} and id in ({first})", script=script
    )
    found = detect_language(" ".join(sorted(texts)))
    return found.language if found.script == script else None
