import csv
import textwrap
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.text.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["首相が会見　増税を否定した。", "続報あり"],
        ["句点のない見出し"],
        ["「もう限界です。やめます。」と述べた。", "会場は静まった。"],
        ["「「もう限界です。やめます。」と述べた。」"],
        ["「行きますか？」", "「行きます。」"],
        ["売上が伸びた。", "3.5%の増加だ。", "３．５％ではない。"],
        ["本当！？", "Wow!という店だ。", "なぜ？と聞いた。"],
        ["「閉じ忘れた。", "次の文だ。"],
        ["値上げした（税込み。送料は別）。", "来月からだ。"],
    ],
)
def test_japanese(sentences):
    assert split_sentences("".join(sentences), "ja") == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid $3.50 in the U.S. last year.", "It was cheap."],
        ["it rained in the hills .", "and the u.s. team left .", "why ?", "nobody knows ."],
        ["`` we are done . ''", "the boys ' bus left .", "it 's late ."],
        ["dr . lee saw the u . s . team .", "it was the team 's .", "they left ."],
        ["he paused . . .", "then he left ."],
    ],
)
@pytest.mark.parametrize("separator", [" ", "\n", "\r\n", "\n\n"])
def test_english(sentences, separator):
    assert split_sentences(separator.join(sentences), "en") == sentences


@pytest.mark.parametrize(
    "lines",
    [
        ["Council votes to close the old river bridge", "Repairs start in March."],
        ["The bridge will close in March this year", "Repairs will take about eight months"],
        ["the bridge will close in march this year", "repairs will take eight months ."],
        ["- The bridge will close in March", "- Repairs will take eight months", "- Cars wait."],
    ],
)
def test_a_line_end_closes_a_sentence(lines):
    assert split_sentences("\n".join(lines), "en") == lines


@pytest.mark.parametrize("width", [40, 60, 72, 80])
@pytest.mark.parametrize("headline", [[], ["Bridge to close"]])
def test_hard_wrapped_english(width, headline):
    sentences = [
        "The oldest bridge in the city will close to traffic for eight months from March.",
        "Inspectors found deep corrosion in the steel cables that hold up the deck.",
        "A free ferry will carry pedestrians and cyclists across the river until November.",
    ]
    text = "\n".join(headline + textwrap.wrap(" ".join(sentences), width))
    assert split_sentences(text, "en") == headline + sentences


def test_hard_wrapped_japanese():
    sentences = [
        "強い寒気の影響で日本海側は大雪となり、国道で車が立ち往生した。",
        "気象台は、路面の凍結と雪崩に警戒するよう呼びかけている。",
    ]
    assert split_sentences("\n".join(textwrap.wrap("".join(sentences), 20)), "ja") == sentences


@given(
    st.text() | st.text("aB3 .?!\"'`\n\0。「」（）とあ"),
    st.sampled_from(["en", "ja", "zh", "de", "hi", "th", "yo"]),
)
def test_nothing_but_whitespace_is_dropped(text, language):
    sentences = split_sentences(text, language)
    assert "".join("".join(sentences).split()) == "".join(text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)


def test_tokenised_references_are_cut_where_their_authors_cut_them(public_data):
    with (public_data / "realsumm/references.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"].lower().split("\n") for row in csv.DictReader(file)]

    def ends(sentences):
        return set(accumulate(sum(map(str.isalnum, sentence)) for sentence in sentences))

    closed = [lines for lines in texts if all(line.endswith(" .") for line in lines)]
    found = [ends(lines) <= ends(split_sentences(" ".join(lines), "en")) for lines in closed]
    assert len(found) > 50
    assert sum(found) >= 0.95 * len(found)
