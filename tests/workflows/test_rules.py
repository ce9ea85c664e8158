import pytest

from evalstore import EvalstoreError
from evalstore.summaries import rules

pytestmark = pytest.mark.slow

POLITE = [
    {"rule": "No-Refusal", "check": "lacks", "value": "sorry"},
    {"rule": "no-refusal", "check": "Max Words", "value": 9},
]
RULE = "rule:no-refusal"


def outputs(system, refusals, *, topics=100, rating=None):
    return [
        {"topic": n, "system": system, "text": f"{'Sorry' if n < refusals else system} {n}."}
        | ({} if rating is None else {"good": rating + n % 2})
        for n in range(topics)
    ]


@pytest.fixture
def ruled(store):
    def ruled(rows, **roles):
        store.ingest("summaries", rows, language="en", **roles)
        store.ingest("rules", POLITE)
        store.score(scorer="rule", resamples=100)
        return store

    return ruled


def test_a_bar_on_a_rule_is_a_count_and_its_failures_explain_themselves(ruled):
    store = ruled(outputs("old", 1) + outputs("new", 2))
    assert store.gate("old", at_least={RULE: 0.99})
    decision = store.gate("new", at_least={RULE: 0.99})
    assert (decision.verdict, "(0.98; n = 100)" in decision.message) == ("fail", True)
    assert decision.items["a_explanation"].tolist() == [
        f'It has "sorry", in "sorry {n}.".' for n in (0, 1)
    ]


@pytest.mark.parametrize(
    "lost", [[], [{"topic": n, "system": "new", "text": ""} for n in (98, 99)]]
)
def test_missing_and_empty_outputs_do_not_keep_to_a_rule(ruled, lost):
    store = ruled(outputs("old", 0) + outputs("new", 0, topics=98) + lost)
    assert store.gate("new", at_least={RULE: 0.99}).verdict == ("fail" if lost else "undecided")
    assert store.gate("new", at_least={RULE: 0.97})


def test_rules_alone_take_and_pass_nothing(ruled):
    store = ruled(outputs("old", 40) + outputs("new", 0))
    store.score(margin={RULE: 0.05})
    assert store.choices() == []
    assert store.gate("new", "old", margin=0.2).verdict == "undecided"
    assert store.gate("new", "old", margin={RULE: 0.05})


@pytest.mark.parametrize("breaking", [0, 10])
def test_a_pass_names_a_broken_rule_that_it_did_not_test(ruled, breaking):
    rows = outputs("old", breaking, rating=2) + outputs("new", breaking, rating=4)
    store = ruled(rows, judgment="good")
    decision = store.gate("new", "old", margin=0.3)
    assert decision
    assert (f"new breaks {RULE} in 10% of its summaries" in decision.message) == bool(breaking)
    assert "breaks" not in store.gate("new", "old", margin=0.3, at_least={RULE: 0.8}).message


@pytest.mark.parametrize(("topics", "share"), [(150, "33%"), (98, None)])
def test_a_broken_rule_is_counted_on_the_candidates_own_summaries(ruled, topics, share):
    new = outputs("new", 0, topics=topics, rating=4)
    for row in new[100:]:
        row["text"] = "Sorry."
    store = ruled(outputs("old", 3, rating=2) + new, judgment="good")
    message = store.gate("new", "old", margin=0.3).message
    assert f"{RULE} in {share} of" in message if share else "breaks" not in message


def test_a_favourite_that_breaks_a_rule_is_taken_only_with_a_margin(ruled, run):
    rows = outputs("old", 0, rating=2) + outputs("new", 20, rating=4)
    store = ruled(rows, judgment="good")
    choice = store.choices()[0]
    assert (choice.verdict, choice.best_guess) == ("close", "new")
    assert f"80% of new's summaries keep to {RULE}, and 100% of old's" in " ".join(choice.reasons)
    for named in ({"margin": 0.3}, {"margin": "good=0.3"}, {"margin": 9, "scorer": "length"}):
        assert store.gate("new", "old", **named).verdict == "fail"
    assert store.gate("new", "old", margin=0.3, at_least={RULE: 0.8})
    assert not store.value("select count(*) from scorer_leaderboard where scorer = ?", RULE)

    assert f"{RULE}=0.27" in choice.command
    store.score(margin={"good": 0, RULE: 0.27})
    assert store.choices()[0].entrant == "new"
    assert store.gate("new", "old")
    assert store.gate("new", "old", margin=0.01, scorer="good")


def test_a_new_or_changed_rule_is_scored_before_anything_passes(ruled):
    store = ruled(outputs("old", 0, rating=2) + outputs("new", 0, rating=4), judgment="good")
    assert store.gate("new", "old", margin=0.1)
    for name in ("another", "no-refusal"):
        store.ingest("rules", [{"rule": name, "check": "lacks", "value": "old"}], replace=True)
        assert store.choices()[0].entrant is None
        with pytest.raises(EvalstoreError, match="Run evalstore score"):
            store.gate("new", "old", margin=0.1)
        store.score()
        assert store.gate("old", at_most={f"rule:{name}": 0})


def test_a_candidate_that_no_rule_has_checked_does_not_pass(ruled):
    store = ruled(outputs("old", 0, rating=2), judgment="good")
    store.ingest("summaries", outputs("new", 90, rating=4), judgment="good")
    store.score(scorer="length")
    with pytest.raises(EvalstoreError, match="Run evalstore score"):
        store.gate("new", "old", margin=0.1)


def test_rules_are_exported_and_removed(ruled, tmp_path):
    store = ruled(outputs("old", 3))
    store.ingest("rules", [{"rule": "no-lists", "check": "lacks", "value": "- a"}])
    store.export("rules", tmp_path / "rules.csv")
    assert store.ingest("rules", tmp_path / "rules.csv")["unchanged"].item() == 3
    store.score(margin={RULE: 0.5})
    store.remove("rules")
    assert store.rows("from margins") == []
    assert store.column("select scorer from scorers") == ["length"]


@pytest.mark.parametrize(
    ("check", "value", "cause"),
    [
        ("matches", "(open", "rule:mine is no regular expression"),
        ("matches", "(a|aa)+$", "rule:mine is too slow"),
        ("max_words", "5.5", "rule:mine must be a whole number"),
        ("lacks", None, "rule:mine is empty"),
        ("language", "Elvish", "rule:mine is no language"),
        ("max_word", 5, "max_words"),
    ],
)
def test_a_bad_rule_is_refused_by_name(store, monkeypatch, check, value, cause):
    monkeypatch.setattr(rules, "_PATTERN_SECONDS", 0.1)
    store.ingest("summaries", outputs("old", 0, topics=2), language="en")
    with pytest.raises(EvalstoreError, match=cause):
        store.ingest("rules", [{"rule": "mine", "check": check, "value": value}])


def test_a_pattern_that_is_slow_only_on_the_summaries_fails_and_blocks(store, monkeypatch, capsys):
    monkeypatch.setattr(rules, "_PATTERN_SECONDS", 0.1)
    rows = outputs("old", 0, rating=2) + outputs("new", 0, rating=4)
    rows = [row | {"text": f"xy{'a' * 70}! {row['text']}"} for row in rows]
    store.ingest("summaries", rows, language="en", judgment="good")
    store.ingest("rules", [{"rule": "mine", "check": "matches", "value": "^xy(a|aa)+$"}])
    store.score(resamples=100)
    assert "rule:mine is too slow" in capsys.readouterr().err
    assert not store.gate("old", at_most={"rule:mine": 1})
    assert store.gate("new", "old", margin=0.1).verdict == "undecided"
    assert store.choices()[0].verdict == "none"
