from math import sqrt

import numpy as np
import pytest

from evalstore.errors import TooLittleDataError
from evalstore.summaries.embedding import EmbeddingScorer
from evalstore.summaries.topic import Topic


def cats_and_dogs(texts):
    return np.array([[text.count("cat"), text.count("dog")] for text in texts], np.float32)


def scores(summaries, *sources, encode=cats_and_dogs):
    topic = Topic(sources, [], "en")
    return [EmbeddingScorer(encode)(topic.summary(text), topic) for text in summaries]


def test_the_cosine_of_summary_and_source():
    assert scores(["cat", "dog"], "cat cat cat dog dog dog dog") == pytest.approx([3 / 5, 4 / 5])


def test_a_long_article_weighs_no_more_than_a_short_one():
    assert scores(["cat", "cat dog"], "cat " * 50, "dog") == pytest.approx([1 / sqrt(2), 1])


def test_an_empty_or_unknown_summary_is_worst():
    assert scores(["", "dog", "yak"], "cat") == [-1, 0, -1]
    assert scores([""], "cat", encode=lambda texts: np.ones((len(texts), 2))) == [-1]


def test_the_source_is_encoded_once():
    seen = []
    scorer = EmbeddingScorer(lambda texts: seen.extend(texts) or cats_and_dogs(texts))
    topic = Topic(["cat dog"], [], "en")
    for text in ("cat", "dog"):
        assert scorer(topic.summary(text), topic) == pytest.approx(1 / sqrt(2))
    assert seen == ["cat dog", "cat", "dog"]


@pytest.mark.parametrize(
    ("sources", "reason"), [([], "no source text"), (["yak"], "knows no word")]
)
def test_a_source_with_no_vector_is_skipped(sources, reason):
    with pytest.raises(TooLittleDataError, match=reason):
        scores(["cat"], *sources)
