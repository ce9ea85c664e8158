"""A column means what the user says it does. Where they have not said, doubt is refused."""

import json
import random

import pyarrow as pa
import pytest

from evalstore.errors import UsageError

CELLS = [{"topic": f"t{n // 2}", "system": "ab"[n % 2]} for n in range(24)]


def table(**columns):
    """24 rows, each cell drawn from its column's values."""
    draw = random.Random(0).choice
    return [cell | {name: draw(values) for name, values in columns.items()} for cell in CELLS]


def of(loaded, kind, *names):
    return [tuple(row[name] for name in names) for row in loaded.tables[kind]]


@pytest.mark.parametrize("spell", [list, json.dumps, repr])
def test_a_rating_within_a_record_is_never_passed_over_for_a_time(load, refusal, spell):
    rows = table(coherence=[spell([{"rating": 5}])], lead_time=[4.2, 9.7])
    assert refusal("judgments", rows).endswith("--judgment coherence")
    for named in ("coherence", "coherence=coherence.0.rating", "coherence=coherence.rating"):
        found = load("judgments", rows, judgment=named).values("criterion", "value")
        assert found == [("coherence", 5)] * 24


@pytest.mark.parametrize("cell", ["4 - good", "4 (good)", "4: good", "４：良い"])
def test_a_point_with_its_label_is_that_point(load, cell):
    rows = [CELLS[0] | {"coherence": cell, "fluency": 3}]
    assert load("judgments", rows).values("criterion", "value") == [
        ("coherence", 4),
        ("fluency", 3),
    ]


@pytest.mark.parametrize("words", [["good", "bad"], ["4/5", "2/5"], ["★★★", "★"], ["keep", "redo"]])
def test_a_column_of_words_that_may_be_ratings_is_not_left_out(refusal, words):
    rows = table(coherence=words, fluency=[1, 4])
    assert '"coherence" would be left out' in refusal("judgments", rows)
    assert "coherence" in refusal("judgments", rows, judgment="coherence")
    assert "tone" in refusal("judgments", rows, column={"tone": "coherence"})


def test_a_list_or_several_columns_of_ratings_are_several_raters(load, refusal):
    row = CELLS[0] | {"votes": "[4, null, 2]"}
    for options in ({"judgment": "tone=votes"}, {"column": {"tone": "votes"}}):
        assert load("judgments", [row], **options).values("value", "rater") == [
            (4, None),
            (2, None),
        ]
    named = load("judgments", [row | {"rater": ["x", "y", "z"]}], judgment="votes")
    assert named.values("value", "rater") == [(4, "x"), (2, "z")]
    assert "3 ratings" in refusal("judgments", [row | {"rater": "x"}], judgment="votes")
    assert "3 values" in refusal("scores", [row], score="votes")
    columns = load("judgments", [CELLS[0] | {"r1": 1, "r2": 2}], judgment={"tone": ["r1", "r2"]})
    assert columns.values("criterion", "value", "rater") == [("tone", 1, "r1"), ("tone", 2, "r2")]


def test_a_batch_file_with_short_rows_and_rejected_work(load, refusal, save):
    header = "WorkerId,AssignmentStatus,WorkTimeInSeconds,Input.doc,Input.model,Answer.tone"
    header += ",Approve,Reject"
    path = save(f"{header}\nw1,Approved,31,t,s,4\nw2,Rejected,2,t,s,1\nw3,Approved,55,t,s,5\n")
    mapped = {"column": {"topic": "Input.doc", "system": "Input.model", "rater": "WorkerId"}}
    assert "--judgment answer.tone" in refusal("judgments", path, **mapped)
    mapped["judgment"] = "tone=Answer.tone"
    found = load("judgments", path, where="AssignmentStatus=Approved", **mapped)
    assert found.values("criterion", "rater", "value") == [("tone", "w1", 4), ("tone", "w3", 5)]
    assert found.said("left out 1 row")
    assert '"Rejected"' in refusal("judgments", path, where="AssignmentStatus=Paid", **mapped)


def test_ratings_scores_and_costs_in_one_file_need_their_roles(load, refusal):
    rows = table(faithful=[0, 1], judge_faithful=[0, 1], cost_usd=[0.002], latency_ms=[410, 930])
    assert refusal("judgments", rows).endswith("--judgment faithful")
    found = load("judgments", rows, judgment="faithful", score="judge_faithful", cost=["cost_usd"])
    assert set(of(found, "judgments", "criterion")) == {("faithful",)}
    assert set(of(found, "scores", "scorer", "is_cost")) == {
        ("judge_faithful", False),
        ("cost_usd", True),
    }
    assert found.said('ignored 1 column: "latency_ms"')


@pytest.mark.parametrize(
    "columns",
    [
        {"spent": [4.2, 19.7], "verdict": ["Accepted with no changes needed at all", "Rejected"]},
        {"leadTime": [1, 4]},
        {"effort": [45, 310]},
        {"confidence": [1, 5], "verdict": ["Publish", "Redo", None, None]},
        {"faithful": [True, False], "was_cancelled": [False]},
        {"faithful": [0, 1], "claude_faithful": [0, 1]},
    ],
)
def test_bookkeeping_is_not_taken_for_ratings(refusal, columns):
    assert "Name each column's role" in refusal("judgments", table(**columns))


def test_clean_files_need_no_option(load):
    rows = table(tone=[1, 5], timeliness=[2, "0 - N/A"], comment=["no", "[see 2]", "Too long."])
    assert set(load("judgments", rows).values("criterion", "value")) == {
        ("tone", 1),
        ("tone", 5),
        ("timeliness", 2),
    }
    assert set(load("scores", table(ms_ssim=[0.1, 0.7])).values("scorer")) == {"ms_ssim"}


def test_answers_to_different_questions_are_not_raters(load, refusal):
    mixed = [CELLS[0] | {"answers": [{"tone": 5}, {"style": 1}]}]
    assert "Name one after a dot" in refusal("judgments", mixed, judgment="answers")
    answers = [{"question": "tone", "value": {"rating": 5}}, {"question": "style", "value": 1}]
    rows = [CELLS[0] | {"answers": answers}, CELLS[1] | {"answers": answers[::-1]}]
    found = load("judgments", rows, judgment="tone=answers.[question=tone].value.rating")
    assert found.values("criterion", "value") == [("tone", 5)] * 2


@pytest.mark.parametrize(
    ("cell", "mark"),
    [
        ("[a, b]", ","),
        ("[a b]", " "),
        ("{'a', 'b'}", ","),
        ('c("a", "b")', ","),
        ("a, b", ","),
        ("a、b", "、"),
    ],
)
def test_tags_written_as_text_are_never_one_category(load, refusal, cell, mark):
    rows = [{"body": "x", "category": category} for category in (cell, "a", "b")]
    assert f"--separator '{mark}'" in refusal("articles", rows)
    assert load("articles", rows, separator=mark).values("tags") == [["a", "b"], ["a"], ["b"]]


def test_names_with_marks_are_categories_and_flags_are_not(load, refusal):
    names = ["Arts, crafts", "Sci/Tech", "R&amp;D", "Arts"]
    assert (
        load("articles", [{"body": "x", "category": n} for n in names]).values("category") == names
    )
    assert "a flag for each" in refusal("articles", [{"body": "x", "category": [0, 1, 0]}])


def test_columns_on_unlike_scales_are_in_doubt(refusal):
    assert "one scale" in refusal("judgments", table(tone=[1, 3, 5], effort=[12, 34, 77]))


@pytest.mark.parametrize("name", ["faithful", "label"])
@pytest.mark.parametrize(
    "pair",
    [(True, False), ("TRUE", "False"), ("pass", "Fail"), ("yes", "no"), ("👍🏽", "👎"), "○×"],
)
def test_pass_and_fail_are_one_and_zero(load, name, pair):
    found = load(
        "judgments", [cell | {name: word} for cell, word in zip(CELLS, pair, strict=False)]
    )
    assert found.values("criterion", "value") == [(name, 1), (name, 0)]
    assert of(found, "criteria", "low", "high") == [(0, 1)]


@pytest.mark.parametrize("role", ["source", "reference", "judgment", "score", "cost", "keep"])
def test_a_named_column_that_is_not_there_is_refused(refusal, role):
    rows = table(text=["A."], meta=[{"usd": 1}])
    for column in ("nothing", "meta.nothing"):
        assert f'no column "{column}"' in refusal("summaries", rows, **{role: column})


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("articles", {"judgment": "x"}),
        ("judgments", {"source": "x"}),
        ("summaries", {"judgment": "x", "score": "x"}),
        ("summaries", {"score": ["a=x", "a=y"]}),
        ("summaries", {"scale": "1-5"}),
        ("summaries", {"judgment": "x", "scale": "y=1-5"}),
    ],
)
def test_an_option_that_cannot_apply_is_refused(load, kind, options):
    with pytest.raises(UsageError):
        load(kind, table(text=["A."], x=[1], y=[2]), **options)


@pytest.mark.parametrize("cell", ["['One.', 'Two.']", '["One.", "Two."]', "['One.' 'Two.']"])
def test_a_list_of_references_is_never_one(load, refusal, cell):
    assert "is a list" in refusal("references", [{"topic": "t", "text": cell}])
    found = load("summaries", [CELLS[0] | {"text": "A.", "gold": cell}], reference="gold")
    assert of(found, "references", "text") == [("One.",), ("Two.",)]


def test_a_topics_source_and_labels_are_read_once_and_must_agree(load, refusal):
    rows = [cell | {"text": "A.", "doc": "Text.", "desk": "city"} for cell in CELLS[:2]]
    roles = {"source": "doc", "keep": "desk"}
    found = load("summaries", [rows[0] | {"desk": None}, rows[1] | {"doc": ""}], **roles)
    assert of(found, "articles", "id", "body") == [("t0", "Text.")]
    assert of(found, "labels", "topic", "value") == [("t0", "city")]
    for change in ({"doc": "Other."}, {"desk": "sport"}):
        changed = [rows[0], rows[1] | change]
        assert "differs" in refusal("summaries", changed, skip_bad_rows=True, **roles)


def test_a_table_of_one_system_needs_no_topic_or_system_column(load):
    rows = [{"input": text, "text": "A."} for text in ("One.", "Two.")]
    found = load("summaries", rows, source="input", system="production")
    assert [row["id"] for row in found.tables["articles"]] == [
        t for (t,) in of(found, "summaries", "topic")
    ]
    assert len(set(of(found, "summaries", "topic", "system"))) == 2


def test_a_skipped_row_gives_nothing_and_takes_nothing_from_its_topic(load):
    rows = [
        cell | {"text": "A.", "doc": "Text.", "ok": ok}
        for cell, ok in zip(CELLS, "?1", strict=False)
    ]
    found = load("summaries", rows, source="doc", judgment="ok", skip_bad_rows=True)
    assert [len(found.tables[kind]) for kind in ("articles", "summaries", "judgments")] == [1, 1, 1]


def test_one_empty_article_is_skipped_on_request(load, refusal):
    rows = [{"id": n, "body": "Text." * (n != 7)} for n in range(20)]
    assert "row 8" in refusal("articles", rows)
    found = load("articles", rows, skip_bad_rows=True)
    assert (len(found.rows), found.said("Skipped 1 bad row")) == (19, True)


def test_a_word_for_no_category_is_asked_about(load, refusal, save):
    labelled = pa.table({"body": ["a", "b"], "category": [-1, 2]})
    for source, word in ((save("body,category\na,NA\nb,2\n"), "NA"), (labelled, "-1")):
        assert f"--missing={word}" in refusal("articles", source)
        assert load("articles", source, missing=word).values("category") == [None, "2"]
        assert load("articles", source, missing="nothing").values("category") == [word, "2"]


def test_a_category_may_be_a_list_of_tags(load, refusal):
    rows = [{"body": "a", "label": tags} for tags in (["sport"], [], "['b', 'a']")]
    found = load("articles", rows, column={"category": "label"}).values("category", "tags")
    assert found == [("sport", ["sport"]), (None, None), (None, ["a", "b"])]
    rows = [{"body": "a", "category": "grain|wheat"}]
    assert "--separator '|'" in refusal("articles", rows)
    assert load("articles", rows, separator="|").values("tags") == [["grain", "wheat"]]
    assert load("articles", rows, separator="none").values("category") == ["grain|wheat"]


def test_a_dotted_path_reaches_into_a_record(load):
    row = {"attrs": {"newid": 7}, "response": {"body": {"data": [{"embedding": [1, 2]}]}}}
    paths = {"id": "attrs.newid", "vector": "response.body.data.0.embedding"}
    assert load("vectors", [row], column=paths).values("article_id", "vector") == [("7", [1, 2])]


def test_vectors_as_numpy_prints_them(load, refusal):
    row = {"id": "a", "vector": "[np.float32(0.5), np.float32(-1e+00)]"}
    assert load("vectors", [row]).values("vector") == [[0.5, -1]]
    assert "..." in refusal("vectors", [row | {"vector": "[0.1 0.2 ... 0.9]"}]).partition('"]')[0]


def test_a_folder_of_files_with_no_ending(load, refusal, save, tmp_path):
    save("Text.", "plain/sport/51060")
    assert load("articles", tmp_path / "plain").values("id", "category") == [
        ("sport/51060", "sport")
    ]
    save("Text.", "other/sport/a.md")
    assert 'no file ends in .txt, as "a.md"' in refusal("articles", tmp_path / "other")


def test_one_column_has_one_order_of_day_and_month(refusal):
    rows = [{"body": "a", "published_at": day} for day in ("13/01/2024", "01/14/2024")]
    assert 'another order than "13/01/2024"' in refusal("articles", rows)


def test_a_users_own_apostrophe_is_kept(load, save):
    assert load("articles", save("title\n'@home' wins\n")).values("title") == ["'@home' wins"]


def test_a_formula_that_was_never_calculated_is_no_rating(refusal, workbook):
    book = workbook(s=[["topic", "system", "tone"], ["t", "s", "=(4+5)/2"]])
    assert "never calculated" in refusal("judgments", book)
