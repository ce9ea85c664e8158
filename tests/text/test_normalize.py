import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstore.text.normalize import copy_key, fold


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("ＡＩ", "ai"),
        ("ｶﾒﾗ", "カメラ"),
        ("か\u3099", "が"),
        ("Straße", "strasse"),
        ("山﨑", "山﨑"),
    ],
)
def test_fold(text, folded):
    assert fold(text) == folded


@given(st.text())
def test_folding_twice_changes_nothing(text):
    assert fold(fold(text)) == fold(text)


def test_copies_differ_only_in_width_case_and_whitespace():
    assert copy_key("ＡＩが　進化\n") == copy_key("ai が進化")
    assert copy_key("3.5%増") != copy_key("35%増")


@given(st.text("…①Ⅳ　Ａｅ＝≠ｶﾞ゙か̸́ße") | st.text())
def test_the_shortcut_gives_plain_nfkc(text):
    assert fold(text) == unicodedata.normalize(
        "NFKC", unicodedata.normalize("NFKC", text).casefold()
    )
