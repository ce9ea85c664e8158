"""Each scorer worked by hand, and what all of them have in common."""

from math import hypot, log, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.errors import TooLittleDataError
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.scorers import SOURCE_SCORERS, length
from evalstore.summaries.topic import Topic

SCORERS = {**SOURCE_SCORERS, **ROUGE_SCORERS, "length": length}
PETS = "cat dog fish. cat bird."
# The IDF of what one of two sentences holds. What both hold has 1.
RARE = 1 + log(3 / 2)


def score(name, summary, *sources, language="en"):
    topic = Topic(sources, sources, language)
    return SCORERS[name](topic.summary(summary), topic)


def test_icsi_counts_the_sentences_of_one_or_two_articles():
    assert score("icsi", "Red cat ran. Red cat ran.", "Red cat ran. Red cat sat.") == 2 + 1
    assert score("icsi", "Red cat ran.", "Red cat ran. Red cat sat.", "Red cat hid.") == 3 + 1


def test_icsi_counts_articles_from_three_and_drops_what_one_holds():
    articles = "Red cat ran far. Red cat ran far.", "Red cat ran.", "Red cat sat."
    assert score("icsi", "Red cat ran far.", *articles) == 3 + 2 + 0


def test_a_bigram_stays_in_its_sentence_and_needs_a_content_word():
    assert score("icsi", "fish cat", PETS) == 0
    assert score("icsi", "It is on the mat.", "It is on the mat.") == 1
    assert score("icsi", "猫には", "猫には魚。", language="ja") == 1


def test_js1():
    assert score("js1", "cat dog.", PETS) == pytest.approx(-0.174620, abs=1e-6)
    assert score("js1", PETS, PETS) == pytest.approx(0)
    assert score("js1", "zebra", PETS) == -log(2)


def test_js2():
    # The source's three bigrams have 1/3 each. The mixture has 2/3 for "cat dog" and 1/6 twice.
    source, summary = log(1 / 2) / 3 + 2 * log(2) / 3, log(3 / 2)
    assert score("js2", "cat dog.", PETS) == pytest.approx(-(source + summary) / 2)


def test_kl1_smooths_over_the_joint_vocabulary():
    held, lacked = 1.005 / 3.025, 0.005 / 3.025
    divergence = 0.4 * log(0.4 / held) + 0.2 * log(0.2 / held) + 2 * 0.2 * log(0.2 / lacked)
    assert score("kl1", "cat dog zebra.", PETS) == pytest.approx(-divergence)


def test_kl2():
    held, lacked = 1.005 / 1.015, 0.005 / 1.015
    divergence = (log(1 / 3 / held) + 2 * log(1 / 3 / lacked)) / 3
    assert score("kl2", "cat dog.", PETS) == pytest.approx(-divergence)


def test_tfidf_pays_each_ngram_once():
    assert score("tfidf1", "cat dog. cat zebra.", PETS) == pytest.approx(2 * 1 + RARE)
    assert score("tfidf2", "cat dog fish. cat dog.", PETS) == pytest.approx(2 * RARE)


def test_lexrank():
    # hub = 0.05 + 0.85 × 2 leaf, and leaf = 0.05 + 0.85 × hub / 2.
    star, hub, leaf = "Cat dog. Cat fish. Dog bird.", 18 / 37, 19 / 74
    assert score("lexrank", "Cat dog.", star) == pytest.approx(hub)
    assert score("lexrank", "Cat fish. Cat dog.", star) == pytest.approx(hub + leaf)
    # "Cat" is nearest to the hub, at 45°, and the hub pays once.
    assert score("lexrank", "Cat.", star) == pytest.approx(hub / sqrt(2))
    assert score("lexrank", "Cat. Cat dog. Cat dog.", star) == pytest.approx(hub)
    shared, unseen = 1 + log(4 / 3), 1 + log(4)
    cosine = sqrt(2) * shared / hypot(shared, shared, unseen)
    assert score("lexrank", "Cat dog zebra.", star) == pytest.approx(hub * cosine)


def test_lsa():
    # With no word shared, the singular values are the sentences' norms: 3, 2 and 1 times the IDF.
    source, idf = "Cat cat cat. Dog dog. Fish.", 1 + log(4 / 2)
    assert score("lsa", "Cat cat cat. Dog dog.", source) == pytest.approx(5 * idf)
    assert score("lsa", "Fish.", source) == 0
    assert score("lsa", "Cat dog dog.", source) == pytest.approx(2 * idf * 2 / sqrt(5))


def test_support_keeps_stop_words():
    assert score("support", "It is on the rug.", "It is on the mat.") == 3 / 4
    assert score("support", "Mat.", "It is on the mat.") == 0


def test_length_counts_words_and_needs_no_source():
    assert score("length", "It rose 3.5 points, again!") == 5
    assert score("length", "日銀が利上げした。", language="ja") == 5


@pytest.mark.parametrize("empty", ["", " \n", "…!?"])
def test_an_empty_summary_gets_the_stated_values(empty):
    values = {name: score(name, empty, PETS) for name in SCORERS if not name.startswith("kl")}
    assert values == dict.fromkeys(values, 0) | {"js1": -log(2), "js2": -log(2)}


@given(st.lists(st.sampled_from(["cat", "dog", "fish", "the", "yak", "."])), st.integers(1, 300))
def test_no_summary_is_worse_than_an_empty_one(words, repeats):
    topic = Topic([PETS], [PETS], "en")
    summary, empty = topic.summary(" ".join(words * repeats)), topic.summary("")
    for name, scorer in SCORERS.items():
        assert scorer(summary, topic) >= scorer(empty, topic), name


def test_kl_ranks_an_empty_summary_below_an_unrelated_one():
    for name in ("kl1", "kl2"):
        assert score(name, "", PETS) < score(name, "Stocks fell sharply in Tokyo.", PETS)


@pytest.mark.parametrize("name", SCORERS)
def test_forms_of_one_word_score_alike(name):
    source = "AIがカメラを動かす。学校が新しいカメラを買った。"
    forms = "AIがカメラを動かす。", "ＡＩがｶﾒﾗを動かす。", "aiか\u3099カメラを動かす。"
    values = {score(name, form, source, language="ja") for form in forms}
    assert len(values) == 1
    assert values.pop() > score(name, "", source, language="ja")


def test_words_after_a_nul_or_past_the_ten_thousandth_count():
    source = "猫が走る。\0" + "犬が庭で眠り、" * 3000 + "佐々木が笑う。"
    assert score("support", "佐々木が笑う。", source, language="ja") == 1


@pytest.mark.parametrize("name", SOURCE_SCORERS)
def test_a_topic_with_no_source_is_skipped(name):
    with pytest.raises(TooLittleDataError, match="no source text"):
        score(name, "cat dog.", " ")


def test_a_source_of_stop_words_has_no_distribution_and_no_weights():
    with pytest.raises(TooLittleDataError, match="content word"):
        score("js1", "It is.", "It is.")
    for name in ("icsi", "lexrank", "lsa", "tfidf1"):
        assert score(name, "It is.", "It is.") == 0


def test_js1_agrees_with_relevance_on_summeval(summeval):
    scores = [SOURCE_SCORERS["js1"](*pair) for pair in summeval.pairs]
    assert summeval.spearman(scores, summeval.ratings("relevance")) >= 0.25
