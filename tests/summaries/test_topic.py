import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalstore.errors import TooLittleDataError
from evalstore.summaries.topic import MAX_SOURCE_CHARACTERS, MAX_SOURCE_SENTENCES, Topic

PIECES = {
    "en": [
        "The cat",
        "ran far away from the old house",
        "Dr.",
        ".",
        " .",
        "!",
        '"',
        "(",
        ")",
        "\n",
    ],
    "ja": ["猫が", "遠くの古い家から走って逃げた", "と述べた", "。", "！", "「", "」", "（", "\n"],
}


def test_a_headline_and_a_quotation_are_one_sentence_each():
    lines = ["首相が会見　増税を否定", "「もう限界です。やめます。」と述べた。", "続報あり"]
    assert Topic([f"{lines[0]}\n{lines[1]}{lines[2]}"], [], "ja").source.sentences == lines


def test_no_sentence_spans_two_articles():
    topic = Topic(["no full stop", " ", "goes on here."], [], "en")
    assert topic.source.sentences == ["no full stop", "goes on here."]


@settings(max_examples=150)
@given(st.sampled_from(["en", "ja"]), st.randoms(use_true_random=True))
def test_an_extract_is_read_back_as_the_same_sentences(language, random):
    """Else an optimiser would maximise one value, and the leaderboard show another."""
    pieces = random.choices(PIECES[language], k=40)
    topic = Topic([(" " if language == "en" else "").join(["cat", *pieces])], [], language)
    worded = [index for index, tokens in enumerate(topic.source.tokens) if tokens]
    extract = topic.extract(index for index in worded if random.random() < 0.5)
    assert topic.summary(extract.text).sentences == extract.sentences


def test_an_extract_of_unfinished_lines_is_not_taken_for_wrapped_text():
    lines = ["The council votes on the new bridge today", "and other news from around the county."]
    topic = Topic(lines, [], "en")
    assert topic.summary(topic.extract([0, 1]).text).sentences == lines


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ("x" * (MAX_SOURCE_CHARACTERS + 1), "characters, and the limit is 2,000,000"),
        ("Go.\n" * (MAX_SOURCE_SENTENCES + 1), "sentences, and the limit is 10,000"),
    ],
    ids=["characters", "sentences"],
)
def test_sources_past_a_limit_are_refused(source, limit):
    with pytest.raises(TooLittleDataError, match=limit):
        _ = Topic([source], [], "en").source
