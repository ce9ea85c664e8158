"""A criterion has one scale."""

import json

import pytest

from evalstore.errors import InputError, UsageError

CELLS = [{"topic": f"t{n}", "system": "s"} for n in range(24)]


def ratings(*values):
    return [cell | {"tone": values[n % len(values)]} for n, cell in enumerate(CELLS)]


def rated(store, *values, **options):
    store.ingest("summaries", ratings(*values), judgment="tone", rater="first", **options)
    return store


@pytest.mark.parametrize(
    ("values", "scale"),
    [((1, 1, 0), (0, 1)), ((2, 4), (1, 5)), ((0, 3), (0, 3)), ((9, 80), (9, 80))],
)
def test_a_scale_that_nobody_declared(store, capsys, values, scale):
    assert rated(store, *values).rows("select low, high, declared from criteria") == [
        (*scale, False)
    ]
    assert "The scale of tone is {} to {}".format(*scale) in capsys.readouterr().err


@pytest.mark.parametrize(
    ("stored", "new", "options"),
    [
        ((1, 5), (20, 80), {}),
        ((1, 5), (20, 80), {"scale": "0-100"}),
        ((1, 5), (3, 7), {}),
        ((2, 5), ("pass", "fail"), {}),
        ((0, 1), (1, 4), {}),
        ((0, 60, 95), (1, 7), {}),
        ((0, 4, 10), (1, 5), {}),
        ((1, 4, 7), (2, 10), {}),
        ((0, 2, 4), (1, 5), {}),
    ],
)
def test_ratings_on_another_scale_are_refused(store, stored, new, options):
    with pytest.raises(InputError, match="and the stored ones from"):
        rated(store, *stored).ingest("judgments", ratings(*new), rater="second", **options)


@pytest.mark.parametrize(("stored", "new"), [((1, 4), (1, 2)), ((1, 4), (5,)), ((0, 9), (6, 2))])
def test_a_better_or_worse_batch_is_no_other_scale(store, stored, new):
    assert (
        rated(store, *stored).ingest("judgments", ratings(*new), rater="second")["added"][0] == 24
    )


def test_a_user_can_say_that_the_scale_is_one(store):
    rated(store, 3, 4).ingest("judgments", ratings(7), rater="second", scale="1-7", replace=True)
    store.ingest("judgments", ratings(1, 7), rater="third")
    assert store.value("select count(*) from judgments") == 72


def test_a_declared_scale_holds_for_ingest_and_for_rating_sheets(store, tmp_path):
    rated(store, 2, 3, scale="1-3")
    for options, cause in (({}, "4 is off its scale"), ({"scale": "1-5"}, "already stored")):
        with pytest.raises(InputError, match=cause):
            store.ingest("judgments", ratings(4), rater="second", **options)
    with pytest.raises(InputError, match="12 of its stored ratings are off it"):
        store.ingest("criteria", [{"criterion": "tone", "low": 0, "high": 2}], replace=True)
    store.ingest("summaries", [cell | {"text": "A."} for cell in CELLS])
    with pytest.raises(UsageError, match="tone is 1-3"):
        store.judge(scale="1-5", export=tmp_path / "sheet.csv")
    store.judge(overlap=2, export=tmp_path / "sheet.csv")
    assert "tone: 1 (Poor) to 3 (Excellent)" in (tmp_path / "sheet.csv").read_text()


@pytest.mark.parametrize(
    "labels", ["1=poor; 3=good, clear", "poor|good, clear", '{"1": "poor", "3": "good, clear"}']
)
def test_a_rubric_joins_a_scale_and_outlives_later_ratings(store, labels):
    row = {"criterion": "Tone", "low": 1, "high": 3, "question": "Is it polite?", "labels": labels}
    rated(store, 2, 3, scale="1-3").ingest("criteria", [row])
    store.ingest("judgments", ratings(1), rater="second", scale="1-3")
    ((question, stored),) = store.rows("select question, labels from criteria")
    assert (question, json.loads(stored)) == (row["question"], {"1": "poor", "3": "good, clear"})
