import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from evalstore.errors import TooLittleDataError
from evalstore.summaries.rouge import ROUGE_SCORERS
from evalstore.summaries.topic import Topic

VARIANTS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
PEER = RougeScorer(VARIANTS, use_stemmer=True)
WORDS = "the The cat cats running runs dying x 0 1 3.5 U.S. don't café İ well-being 猫 , -LRB- ’"
SENTENCE = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=8).map(" ".join)
TEXT = st.lists(SENTENCE, min_size=1, max_size=4).map(".\n".join)


def rouge(summary, *references, language="en"):
    topic = Topic([], references, language)
    text = topic.summary(summary)
    return {name: scorer(text, topic) for name, scorer in ROUGE_SCORERS.items()}


def assert_equals_rouge_score(summary, topic):
    lines = ["\n".join(text.sentences) for text in (summary, *topic.references)]
    expected = np.mean([list(PEER.score(line, lines[0]).values()) for line in lines[1:]], axis=0)
    found = [[ROUGE_SCORERS[f"{v}_{part}"](summary, topic) for part in "prf"] for v in VARIANTS]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_by_hand():
    # Of the summary's 5 words and the reference's 6, only "the cat sat" keep their order.
    found = rouge("Dogs bark. The cat sat.", "The cat sat down. Dogs barked.")
    shared = {"rouge1": (5, 5, 6), "rouge2": (3, 4, 5), "rougeL": (3, 5, 6), "rougeLsum": (5, 5, 6)}
    for variant, (hits, summary, reference) in shared.items():
        expected = hits / summary, hits / reference, 2 * hits / (summary + reference)
        assert [found[f"{variant}_{part}"] for part in "prf"] == pytest.approx(expected)


def test_references_are_averaged_plainly():
    assert rouge("cat dog", "cat dog", "cat owl", "yak owl", " ")["rouge1_f"] == (1 + 0.5 + 0) / 3


def test_an_english_summary_pays_for_drifting_into_another_script():
    found = rouge("Кот спит дома. The mayor resigned.", "The mayor resigned.")
    assert (found["rouge1_p"], found["rouge1_r"]) == (0.5, 1)


def test_japanese_against_itself_is_one():
    assert set(rouge("日銀が利上げした。", "日銀が利上げした。", language="ja").values()) == {1}


def test_japanese_is_not_reduced_to_its_digits():
    assert 0 < max(rouge("3人が死亡", "3連勝で首位", language="ja").values()) < 0.4


@pytest.mark.parametrize(("one", "other"), [("佐々木", "佐木"), ("山﨑", "山"), ("3.5%", "35")])
def test_no_character_of_japanese_is_dropped(one, other):
    assert rouge(one, other, language="ja")["rouge1_f"] < 1


@pytest.mark.parametrize(("language", "text"), [("ru", "Кот спит."), ("zh", "央行加息。")])
def test_other_scripts(language, text):
    assert set(rouge(text, text, language=language).values()) == {1}


@pytest.mark.parametrize("gap", [" ", "\n"])
@pytest.mark.parametrize(
    ("language", "first", "second"),
    [("en", "The cat sat.", "A dog ran."), ("ja", "猫が座る。", "犬は走れ。")],
)
def test_lsum_finds_swapped_sentences_however_they_are_joined(language, first, second, gap):
    found = rouge(second + gap + first, first + gap + second, language=language)
    assert (found["rougeLsum_f"], found["rougeL_f"]) == (1, 0.5)


def test_no_reference_is_skipped():
    with pytest.raises(TooLittleDataError, match="no reference"):
        rouge("cat")


def test_texts_too_long_for_the_subsequence_table_are_refused():
    with pytest.raises(TooLittleDataError, match="too long"):
        rouge("cat " * 20_001, "cat " * 20_000)


@settings(max_examples=100)
@given(
    TEXT
    | st.text(max_size=5)
    | st.text(st.characters(max_codepoint=0x17F, exclude_characters="µ")),
    st.lists(TEXT, min_size=1, max_size=3),
)
def test_english_equals_rouge_score(summary, references):
    topic = Topic([], references, "en")
    assert_equals_rouge_score(topic.summary(summary), topic)


def test_a_sample_of_summeval_equals_rouge_score(summeval):
    for summary, topic in summeval.pairs[::67]:
        assert_equals_rouge_score(summary, topic)


@pytest.mark.parametrize(
    ("name", "published"),
    [("rouge1_f", [0.167, 0.160, 0.115, 0.326]), ("rouge2_f", [0.184, 0.187, 0.159, 0.290])],
)
def test_summeval_matches_the_table_of_liu_et_al_2023(summeval, name, published):
    scores = [ROUGE_SCORERS[name](*pair) for pair in summeval.pairs]
    criteria = ("coherence", "consistency", "fluency", "relevance")
    found = [summeval.spearman(scores, summeval.ratings(criterion)) for criterion in criteria]
    assert found == pytest.approx(published, abs=0.003)
