import shlex

import fugashi
import ipadic
import pytest

from evalstore.errors import InputError
from evalstore.text.tokens import Tokenizer

ENTRY = "{},1288,1288,-5000,名詞,固有名詞\n"


def with_words(path, *words):
    path.write_text("".join(map(ENTRY.format, words)), encoding="utf-8")
    return Tokenizer("ja", user_dictionary=str(path))


def test_morphemes_are_those_of_mecab():
    text = "気象台は、路面の凍結と雪崩に警戒するよう呼びかけている。"
    nodes = fugashi.GenericTagger(ipadic.MECAB_ARGS)(text)
    words = Tokenizer("ja").words(text)
    assert words.raw.split() == [node.surface for node in nodes]
    assert words.noun.split() == [node.surface for node in nodes if node.feature[0] == "名詞"]


def test_a_csv_dictionary_matches_whatever_the_width_and_case(tmp_path):
    tokenizer = with_words(tmp_path / "my words.csv", "ＡＩ猫じゃらし")
    assert tokenizer.words("AI猫じゃらしを買う").noun == "ai猫じゃらし"


def test_a_compiled_dictionary(tmp_path):
    source, compiled = tmp_path / "user.csv", str(tmp_path / "user.dic")
    with_words(source, "猫の手帳")
    options = ["-f", "utf8", "-t", "utf8", "-d", ipadic.DICDIR, "-u", compiled, str(source)]
    fugashi.build_dictionary(shlex.join(["mecab-dict-index", *options]))
    assert Tokenizer("ja", user_dictionary=compiled).words("猫の手帳だ").noun == "猫の手帳"


def test_the_signature_and_the_tokens_follow_the_content_of_a_dictionary(tmp_path):
    first = with_words(tmp_path / "a.csv", "猫の手帳")
    assert first.words("猫の手帳").raw == "猫の手帳"
    assert with_words(tmp_path / "b.csv", "猫の手帳").signature == first.signature
    edited = with_words(tmp_path / "a.csv", "犬の手帳")
    assert edited.signature != first.signature
    assert edited.words("猫の手帳").raw == "猫 の 手帳"


def test_a_named_system_dictionary():
    named = Tokenizer("ja", dictionary=ipadic.DICDIR)
    assert named.words("猫が走る").noun == "猫"
    assert named.signature != Tokenizer("ja").signature


def test_unidic_tags():
    unidic = pytest.importorskip("unidic_lite")
    words = Tokenizer("ja", dictionary=unidic.DICDIR).words("彼は研究者だ。")
    assert words == ("彼 は 研究 者 だ 。", "彼 研究 者", "彼 研究 者")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("user.csv", (ENTRY.format("猫") + "犬,,,1,名詞\n").encode(), "line 2"),
        ("user.csv", ENTRY.format("猫").encode("cp932"), "UTF-8"),
        ("user.csv", "猫,9999,9999,1,名詞\n".encode(), "cannot compile"),
        ("user.dic", b"not a dictionary", "cannot load"),
    ],
    ids=["no ids", "encoding", "ids out of range", "not compiled"],
)
def test_a_bad_user_dictionary_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Tokenizer("ja", user_dictionary=str(tmp_path / name)).words("猫")


def test_a_missing_dictionary_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no sys\.dic"):
        Tokenizer("ja", dictionary=str(tmp_path)).words("猫")
    with pytest.raises(InputError, match="no such file"):
        Tokenizer("ja", user_dictionary=str(tmp_path / "none.dic")).words("猫")


def test_spaces_and_empty_rows_in_a_user_dictionary_do_not_matter(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text(",,,\n 猫じゃらし株 , 1288, 1288, 100, 名詞, 固有名詞\n  \n", encoding="utf-8")
    assert Tokenizer("ja", None, str(path)).words("猫じゃらし株と").noun == "猫じゃらし株"
