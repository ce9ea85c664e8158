from itertools import repeat

import pytest

from evalstore.errors import UsageError
from evalstore.text.language import detect_language, language_code


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("日銀が利上げ決定", "ja"),
        ("ｶﾒﾗ", "ja"),
        ("Android Tablet Pro の新機能を発表", "ja"),
        ("中央银行今天宣布提高利率，市场反应平稳", "zh"),
        ("중앙은행이 금리를 올렸다", "ko"),
        ("ธนาคารขึ้นดอกเบี้ย", "th"),
        ("Банк повысил ставку", "ru"),
        ("Η τράπεζα", "el"),
        ("رفع البنك الفائدة", "ar"),
        ("बैंक ने दर बढ़ाई", "hi"),
        ("The shop, whose sign reads すし, opened on Monday.", "en"),
        ("2024", "en"),
    ],
)
def test_language_follows_the_script(text, language):
    assert detect_language([text]) == language


def test_only_a_sample_is_read():
    assert detect_language(repeat("雨が降る")) == "ja"


@pytest.mark.parametrize("name", ["ja", "JA", "ja-JP", "ja_JP.UTF-8", " Japanese", "jpn", "日本語"])
def test_ways_to_name_a_language(name):
    assert language_code(name) == "ja"


@pytest.mark.parametrize("name", ["", "jp", "xx", "Klingon", "12"])
def test_an_unknown_language_is_refused(name):
    with pytest.raises(UsageError, match="ISO 639-1"):
        language_code(name)
