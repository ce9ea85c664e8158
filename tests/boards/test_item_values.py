import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr, ttest_rel
from sklearn.metrics import silhouette_samples
from sklearn.preprocessing import normalize

from evalstore import Metric, registry

pytestmark = pytest.mark.slow


def test_an_articles_item_is_scikit_learns_silhouette(news):
    rows = news.sql(
        """
        select value, vector, category from item_values
        join vectors on article_id = item and vector_set = entrant join articles on id = item
        where metric = 'silhouette' and entrant = 'given'
        """
    )
    expected = silhouette_samples(normalize(np.stack(rows["vector"])), rows["category"])
    assert len(rows) == 36
    np.testing.assert_allclose(rows["value"], expected, atol=1e-5)


def test_a_topics_item_is_scipys_correlation(briefs):
    cells = briefs.sql(
        """
        select topic, any_value(s.value) as score, avg(j.value) as human
        from summary_scores s join judgments j using (topic, system)
        where scorer = 'js1' and criterion = 'relevance' group by topic, system
        """
    )
    expected = {t: spearmanr(c["score"], c["human"]).statistic for t, c in cells.groupby("topic")}
    query = "select item, value from item_values where metric = ? and entrant = 'js1'"
    assert dict(briefs.rows(query, "spearman:relevance")) == pytest.approx(expected)


def test_items_go_out_of_date_and_away_with_their_results(briefs):
    def systems():
        return set(briefs.column("select entrant from item_values where board = 'systems'"))

    before = systems()
    briefs.remove("system", gone := min(before), yes=True)
    assert not systems()
    briefs.rescore()
    assert systems() == before - {gone}
    assert not briefs.value("select count(*) from items anti join results using (run_id)")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("binary", [False, True])
def test_a_third_systems_gaps_never_move_two_complete_ones(open_store, tmp_path, seed, binary):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        [(f"t{n}", s) for n in range(100) for s in "abc"], columns=["topic", "system"]
    )
    rows["text"] = rows["topic"] + rows["system"]
    rows["judge"] = rng.normal(np.repeat(rng.normal(size=100), 3) + rows.index % 3 / 5)
    if binary:
        rows["judge"] = (rows["judge"] > 0).astype(float)
    # The third lacks the topics on which the first does best.
    lacking = rows.loc[rows["system"] == "a", "judge"].nlargest(5).index + 2
    figures = []
    for name, given in (("whole", rows), ("gaps", rows.drop(lacking))):
        store = open_store(tmp_path / f"{name}.duckdb")
        store.ingest("summaries", given, score="judge")
        store.score(scorer="judge")
        board = store.leaderboard("systems", scorer="judge").set_index("system")
        assert board["rank"].notna().all()
        (pair,) = store.compare("a", "b", scorer="judge").itertuples()
        assert [pair.a, pair.b] == board.loc[["a", "b"], "value"].tolist()
        complete = board.loc[["a", "b"], ["value", "ci_low", "ci_high", "n"]]
        figures.append([*complete.to_numpy(float).ravel(), pair.ci_low, pair.ci_high, pair.p])
    assert figures[1] == pytest.approx(figures[0], rel=1e-6)
    assert "adjusted" in board.loc["c", "note"]
    if not binary:
        a, b = (rows.loc[rows["system"] == system, "judge"] for system in "ab")
        assert pair.p == pytest.approx(ttest_rel(a, b).pvalue, rel=1e-6)


def test_items_do_not_return_with_a_run_that_other_levels_kept(briefs):
    for options in ({"seed": 0}, {"seed": 1, "level": "summary"}, {"seed": 0}):
        briefs.score(scorer="js1", **options)
    repeated = "select count(*) - count(distinct (board, metric, entrant, item)) from item_values"
    assert briefs.value(repeated) == 0


def test_a_third_system_cannot_fill_the_gaps_of_a_gates_baseline(store):
    rng = np.random.default_rng(0)
    base = rng.uniform(0.4, 0.6, 200)
    values = {"base": base.copy(), "new": base - rng.normal(0.03, 0.002, 200), "other": base.copy()}
    for system, value in (("base", np.nan), ("new", 1), ("other", 0)):
        values[system][:10] = value
    rows = pd.DataFrame(values).melt(var_name="system", value_name="judge", ignore_index=False)
    rows = rows.assign(topic=rows.index.astype(str), text="A summary.").dropna()
    store.ingest("summaries", rows, score="judge")
    store.score(scorer="judge")
    assert store.gate("new", "base", margin=0.02, scorer="judge").verdict == "fail"


def test_sets_are_compared_in_slices_though_a_plugin_metric_is_away(news, monkeypatch):
    spread = Metric("spread", lambda vectors, labels: float(vectors.std()), version="1")
    news.score(metric=[spread, "neighbor_precision"], by="category")
    monkeypatch.setattr(registry, "_registered", {})
    rows = news.compare("given", "tfidf", metric=["spread", "neighbor_precision"], by="category")
    assert set(rows["slice"].dropna()) == {"c0", "c1", "c2"}


def test_two_values_get_one_alpha(store):
    rows = [
        {"topic": f"t{n}", "system": "a", "text": "A.", "rater": rater, "ok": n % (2 + more) % 2}
        for n in range(12)
        for more, rater in enumerate("xy")
    ]
    store.ingest("summaries", rows, judgment="ok")
    store.score(scorer="length")
    alphas = "select measure, note from rater_agreement where level is null"
    assert store.rows(alphas) == [("krippendorff_alpha", "nominal")]
