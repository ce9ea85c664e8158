import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.errors import UsageError
from evalstore.text.tokens import Token, Tokenizer, Words

JA, EN = Tokenizer("ja"), Tokenizer("en")


def terms(tokenizer, text):
    return [token.term for token in tokenizer.tokens(text)]


def test_japanese_words():
    assert JA.words("【速報】猫が魚を食べた♡") == Words(
        raw="【 速報 】 猫 が 魚 を 食べ た ♡", content="速報 猫 魚 食べ", noun="速報 猫 魚"
    )


def test_japanese_tokens():
    assert JA.tokens("「猫が3.5%、増えた!?」") == [
        Token("猫", False),
        Token("が", True),
        Token("3.5", False),
        Token("%", True),
        Token("増え", False),
        Token("た", True),
    ]


def test_ascii_symbols_are_not_nouns():
    assert JA.words("猫(犬)!?").noun == "猫 犬"


def test_only_a_number_is_joined_across_its_marks():
    assert terms(JA, "1,234.5円と3. 5と1,2") == ["1,234.5", "円", "と", "3", "5", "と", "1", "2"]


@pytest.mark.parametrize("word", ["佐々木", "ヴィッセル", "霞ヶ関", "山﨑", "3.5%", "𠮷田"])
def test_no_character_of_a_word_is_deleted(word):
    assert "".join(terms(JA, word)) == JA.words(word).raw.replace(" ", "") == word


@pytest.mark.parametrize(
    ("tokenizer", "spellings"),
    [
        (JA, ["ai", "AI", "ＡＩ"]),
        (JA, ["カメラ", "ｶﾒﾗ"]),
        (JA, ["が", "か\u3099"]),
        (JA, ["葛飾", "葛\U000e0100飾"]),
        (EN, ["ai", "AI", "ＡＩ"]),
        (EN, ["market", "mar\xadket"]),
    ],
)
def test_spellings_of_one_word(tokenizer, spellings):
    assert {tokenizer.words(spelling).raw for spelling in spellings} == {spellings[0]}


@pytest.mark.parametrize("tokenizer", [JA, EN])
@pytest.mark.parametrize("character", ["\0", "\n", "\t", "\u2028", "\ud800"], ids=ascii)
def test_text_after_a_control_character_is_read(tokenizer, character):
    assert tokenizer.words(f"cat{character}dog").raw == "cat dog"


@pytest.mark.parametrize("repeats", [4_000, 60_000])
def test_all_of_a_long_body_is_read(repeats):
    assert JA.words("東京の猫。" * repeats).noun.split() == ["東京", "猫"] * repeats
    assert EN.words("red cats " * repeats).raw.split() == ["red", "cat"] * repeats


def test_a_long_body_with_nowhere_to_cut_is_read():
    assert JA.words("ア" * 30_000).raw.replace(" ", "") == "ア" * 30_000


def test_english_words():
    assert EN.words("The U.S. markets were rising 3.5%.") == Words(
        raw="the u.s market were rise 3.5 %", content="u.s market rise 3.5", noun=""
    )


def test_stop_words_are_marked_before_stemming():
    assert EN.tokens("having wills") == [Token("have", True), Token("will", False)]


def test_stemming_can_be_turned_off():
    assert Tokenizer("en", stem=False).words("Rising markets").raw == "rising markets"


def test_tokenised_english_gives_the_tokens_of_plain_english():
    plain = '"The team’s coach (aged 43) won\'t go, and didn’t pay $1,000."'
    tokenised = "`` the team 's coach -LRB- aged 43 -rrb- wo n't go , and did n't pay $ 1,000 . ''"
    assert EN.tokens(plain) == EN.tokens(tokenised)
    assert EN.words(plain).content == "team coach age 43 go pay 1,000"


@pytest.mark.parametrize(
    ("language", "text", "content"),
    [
        ("de", "Die Häuser und das Haus", "haus haus"),
        ("no", "katten og hunden", "katt hund"),
        ("bn", "বাংলা ভাষা", "বাংলা ভাষা"),
        ("zh", "北京大学，2024年GDP", "北京 京大 大学 2024 gdp"),
        ("th", "ที่นี่ดี", "ที่นี่ นี่ดี"),
    ],
)
def test_other_languages(language, text, content):
    assert Tokenizer(language).words(text).content == content


def test_hindi_keeps_its_vowel_signs():
    assert terms(Tokenizer("hi", stem=False), "हिन्दी किताबें।") == ["हिन्दी", "किताबें"]


@given(st.text(), st.sampled_from(["ja", "en", "zh", "tr"]))
def test_selections_are_nested_and_no_token_holds_whitespace(text, language):
    tokenizer = Tokenizer(language)
    words = tokenizer.words(text)
    assert all(selection == " ".join(selection.split()) for selection in words)
    assert set(words.noun.split()) <= set(words.content.split()) <= set(words.raw.split())
    assert [term for term, stop in tokenizer.tokens(text) if not stop] == words.content.split()


def test_a_used_tokenizer_can_be_sent_to_a_worker():
    words = JA.words("猫が好き")
    copy = pickle.loads(pickle.dumps(JA))
    assert {copy} == {JA}
    assert copy.words("猫が好き") == words


def test_threads_agree():
    texts = [f"{number}匹の猫が走った。" * 20 for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(JA.words, texts)) == list(map(JA.words, texts))


def test_different_tokenizers_have_different_signatures():
    tokenizers = [JA, EN, Tokenizer("en", stem=False), Tokenizer("de"), Tokenizer("zh")]
    assert len({tokenizer.signature for tokenizer in tokenizers}) == len(tokenizers)


def test_a_dictionary_needs_japanese():
    with pytest.raises(UsageError, match="for Japanese"):
        Tokenizer("en", user_dictionary="user.dic")


FUNCTION_WORDS = {
    **{"ar": "في من", "bg": "и на", "ca": "el amb", "cs": "je na", "da": "og på", "de": "für daß"},
    **{"el": "της και Η", "es": "más el", "fa": "از که", "fi": "että ja", "fr": "été le"},
    **{"gu": "અને છે", "he": "של את", "hi": "और के", "hu": "és az", "id": "yang dan", "it": "è che"},
    **{"ko": "그리고", "ms": "yang dan", "nl": "het een", "no": "på og", "pl": "się że"},
    **{
        "pt": "não os",
        "ro": "și în",
        "ru": "И что",
        "sk": "že sa",
        "sv": "och är",
        "tr": "ve için",
    },
    **{"uk": "і що", "vi": "và của", "zh": "我们"},
}


@pytest.mark.parametrize(("language", "text"), FUNCTION_WORDS.items())
def test_stop_words_are_found_as_they_are_written(language, text):
    words = Tokenizer(language).words(text)
    assert words.raw
    assert not words.content


def test_greek_has_two_content_words():
    assert len(Tokenizer("el").words("Η κυβέρνηση και το κόμμα της").content.split()) == 2
