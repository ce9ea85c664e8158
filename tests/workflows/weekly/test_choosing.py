"""A model's choices between summaries: from `grade --pairs`, or imported."""

import json
import re

import numpy as np
import pytest

from evalstore.errors import InputError, UsageError

pytestmark = pytest.mark.slow
NAME = "m:overall:pairs"


def reply(content):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}


@pytest.fixture
def worth(add, outputs):
    def worth(system, values, version=None):
        rows = outputs(values, system=system)
        rows["text"] += [f" It is worth {value:g}." for value in rows["judge"]]
        add(rows, version, score=None)

    return worth


@pytest.fixture
def judge(endpoint):
    """It takes the summary that is worth more, or else the first. It refuses one worth 0."""

    def answer(path, request):
        a, b = map(int, re.findall(r"worth (\d)", request["messages"][1]["content"]))
        if not (a and b):
            return reply("I would rather not say.")
        return reply(json.dumps({"explanation": f"{a} against {b}.", "winner": "AB"[b > a]}))

    endpoint.answer = answer
    return endpoint


def test_a_choice_holds_only_in_both_orders(store, worth, judge, score):
    worth("prod", [3] * 40, "1")
    worth("prod", [2] * 24 + [3] * 10 + [4] * 6, "2")
    store.ingest(
        "summaries", [{"topic": "t024", "text": "Also worth 3."}], system="prod@2", patch=True
    )
    options = {"model": "m", "pairs": ["prod", "prod@previous"]}
    assert store.grade("overall", dry_run=True, **options)["calls"].item() == 62
    assert store.grade("overall", limit=3, **options)["due"].item() == 30
    row = store.grade("overall", **options).iloc[0]
    assert row[["a_wins", "b_wins", "ties", "flipped", "calls"]].tolist() == [6, 24, 10, 1, 59]
    assert store.grade("overall", **options)["calls"].item() == 0

    score(NAME)
    decision = store.gate("prod", "prod@previous", scorer=NAME, margin=0.1)
    assert (decision.verdict, decision.checks["evidence"][0]) == ("fail", "proxy")
    assert decision.checks["difference"][0] == pytest.approx((6 - 24) / 40, abs=0.03)
    assert "3 against 2" in decision.items["a_explanation"][0]
    assert store.changes()[0].drops == [NAME]
    assert store.rows("from preferences") == []
    assert store.check().empty


def test_choices_that_are_missing_pass_nothing(store, worth, judge, score):
    worth("old", [3] * 40)
    worth("new", [4] * 16 + [0] * 24)
    assert store.grade("overall", model="m", pairs=["new", "old"])["missing"].item() == 24
    assert judge.requests[-1]["messages"][-1]["content"].startswith("Give your own final choice")
    score(NAME)
    assert store.gate("new", "old", scorer=NAME, margin=0.1).verdict == "undecided"


def test_a_system_gains_nothing_by_meeting_a_weak_rival(store, worth, judge, score):
    """`middle` wins all its choices against `weak`, and `best` only most against `middle`."""
    worth("weak", [1] * 20)
    worth("middle", [3] * 20)
    worth("best", [4] * 13 + [2] * 7)
    store.grade("overall", model="m", pairs=["middle", "weak"])
    score([NAME, "js1"])
    assert store.column("select distinct metric from leaderboard") == ["js1"]
    store.grade("overall", model="m", pairs=["best", "middle"])
    score([NAME, "js1"])
    assert store.rows("select metric, entrant from leaderboard") == [
        (NAME, system) for system in ("best", "middle", "weak")
    ]


def test_a_judge_that_is_set_up_in_another_way_starts_anew(store, worth, judge):
    for system, value in (("a", 1), ("b", 2), ("c", 3)):
        worth(system, np.full((4, 1 + (system == "c")), value))
    store.grade("overall", model="m", pairs=["a", "b"])
    store.grade("overall", model="m", pairs=["a", "c"], max_tokens=50)
    assert store.rows("select distinct a, b from model_preferences order by all") == [
        ("a#1", "c#1"),
        ("a#1", "c#2"),
    ]
    with pytest.raises(UsageError, match="name of another scorer"):
        store.grade("faithfulness", model="m", name=NAME)
    with pytest.raises(UsageError, match="names two systems"):
        store.grade("overall", model="m", pairs=["a", "a"])
    store.remove("scorer", NAME)
    assert store.rows("from model_preferences") == store.rows("from graders") == []


def test_imported_choices_are_a_scorer_that_is_checked_against_people(
    store, worth, score, open_store, tmp_path
):
    rng = np.random.default_rng(0)
    for system in "xyz":
        worth(system, [1] * 30)
    meetings = [
        {"topic": f"t{n:03}", "a": a, "b": b} for n in range(30) for a, b in ("xy", "zy", "xz")
    ]
    people = rng.random(90) < 0.6
    model = people ^ (rng.random(90) < 0.25)

    def chosen(firsts):
        sides = np.where(firsts, "left", "right")
        return [
            row | {"winner": side, "why": "So."} for row, side in zip(meetings, sides, strict=True)
        ]

    store.ingest("preferences", chosen(model), judge="gpt", explanation="gpt=why")
    assert store.rows("from preferences") == []
    store.ingest("preferences", chosen(people))
    score("gpt")
    accuracy = "select value from scorer_leaderboard where scorer = 'gpt'"
    assert store.value(accuracy) == pytest.approx((people == model).mean())
    assert store.column("select distinct explanation from summary_scores where scorer = 'gpt'") == [
        "So."
    ]

    other = open_store(tmp_path / "other.duckdb")
    for file in store.export("inputs", tmp_path / "inputs").itertuples():
        other.ingest(file.holds, file.path)
    other.score(scorer="gpt")
    assert other.boards() == store.boards()
    with pytest.raises(InputError, match="not people's"):
        other.ingest("preferences", tmp_path / "inputs/model-preferences.parquet")
    with pytest.raises(InputError, match="chooses by overall, and not by tone"):
        other.ingest("preferences", [chosen(model)[0] | {"criterion": "tone"}], judge="gpt")

    # A choice was of two texts, and lapses with either.
    store.ingest("summaries", [{"topic": "t000", "system": "x", "text": "New."}], patch=True)
    assert store.value("select count(*) from counted_choices") == 88


def test_meetings_with_a_third_hide_no_missing_choice(store, worth, score):
    for system in ("new", "old", "third"):
        worth(system, np.ones((60, 3)))

    def ties(a, b, samples):
        return [
            {"topic": f"t{n:03}", "a": f"{a}#{s}", "b": f"{b}#{s}", "winner": "tie"}
            for n in range(60)
            for s in samples
        ]

    rows = ties("new", "old", "1") + ties("new", "third", "123") + ties("old", "third", "123")
    store.ingest("preferences", rows, judge="gpt")
    score("gpt")
    assert store.gate("new", "third", scorer="gpt", margin=0.2)
    assert store.gate("new", "old", scorer="gpt", margin=0.2).verdict == "undecided"
