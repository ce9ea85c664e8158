"""Margins and bars, and the items that a gate and `compare` show."""

import json

import numpy as np
import pytest
from junitparser import Failure, JUnitXml
from markdown_it import MarkdownIt

from evalstore.errors import UsageError
from evalstore.stats.gate import items_needed
from evalstore.stats.student import Student

pytestmark = pytest.mark.slow

HOSTILE = "```\n::error::x\n# <img src=x> [a](b) @all | ]]> </failure> \x1b[2J \ufffe 日本語"


@pytest.fixture(scope="module")
def store(open_store, tmp_path_factory, table, passes):
    """`new` is as good as `old` but costs more. `bad|<b>` fails a third of the topics."""
    good = passes(270, 300)
    rows = table(old=good, new=good, **{"bad|<b>": good * (np.arange(300) % 3 != 1)})
    rows["tone"] = 3 + rows.index % 3
    rows["usd"] = np.where(rows["system"] == "new", 2, 1) + rows.index % 300 / 1000
    rows["toxicity"] = rows.index % 10 / 100
    rows["story"] = "The story of " + rows["topic"]
    rows.loc[601, "text"] = HOSTILE
    store = open_store(tmp_path_factory.mktemp("gate") / "store.duckdb")
    roles = {"judgment": ["ok", "tone"], "cost": "usd", "score": "toxicity", "source": "story"}
    store.ingest("summaries", rows, lower_is_better="toxicity", language="en", **roles)
    margins = ["ok=0.05", "usd=1.5"]
    store.score(scorer=["usd", "toxicity"], level="within", resamples=100, margin=margins)
    return store


@pytest.mark.parametrize(
    ("options", "margins", "verdict"),
    [
        ({}, {"human:ok": 0.05, "usd": 1.5}, "pass"),
        ({"margin": 0.1}, {"human:ok": 0.1, "human:tone": 0.1, "usd": 1.5}, "pass"),
        ({"margin": {"usd": 0.5}}, {"human:ok": 0.05, "usd": 0.5}, "fail"),
        ({"margin": "tone=0.2"}, {"human:ok": 0.05, "usd": 1.5, "human:tone": 0.2}, "pass"),
        ({"margin": 0.2, "criterion": "tone"}, {"human:tone": 0.2}, "pass"),
        ({"scorer": "usd"}, {"usd": 1.5}, "pass"),
    ],
)
def test_the_gate_tests_the_rankings_that_are_named_or_kept(store, options, margins, verdict):
    decision = store.gate("new", "old", **options)
    assert dict(decision.checks[["metric", "margin"]].values) == margins
    assert decision.verdict == verdict
    is_silent_on_tone = "human:tone" not in margins and "scorer" not in options
    assert decision.message.endswith("for lack of a margin: human:tone.") == is_silent_on_tone


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            {"baseline": "old", "criterion": "tone"},
            "Give the drop that you can accept on human:tone",
        ),
        ({"baseline": "old", "margin": {"tome": 1}}, "no such result"),
        ({"baseline": "old", "margin": ["0", "05"]}, "two values"),
        ({}, "Name a baseline"),
        ({"margin": 0.1, "at_least": "ok=0.5"}, "Name the baseline"),
        ({"at_most": "toxicity=5"}, "off the scale"),
        ({"at_least": "0.5"}, "names its ranking"),
    ],
)
def test_a_gate_that_cannot_be_meant_is_refused(store, arguments, message):
    with pytest.raises(UsageError, match=message):
        store.gate("new", **arguments)


def test_a_bar_is_cleared_with_the_boards_whole_interval(store):
    row = store.leaderboard("systems", scorer="human:ok").set_index("system").loc["new"]
    ends = row["ci_low"] - 1e-6, row["ci_low"] + 1e-6, row["ci_high"] - 1e-6, row["ci_high"] + 1e-6
    floors = [store.gate("new", at_least={"ok": end}).verdict for end in ends]
    ceilings = [store.gate("new", at_most={"ok": end}).verdict for end in ends]
    assert floors == ["pass", "undecided", "undecided", "fail"] == ceilings[::-1]
    assert not store.gate("new", "old", at_least={"ok": 0.99})


def test_a_bar_is_in_the_scorers_own_sign(store):
    assert store.gate("new", at_most="toxicity=0.05")
    decision = store.gate("new", at_most="toxicity=0.03")
    assert decision.message.startswith("FAIL: new is over 0.03 on toxicity (0.045; 95%")
    assert decision.items["a"].tolist() == [0.09] * 3
    assert decision.items["b_text"].isna().all()


def test_missing_outputs_count_against_a_bar(open_store, tmp_path, table):
    store = open_store(tmp_path / "store.duckdb")
    rows = table(old=[1] * 200, new=[1] * 120).assign(judge=1)
    store.ingest("summaries", rows, judgment="ok", score="judge", language="en")
    store.score(scorer="judge", resamples=100)
    for ranking in ("ok", "judge"):
        assert store.gate("old", at_least={ranking: 0.9})
        assert store.gate("new", at_least={ranking: 0.9}).verdict == "undecided"
        assert store.gate("new", at_least={ranking: 0.5})


def test_bars_beside_empty_outputs_and_beside_a_baseline(open_store, tmp_path, table):
    store = open_store(tmp_path / "store.duckdb")
    rows = table(old=[0.05, 0.1] * 50, new=[0.05, 0.1] * 50)
    rows.loc[150:, "text"] = ""
    store.ingest("summaries", rows, score="tox=ok", lower_is_better="tox", language="en")
    store.score(scorer="tox", resamples=100)
    assert store.gate("old", at_most="tox=0.15")
    assert "empty outputs count as the worst: 50" in store.gate("new", at_most="tox=0.15").message
    assert not store.gate("new", at_most="tox=0.15")
    assert store.gate("old", "new", at_most="tox=0.01").verdict == "fail"
    assert store.gate("old", "new", at_most="tox=0.15").verdict == "undecided"


def test_every_item_is_listed_with_the_largest_loss_first(store):
    items = store.compare("bad|<b>", "old", criterion="ok", items=True)
    whole = store.compare("bad|<b>", "old", criterion="ok").iloc[0]
    assert items[["a", "b"]].mean().tolist() == pytest.approx([whole["a"], whole["b"]])
    assert items["loss"].is_monotonic_decreasing
    first = items.iloc[1][["item", "loss", "about", "a_text", "b_text"]].tolist()
    assert first == ["t004", 1, "The story of t004", "bad|<b> on topic 4.", "old on topic 4."]
    assert store.compare("new", "old", scorer="usd", items=True)["loss"].tolist() == [1] * 300


def test_items_of_vector_sets_scorers_and_preferences(news, briefs, store, examples):
    articles = news.compare("given", "tfidf", metric="neighbor_precision", items=True)
    titles = dict(news.rows("select id, title from articles"))
    assert articles["about"].tolist() == [titles[id_] for id_ in articles["item"]]
    with pytest.raises(UsageError, match="no items under pseudo_f"):
        news.compare("given", "tfidf", metric="pseudo_f", items=True)

    topics = briefs.compare("js1", "model_judge", criterion="relevance", items=True)
    whole = briefs.compare("js1", "model_judge", criterion="relevance").iloc[0]
    assert topics["loss"].mean() == pytest.approx(-whole["difference"])
    assert topics[["a_text", "b_text"]].notna().all(axis=None)
    summaries = store.compare("toxicity", "length", criterion="tone", items=True)
    assert len(summaries) == 900
    assert summaries["about"].str.startswith("people gave it").all()

    briefs.ingest("preferences", examples / "briefs-en" / "preferences.csv")
    briefs.rescore()
    choices = briefs.compare("lead-2", "abstractive", scorer="preferred:overall", items=True)
    assert len(choices)
    assert (choices["a"] + choices["b"] == 1).all()


@pytest.fixture
def failed(run, store):
    def failed(format):
        ran = run("gate", "bad|<b>", "old", "--format", format, "--db", store.path)
        assert ran.status == 3
        assert "\x1b" not in ran.out + ran.err
        assert not any(line.strip().startswith("::") for line in (ran.out + ran.err).splitlines())
        return ran

    return failed


@pytest.mark.parametrize("format", ["table", "csv", "json", "markdown", "latex", "junit"])
def test_every_format_shows_three_items_with_both_texts(failed, format):
    ran = failed(format)
    assert all(f"old on topic {n}." in ran.out + ran.err for n in (1, 4, 7))
    assert "old on topic 13." not in ran.out + ran.err


def test_json_and_the_first_line_are_as_a_program_expects(failed):
    record = json.loads(failed("json").out)
    assert failed("table").out.splitlines()[0] == record["message"]
    assert (record["candidate"], record["exit_code"]) == ("bad|<b>", 3)
    assert record["items"][0]["a_text"].startswith("```\n::error::x")


def test_in_markdown_users_text_is_never_markup(failed):
    tokens = MarkdownIt("commonmark").enable("table").parse(failed("markdown").out)
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline == {"text", "strong_open", "strong_close"}
    (fence,) = (token for token in tokens if token.type == "fence")
    assert tokens[-1] is fence
    assert "<img src=x> [a](b) @all" in fence.content


def test_junit_has_a_case_for_each_check(failed, run, store):
    (suite,) = JUnitXml.fromstring(failed("junit").out)
    cases = {case.name: case.result for case in suite}
    assert (suite.tests, suite.failures, cases["usd"]) == (2, 1, [])
    (failure,) = cases["human:ok"]
    assert isinstance(failure, Failure)
    assert "]]> </failure>" in failure.text
    assert "日本語" in failure.text
    (suite,) = JUnitXml.fromstring(
        run("gate", "new", "old", "--format", "junit", "--db", store.path).out
    )
    assert (suite.tests, suite.failures) == (2, 0)


def test_a_gap_that_is_rounding_noise_asks_for_no_number_of_items():
    assert items_needed(Student(1e-17, 0.1, 29, 30), 0) is None
    assert items_needed(Student(0.1, 0.1, 29, 30), 0) == pytest.approx(6.2 * 30, abs=1)
