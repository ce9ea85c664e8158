from unicodedata import normalize

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from evalstore.errors import UsageError
from evalstore.text.language import LANGUAGES_OF_SCRIPT, detect_language, language_code, main_script


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("日銀が利上げ決定", "ja"),
        ("ｶﾒﾗ", "ja"),
        ("Android Tablet Pro の新機能を発表", "ja"),
        ("中央银行今天宣布提高利率，市场反应平稳，投资者表示欢迎", "zh"),
        ("중앙은행이 금리를 올렸다", "ko"),
        ("ธนาคารขึ้นดอกเบี้ย", "th"),
        ("Банк повысил ставку, и это было неожиданно для всех", "ru"),
        ("Η τράπεζα", "el"),
        ("The shop, whose sign reads すし, opened on Monday.", "en"),
        ("Die Brücke über den Fluss wurde am Montag wieder geöffnet.", "de"),
        ("Le pont a été rouvert lundi après des travaux dans la ville.", "fr"),
    ],
)
def test_a_text_tells_its_language(text, language):
    assert detect_language(text).language == language


@pytest.mark.parametrize(
    ("text", "script"),
    [("2024", "Latin"), ("Real Madrid 2, La Coruna 1", "Latin"), ("首相辞任", "Han")],
)
def test_names_and_numbers_tell_only_their_script(text, script):
    assert detect_language(text) == (script, None)


@pytest.mark.parametrize("name", ["ja", "JA", "ja-JP", "ja_JP.UTF-8", " Japanese", "jpn", "日本語"])
def test_ways_to_name_a_language(name):
    assert language_code(name) == "ja"


@pytest.mark.parametrize("name", ["", "jp", "xx", "Klingon", "12"])
def test_an_unknown_language_is_refused(name):
    with pytest.raises(UsageError, match="ISO 639-1"):
        language_code(name)


@given(st.text(st.characters(min_codepoint=0x370) | st.sampled_from("aかカ漢𠮷\ud800"), min_size=1))
def test_the_main_script_has_the_most_letters_by_unicodes_own_property(text):
    plain = "".join(normalize("NFKC", character)[0] for character in text)
    counts = {name: len(regex.findall(rf"\p{{{name}}}", plain)) for name in LANGUAGES_OF_SCRIPT}
    counts["Han"] += len(regex.findall(r"[\p{Hiragana}\p{Katakana}]", plain))
    counts["Latin"] //= 3
    assert counts[main_script(text)] == max(counts.values())


def test_styled_letters_count_and_han_loses_a_tie():
    bold = "".join(
        chr(ord(c) - ord("a") + 0x1D5EE) if c.isalpha() else c for c in "news of the day"
    )
    assert detect_language(f"{bold} ツ").language == "en"
    assert detect_language("북한 核實驗 또").language == "ko"
