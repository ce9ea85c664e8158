import pandas as pd
import pytest


def test_an_article_is_stored_as_nfc(load, save):
    path = save('id,title,body,split\nx,Cafe\u0301 ①,"ｶﾒﾗ\r\nか\u3099",Test\n')
    assert load("articles", path).rows == [
        {
            "id": "x",
            "title": "Café ①",
            "body": "ｶﾒﾗ\nが",
            "category": None,
            "published_at": None,
            "split": "eval",
            **dict.fromkeys(["topic", "tags", "original_title", "original_body"]),
        }
    ]


def test_derived_ids_follow_the_content_and_not_the_row_order(load):
    rows = [
        {"body": "a"},
        {"body": "b"},
        {"title": "a"},
        {"body": "a", "split": "train"},
        {"body": "a", "topic": "t"},
        {"body": "a", "category": "c"},
        {"body": "a", "published_at": "2024-01-31"},
    ]
    loaded = load("articles", rows)
    assert len(set(loaded.values("id"))) == len(rows)
    assert load("articles", rows[::-1]).values("id") == loaded.values("id")[::-1]
    assert loaded.said("ids were derived")


def test_sentences_may_be_a_list(load, tmp_path):
    rows = [{"topic": "t", "system": "s", "text": ["One.", " ", "Two."]}]
    pd.DataFrame(rows).to_parquet(tmp_path / "t.parquet")
    for source in (rows, tmp_path / "t.parquet"):
        assert load("summaries", source).values("text") == ["One.\nTwo."]


def test_an_empty_summary_is_kept_and_counted(load, save):
    loaded = load("summaries", save("topic,system,text,url\nt,s,,u\n"))
    assert loaded.values("text") == [""]
    assert loaded.said("1 row with an empty summary")
    assert loaded.said('ignored 1 column: "url"')


@pytest.mark.parametrize("other", ["Sport", "ｓｐｏｒｔ", "sport."])
@pytest.mark.parametrize(
    ("kind", "column"),
    [
        ("articles", "category"),
        ("articles", "topic"),
        ("summaries", "topic"),
        ("summaries", "system"),
        ("references", "topic"),
        ("judgments", "rater"),
        ("scores", "system"),
        ("similarities", "rater"),
    ],
)
def test_one_name_spelled_two_ways_is_refused(refusal, kind, column, other):
    row = dict.fromkeys(["topic", "system", "text", "body", "a", "b", "criterion", "scorer"], "x")
    message = refusal(kind, [row | {"value": 1, column: name} for name in ("sport", other)])
    assert f'row 2: {column} "{other}" is spelled "sport" in an earlier row' in message


@pytest.mark.parametrize(
    ("kind", "row", "cause"),
    [
        ("articles", {"id": "1", "body": " "}, "no title and no body"),
        ("articles", {"id": "", "body": "a"}, "id is empty"),
        ("articles", {"id": "1\n2", "body": "a"}, "holds a line break"),
        ("articles", {"body": "a", "split": "half"}, "Write train or eval"),
        ("articles", {"id": "1", "body": {"ja": "a"}}, "not one text"),
        ("references", {"topic": "t", "text": ["a", "b"]}, "several references"),
    ],
)
def test_a_bad_row_names_its_cause(refusal, kind, row, cause):
    assert cause in refusal(kind, [row])


def test_a_message_spells_out_control_codes(refusal):
    assert '"\\x1b[2J"' in refusal("articles", [{"body": "a", "split": "\x1b[2J"}])
