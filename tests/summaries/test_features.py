from math import log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.summaries.features import FEATURES, features
from evalstore.summaries.topic import Topic

SOURCE = "The mayor opened a bridge. Crowds crossed the bridge. Rain fell later. Crowds went home."


def named(summary, source=SOURCE, language="en"):
    topic = Topic([source], [], language)
    return dict(zip(FEATURES, features(topic.summary(summary), topic), strict=True))


def assert_has(found, **expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_lead():
    found = named("The mayor opened a bridge. Crowds crossed the bridge.")
    assert_has(found, length=log(10), sentences=log(2), sentence_length=log(5 * 4) / 2)
    assert_has(found, support3=1, verbatim=1, splices=0, cut_starts=0, cut_ends=0, unfinished=0)
    assert_has(found, fragment_length=log((25 + 16) / 9), lead_recall=5 / 8, repeated_words=1 / 6)
    assert_has(found, position=log(2) / 2, first_position=0, inversions=0, jumps=0, contiguous=1)
    assert_has(found, cohesion=1 / 3, unconnected=0, unintroduced=0, keyword_density=log(4) / 6)


def test_sentences_out_of_order():
    found = named("Crowds went home. The mayor opened a bridge.")
    assert_has(found, first_position=log(4), inversions=1, jumps=log(5), contiguous=0)
    assert_has(found, cohesion=0, unconnected=1, first_unintroduced=1 / 3, unintroduced=1 / 6)


def test_a_fused_sentence_with_a_new_word():
    found = named("Rain fell later. The mayor crossed the bridge twice")
    assert_has(found, support1=8 / 9, support2=5 / 7, support3=2 / 5, weakest_support=3 / 5)
    assert_has(found, one_source=3 / 4, weakest_source=1 / 2, splices=log(3) / 2, verbatim=1 / 2)
    assert_has(found, cut_starts=0, cut_ends=1 / 2, unfinished=1 / 2)


def test_repetition():
    found = named("Rain fell later. Crowds went home. Rain fell later today.")
    assert_has(found, repeated_words=3 / 10, repeated_trigrams=1 / 4, redundancy=3 / sqrt(12))


def test_japanese():
    found = named("犬が走った。猫が寝た。", "猫が寝た。犬が走った。雨が降った。", "ja")
    assert_has(found, verbatim=1, unfinished=0, inversions=1, lead_recall=4 / 6)


def test_an_empty_summary_is_all_zero():
    assert set(named("…").values()) == {0}


TEXT = st.lists(st.sampled_from(["cat", "dog", "the", "is", "猫", "%", ".", "\n"])).map(" ".join)


@given(TEXT, TEXT, st.sampled_from(["en", "ja"]))
def test_every_feature_is_finite(summary, source, language):
    assert np.isfinite(list(named(summary, source + " the", language).values())).all()
