"""The features that learned scorers read. They are kept, so that each is worked out once."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from evalstore.errors import TooLittleDataError
from evalstore.makers.topics import TopicTexts
from evalstore.store.session import Session
from evalstore.summaries.features import FEATURES_VERSION, features
from evalstore.summaries.topic import Text, Topic

_CURRENT = """
    select topic, text_digest, features from summary_features
    join topic_digests using (dataset, topic)
    where dataset = :dataset and made_from = concat_ws(' ', :version, tokens, sources_digest)
"""


def stored(session: Session) -> pa.Table:
    """topic, text_digest and features, where those were made from the present sources."""
    return session.table(_CURRENT, version=FEATURES_VERSION)


def row(texts: TopicTexts, digest: str, summary: Text, topic: Topic) -> dict[str, Any]:
    """A summary's row of `summary_features`. It has none if its topic has no sources."""
    made_from = f"{FEATURES_VERSION} {texts.tokens} {texts.digests.get('sources', '')}"
    values = None
    with suppress(TooLittleDataError):
        values = features(summary, topic).tolist()
    return {"topic": texts.name, "text_digest": digest, "made_from": made_from, "features": values}


def rows(chunk: list[TopicTexts]) -> Iterator[dict[str, Any]]:
    for texts in chunk:
        topic = texts.topic(["sources"])
        for summary in texts.summaries:
            yield row(texts, summary.digest, topic.summary(summary.text), topic)
