import pytest

from evalstore.summaries.rules import CHECKS, faults
from evalstore.summaries.topic import Text

JAPANESE = "市は来年、新しい図書館を駅前に開く。"


@pytest.mark.parametrize(
    ("check", "value", "text", "language", "fault"),
    [
        ("max_words", "4", "It's state-of-the-art — U.S. made.", "en", None),
        ("max_words", "3", "It's state-of-the-art — U.S. made.", "en", "Words: 4,"),
        ("min_words", "５", "Four words are here.", "en", "the least is 5"),
        ("min_words", "5", JAPANESE, "ja", None),
        ("max_words", "5", JAPANESE, "en", "Words: 9,"),
        ("matches", r"(?is)^(?!.*\bai\b)", "He said\nit.", "en", None),
        ("max_chars", "18", JAPANESE, "ja", None),
        ("max_chars", "17", JAPANESE, "ja", "Characters: 18,"),
        ("min_chars", "4", "Yes", "en", "Characters: 3,"),
        ("max_sentences", "1", "Dr. Ito spoke at 3.30 today.", "en", None),
        ("max_sentences", "1", JAPANESE * 2, "ja", "Sentences: 2,"),
        ("contains", "ai news", "The ＡＩ\nNews.", "en", None),
        ("contains", "出典", JAPANESE, "ja", 'It lacks "出典"'),
        ("lacks", "I'm sorry", "Well, I’m SORRY, no.", "en", "well, i'm sorry, no."),
        ("lacks", "a.c", "abc", "en", None),
        ("matches", "。$", JAPANESE, "ja", None),
        ("matches", "^[A-Z]", "small start", "en", "Nothing in it matches"),
        ("language", "Japanese", JAPANESE, "ja", None),
        ("language", "ja", "The city will open a library by the station.", "ja", "is en, not ja"),
        ("language", "ja", "Tokyo 2030", "ja", "Latin script"),
        ("language", "ja", "市政府明年将在车站前开设一座新的图书馆，供市民使用。", "ja", "is zh"),
        ("json", "", "[1, 2]", "en", None),
        ("json", "", '```json\n{"a": 1}\n```', "en", "not JSON"),
        ("json", "", '{"a": NaN}', "en", "holds NaN"),
        ("json", "", "[" * 100_000, "en", "not JSON"),
        ("json", "title, body", '{"title": "x", "body": null}', "en", None),
        ("json", "title, body", '["title", "body"]', "en", "lacks title, body"),
        ("max_words", "9", "", "en", "It is empty"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_check(check, value, text, language, fault):
    found = faults(Text(text, language), [(check, CHECKS[check].tidy(value))])
    assert len(found) == (fault is not None)
    assert fault is None or fault in found[0]
