"""What is taken, what is only close, and that the gate agrees."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics.pairwise import cosine_similarity

from evalstore.errors import UsageError

pytestmark = pytest.mark.slow


def rated(means, topics=50, seed=0, noise=0.7):
    """Ratings on no scale, so that every test is a plain paired t-test."""
    rng = np.random.default_rng(seed)
    ease = rng.normal(10, 0.7, topics)
    return {name: ease + mean + rng.normal(0, noise, topics) for name, mean in means.items()}


def test_a_clear_winner_is_taken_though_it_shares_the_top_tier(scored, table, verdict):
    values = rated({"best": 0.5} | dict.fromkeys("abcdefghi", 0), seed=1)
    store = scored(table(**values))
    assert max(stats.ttest_rel(values["best"], values[name]).pvalue for name in "abcdefghi") < 0.05
    assert store.value("select count(*) from leaderboard where board = 'systems' and tier = 1") > 1
    said = verdict(store)
    assert (said.entrant, said.evidence, said.ranking) == ("best", "direct", "human:ok")


def test_at_risk_is_the_largest_bound_on_a_rivals_lead(scored, table, verdict):
    values = rated({"a": 0.2, "b": 0.1, "c": 0, "d": -2})
    said = verdict(scored(table(**values)))
    best = max(values, key=lambda name: values[name].mean())
    tests = [
        stats.ttest_rel(values[name], values[best], alternative="less")
        for name in values.keys() - {best}
    ]
    bounds = [test.confidence_interval(1 - 0.05 / 3).high for test in tests]
    assert (said.verdict, said.best_guess) == ("close", best)
    assert said.at_risk == pytest.approx(max(bounds))


def test_two_rankings_halve_the_level_of_a_lead(scored, table, verdict):
    gaps = stats.zscore(np.random.default_rng(0).normal(size=50), ddof=1)
    base = np.linspace(10, 20, 50)
    rows = table(a=base + gaps + stats.t.isf(0.02, 49) / 50**0.5, b=base)
    assert verdict(scored(rows)).entrant == "a"
    rows["tone"] = np.r_[base + gaps, base]
    assert (
        verdict(scored(rows[["topic", "system", "text", "tone"]], judgment="tone")).verdict
        == "close"
    )


def choices(winner, loser, topics):
    sides = {"a": winner, "b": loser, "winner": winner, "criterion": "ok"}
    return [{"topic": f"t{topic:03}"} | sides for topic in range(topics)]


def test_a_risk_in_choices_is_told_from_the_ratings_of_its_criterion(scored, table, verdict):
    store = scored(table(**rated({"x": 2, "y": 0})))
    store.ingest("preferences", choices("y", "x", 3))
    store.score(scorer="length")
    said = verdict(store)
    assert said.entrant == "x"
    assert said.reasons_by_subject["risk"][0].startswith("In people's choices on ok it could be")


def test_a_verdict_names_the_system_that_has_no_value(scored, table, verdict):
    store = scored(table(**rated({"x": 2, "y": 0, "z": 0})))
    store.ingest("preferences", choices("y", "z", 20))
    store.score(scorer="length")
    assert "x: it has been set against none of the others" in verdict(store).words


def test_a_trade_off_is_settled_by_the_margin_that_it_prints(scored, table, verdict):
    rows = table(**rated({"a": 2, "b": 0, "c": -2}))
    rows["tone"] = np.concatenate([*rated({"a": 0, "b": 0.5, "c": -2}, seed=1).values()])
    store = scored(rows, judgment=["ok", "tone"])
    said = verdict(store)
    assert (said.verdict, said.best_guess, said.ranking) == ("close", "a", "human:tone")
    assert said.answer.startswith("None is best at everything")
    assert said.after.choices()[0].entrant == "a"
    assert said.after.gate("a", "b")


def test_a_cheaper_system_is_taken_only_within_a_kept_margin(scored, table, verdict):
    rows = table(**rated({"big": 0, "small": -0.05, "tiny": -1}, topics=200, seed=1))
    rows["usd"] = rows["system"].map({"big": 9, "small": 3, "tiny": 1}) + rows.index % 7 / 10
    store = scored(rows, scorer="usd", judgment="ok", cost="usd")
    said = verdict(store)
    assert (said.verdict, "small costs less" in said.words) == ("close", True)
    taken = said.after.choices()[0]
    assert taken.entrant == "small"
    assert "small costs less than big" in " ".join(taken.reasons)
    assert said.after.gate("small", "big")
    assert not said.after.gate("tiny", "big")


def test_a_margin_on_one_criterion_gives_up_nothing_on_another(scored, table, passes, verdict):
    rows = table(big=passes(85, 100), small=passes(80, 100)).assign(tone=[3, 4] * 100)
    rows["usd"] = rows["system"].map({"big": 9, "small": 3}) + rows.index % 7 / 10
    roles = {"judgment": ["ok", "tone"], "cost": "usd"}
    store = scored(rows, scorer="usd", settings={"margin": "tone=0.5"}, **roles)
    said = verdict(store)
    assert (said.verdict, said.best_guess) == ("close", "big")
    assert "small costs less than big" in said.words
    assert not store.gate("small", "big", margin=0.05)


def test_empty_outputs_are_named_and_are_no_bargain(scored, table, passes, verdict):
    rows = table(old=passes(40, 60), new=passes(58, 60))
    rows["usd"] = 1 + rows.index % 7 / 10
    rows.loc[(rows["system"] == "new") & (rows.index % 3 == 0), ["text", "usd"]] = ["", 0]
    store = scored(rows, scorer="usd", judgment="ok", cost="usd")
    said = verdict(store)
    assert "new has empty outputs, which count as the worst: 20" in said.words
    assert "costs less" not in said.words
    assert not store.gate("new", at_most="usd=1.2")
    assert not store.gate("new", "old", scorer="usd", margin=0)


def test_a_name_that_looks_like_an_option_is_printed_so_that_it_works(store, table, verdict):
    rows = table(**rated({"-v2": 0, 'old, "big"': 0})).drop(columns="text")
    store.ingest("summaries", rows, judgment="ok", dataset="it's a name")
    store.ingest("summaries", rows, judgment="ok", dataset="other")
    store.score(resamples=100)
    said = verdict(store)
    assert said.command.startswith("evalstore compare --metric human:ok --items --dataset")
    note = store.column("select note from verdicts")[0]
    assert shlex.split(note.rpartition(": ")[2])[-5:-2] == ["--dataset", "it's a name", "--"]


def test_a_smaller_vector_set_is_taken_on_real_use(store, news_inputs, verdict):
    store.ingest("articles", news_inputs.articles)
    store.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name="full")
    cosines = cosine_similarity(news_inputs.vectors)
    pairs = [(n, n + 1 + n % 5) for n in range(100)]
    ids = news_inputs.ids
    ratings = [{"a": ids[a], "b": ids[b], "value": round(2 + 2 * cosines[a, b])} for a, b in pairs]
    store.ingest("similarities", ratings)
    store.embed("shrink", from_="full", precision="int8", name="small")
    store.score(metric="human_spearman", resamples=100)
    said = verdict(store, "vectors")
    assert (said.verdict, "small costs less than full: 8 bytes against 32 bytes" in said.words) == (
        "close",
        True,
    )
    store.score(metric="human_spearman", margin="human_spearman=0.05")
    assert verdict(store, "vectors").entrant == "small"


def test_a_weak_set_that_beats_chance_elsewhere_is_not_called_shuffled(news):
    decision = news.gate("tfidf", "given", margin=0.05)
    assert decision.checks["baseline"].item() < 0.3
    assert decision
    assert "given is not shown to beat chance)" in news.gate("given", "tfidf", margin=0.05).message


def test_a_close_call_asks_only_about_the_contenders(scored, table, verdict):
    values = rated({"a, first": 0.2, "b's": 0.1, "poor": -3}, topics=400)
    rows = table(**{name: np.clip(np.round(v - 7), 1, 5) for name, v in values.items()})
    rows.loc[rows["topic"] >= "t030", "ok"] = np.nan
    said = verdict(scored(rows))
    assert said.verdict == "close"
    assert len({item.part for item in said.asked}) > 30
    assert {item.subjects[0].body.split(" on ")[0] for item in said.asked} == {"a, first", "b's"}


def test_a_proxy_that_was_checked_on_one_system_says_how_well(scored, table, verdict):
    rng = np.random.default_rng(0)
    rows = table(old=rng.random(200) < 0.6, new=[np.nan] * 200)
    rows["judge"] = np.where(rows["system"] == "new", 1, rows["ok"]).astype(float)
    said = verdict(scored(rows, scorer="judge", judgment="ok", score="judge"))
    assert (said.verdict, said.best_guess, said.evidence) == ("leads", "new", "proxy")
    assert "judge catches 100% of the failures" in said.words


def test_a_good_metric_is_taken_in_the_terms_of_its_use(scored, table, verdict):
    rng = np.random.default_rng(0)
    rows = table(a=rng.random(200) < 0.6, b=rng.random(200) < 0.6)
    rows = rows.assign(good=rng.normal(rows["ok"], 0.3), poor=rng.normal(rows["ok"], 2))
    store = scored(rows, scorer=["good", "poor"], judgment="ok", score=["good", "poor"])
    said = verdict(store, "scorers")
    assert (said.entrant, said.criterion, said.ranking) == ("good", "ok", "auroc:ok")
    assert "good catches 9" in said.words
    assert store.gate("good", "poor", margin=0)


@pytest.mark.parametrize("gap", ["alone", "no resamples", "unrated rival", "other rater"])
def test_where_nothing_can_be_said_the_command_still_works(store, table, passes, verdict, gap):
    rows = table(a=passes(45, 50), b=passes(20, 50), c=passes(20, 50)).assign(rater="r")
    rows["story"] = "A story about " + rows["topic"] + ". It goes on."
    if gap == "alone":
        rows = rows[:50]
    if gap == "unrated rival":
        rows.loc[100:, "ok"] = np.nan
    if gap == "other rater":
        rows.loc[100:, "rater"] = "other"
    store.ingest("summaries", rows, judgment="ok", source="story", language="en")
    store.score(scorer="length", resamples=0 if gap == "no resamples" else 100)
    said = verdict(store)
    assert (said.verdict, said.best_guess) == ("none", None)
    expected = {"alone": "summarize", "no resamples": "--resamples", "other rater": "--overlap 2"}
    assert expected.get(gap, "judge summaries") in said.command


def test_a_verdict_is_withdrawn_as_soon_as_its_evidence_changes(scored, table, passes):
    store = scored(table(a=passes(45, 50), b=passes(20, 50)))
    runs = "select count(*) from runs where kind = 'verdict'"
    before = store.value(runs)
    store.score(scorer="length", level="summary")
    assert (store.choices()[0].entrant, store.value(runs)) == ("a", before)
    store.ingest("summaries", table(c=[1] * 50), judgment="ok")
    (stale, *_) = store.choices()
    assert (stale.verdict, stale.command.split()[:2]) == ("none", ["evalstore", "score"])
    assert store.column("select distinct verdict from verdicts") == ["none"]


@pytest.mark.parametrize(
    ("margin", "message"),
    [
        (0.05, "names its ranking"),
        ("okk=0.05", "no ranking"),
        ("ok=5", "too wide"),
        ("ok=-1", "0 or more"),
        ("ok=5%", "not a number"),
    ],
)
def test_a_margin_that_cannot_be_meant_is_not_kept(scored, table, passes, margin, message):
    store = scored(table(a=passes(45, 50), b=passes(20, 50)), settings={"margin": "ok=0.1"})
    with pytest.raises(UsageError, match=message):
        store.score(scorer="length", margin=margin)
    assert store.rows("select ranking, margin from margins") == [("ok", 0.1)]


def test_whatever_is_taken_passes_the_gate_against_each_rival(open_store, table, tmp_path):
    taken = 0
    for seed in range(16):
        rng = np.random.default_rng(seed)
        names = list("abcd")[: rng.integers(2, 5)]
        count = int(rng.choice([30, 120]))
        means = dict(zip(names, rng.normal(0, 0.6, 4), strict=False))
        rows = table(**rated(means, count, seed))
        rows["tone"] = rng.normal(rows["ok"], 0.5)
        rows["usd"] = rows["system"].map(dict(zip(names, rng.permutation(4), strict=False)))
        rows["usd"] += rng.random(len(rows))
        rows["desk"] = "d" + rows["topic"].str[-1].map(lambda digit: str(int(digit) % 3))
        rows.loc[rng.random(len(rows)) < rng.choice([0, 0.01]), "text"] = ""
        rows.loc[rng.random(len(rows)) < rng.choice([0, 0.02]), "ok"] = np.nan
        rows = rows[rng.random(len(rows)) >= rng.choice([0, 0, 0.02])]
        store = open_store(tmp_path / f"{seed}.duckdb")
        roles = {"judgment": ["ok", "tone"], "cost": "usd", "keep": "desk", "language": "en"}
        store.ingest("summaries", rows, **roles)
        margins = [None, {"ok": 0.4}, {"ok": 0.6, "tone": 0.8}][seed % 3]
        store.score(scorer="usd", level="system", resamples=100, by="desk", margin=margins)
        choice = next(each for each in store.choices() if each.board == "systems")
        taken += choice.verdict == "take"
        for rival in set(names) - {choice.entrant} if choice.entrant else ():
            if margins:
                assert store.gate(choice.entrant, rival), seed
            else:
                assert store.gate(choice.entrant, rival, margin=0, scorer=choice.ranking), seed
            every = dict.fromkeys(["ok", "tone"], 0) | (margins or {})
            assert store.gate(choice.entrant, rival, margin=every).verdict != "fail", seed
    assert taken >= 6


def test_a_third_system_takes_nothing_from_an_assisted_pair(scored, table):
    rng = np.random.default_rng(0)
    rows = table(**{name: rng.integers(1, 6, 200) for name in ("a", "b", "c")})
    rows["judge"] = rng.normal(rows["ok"], 0.5)
    rows["rater"] = np.where(rows["system"] == "c", "other", "r")
    rows.loc[(rows["topic"] >= "t040") & (rows["system"] != "c"), "ok"] = np.nan
    rows.loc[400:405, "judge"] = np.nan
    roles = {
        "scorer": "judge",
        "settings": {"assist": "ok=judge"},
        "judgment": "ok",
        "score": "judge",
    }
    figures = ["system", "rank", "value", "ci_low", "n"]
    boards = [
        scored(some, **roles).leaderboard("systems", scorer="assisted:ok")[figures][:2]
        for some in (rows[:400], rows)
    ]
    assert boards[0]["rank"].tolist() == [1, 2]
    pd.testing.assert_frame_equal(*boards)


def test_a_second_criterion_does_not_get_round_a_slice(scored, table, passes, verdict):
    rows = table(old=[1] * 5 + [*passes(150, 200)], new=[0] * 5 + [*passes(155, 200)])
    rows["fluent"] = 3 + (rows["system"] == "new") + rows.index % 2
    rows["desk"] = np.where(rows["topic"] < "t005", "legal", "news" + rows["topic"].str[-1])
    said = verdict(scored(rows, settings={"by": "desk"}, judgment=["ok", "fluent"], keep="desk"))
    assert (said.verdict, "where desk=legal" in said.words) == ("none", True)


@pytest.mark.parametrize("kept", ["fluent=0.5", "judge=0.5", "usd=1"])
def test_a_kept_margin_does_not_turn_off_the_rest_of_the_gate(scored, table, passes, kept):
    rows = table(old=passes(95, 100), new=passes(30, 100))
    rows = rows.assign(fluent=3 + rows.index % 2, judge=3 + rows.index % 2, usd=rows.index % 2)
    roles = {"judgment": ["ok", "fluent"], "score": "judge", "cost": "usd"}
    store = scored(rows, scorer=["judge", "usd"], settings={"margin": kept}, **roles)
    assert store.gate("new", "old", margin=0.2).verdict == "fail"
    if kept == "usd=1":
        with pytest.raises(UsageError, match="Give the drop"):
            store.gate("new", "old")
    else:
        assert "by more than 0 on human:ok" in store.gate("new", "old").message


def test_missing_outputs_that_turn_the_order_round_are_named(scored, table, verdict):
    said = verdict(scored(table(old=[4, 5] * 100, new=[None] * 10 + [4, 5] * 90 + [5] * 10)))
    assert said.verdict == "none"
    assert "new has no output, or an empty one, on 10 of 200 topics" in said.words


@pytest.mark.parametrize("compared", [100, 40])
def test_empty_outputs_lose_the_choices_that_nobody_was_asked(store, table, verdict, compared):
    rows = table(whole=[1] * 200, half=[1] * 200).drop(columns="ok")
    rows.loc[300:, "text"] = ""
    store.ingest("summaries", rows, language="en")
    choices = [
        {"topic": f"t{n:03}", "a": "whole", "b": "half", "winner": "ab"[n % 2]}
        for n in range(compared)
    ]
    store.ingest("preferences", choices)
    store.score(scorer="length", resamples=100)
    assert store.leaderboard("systems", scorer="preferred:overall")["value"][0] == pytest.approx(
        0.75, abs=0.01
    )
    assert verdict(store).entrant == "whole"
    assert store.gate("half", "whole", margin=0.1).verdict == "fail"


def test_a_criterions_margin_is_that_of_its_assisted_ranking(scored, table):
    rng = np.random.default_rng(0)
    rows = table(a=rng.integers(1, 6, 200), b=rng.integers(1, 6, 200))
    rows["judge"] = rng.normal(rows["ok"], 0.2)
    rows.loc[rows["topic"] >= "t040", "ok"] = np.nan
    settings = {"assist": "ok=judge", "margin": "ok=0.5"}
    store = scored(rows, scorer="judge", settings=settings, judgment="ok", score="judge")
    assert store.gate("a", "b").checks["metric"].tolist() == ["assisted:ok"]


def test_a_lone_judge_that_is_of_use_is_taken(store, table, passes, verdict):
    rows = table(a=passes(60, 100)).drop(columns="text")
    store.ingest("summaries", rows.assign(judge=rows["ok"]), judgment="ok", score="judge")
    store.score(resamples=100)
    assert verdict(store, "scorers").entrant == "judge"


@pytest.mark.parametrize(("liked", "plain"), [(1, "counting words"), (0, "picking the shorter")])
def test_a_judge_that_only_follows_length_is_not_taken(
    scored, table, passes, verdict, liked, plain
):
    rows = table(a=passes(60, 100))
    rows.loc[rows["ok"] == liked, "text"] += " It goes on."
    rows.loc[:1, "text"] = "It is as long as it is."
    rows["judge"] = rows["ok"]
    store = scored(rows, scorer=["judge", "length"], judgment="ok", score="judge")
    assert f"do not show that judge beats {plain}" in verdict(store, "scorers").words


def test_keyword_search_is_a_rival_on_any_ranking(store, news_inputs, verdict):
    store.ingest("articles", news_inputs.articles)
    store.ingest("similarities", news_inputs.similarities)
    store.ingest(
        "queries",
        news_inputs.articles[:30]
        .assign(text=lambda a: a["body"])[["id", "text"]]
        .assign(id=lambda q: "q" + q["id"]),
    )
    store.ingest(
        "relevance", [{"query": f"q{id_}", "article": id_} for id_ in news_inputs.ids[:30]]
    )
    store.embed("tfidf", dim=8)
    store.score(metric=["search_ndcg", "human_spearman"], resamples=100)
    said = verdict(store, "vectors")
    assert (said.best_guess, said.ranking) == ("bm25", "search_ndcg")


def test_a_bound_alone_has_a_verdict(store, examples, verdict):
    for kind in ("articles", "references"):
        store.ingest(kind, examples / "briefs-en" / f"{kind}.csv")
    store.summarize(theta="rouge2_r", budget=30)
    store.score(scorer="rouge", resamples=100)
    assert not store.progress.failures
    assert "has no rival" in verdict(store).words
