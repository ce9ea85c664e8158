"""One table, with a row for each output, fills several kinds at once."""

import shlex

import pandas as pd
import pytest

from evalstore.errors import InputError, UsageError

RUNS = pd.DataFrame(
    {
        "topic": [f"d{n // 2}" for n in range(12)],
        "system": ["cheap", "good"] * 6,
        "article": [f"The bridge number {n // 2} opened on Monday." for n in range(12)],
        "text": [f"Text {n}." for n in range(12)],
        "faithful": ["fail", "pass", "pass", "pass"] * 3,
        "judge": [0.1, 0.9] * 6,
        "usd": [0.25, 2.0] * 6,
        "desk": ["city"] * 4 + ["sport"] * 8,
    }
)
MEASURED = {"judgment": "faithful", "score": "judge", "cost": "usd"}
ROLES = MEASURED | {"source": "article", "keep": "desk"}


def board(store, scorer):
    query = "select system, rank, value from system_leaderboard where scorer = ?"
    return store.rows(query, scorer)


def test_one_command_fills_every_kind_and_a_cost_keeps_its_sign(store):
    added = store.ingest("summaries", RUNS, **ROLES).set_index("kind")["added"].to_dict()
    assert added == {
        "articles": 6,
        "summaries": 12,
        "judgments": 12,
        "criteria": 1,
        "scores": 24,
        "labels": 6,
    }
    assert not store.ingest("summaries", RUNS, **ROLES)[["added", "replaced"]].any(axis=None)
    headlines = store.score(scorer=["judge", "usd"], level="summary", resamples=100)
    assert board(store, "human:faithful") == [("good", 1, 1), ("cheap", 2, 0.5)]
    assert board(store, "usd") == [("cheap", 1, 0.25), ("good", 2, 2)]
    assert store.compare("good", "cheap", metric="usd")["verdict"][0].startswith("cheap costs less")
    assert "usd" not in {*headlines["entrant"], *store.column("select scorer from disagreements")}
    assert store.rows("select value, count(*) from labels group by 1 order by 1") == [
        ("city", 2),
        ("sport", 4),
    ]


def test_a_row_that_one_kind_refuses_stores_nothing_of_any(store):
    store.ingest("summaries", RUNS[:2], **ROLES)
    with pytest.raises(InputError, match="label desk is already stored"):
        store.ingest("summaries", RUNS.assign(desk="world"), **ROLES)
    for table, count in (("articles", 1), ("summaries", 2), ("judgments", 2)):
        assert store.value(f"select count(*) from {table}") == count
    store.ingest("summaries", RUNS.assign(desk=None), replace=True, **ROLES)
    assert not store.rows("from labels")


def test_ratings_and_scores_need_no_texts_and_stay_when_those_arrive(store):
    store.ingest("summaries", RUNS.drop(columns="text"), **MEASURED)
    store.score(level="summary", resamples=100)
    assert board(store, "human:faithful") == [("good", 1, 1), ("cheap", 2, 0.5)]
    assert store.ranked("scorer_leaderboard", "scorer") == {"judge"}
    store.ingest("summaries", RUNS[:4])
    store.ingest("summaries", RUNS.drop(columns="text"), **MEASURED)
    store.score(level="summary", resamples=100)
    assert board(store, "judge") == [("good", 1, 0.9), ("cheap", 2, 0.1)]
    assert store.value("select count(*) from judgment_history where status = 'counts'") == 12
    assert store.value("select count(value) from summary_scores where scorer = 'length'") == 4
    assert not store.progress.failures
    assert store.check().empty


def test_the_command_in_a_refusal_runs(run, tmp_path):
    RUNS.to_csv(tmp_path / "my runs.csv", index=False)
    run("ingest", "summaries", "my runs.csv", "--dataset", "news", "--db", "a.duckdb")
    refused = run("ingest", "judgments", "my runs.csv", "--db", "a.duckdb", "--rater", "an editor")
    (command,) = (line for line in refused.err.splitlines() if line.startswith("  evalstore"))
    assert run(*shlex.split(command)[1:]).out.startswith("news: judgments: 12 added")


def test_ratings_of_unknown_summaries_are_one_cause_with_a_count_of_rows(store):
    store.ingest("summaries", RUNS[:2])
    ratings = RUNS[["topic", "system"]].assign(tone=3, style=4)
    with pytest.raises(InputError, match=r'^[^\n]*line 3: system "cheap".* 9 more rows[^\n]*$'):
        store.ingest("judgments", ratings)
    assert store.ingest("judgments", ratings, skip_bad_rows=True)["added"].tolist() == [4]


@pytest.mark.parametrize("order", [1, -1])
def test_a_topic_with_a_decimal_point_is_shown_beside_its_article(store, order):
    summary = {"topic": "1.0", "system": "s", "text": "A."}
    first, second = [("articles", [{"id": 1, "body": "A."}]), ("summaries", [summary])][::order]
    store.ingest(*first)
    with pytest.raises(InputError, match=r'"1.0" is also written "1"|"1" is also written "1.0"'):
        store.ingest(*second)


def test_a_source_is_not_added_again_to_a_topic_that_has_it(store):
    store.ingest("articles", [{"id": "own", "topic": "d0", "body": RUNS["article"][0]}])
    store.ingest("summaries", RUNS[:2], source="article")
    assert store.column("select id from articles") == ["own"]
    with pytest.raises(InputError, match='already has the article "own"'):
        store.ingest("summaries", RUNS[:2].assign(article="Other."), source="article")


def test_naming_the_rater_later_does_not_double_the_ratings(store):
    store.ingest("summaries", RUNS, **ROLES)
    with pytest.raises(InputError, match="repeats a stored one that names no rater"):
        store.ingest("summaries", RUNS, rater="editor", **ROLES)
    store.ingest("summaries", RUNS, rater="editor", replace=True, **ROLES)
    store.ingest("summaries", RUNS, rater="second", **ROLES)
    assert store.rows("select rater, count(*) from judgments group by 1 order by 1") == [
        ("editor", 12),
        ("second", 12),
    ]


def test_a_word_for_a_failed_call_can_be_named_as_missing(store):
    store.ingest("summaries", RUNS.assign(judge=["error", 1] * 6), missing="error", **ROLES)
    assert store.value("select count(value) from summary_scores where scorer = 'judge'") == 6


def test_vectors_go_to_the_only_dataset(store):
    store.ingest("articles", [{"id": "a", "body": "A."}], dataset="livedoor")
    assert (
        store.ingest("vectors", [{"id": "a", "vector": [1]}], name="v")["dataset"][0] == "livedoor"
    )


def test_cliff_frank_and_reuters(store, public_data):
    mapped = {"topic": "id", "system": "model_name", "text": "summ"}
    roles = {"source": "doc", "judgment": "faithful", "keep": "origin"}
    store.ingest("summaries", public_data / "cliff/table.csv.gz", column=mapped, **roles)
    shares = """select round(avg(judgments.value), 3) from judgments join labels using (topic)
        group by labels.value, system order by labels.value, system"""
    assert store.column(shares) == [0.780, 0.873, 0.347, 0.493]

    mapped, roles = (
        {"topic": "hash", "system": "model_name"},
        {"judgment": "Factuality", "score": "FactCC"},
    )
    added = store.ingest(
        "summaries", public_data / "frank/table.csv", dataset="frank", column=mapped, **roles
    )
    assert added["added"].tolist() == [2246] * 3

    store.ingest("articles", public_data / "reuters/articles.jsonl.gz", dataset="reuters")
    assert (
        store.value("select count(distinct tag) from (select unnest(tags) as tag from articles)")
        == 106
    )


def test_an_imported_judge_brings_its_reasons(store, tmp_path):
    rows = [
        {"topic": n, "system": s, "text": f"{s} {n}.", "judge": v, "why": {"text": f"{s} on {n}"}}
        for n in range(5)
        for s, v in (("old", 4), ("new", 2))
    ]
    store.ingest("summaries", rows, score="judge", language="en")
    with pytest.raises(UsageError, match='no scorer "jduge"'):
        store.ingest("summaries", rows, score="judge", explanation="jduge=why.text")
    store.ingest("summaries", rows, score="judge", explanation="Judge=why.text")
    store.export("scores", tmp_path / "scores.csv")
    store.remove("scorer", "judge")
    store.ingest("scores", tmp_path / "scores.csv")
    store.score(resamples=100)
    items = store.gate("new", "old", scorer="judge", margin=0.1).items
    assert items["a_explanation"].tolist() == [f"new on {n}" for n in range(3)]
    assert items["b_explanation"].tolist() == [f"old on {n}" for n in range(3)]
