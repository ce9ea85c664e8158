import numpy as np
import pandas as pd
import pytest

from evalstore.errors import InputError, UsageError

SUMMARY = {"topic": "t", "system": "s", "text": "First text."}
RATING = {"topic": "t", "system": "s", "criterion": "quality"}


def counts(frame):
    return tuple(frame.loc[0, ["added", "replaced", "unchanged"]])


def test_rows_are_added_kept_or_replaced_only_on_request(store):
    assert counts(store.ingest("articles", [{"id": "007", "body": "a"}])) == (1, 0, 0)
    both = [{"id": "007", "body": "a"}, {"id": "#2", "body": "b", "category": "NA"}]
    assert counts(store.ingest("articles", both)) == (1, 0, 1)
    changed = [{"id": "new", "body": "c"}, {"id": "007", "body": "z"}]
    with pytest.raises(InputError, match=r'line 2: article "007".*--replace.*Nothing was stored'):
        store.ingest("articles", changed)
    assert store.value("select count(*) from articles") == 2
    assert counts(store.ingest("articles", changed, replace=True)) == (1, 1, 0)
    assert store.rows("select id, body, category from articles order by id") == [
        ("#2", "b", "NA"),
        ("007", "z", None),
        ("new", "c", None),
    ]


def test_a_bad_row_in_a_later_file_stores_nothing_and_leaves_no_store(store, tmp_path):
    (tmp_path / "a.csv").write_text("id,body\n1,x\n")
    (tmp_path / "b.csv").write_text("id,body\n2,x\n3,x,extra\n")
    with pytest.raises(InputError, match=r"b\.csv, line 3"):
        store.ingest("articles", tmp_path / "a.csv", tmp_path / "b.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv"]


def test_a_dry_run_counts_and_stores_nothing(store):
    assert counts(store.ingest("summaries", [SUMMARY], dry_run=True)) == (1, 0, 0)
    assert not store.path.exists()
    store.ingest("summaries", [SUMMARY])
    store.ingest("summaries", [SUMMARY | {"text": "Other."}], replace=True, dry_run=True)
    assert store.value("select text from summaries") == "First text."


def test_one_key_with_two_contents_names_both_lines(store):
    with pytest.raises(InputError, match=r"line 2: .* is also on line 1, with other content"):
        store.ingest("articles", [{"id": "1", "body": "a"}, {"id": "1", "body": "b"}])


def test_a_category_in_another_case_than_the_stored_one(store):
    store.ingest("articles", [{"id": "1", "body": "a", "category": "Sport"}])
    with pytest.raises(InputError, match='"sport" is stored as "Sport"'):
        store.ingest("articles", [{"id": "2", "body": "b", "category": "sport"}])


def test_copies_are_counted(store, capsys):
    store.ingest("articles", [{"id": str(n), "body": body} for n, body in enumerate("ａAb")])
    assert "copy another's text (see evalstore audit): 1." in capsys.readouterr().err


def test_a_topics_references_are_one_set(store):
    references = [{"topic": "t", "text": text} for text in ("One.", "Two.")]
    store.ingest("references", references)
    assert counts(store.ingest("references", references[::-1])) == (0, 0, 2)
    with pytest.raises(InputError, match="set of references"):
        store.ingest("references", references[:1])
    store.ingest("references", references[:1], replace=True)
    assert store.column("select text from reference_summaries") == ["One."]


def test_anonymous_ratings_and_replaced_ones(store):
    store.ingest("summaries", [SUMMARY])
    store.ingest("judgments", [RATING | {"value": 3}, RATING | {"value": 3}])
    with pytest.raises(InputError, match="--rater"):
        store.ingest("judgments", [RATING | {"value": 5}])
    store.ingest("judgments", [RATING | {"value": 5}], rater="r1")
    store.ingest("judgments", [RATING | {"value": 4}], rater="r1", replace=True)
    assert store.rows("select rater, value, status from judgment_history") == [
        ("r1", 4, "counts"),
        ("r1", 5, "superseded"),
        (None, 3, "counts"),
        (None, 3, "counts"),
    ]


def test_a_judgment_stays_with_the_text_that_was_judged(store):
    store.ingest("summaries", [SUMMARY])
    store.ingest("judgments", [RATING | {"value": 3}])
    store.ingest("summaries", [SUMMARY | {"text": "Second text."}], replace=True)
    store.ingest("judgments", [RATING | {"value": 3}])
    assert store.rows("select status, text from judgment_history") == [
        ("text replaced", "First text.")
    ]
    assert "1 for a text or source that was replaced, not counted" in set(store.status()["note"])
    store.ingest("summaries", [SUMMARY], replace=True)
    assert store.column("select value from judgments") == [3]


@pytest.mark.parametrize(
    ("kind", "rows", "message"),
    [
        ("judgments", [RATING | {"system": "x", "value": 1}], 'system "x" has no summary'),
        ("scores", [{"topic": "t", "system": "s", "js1": 1}], "that evalstore computes"),
        ("similarities", [{"a": "t", "b": "x", "value": 1}], 'no article has the id "x"'),
    ],
)
def test_ratings_of_what_is_not_there(store, kind, rows, message):
    store.ingest("articles", [{"id": "t", "body": "Text."}])
    store.ingest("summaries", [SUMMARY])
    with pytest.raises(InputError, match=message):
        store.ingest(kind, rows)


@pytest.mark.parametrize(
    ("ids", "vectors", "name", "message"),
    [
        (["nope"], np.ones((1, 8)), "new", '"nope"'),
        (["n000", "n000"], np.ones((2, 8)), "new", '"n000"'),
        (["n001"], np.full((1, 8), np.nan), "new", '"n001"'),
        (["n000"], np.ones((1, 3)), "given", 'have 3 dimensions and the vector set "given" has 8'),
        (["n000"], np.ones((1, 8)), "tfidf", "built from a recipe"),
    ],
)
def test_bad_vectors_are_refused_by_name(news, ids, vectors, name, message):
    with pytest.raises(InputError, match=message):
        news.ingest("vectors", vectors, ids=ids, name=name, replace=True)


def test_the_language_follows_the_script_until_one_is_given(store):
    store.ingest("articles", pd.DataFrame({"title": ["日銀が利上げした"]}))
    assert store.value("select language from datasets") == "ja"
    store.ingest("articles", [{"title": "Guten Tag"}], language="German", dataset="b")
    store.ingest("articles", [{"title": "More text"}], dataset="b")
    assert store.value("select language from datasets where dataset = 'b'") == "de"
    with pytest.raises(UsageError, match="--dataset"):
        store.audit()


def test_new_ratings_that_partly_repeat_those_of_earlier_texts_are_not_halved(store):
    def rows(template, **fields):
        return [template | fields | {"topic": topic} for topic in "ab"]

    store.ingest("summaries", rows(SUMMARY))
    store.ingest("judgments", rows(RATING, value=3))
    store.ingest("summaries", rows(SUMMARY, text="New."), replace=True)
    again = [rows(RATING, value=3)[0], rows(RATING, value=5)[1]]
    with pytest.raises(InputError, match=r"line 1: .* an earlier text.*--replace"):
        store.ingest("judgments", again)
    store.ingest("judgments", again, replace=True)
    assert store.column("select value from judgments") == [3, 5]


def test_a_correction_keeps_the_columns_that_it_lacks(store, tmp_path):
    whole = {
        "title": "T",
        "body": "B",
        "category": "c",
        "published_at": "2024-01-31",
        "split": "eval",
        "topic": "t",
    }
    store.ingest("articles", [whole | {"id": id_} for id_ in "1234"])
    columns = "select title, body, category, published_at, split, topic, text_digest from articles"
    (before,) = store.rows(f"{columns} where id = '1'")
    (tmp_path / "fix.csv").write_text("id,title,body\n1,T,B\n2,New,Text\n")
    labels = [{"id": "3", "category": "d"}, {"id": "4", "title": "New"}, {"id": "5", "body": "B"}]
    assert counts(store.ingest("articles", tmp_path / "fix.csv", labels, replace=True)) == (1, 3, 1)
    rows = store.rows(f"{columns} order by id")
    assert [row[:3] for row in rows[:4]] == [
        before[:3],
        ("New", "Text", "c"),
        ("T", "B", "d"),
        ("New", "B", "c"),
    ]
    assert {row[3:6] for row in rows[:4]} == {before[3:6]}
    assert rows[4][:6] == (None, "B", None, None, None, "5")
    assert counts(store.ingest("articles", [{"id": "1", "body": "B"}])) == (0, 0, 1)
    assert store.check().empty


def test_an_empty_cell_clears_a_label_but_an_empty_column_no_text(news, capsys):
    news.ingest("articles", [{"id": "n000", "category": None}], replace=True)
    assert "Articles whose category was emptied: 1." in capsys.readouterr().err
    with pytest.raises(InputError, match='"n000" would lose its body'):
        news.ingest("articles", [{"id": "n000", "title": "T", "body": ""}], replace=True)
    with pytest.raises(InputError, match='"unknown" has no title and no body'):
        news.ingest("articles", [{"id": "unknown", "category": "c0"}], replace=True)


def test_a_corrected_pair_stays_as_it_was_asked(news):
    pair = {"a": "n100", "b": "n101", "rater": "r", "value": 1}
    news.ingest("similarities", [pair | {"chosen": "pooled", "pool": '["n101"]'}])
    news.ingest("similarities", [pair | {"a": "n101", "b": "n100", "value": 2}], replace=True)
    asked = "select a, value, chosen, pool from similarities where rater = 'r'"
    assert news.rows(asked) == [("n100", 2, "pooled", '["n101"]')]


def test_a_scorer_keeps_its_direction_until_it_is_given_another(store):
    store.ingest("summaries", [SUMMARY])
    row, found = {"topic": "t", "system": "s", "loss": 2}, []
    for rows, options in [
        ([row], {"lower_is_better": "Loss"}),
        ([row], {"replace": True}),
        ([row], {"higher_is_better": "loss"}),
        ([row | {"lower_is_better": True}], {}),
        ([row | {"lower_is_better": False}], {}),
    ]:
        store.ingest("scores", rows, **options)
        found += store.column("select value from summary_scores")
    assert found == [-2, -2, 2, -2, 2]


def test_a_blind_rating_is_stored_once_and_corrected_through_any_system(store):
    store.ingest("summaries", [SUMMARY | {"system": system} for system in "abc"])
    digest, rated = (
        store.value("select min(text_digest) from summaries"),
        "select system, value from judgments",
    )
    store.ingest("judgments", [{"topic": "t", "text_digest": digest, "rater": "r", "quality": 2}])
    store.ingest("judgments", [RATING | {"system": "c", "rater": "r", "value": 5}], replace=True)
    assert store.rows(rated) == [("a", 5), ("b", 5), ("c", 5)]
    assert store.column("select status from judgment_history") == ["counts", "superseded"]
    store.remove("system", "a")
    assert store.rows(rated) == [("b", 5), ("c", 5)]


def test_a_blind_correction_reaches_all_of_a_raters_ratings_of_the_text(store):
    store.ingest("summaries", [SUMMARY | {"system": system} for system in "ab"])
    store.ingest("judgments", [RATING | {"system": s, "value": 5} for s in "ab"], rater="r")
    blind = store.sql("select distinct topic, text_digest, 1 as quality from summaries")
    store.ingest("judgments", blind, rater="r", replace=True)
    assert store.rows("select system, value from judgments") == [("a", 1), ("b", 1)]


def test_a_summary_without_ratings_counts_those_of_the_same_text(store):
    store.ingest("summaries", [SUMMARY | {"system": system} for system in "abc"])
    store.ingest(
        "judgments", [RATING | {"system": "a", "value": 1}, RATING | {"system": "b", "value": 2}]
    )
    store.ingest("judgments", [RATING | {"system": "a", "value": 3}], replace=True)
    assert store.rows("select system, value from judgments") == [("a", 3), ("b", 2), ("c", 3)]
    store.ingest("summaries", [SUMMARY | {"system": s, "text": "New."} for s in "ab"], replace=True)
    history = "select system, status from judgment_history where status != 'superseded'"
    assert store.rows(history) == [("a", "counts"), ("b", "text replaced")]
    assert store.status().query("kind == 'judgments'")["count"].item() == 1
