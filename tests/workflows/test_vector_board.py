import numpy as np
import pytest
from scipy.stats import kendalltau
from sklearn import metrics
from sklearn.preprocessing import normalize

from evalstore.errors import EvalstoreError, UsageError
from evalstore.vectors.embedders import training


def noisier(news, inputs, noises):
    for noise in noises:
        vectors = np.random.default_rng(0).normal(inputs.vectors, noise)
        news.ingest("vectors", vectors, ids=inputs.ids, name=f"noise-{noise}")


def test_the_board_holds_scikit_learns_values_for_the_stored_vectors(news):
    for name in ("given", "tfidf"):
        stored = news.sql(
            "select vector, category from vectors join articles on id = article_id "
            "where vector_set = ? and published_at >= (select split_at from datasets)",
            name,
        )
        unit, labels = normalize(np.stack(stored["vector"]).astype(float)), stored["category"]
        row = news.sql("from vector_results where vector_set = ?", name).iloc[0]
        assert row["pseudo_f"] == pytest.approx(metrics.calinski_harabasz_score(unit, labels), 1e-5)
        assert row["davies_bouldin"] == pytest.approx(
            metrics.davies_bouldin_score(unit, labels), 1e-5
        )
        assert row["silhouette"] == pytest.approx(metrics.silhouette_score(unit, labels), abs=1e-5)


def test_rank_1_is_best_in_either_direction_and_equal_sets_tie(news, news_inputs):
    noisier(news, news_inputs, [0, 9])
    news.score()
    for metric in ("davies_bouldin", "silhouette"):
        board = news.leaderboard("vectors", metric=metric).set_index("vector_set")
        assert board.index[-1] == "noise-9"
        assert (
            board.loc["given", ["rank", "tier"]].tolist()
            == board.loc["noise-0", ["rank", "tier"]].tolist()
        )
    assert board.loc["noise-9", "tier"] > 1
    verdicts = news.compare("noise-9", "given").drop_duplicates("metric").set_index("metric")
    assert set(verdicts.loc[["davies_bouldin", "silhouette"], "verdict"]) == {"given is better"}
    assert news.compare("noise-0", "given", metric="silhouette")["p"].tolist() == [1]


def test_a_set_that_lacks_articles_or_is_constant_is_unranked(news, news_inputs):
    news.ingest("vectors", news_inputs.vectors[:-6], ids=news_inputs.ids[:-6], name="partial")
    news.ingest("vectors", np.ones((120, 4)), ids=news_inputs.ids, name="constant")
    news.score()
    board = news.leaderboard("vectors", metric="davies_bouldin").set_index("vector_set")
    assert board["rank"].dropna().index.sort_values().tolist() == ["given", "tfidf"]
    assert "30 of the 36" in board.loc["partial", "note"]
    shared = news.compare("partial", "given", metric="silhouette").iloc[0]
    assert (shared["n"], shared["difference"]) == (30, 0)


def test_metric_agreement_needs_five_sets_and_is_kendalls_tau(news, news_inputs):
    assert not news.ranked("metric_agreement", "metric")
    noisier(news, news_inputs, [0.5, 1, 3])
    news.score()
    results = news.sql("from vector_results")
    found = dict(news.rows("select metric, value from metric_agreement"))
    for metric, sign in (("silhouette", 1), ("separation", -1)):
        expected = kendalltau(sign * results[metric], results["human_spearman"]).statistic
        assert found[metric] == pytest.approx(expected)


def test_categories_and_confusion_add_up_to_the_headline(news):
    headline = news.value(
        "select neighbor_precision from vector_results where vector_set = 'given'"
    )
    by_category = """
        select sum(value * n) / sum(n) from vector_categories
        where vector_set = 'given' and metric = 'neighbor_precision'
    """
    assert news.value(by_category) == pytest.approx(headline)
    diagonal = "select avg(share) from category_confusion where category = neighbor_category"
    assert news.value(f"{diagonal} and vector_set = 'given'") == pytest.approx(headline)


def test_neighbors_are_the_nearest_by_cosine_and_never_a_copy(news, news_inputs):
    unit = normalize(news_inputs.vectors)
    expected = [news_inputs.ids[row] for row in np.argsort(-unit @ unit[0])[1:4]]
    news.ingest("articles", news_inputs.articles[:1].assign(id="copy"))
    news.ingest("vectors", news_inputs.vectors[:1], ids=["copy"], name="given")
    assert news.neighbors("n000", k=3, vector_set="given")["id"].tolist() == expected
    assert news.column("select id from neighbors('n000', 3) where vector_set = 'given'") == expected
    with pytest.raises(UsageError, match='no article with the id "x"'):
        news.neighbors("x")


def test_compare_refuses_outdated_results(news, news_inputs):
    news.ingest("articles", news_inputs.articles[-1:].assign(category="c0"), replace=True)
    with pytest.raises(EvalstoreError, match="Run evalstore score"):
        news.compare("given", "tfidf")


def test_the_default_grid_is_finished_after_an_interruption(store, news_inputs, monkeypatch):
    trained, train = [], training.train

    def interrupted_once(*arguments, **options):
        trained.append(arguments[3])
        if len(trained) == 3:
            raise KeyboardInterrupt
        return train(*arguments, **options)

    monkeypatch.setattr("evalstore.vectors.embedders.word2vec.train", interrupted_once)
    monkeypatch.setattr(training, "_MAX_EPOCHS", 10)
    store.ingest("articles", news_inputs.articles)
    with pytest.raises(KeyboardInterrupt):
        store.score(metric="pseudo_f", resamples=0)
    store.score(metric="pseudo_f")
    assert len(trained) == 7
    assert store.ranked("vector_leaderboard", "vector_set") == {
        "tfidf-full-raw-300",
        *(f"word2vec-{text}-{pos}-300" for text in ("title", "full") for pos in ("raw", "content")),
        *(f"word2vec-full-content-{dim}" for dim in (100, 48)),
    }
    assert set(store.column("select details->>'epochs' from runs where method = 'word2vec'")) == {
        "10"
    }


def test_one_category_is_a_message_and_no_failure(store, news_inputs, capsys):
    store.ingest("articles", news_inputs.articles.assign(category="only").drop(columns="title"))
    assert store.score().empty
    assert "at least two categories" in capsys.readouterr().err
    assert not store.progress.failures
