import pytest

from evalstore.text.tokens import Tokenizer
from evalstore.vectors.audit.spelling import spell


@pytest.mark.parametrize(
    ("language", "written", "around"),
    [
        ("en", "AI", "Police and firms and all adopt {} and more."),
        ("en", "US", "Users used useful tools in the {}, as usual."),
        ("en", "Reporting by Daily Services", "Text. ({}; editing)"),
        ("en", "Jo's $(planet", "See {}) today"),
        ("ja", "S-MAX", "以上、エスマックス({})でした。"),
        ("ja", "■関連記事", "本文です。\n{}\n・ほか"),
    ],
)
def test_tokens_are_spelt_as_they_were_written(language, written, around):
    tokenizer, text = Tokenizer(language), around.format(written)
    assert spell(tokenizer.words(written).raw, [text], [tokenizer]) == (written, (text,))


def test_an_excerpt_holds_the_phrase_as_whole_tokens():
    texts = ["選手権が開かれた。", "選手が走った。"]
    assert spell("選手", texts, [Tokenizer("ja")]) == ("選手", (texts[1],))


def test_tokens_that_no_text_spells_stand_for_themselves():
    phrase = "- " * 11 + "end"
    assert spell(phrase, ["-" * 500], [Tokenizer("ja")]) == (phrase, (phrase,))
