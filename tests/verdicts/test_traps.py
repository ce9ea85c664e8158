"""In each story `new` is worse, or nobody can know. It must be neither taken nor passed."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow


def test_a_copy_of_its_article_does_not_pass_on_a_proxy(store, verdict):
    stories = [" ".join(f"w{topic}x{word}" for word in range(40)) + "." for topic in range(30)]
    rows = [
        {"topic": topic, "system": system, "article": story, "text": story[:end]}
        for topic, story in enumerate(stories)
        for system, end in (("old", 60), ("new", None))
    ]
    store.ingest("summaries", rows, source="article", language="en")
    store.score(scorer="js1", resamples=100)
    decision, said = store.gate("new", "old", margin=0.05), verdict(store)
    assert (decision.exit_code, "--metric js1" in decision.message) == (4, True)
    assert (said.verdict, said.best_guess, said.evidence) == ("leads", "new", "proxy")
    assert "Nobody has checked js1" in said.words
    assert "times as long as old's" in said.words
    assert len(said.asked) == 60
    named = store.gate("new", "old", margin=0.05, scorer="js1")
    assert named
    assert "a proxy" in named.message


@pytest.mark.parametrize("role", ["score", "judgment"])
def test_empty_outputs_get_the_worst_whatever_they_were_given(scored, table, verdict, role):
    rows = table(old=[4, 5] * 45, new=[5] * 90)
    rows.loc[(rows["system"] == "new") & (rows.index % 3 == 0), "text"] = ""
    store = scored(rows, scorer="ok" if role == "score" else "length", **{role: "ok"})
    decision = store.gate("new", "old", margin=0.2, scorer="ok")
    assert decision.verdict == "fail"
    assert decision.items[["a", "a_text"]].values.tolist() == [[1, ""]] * 3
    assert verdict(store).best_guess == "old"
    board = store.leaderboard().query("board == 'systems'").set_index("entrant")
    assert board["value"].to_dict() == pytest.approx({"old": 4.5, "new": (60 * 5 + 30) / 90})


@pytest.mark.parametrize("text", ["", None])
def test_failed_outputs_that_nobody_rated_win_nothing(scored, table, verdict, text):
    rows = table(old=[0, 1] * 20 + [np.nan] * 20, new=[1] * 40 + [np.nan] * 20)
    failed = (rows["system"] == "new") & rows["ok"].isna()
    rows = rows[~failed] if text is None else rows.assign(text=rows["text"].mask(failed, text))
    store = scored(rows)
    decision, said = store.gate("new", "old", margin=0.05), verdict(store)
    assert (decision.verdict, said.verdict) == ("undecided", "none")
    assert "on 20 of its rival's 60 topics" in decision.message
    assert "" not in {subject.body for item in said.asked for subject in item.subjects}


@pytest.mark.parametrize("margin", [None, {"ok": 0.05}])
def test_three_per_cent_off_do_not_buy_four_failures(scored, table, passes, verdict, margin):
    rows = table(old=passes(19, 20), new=passes(15, 20))
    rows["usd"] = np.where(rows["system"] == "new", 0.97, 1) * (1 + rows.index % 20 / 10)
    store = scored(rows, scorer="usd", settings={"margin": margin}, judgment="ok", cost="usd")
    said = verdict(store)
    assert (said.verdict, said.best_guess) == ("close", "old")
    assert "new costs less" in said.words
    assert "--margin" not in said.command
    assert not store.gate("new", "old", margin=0.05)


def test_costs_of_the_short_articles_alone_make_nothing_cheaper(scored, table, passes, verdict):
    rows = table(old=passes(180, 200), new=passes(180, 200))
    rows["usd"] = 1.0 + rows.index % 200
    rows.loc[(rows["system"] == "new") & (rows["usd"] > 120), "usd"] = np.nan
    settings = {"margin": "ok=0.1"}
    store = scored(rows, scorer="usd", settings=settings, judgment="ok", cost="usd")
    assert verdict(store).verdict == "close"
    assert store.compare("new", "old", scorer="usd")["difference"].item() == 0
    assert not store.gate("new", "old", margin={"ok": 0.1, "usd": 0})


@pytest.mark.parametrize("rewritten", [["new"], ["new", "old"]])
def test_ratings_of_the_texts_that_did_not_change(scored, table, passes, verdict, rewritten):
    rows = table(old=passes(50, 100), new=[1] * 100)
    assert verdict(scored(rows)).entrant == "new"
    changed = rows["system"].isin(rewritten) & (rows["topic"] < "t060")
    rows.loc[changed, "text"] += " Junk."
    store = scored(rows[["topic", "system", "text"]], keep=[])
    decision, said = store.gate("new", "old", margin=0.05), verdict(store)
    assert (decision.verdict, said.verdict) == ("undecided", "none")
    assert "on 60 of 100 rated topics the texts have changed" in decision.message
    assert sum("Junk" in item.subjects[0].body for item in said.asked) == 60 * len(rewritten)

    store.ingest("judgments", rows.loc[changed, ["topic", "system", "ok"]], keep_ratings=True)
    store.score(scorer="length")
    assert verdict(store).entrant == "new"


def test_topics_that_are_drawn_afresh_mend_ratings_that_lapsed(scored, table, passes, verdict):
    rows = table(old=passes(50, 100), new=[1] * 100)
    is_first_week = rows["topic"] < "t050"
    scored(rows.assign(ok=rows["ok"].where(is_first_week)))
    store = scored(rows.assign(text=rows["text"] + " Anew.", ok=rows["ok"].mask(is_first_week)))
    assert verdict(store).entrant == "new"


def judged(table):
    """The judge knows that `new` is junk on 120 of 300 topics, and else a little better."""
    topics = np.arange(300)
    rows = table(old=4 - (topics % 2), new=np.where(topics % 5 < 2, 1, 4 + topics % 2))
    return rows.assign(judge=rows["ok"]), np.tile(topics % 5 >= 2, 2)


def test_rows_that_someone_picked_do_not_overrule_a_judge(scored, table, verdict):
    rows, is_sound = judged(table)
    rows["ok"] = rows["ok"].where(is_sound & (rows["topic"] < "t040"))
    store = scored(rows, scorer="judge", judgment="ok", score="judge")
    assert store.gate("new", "old", margin=0.2, scorer="judge").verdict == "fail"
    decision, said = store.gate("new", "old", margin=0.2), verdict(store)
    assert (decision.verdict, said.verdict) == ("undecided", "none")
    assert "no random sample" in decision.message
    assert len({item.part for item in said.asked}) >= 100


@pytest.mark.parametrize("systems", [["new"], ["new", "old"]])
def test_an_assisted_mean_of_the_sound_outputs_is_not_given(scored, table, verdict, systems):
    rows, is_sound = judged(table)
    rows.loc[(rows["topic"] >= "t080") | (~is_sound & rows["system"].isin(systems)), "ok"] = np.nan
    settings = {"assist": "ok=judge"}
    store = scored(rows, scorer="judge", settings=settings, judgment="ok", score="judge")
    assert store.leaderboard("systems", scorer="assisted:ok")["value"].isna().all()
    assert not store.gate("new", "old", margin=0.2)
    assert not store.gate("new", "old", margin=0.2, scorer="assisted:ok")
    assert verdict(store).entrant != "new"


def test_a_judge_that_refuses_most_of_both_passes_nobody(scored, table, verdict):
    values = [np.nan] * 120 + [4, 5] * 40
    store = scored(table(old=values, new=values), scorer="ok", score="ok")
    decision = store.gate("new", "old", margin=0.2, scorer="ok")
    assert decision.verdict == "undecided"
    assert "no value on 120 of 200 topics" in decision.message
    assert verdict(store).verdict == "none"


@pytest.mark.parametrize(("size", "outcome"), [(30, "fail"), (5, "undecided")])
def test_a_kept_slice_that_is_far_worse(scored, table, passes, verdict, size, outcome):
    rows = table(old=[1] * size + [*passes(200, 400)], new=[0] * size + [*passes(360, 400)])
    rows["desk"] = np.where(rows["topic"] < f"t{size:03}", "legal", "news" + rows["topic"].str[-1])
    store = scored(rows, settings={"by": "desk"}, judgment="ok", keep="desk")
    decision, said = store.gate("new", "old", margin=0.05), verdict(store)
    assert (decision.verdict, said.verdict) == (outcome, "none")
    assert "for desk=legal" in decision.message
    assert "new is worse than old where desk=legal" in said.words
    assert decision.items["item"].tolist() == ["t000", "t001", "t002"]
    assert store.gate("new", "old", margin=0.05, by="none")


def test_twenty_copies_of_eight_sources_are_eight_units(
    scored, table, verdict, open_store, tmp_path
):
    old, new = np.array([3, 4, 2, 5, 3, 4, 3, 2]), np.array([4, 4, 3, 4, 4, 5, 2, 3])
    rows = table(old=np.tile(old, 20), new=np.tile(new, 20))
    rows["story"] = [f"Story {n % 8}." for n in rows.index]
    store = scored(rows, judgment="ok", source="story")
    once = open_store(tmp_path / "once.duckdb")
    once.ingest("summaries", table(old=old, new=new), judgment="ok", language="en")
    once.score(scorer="length", resamples=100)
    figures = ["a", "b", "ci_low", "ci_high", "p", "n"]
    pd.testing.assert_frame_equal(*(s.compare("new", "old")[figures] for s in (store, once)))
    said = verdict(store)
    assert said.verdict == "close"
    assert "160 topics have only 8 distinct sources" in said.words
    assert not store.gate("new", "old", margin=0.05)


def test_a_taste_for_the_first_place_is_no_preference(store, verdict, tmp_path, open_store):
    rows = []
    for topic in range(300):
        a, b = ("old", "new") if topic % 10 == 0 else ("new", "old")
        rows.append({"topic": topic, "a": a, "b": b, "winner": "ab"[topic // 10 % 5 == 0]})
    store.ingest("preferences", rows)
    store.score(resamples=100)
    assert verdict(store).verdict == "close"
    assert store.leaderboard()["value"].tolist() == pytest.approx([0.5, 0.5], abs=0.01)
    assert not store.gate("new", "old", margin=0.05)

    store.export("preferences", tmp_path / "choices.csv")
    again = open_store(tmp_path / "again.duckdb")
    again.ingest(
        "summaries",
        store.sql("select topic, system, '?' || system as text from summaries"),
        language="en",
    )
    again.ingest("preferences", tmp_path / "choices.csv")
    order = "select topic, shown_first from stored_preferences order by all"
    assert again.rows(order) == store.rows(order)


def test_systems_of_different_weeks_neither_fail_nor_pass(scored, table, verdict):
    rows = table(old=[1] * 50, new=[None] * 50 + [1] * 50).assign(judge=1)
    store = scored(rows, scorer="judge", judgment="ok", score="judge")
    for names in (("new", "old"), ("old", "new")):
        for scorer in (None, "judge"):
            assert store.gate(*names, margin=0.1, scorer=scorer).verdict == "undecided"
    assert verdict(store).verdict == "none"


@pytest.mark.parametrize(("criterion", "verb"), [("faithful", "grade"), ("on_brand", "compare")])
def test_a_metric_with_a_false_alarm_on_half_is_not_advised(
    scored, table, verdict, criterion, verb
):
    rows = table(a=np.arange(300) % 3 > 0, b=np.arange(300) % 3 > 0)
    rows["judge"] = 1 * (rows["ok"] & (rows.index % 2 == 0))
    roles = {"judgment": f"{criterion}=ok", "score": "judge", "source": "story"}
    said = verdict(scored(rows.assign(story=rows["topic"]), scorer="judge", **roles), "scorers")
    assert (said.verdict, said.command.split()[1]) == ("none", verb)
    assert "catches 100% of the failures, and wrongly fails 50% of the good" in said.words


@pytest.fixture
def embedded(store):
    """240 articles in 4 categories, which 12 of the 256 dimensions hold. Each has a query."""
    rng = np.random.default_rng(0)
    ids = [f"n{n}" for n in range(240)]
    vectors = rng.normal(0, 0.1, (240, 256))
    vectors[:, :12] += rng.normal(size=(4, 12))[np.arange(240) % 4]
    articles = [{"id": id_, "category": f"c{n % 4}"} for n, id_ in enumerate(ids)]
    store.ingest("articles", [row | {"body": f"w{row['id']}x"} for row in articles], language="en")

    def add(**sets):
        for name, rows in sets.items():
            store.ingest("vectors", rows(vectors), ids=ids, name=name)
        return store

    return add


def test_twelve_dimensions_are_not_taken_on_categories(embedded, verdict):
    store = embedded(old=lambda v: v, new=lambda v: v[:, :12])
    store.score(metric="neighbor_precision", resamples=100, margin="neighbor_precision=0.05")
    said = verdict(store, "vectors")
    assert (said.entrant, said.evidence) == (None, "proxy")
    assert "Nothing here tests real use" in said.words
    assert store.gate("new", "old")
    store.score(metric="neighbor_precision", margin="none")
    assert store.gate("new", "old", margin=0.05).exit_code == 4


def test_shuffled_ids_are_named_on_either_side(embedded, verdict):
    store = embedded(sound=lambda v: v, shuffled=np.random.default_rng(0).permutation)
    store.score(metric="neighbor_precision", resamples=100)
    for names in (("sound", "shuffled"), ("shuffled", "sound")):
        decision = store.gate(*names, margin=0.05, metric="neighbor_precision")
        assert not decision
        assert "shuffled is not shown to beat chance, so its ids may be out" in decision.message
    said = verdict(store, "vectors")
    assert (said.verdict, "out of order" in said.words) == ("none", True)


def test_the_set_in_production_must_have_a_value(embedded, verdict):
    store = embedded(production=lambda v: v)
    store.ingest("queries", [{"id": f"q{n}", "text": f"wn{n}x"} for n in range(30)])
    store.ingest("relevance", [{"query": f"q{n}", "article": f"n{n}"} for n in range(30)])
    store.embed("tfidf", dim=64, name="tfidf")
    store.score(metric=["search_ndcg", "neighbor_precision"], resamples=100)
    said = verdict(store, "vectors")
    assert said.verdict == "none"
    assert "production has no rank on searches" in said.words
    assert store.gate("tfidf", "production", margin=0.05).verdict == "undecided"
