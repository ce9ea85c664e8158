"""Boards on what teams have: one or two systems, pass/fail, gaps, slices, costs and a gate."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from evalstore.errors import EvalstoreError, UsageError

pytestmark = pytest.mark.slow


def table(**systems):
    """A row for each value. None leaves the row out, and NaN its cell empty."""
    return pd.DataFrame(
        {"topic": f"t{n:03}", "system": system, "x": value, "desk": "ab"[n % 2]}
        for system, values in systems.items()
        for n, value in enumerate(values)
        if value is not None
    )


def scored(store, rows, by=None, **roles):
    store.ingest("summaries", rows, keep="desk", **roles)
    store.score(resamples=100, by=by)
    return store


def board(store, scorer):
    return store.leaderboard("systems", scorer=scorer).set_index("system")


def test_a_candidate_with_gaps_is_unranked_and_moves_nobody(store):
    rows = table(baseline=[0.1] * 4 + [0.9] * 6, candidate=[np.nan] * 4 + [0.9] * 6)
    found = board(scored(store, rows, score="x"), "x")
    assert found.loc["baseline", ["rank", "value", "n", "coverage"]].tolist() == [1, 0.58, 10, 1]
    assert "ranked without candidate" in found.loc["baseline", "note"]
    assert "nobody has checked this scorer" in found.loc["baseline", "note"]
    assert found.loc["candidate", ["rank", "value"]].isna().all()
    assert found.loc["candidate", "coverage"] == 0.6


def test_systems_on_topics_of_their_own_are_compared_but_not_ranked(store):
    rows = table(bad=[1, 2] * 5 + [1], good=[None] * 11 + [4, 5] * 5)
    assert board(scored(store, rows, judgment="x"), "human:x")["rank"].isna().all()
    (verdict,) = store.compare("bad", "good")["verdict"]
    assert verdict.startswith("good is better (unpaired")
    assert store.gate("good", "bad", margin=0.1).verdict == "undecided"


@pytest.mark.parametrize("role", ["judgment", "score"])
def test_four_differences_in_a_hundred_are_not_significant(store, role):
    scored(store, table(a=[1] * 100, b=[0] * 4 + [1] * 96), **{role: "x"})
    assert store.compare("a", "b")["verdict"].tolist() == ["cannot be told apart"]
    systems = store.leaderboard().query("board == 'systems'")
    assert systems["tier"].tolist() == [1, 1]
    assert systems["ci_high"].max() == 1 > systems["ci_low"].max()


def test_a_judge_is_checked_on_one_system(store, run):
    rng = np.random.default_rng(0)
    rows = table(only=rng.random(300) < 0.7)
    rows["judge"] = rng.normal(rows["x"], 0.7)
    rows["verdict"], rows["noise"] = 1 * (rows["judge"] > 0.5), -rows["judge"]
    scored(store, rows, judgment="x", score=["judge", "verdict"], rater="r1")
    found = store.leaderboard().query("board == 'scorers'").set_index(["metric", "entrant"])
    assert found["value"][
        [("spearman:x", "judge"), ("auroc:x", "judge"), ("kappa:x", "verdict")]
    ].tolist() == pytest.approx(
        [
            spearmanr(rows["judge"], rows["x"])[0],
            roc_auc_score(rows["x"], rows["judge"]),
            cohen_kappa_score(rows["x"], rows["verdict"] == 1),
        ]
    )
    assert ("kappa:x", "judge") not in found.index
    assert found["value"]["failures_caught:x", "verdict"] == pytest.approx(
        1 - rows.query("not x")["verdict"].mean()
    )
    assert (found["ci_low"] < found["ci_high"]).all()
    assert found["note"].str.contains("speaks for one person").all()
    assert "failures caught  false alarms" in run("leaderboard", "--db", store.path).out
    assert "within" in run("leaderboard", "scorers", "--db", store.path).out
    assert store.gate("judge", "verdict", margin=0.02, measure="auroc")


def test_scorers_that_do_not_beat_chance_say_so(store):
    rng = np.random.default_rng(0)
    rows = table(a=rng.integers(1, 6, 40), b=rng.integers(1, 6, 40)).assign(noise=rng.random(80))
    scored(store, rows, judgment="x", score="noise")
    found = store.leaderboard().query("board == 'scorers'")
    assert found["metric"].tolist() == ["spearman:x"]
    assert "no entrant is shown to beat chance" in found["note"].item()


def test_a_scorer_with_a_few_gaps_is_measured_and_one_with_many_is_not(store):
    rng = np.random.default_rng(0)
    rows = table(a=rng.integers(1, 6, 50), b=rng.integers(1, 6, 50))
    rows = rows.assign(few=rng.normal(rows["x"]), many=rng.normal(rows["x"]))
    rows.loc[:4, "few"] = rows.loc[:5, "many"] = np.nan
    scored(store, rows, judgment="x", score=["few", "many"])
    found = store.leaderboard("scorers", level="global", measure="pearson").set_index("scorer")
    assert found.loc["few", "value"] == pytest.approx(rows["few"].corr(rows["x"]))
    assert "95 of the 100" in found.loc["few", "note"]
    assert pd.isna(found.loc["many", "value"])
    assert store.gate("many", "few", margin=0.9).verdict == "undecided"


def test_words_follow_the_evidence(store, run):
    rows = table(a=np.arange(30) / 30, b=np.arange(30) / 40)
    scored(store, rows.assign(usd=rows["x"] / 1000), score="x", cost="usd")
    found = store.compare("a", "b", scorer=["usd", "x"])
    assert found["verdict"].tolist() == ["b costs less in usd", "a scores higher on x"]
    assert "nobody has checked" in found["note"][1]
    p95 = store.value("select p95 from system_costs where system = 'a'")
    assert p95 == pytest.approx(np.percentile(np.arange(30) / 30_000, 95))
    with pytest.raises(UsageError, match="Choose from systems, vectors"):
        store.costs("scorers")
    assert f"{p95:.4g}" in run("leaderboard", "--db", store.path).out
    assert (
        "a leads, but only on a stand-in"
        in store.report(store.path.with_suffix(".html")).read_text()
    )
    assert store.gate("a", "b", margin=0, scorer="usd").verdict == "fail"
    assert store.gate("b", "a", margin=0, scorer="usd").verdict == "pass"
    with pytest.raises(UsageError, match='Did you mean "a"'):
        store.compare("A", "b")


def test_the_gate_has_three_exit_codes_and_refuses_outdated_results(store, run):
    good = np.arange(400) % 10 > 0
    rows = table(production=good, same=good, worse=good & (np.arange(400) % 4 > 0), few=good[:30])
    scored(store, rows.query("system != 'few'"), judgment="x")

    def gate(candidate, margin, *more):
        return run("gate", candidate, "production", "--margin", margin, "--db", store.path, *more)

    outcomes = [gate("same", 0.05), gate("worse", 0.05), gate("same", 0.001)]
    assert [(o.status, o.out.split(":")[0], o.out.count("\n")) for o in outcomes] == [
        (0, "PASS", 1),
        (3, "FAIL", 6),
        (4, "UNDECIDED", 1),
    ]
    undecided = json.loads(gate("same", 0.001, "--format", "json").out)
    assert (undecided["verdict"], undecided["exit_code"]) == ("undecided", 4)
    assert f"about {undecided['checks'][0]['more']:,} more" in undecided["message"]
    assert (
        gate("same", -1).status == gate("same", "nan").status == gate("production", 1).status == 2
    )

    store.ingest("judgments", rows[["topic", "system"]][:9].assign(tone=3))
    assert gate("same", 0.05).status == 1
    with pytest.raises(EvalstoreError, match="Run evalstore score"):
        store.gate("same", "production", margin=0.05, criterion="x")


@pytest.mark.parametrize(
    ("role", "gap", "verdict"),
    [
        ("score", np.nan, "undecided"),
        ("score", None, "fail"),
        ("judgment", None, "fail"),
        ("judgment", np.nan, "undecided"),
    ],
)
def test_what_a_candidate_lacks_counts_against_it(store, role, gap, verdict):
    scored(store, table(old=[1] * 100, new=[gap] * 40 + [1] * 60), **{role: "x"})
    found = store.gate("new", "old", margin=0.1, scorer="x")
    assert found.verdict == verdict
    assert "40 of 100 topics" in found.message
    assert store.gate("old", "new", margin=0.1, scorer="x")


@pytest.mark.parametrize(("value", "verdict"), [(0.9, "fail"), (100, "fail"), (-7.5, "undecided")])
def test_gaps_cannot_hide_among_values_that_hardly_vary(store, value, verdict):
    scored(store, table(old=[value] * 100, new=[None] * 40 + [value] * 60), score="x")
    assert store.gate("new", "old", margin=0.05, scorer="x").verdict == verdict


def test_the_gate_waits_for_a_new_headline(store):
    rows = table(old=[1] * 100, new=[1] * 100)
    assert scored(store, rows, judgment="x").gate("new", "old", margin=0.1)
    store.ingest("preferences", [{"topic": "t000", "a": "old", "b": "new", "winner": "a"}])
    with pytest.raises(EvalstoreError, match="Run evalstore score"):
        store.gate("new", "old", margin=0.1)


def test_a_small_slice_still_knows_its_raters(store):
    rows = table(old=np.arange(104) % 7, new=np.arange(104) % 7)
    kind = (rows.index % 3 == 0) & (rows["topic"] < "t100") | rows.index.isin(range(100, 104))
    rows = rows.assign(rater=np.where(kind, "kind", "harsh"), x=rows["x"] + 20 * kind)
    rows.loc[rows["topic"] >= "t100", "desk"] = "tiny"
    scored(store, rows, by="desk", judgment="x")
    assert store.gate("new", "old", margin=2, by="desk")
    assert not store.ranked("slice_leaderboard", "entrant", "slice = 'tiny'")


def test_a_worse_slice_fails_the_gate_and_a_small_one_is_only_named(store):
    on_b = np.arange(400) % 2 == 1
    old, new = (~(side & (np.arange(400) < 120)) for side in (~on_b, on_b))
    rows = table(old=old, new=new, same=old)
    rows.loc[rows["topic"] > "t396", "desk"] = "tiny"
    scored(store, rows, judgment="x")
    assert store.gate("new", "old", margin=0.1)
    sliced = store.gate("new", "old", margin=0.1, by="desk")
    assert (sliced.verdict, "for desk=b" in sliced.message) == ("fail", True)
    passed = store.gate("same", "old", margin=0.1, by="Desk")
    assert (passed.verdict, "undecided: desk=tiny" in passed.message) == ("pass", True)
    verdicts = store.compare("new", "old", by="desk").fillna("").set_index("slice")["verdict"]
    assert verdicts.to_dict() == dict.fromkeys(["", "tiny"], "cannot be told apart") | {
        "a": "new is better",
        "b": "old is better",
    }


def test_a_slice_is_the_board_of_its_own_rows_and_follows_its_labels(store, open_store, tmp_path):
    rng = np.random.default_rng(0)
    rows = table(**{name: rng.integers(2, size=40) for name in "abcd"}).sample(
        frac=0.97, random_state=0
    )
    rows["judge"] = rng.normal(rows["x"])
    roles, columns = (
        {"judgment": "x", "score": "judge"},
        ["metric", "entrant", "rank", "value", "ci_low", "tier", "n"],
    )
    scored(store, rows, by="desk", **roles)
    alone = scored(open_store(tmp_path / "a.duckdb"), rows.query("desk == 'a'"), **roles)
    sliced = store.leaderboard(by="desk").query("slice == 'a'").reset_index()
    pd.testing.assert_frame_equal(sliced[columns], alone.leaderboard()[columns])

    store.ingest("labels", [{"topic": "t000", "label": "desk", "value": "c"}], replace=True)
    assert not store.ranked("slice_leaderboard", "entrant")
    assert store.ranked("leaderboard", "entrant")
    for value, slices in (("c", {"a", "b", "c"}), ("a", {"a", "b"})):
        store.ingest("labels", [{"topic": "t000", "label": "desk", "value": value}], replace=True)
        store.score()
        assert set(store.leaderboard(by="desk")["slice"]) == slices
    store.score(by="none")
    with pytest.raises(UsageError, match="Run evalstore score --by desk"):
        store.leaderboard(by="desk")
    for verb in (store.score, store.leaderboard):
        with pytest.raises(UsageError, match="Choose from desk"):
            verb(by="dsek")


def test_a_slice_of_articles_is_measured_against_the_whole_pool(news):
    news.score(by=["category", "month"])
    sliced = (
        "select entrant, slice, value, n from slice_leaderboard where metric = 'neighbor_precision'"
    )
    by_category = "select vector_set, category, value, n from vector_categories "
    by_category += "where metric = 'neighbor_precision'"
    assert set(news.rows(f"{sliced} and sliced_by = 'category'")) == set(news.rows(by_category))
    months = news.sql(f"{sliced} and sliced_by = 'month' and entrant = 'given'")
    whole = news.leaderboard("vectors", metric="neighbor_precision", vector_set="given")
    assert np.average(months["value"], weights=months["n"]) == pytest.approx(whole["value"].item())
    tested = news.compare("given", "tfidf", metric="neighbor_precision", by="category")
    assert tested["p"].notna().tolist() == [True] * 4
    assert news.gate("given", "tfidf", margin=0.9, metric="neighbor_precision", by="category")


def test_learned_is_ranked_on_unseen_systems_and_only_for_its_own_criterion(briefs):
    briefs.score(scorer="learned", level="summary")
    cells = briefs.sql(
        """
        select topic, held_out, avg(judgments.value) as human
        from fitted_scores join judgments using (topic, system)
        where scorer = 'learned:relevance' and criterion = 'relevance'
        group by topic, system, held_out
        """
    )
    fair = np.mean([spearmanr(r["held_out"], r["human"])[0] for _, r in cells.groupby("topic")])
    headline = briefs.leaderboard(metric="spearman:relevance").set_index("entrant")
    assert headline.loc["learned:relevance", "value"] == pytest.approx(fair)
    assert sum(name.startswith("learned") for name in headline.index) == 1
    assert headline["rank"].tolist() == list(range(1, len(headline) + 1))
    assert headline["beats_baseline"].isna().tolist() == (headline.index == "length").tolist()
