import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evalstore.errors import EvalstoreError, InputError, UsageError

pytestmark = pytest.mark.slow
TREND = "from system_trend where scorer = 'judge'"


@pytest.fixture
def weeks(add, score, outputs, noisy):
    """Four versions of prod, each scored in its week, beside a system that has none."""
    values = {name: noisy(mean) for name, mean in (("v1", 4), ("v2", 4), ("v10", 4), ("a", 3))}
    add(outputs(noisy(3.5), system="rival"))
    for name, judge in values.items():
        add(outputs(judge, says=name), name)
        score(["judge", "js1"])
    return values


def test_boards_rank_the_latest_and_a_gate_takes_any(store, weeks, run):
    board = "select system, version, value from system_leaderboard where scorer = 'judge'"
    assert [row[:2] for row in store.rows(board)] == [("rival", None), ("prod", "a")]
    assert store.rows(board)[1][2] == pytest.approx(weeks["a"].mean())
    assert store.column("select entrant from leaderboard") == ["rival", "prod@a"]
    counts = "select version, count(*) from summaries where system = 'prod' group by all"
    assert dict(store.rows(counts)) == dict.fromkeys(weeks, 30)

    failed = store.gate("prod", "prod@previous", scorer="judge", margin=0.3)
    assert (failed.verdict, failed.names) == ("fail", ["prod@a", "prod@v10"])
    assert " v10 " in failed.items["b_text"][0]
    assert store.gate("prod@v2", "prod@v1", scorer=["judge", "js1"], margin=0.3)
    row = store.compare("prod@v1", "prod@v2", scorer="judge").iloc[0]
    assert row["p"] == pytest.approx(stats.ttest_rel(weeks["v1"], weeks["v2"]).pvalue)
    items = store.compare("prod@v1", "prod", scorer="judge", items=True).sort_values("item")
    assert items["a"].tolist() == pytest.approx(weeks["v1"])
    assert store.check().empty
    assert "prod@a" in store.report(store.path.with_suffix(".html")).read_text(encoding="utf-8")
    assert "prod@a" in run("leaderboard", "systems", "--db", store.path).out


def test_the_trend_is_scipys_and_names_the_drop(store, weeks, run):
    trend = store.sql(TREND).set_index("version")
    assert trend.index.tolist() == list(weeks)
    for before, name in zip(weeks, list(weeks)[1:], strict=False):
        row, own = trend.loc[name], stats.ttest_1samp(weeks[name], 0).confidence_interval()
        gap = stats.ttest_rel(weeks[name], weeks[before]).confidence_interval()
        assert [row.ci_low, row.ci_high, row.change_low, row.change_high] == pytest.approx(
            [*own, *gap]
        )
        assert row.paired

    (change,) = store.changes()
    assert (change.system, change.previous, change.drops) == ("prod@a", "prod@v10", ["judge"])
    assert "悪化" in store.changes(language="ja")[0].sentences[0]
    last = run("score", "--scorer", "judge", "--db", store.path).out.splitlines()[-1]
    assert run(*shlex.split(last.partition("evalstore")[2])).status == 0


def test_versions_on_other_topics_are_compared_unpaired(store, add, score, outputs, noisy):
    old, new = noisy(4), noisy(3)
    add(outputs(old), "1")
    add(outputs(new, first=30), "2")
    score()
    row = store.sql(TREND).iloc[1]
    welch = stats.ttest_ind(new, old, equal_var=False).confidence_interval()
    assert ([row.change_low, row.change_high], row.paired) == (pytest.approx([*welch]), False)
    assert "topics may be the cause" in store.changes()[0].sentences[-1]
    assert store.gate("prod", "prod@previous", scorer="judge", margin=0.3).verdict == "undecided"


def test_versions_that_arrive_before_any_score_all_get_their_points(
    store, add, score, outputs, noisy
):
    for name in "1234":
        add(outputs(noisy(4), says=name), name)
    score("js1")
    assert store.value("select count(value) from system_trend where scorer = 'js1'") == 4
    assert store.changes()[0].sentences == ["No drop from prod@3 to prod@4 is shown."]


def test_a_crashed_run_borrows_nothing_and_passes_no_bar(store, add, score, outputs):
    add(outputs(np.ones(50)), "1")
    add(outputs(np.ones(20)), "2")
    score()
    assert store.gate("prod", "prod@previous", scorer="judge", margin=0.1).verdict == "fail"
    assert not store.gate("prod", at_least={"judge": 0.7})
    assert store.gate("prod@1", at_least={"judge": 0.7})


@pytest.mark.parametrize(
    ("first", "topics", "passes"), [(30, 21, False), (30, 50, True), (50, 21, True)]
)
def test_a_new_topic_excuses_one_missing_output_under_a_bar(
    store, add, score, outputs, first, topics, passes
):
    add(outputs(np.ones(50)), "1")
    add(outputs(np.ones(topics), first=first), "2")
    score()
    assert bool(store.gate("prod", at_least={"judge": 0.7})) == passes


def test_no_drop_is_not_said_without_the_outputs_that_are_missing(store, add, score, outputs):
    add(outputs(np.ones(50)), "1")
    rows = outputs(np.ones(40))
    rows.loc[0, "text"] = ""
    add(rows, "2")
    score()
    assert "only 39 topics, and prod@1 of 50" in store.changes()[0].sentences[-1]
    assert "only 39 topics" in store.report(store.path.with_suffix(".html")).read_text("utf-8")


def test_an_earlier_version_rests_until_it_is_named(store, weeks, add, score, outputs, noisy):
    score("support")
    scored = "select distinct version from summary_scores where scorer = 'support' and value >= 0"
    assert set(store.column(scored)) == {None, "v10", "a"}
    with pytest.raises(EvalstoreError, match="score --system prod@v1"):
        store.gate("prod", "prod@v1", scorer="support", margin=0.5)
    score("support", system="prod@v1")
    assert store.gate("prod", "prod@v1", scorer="support", margin=0.5)

    # The texts of v2 come back, and with them their scores.
    add(outputs(weeks["v2"], says="v2"), "b")
    js1 = "select count(value) from summary_scores where scorer = 'js1' and version = 'b'"
    assert store.value(js1) == 30
    assert store.value("select count(distinct system) from score_states") == 3
    assert store.value(f"select count(value) from ({TREND})") == 3


def test_points_of_a_scorer_that_has_changed_are_not_shown(store, add, score, outputs, noisy):
    store.ingest("rules", [{"rule": "short", "check": "max_words", "value": "50"}])
    for name in "123":
        add(outputs(noisy(4), says=name), name)
        score("rule:short")
    store.ingest("rules", [{"rule": "short", "check": "max_words", "value": "2"}], replace=True)
    score("rule:short")
    trend = store.rows("select value, note from system_trend where scorer = 'rule:short'")
    assert [value for value, _ in trend] == [None, 0, 0]
    assert trend[0][1].startswith("the scorer has changed since")


def test_a_text_keeps_its_ratings_and_counts_once_for_scorers(store, add, score, outputs, noisy):
    ratings = np.arange(30) % 5 + 1
    add(outputs(noisy(ratings), good=ratings), "1", judgment="good")
    for name in "234":
        add(outputs(noisy(ratings)), name)
        score()
    assert store.value("select count(*) from judgments where version = '4'") == 30
    n = "select n from scorer_leaderboard where scorer = 'judge' and (level, measure) = (?, ?)"
    assert store.value(n, "global", "spearman") == 30

    # Once no recent version has those texts, their ratings still judge the scorers.
    for name in "56":
        add(outputs(noisy(4), says=name), name)
        score(["judge", "js1"])
    assert store.value(n.replace("judge", "js1"), "global", "spearman") == 30


def test_ratings_of_the_unchanged_texts_do_not_speak_for_a_version(store, add, score, outputs):
    for system, good in (("prod", 1), ("rival", 0)):
        old = outputs(np.ones(60), system=system, good=good)
        add(old, "1", judgment="good")
        add(old.assign(text=np.where(old.index < 20, old["text"], f"Junk by {system}.")), "2")
    score()
    assert store.choices()[0].verdict == "none"
    assert "nobody has rated the new ones" in store.gate("prod", "rival", margin=0.1).message


def test_removing_a_version_leaves_the_others(store, weeks, score):
    store.remove("system", "prod@v2")
    store.remove("system", "prod@a")
    score()
    assert store.column("select entrant from leaderboard") == ["prod@v10", "rival"]
    change = store.sql(TREND)["change"].tolist()[1]
    assert change == pytest.approx(weeks["v10"].mean() - weeks["v1"].mean())
    with pytest.raises(UsageError, match="has 2 versions"):
        store.remove("system", "prod")
    store.remove("system", "prod", yes=True)
    assert store.column("select distinct system from summaries") == ["rival"]
    assert store.rows("from system_trend") == []
    assert store.check().empty


def test_what_a_system_had_before_is_its_first_version(store, add, score, outputs, noisy):
    add(outputs(noisy(4)))
    with pytest.raises(UsageError, match="only one version"):
        store.gate("prod", "prod@previous", scorer="judge", margin=0.3)
    add(outputs(noisy(3), says="new"), "2")
    score()
    assert store.gate("prod", "prod@previous", scorer="judge", margin=0.3).verdict == "fail"
    assert store.column(f"select version from ({TREND})") == [None, "2"]
    assert store.changes()[0].previous == "prod@unversioned"
    assert store.gate("prod@unversioned", "prod", scorer="judge", margin=0.3)
    store.remove("system", "prod@2")
    score()
    assert store.column("select entrant from leaderboard") == ["prod"]


def test_a_row_that_does_not_say_its_version_is_refused(store, add, outputs, noisy):
    rows = outputs(noisy(4))
    add(rows, "1")
    with pytest.raises(InputError, match='"prod" has versions'):
        add(rows)
    with pytest.raises(InputError, match='name it in full, as in "prod@1"'):
        store.ingest("judgments", rows[["topic", "system"]].assign(good=3), judgment="good")
    with pytest.raises(UsageError, match="pass --version 2"):
        add(rows.assign(system="prod@2"))
    with pytest.raises(InputError, match='its version is "1", and --version is "2"'):
        add(rows.assign(version=1), "2", replace=True)
    with pytest.raises(InputError, match="would not always be true"):
        add(rows, "previous")
    with pytest.raises(InputError, match='is stored as "prod"'):
        add(rows.assign(system="Prod"), "2")
    store.ingest("judgments", rows[["topic"]].assign(good=3), judgment="good", system="prod@1")
    assert store.rows("select distinct system, version from judgments") == [("prod", "1")]


def test_a_bare_name_does_not_reach_the_summaries_from_before_versions(
    store, add, outputs, noisy, tmp_path
):
    rows = outputs(noisy(4))
    add(rows)
    add(outputs(noisy(3), says="new"), "2")
    before = store.rows("from summary_scores order by all")
    topics = rows[["topic"]]
    choices = topics.assign(a="prod", b="prod@2", winner="left")
    for kind, vague, options in (
        ("scores", topics.assign(judge=1), {"score": "judge", "system": "prod"}),
        ("judgments", topics.assign(good=1), {"judgment": "good", "system": "prod"}),
        ("preferences", choices, {}),
    ):
        with pytest.raises(InputError, match='name it in full, as in "prod@2"'):
            store.ingest(kind, vague, replace=True, **options)
    assert store.rows("from summary_scores order by all") == before

    old = "prod@unversioned"
    store.ingest("judgments", topics.assign(good=3), judgment="good", system=old)
    assert store.rows("select distinct system, version from judgments") == [("prod", None)]
    store.ingest("preferences", choices.assign(a=old, winner=old))
    store.score(scorer="judge", resamples=100)
    assert store.compare(old, "prod", metric="preferred:overall")["a"].item() > 0.9
    for kind in ("judgments", "preferences", "scores"):
        store.export(kind, tmp_path / f"{kind}.csv")
        assert store.ingest(kind, tmp_path / f"{kind}.csv")["added"].sum() == 0


def test_an_export_brings_versions_samples_and_settings(
    store, add, score, outputs, noisy, open_store, tmp_path
):
    for name in ("b", "a"):
        rows = outputs(noisy(4, 12, 2), says=name, good=np.arange(24) % 5 + 1)
        add(rows.assign(desk=rows["topic"] < "t006"), name, judgment="good", keep="desk")
    score(by="desk", margin={"judge": 0.25}, seed=7, assist="good=judge")
    other = open_store(tmp_path / "other.duckdb")
    for file in store.export("inputs", tmp_path / "inputs", format="jsonl").itertuples():
        other.ingest(file.holds, file.path)
    other.score(scorer="judge")
    for view in ("summaries", "judgments", "settings", "system_trend", "slice_leaderboard"):
        assert other.rows(f"from {view} order by all") == store.rows(f"from {view} order by all")
    assert ("default", "margin", "judge=0.25") in other.rows("from settings")

    seed = [{"setting": "seed", "value": 8}]
    with pytest.raises(InputError, match="keeps another seed"):
        other.ingest("settings", seed)
    other.ingest("settings", seed, replace=True)
    assert other.value("select seed from datasets") == 8
    for setting, value in (("resamples", 5), ("margin", "judge=-1"), ("sede", 1)):
        with pytest.raises(InputError, match="row 1"):
            other.ingest("settings", [{"setting": setting, "value": value}], replace=True)


@pytest.mark.parametrize("source", ["article", None])
def test_dated_topics_are_sliced_by_week(store, add, score, outputs, noisy, source):
    days = pd.date_range("2024-12-23", periods=14)
    add(outputs(noisy(4, 14), published_at=days), source=source)
    score(by="week")
    slices = "select slice, n from slice_leaderboard where metric = 'judge'"
    assert store.rows(slices) == [("2024-W52", 7), ("2025-W01", 7)]


def test_an_extractive_system_has_versions_too(store, add, score, outputs, noisy):
    add(outputs(noisy(4)))
    for name, budget in (("long", 20), ("short", 3)):
        store.summarize(optimizer="lead", budget=budget, version=name)
    score("length")
    assert store.compare("lead", "lead@previous", scorer="length")["difference"].item() < 0


def test_an_earlier_version_is_not_judged_on_an_article_that_it_never_saw(
    store, add, score, outputs, noisy
):
    old = outputs(noisy(4), says="old")
    add(old, "1")
    score(["judge", "support"])
    point = store.sql(TREND)["value"].item()
    new = outputs(noisy(4), says="new")
    add(
        new.assign(
            article=np.where(new.index < 10, "Quite another story " + new["topic"], new["article"])
        ),
        "2",
        replace=True,
    )
    score(["judge", "support"])
    assert store.compare("prod", "prod@1", scorer="support")["n"].item() == 20

    articles = old.rename(columns={"topic": "id", "article": "body"})[["id", "body"]]
    store.ingest("articles", articles, replace=True)
    score(["judge", "support"])
    assert store.compare("prod", "prod@1", scorer="support")["n"].item() == 30
    store.ingest("articles", articles.assign(body="New " + articles["id"]), replace=True)
    score(["judge", "support"])
    with pytest.raises(EvalstoreError, match="have been replaced"):
        store.gate("prod", "prod@1", scorer="support", margin=0.1)
    assert store.sql(TREND)["value"][0] == point

    store.ingest("summaries", old[["topic", "system", "text"]], version="1", replace=True)
    score("support")
    assert store.compare("prod", "prod@1", scorer="support")["n"].item() == 30


def test_ratings_outlive_the_version_that_they_came_with(store, add, outputs, noisy):
    rows = outputs(noisy(4), good=4)
    add(rows, "1", judgment="good")
    add(rows.assign(text=np.where(rows.index < 20, rows["text"], "Other.")), "2")
    store.remove("system", "prod@1", yes=True)
    assert store.rows("select version, count(*) from judgments group by all") == [("2", 20)]


def test_the_trend_follows_what_is_removed_or_replaced(store, add, score, outputs, noisy):
    for name in "1234":
        rows = outputs(noisy(4), says=name, good=np.arange(30) % 2 + 4, spam=1)
        add(rows, name, judgment=["good=good", "good=spam"])
        score()
    add(outputs(noisy(1), says="1"), "1", replace=True)
    score()
    assert store.sql(TREND)["change"][1] == pytest.approx(3, abs=0.3)

    add(outputs(noisy(4), says="5"), "5")
    store.remove("rater", "spam", yes=True)
    store.remove("scorer", "judge")
    add(outputs(noisy(80), says="6"), "6")
    score(system="prod@4")
    values = "select distinct round(value, 1) from system_trend where value > 0 and scorer = ?"
    assert store.column(values, "human:good") == [4.5]
    assert store.value(values, "judge") > 70
