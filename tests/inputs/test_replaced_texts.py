"""Ratings, scores and vectors hold for the texts and sources that they were given against."""

import numpy as np
import pandas as pd
import pytest

from evalstore.errors import InputError

ROLES = {"source": "article", "judgment": "good", "score": "judge", "cost": "usd"}
TOPICS = 6


def table(story="A bridge", text="It closes", shift=0):
    return [
        {
            "topic": f"t{t}",
            "system": system,
            "article": f"{story} number {t}.",
            "text": f"{text} {system} {t}.",
            "good": 1 + (t + shift) % 5,
            "judge": t / 10 + shift,
            "usd": 0.5,
        }
        for t in range(TOPICS)
        for system in "ab"
    ]


@pytest.fixture
def rated(store):
    store.ingest("summaries", table(), **ROLES)
    choices = [{"topic": f"t{t}", "a": "a", "b": "b", "winner": "a"} for t in range(TOPICS)]
    store.ingest("preferences", choices)
    store.ingest("similarities", [{"a": "t0", "b": "t1", "value": 3}])
    store.ingest("vectors", np.eye(TOPICS), ids=[f"t{t}" for t in range(TOPICS)], name="mine")
    return store


def counting(store):
    views = ("judgments", "summary_scores where scorer = 'judge'", "preferences", "similarities")
    counts = [store.value(f"select count(value) from {view}") for view in views]
    return [*counts, store.value("select count(*) from vectors")]


def replace_source(store, body, **options):
    store.ingest("articles", [{"id": "t0", "body": body}], replace=True, **options)


ALL, LAPSED = [12, 12, 6, 1, 6], [10, 10, 5, 0, 5]


def test_they_lapse_with_their_source_and_return_with_it(rated):
    rated.score(scorer="judge", resamples=0)
    replace_source(rated, "Another story.")
    assert counting(rated) == LAPSED
    assert not rated.ranked("system_leaderboard", "system", "scorer in ('judge', 'human:good')")
    assert (
        rated.value("select count(*) from judgment_history where status = 'source replaced'") == 2
    )
    replace_source(rated, "A bridge number 0.")
    assert counting(rated) == ALL
    assert rated.value("select vector from vectors where article_id = 't0'") == [1, 0, 0, 0, 0, 0]
    assert rated.check().empty


def test_each_source_keeps_its_own_ratings(rated):
    ratings = "select list(value) from judgments where topic = 't0' and system = 'a'"
    replace_source(rated, "Another story.")
    rated.ingest("judgments", [{"topic": "t0", "system": "a", "good": 4}])
    assert rated.value(ratings) == [4]
    replace_source(rated, "A bridge number 0.")
    assert rated.value(ratings) == [1]


def test_a_source_that_is_removed_and_comes_back_as_another_story(rated):
    rated.remove("article", "t0", yes=True)
    assert counting(rated)[:3] == ALL[:3]
    rated.ingest("articles", [{"id": "t0", "body": "Another story."}])
    assert counting(rated)[:3] == LAPSED[:3]


def test_a_source_that_arrives_late_is_the_one_that_was_meant(store):
    store.ingest("summaries", table(), judgment="good")
    store.ingest("articles", [{"id": "t0", "body": "A bridge."}])
    store.ingest("articles", [{"id": "more", "topic": "t0", "body": "The same bridge."}])
    assert store.value("select count(*) from judgments") == 12
    replace_source(store, "Another story.")
    assert store.value("select count(*) from judgments") == 10


def test_corrections_keep_them(rated):
    for _ in range(2):
        corrected = table("A brigde", "It shuts")
        rated.ingest("summaries", corrected, source="article", replace=True, keep_ratings=True)
        assert counting(rated) == ALL
    rated.ingest("summaries", table(), source="article", replace=True)
    assert counting(rated) == ALL
    assert rated.check().empty


def test_a_source_that_only_loses_its_markup_keeps_them(store):
    marked = table("<p>A <b>bridge</b></p>")
    store.ingest("summaries", marked, markup="keep", **ROLES)
    store.ingest("summaries", marked, source="article", markup="strip", replace=True)
    assert counting(store)[:2] == ALL[:2]


@pytest.mark.parametrize("change", [{"text": "It opens"}, {"story": "A tunnel"}])
def test_columns_that_are_left_over_are_refused(rated, change):
    with pytest.raises(InputError, match=r"left over.*--keep-ratings"):
        rated.ingest("summaries", table(**change), replace=True, **ROLES)
    rescored = [row | {"good": 3} for row in table(**change)]
    with pytest.raises(InputError, match=r"judge score.*left over"):
        rated.ingest("summaries", rescored, replace=True, **ROLES)
    rated.ingest("summaries", table(**change), replace=True, keep_ratings=True, **ROLES)
    assert counting(rated) == ALL


def test_new_values_for_new_texts_are_no_left_overs_even_at_the_same_cost(rated):
    rated.ingest("summaries", table(text="It opens", shift=1), replace=True, **ROLES)
    assert counting(rated)[:2] == ALL[:2]


def test_values_that_may_well_repeat_are_no_left_overs(store):
    for text in ("It closes", "It opens"):
        rows = [row | {"valid": 1} for row in table(text=text)]
        store.ingest("summaries", rows, score="valid", replace=True)
    assert store.value("select count(value) from summary_scores") == 12


def test_vectors_for_most_of_the_replaced_texts_are_another_models(rated):
    ids = [f"t{t}" for t in range(TOPICS)]
    rated.ingest("queries", [{"id": "q", "text": "A bridge?"}])
    rated.ingest("vectors", np.eye(TOPICS)[:1], ids=["q"], name="mine", of="queries")
    rated.ingest("summaries", table("A tunnel"), source="article", replace=True)
    rated.ingest("vectors", -np.eye(TOPICS), ids=ids, name="mine")
    replace_source(rated, "A bridge number 0.")
    assert rated.value("select count(*) from probes") == 0
    assert rated.value("select count(*) from vectors") == TOPICS - 1


def test_an_old_file_stays_with_the_old_source(rated):
    replace_source(rated, "Another story.")
    rated.ingest("judgments", table(), judgment="good")
    vector = {"ids": ["t0"], "name": "mine"}
    with pytest.raises(InputError, match="earlier text"):
        rated.ingest("vectors", np.eye(TOPICS)[:1], **vector)
    assert counting(rated) == LAPSED
    rated.ingest("judgments", table(), judgment="good", keep_ratings=True)
    rated.ingest("vectors", np.eye(TOPICS)[:1], keep_ratings=True, **vector)
    assert counting(rated)[::4] == ALL[::4]


def test_a_sheet_that_showed_the_old_source_does_not_count(rated, tmp_path):
    rated.judge("summaries", criteria="tone", rater="r", export=tmp_path / "sheet.csv")
    replace_source(rated, "Another story.")
    rated.ingest("judgments", pd.read_csv(tmp_path / "sheet.csv").assign(tone=3))
    assert rated.value("select count(*) from judgments where criterion = 'tone'") == 10


def test_an_export_knows_what_has_lapsed(rated, open_store, tmp_path):
    replace_source(rated, "Another story.")
    other = open_store(tmp_path / "other.duckdb")
    for path, kind, name in rated.export("inputs", tmp_path / "out").itertuples(index=False):
        other.ingest(kind, path, name=name if kind == "vectors" else None)
    assert counting(other) == LAPSED
    replace_source(other, "A bridge number 0.")
    assert counting(other)[:4] == ALL[:4]


def test_a_run_that_crashed_is_not_completed_with_last_weeks_rows(store):
    def week(word, topics, system="prod"):
        return [{"topic": n, "system": system, "text": f"{word} {n}."} for n in topics]

    store.ingest("summaries", week("First", range(10)), language="en")
    with pytest.raises(InputError, match=r'changes 4 of the 10 .* "prod", and lacks 6'):
        store.ingest("summaries", week("Second", range(4)) + week("Any", [9], "b"), replace=True)
    assert store.value("select count(*) from summaries where text ^@ 'First'") == 10

    # New topics beside unchanged ones hide nothing.
    store.ingest("summaries", week("First", range(8, 12)), replace=True)
    assert store.ingest("summaries", week("Second", range(4)), patch=True)["replaced"].item() == 4
    assert (
        store.ingest("summaries", week("Third", range(12)), replace=True)["replaced"].item() == 12
    )
