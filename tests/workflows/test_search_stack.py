"""Runs, fusions and clicks on the board, and shipping the winner."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from sklearn.metrics import ndcg_score
from sklearn.metrics.pairwise import cosine_similarity

from evalstore import load_model
from evalstore.boards.vectors import clicking
from evalstore.errors import UsageError

pytestmark = pytest.mark.slow


def values(store, metric):
    return dict(
        store.rows("select vector_set, value from vector_leaderboard where metric = ?", metric)
    )


@pytest.fixture
def searched(news, news_inputs):
    some = news_inputs.articles[::4]
    news.ingest("queries", pd.DataFrame({"id": range(30), "text": some["title"]}))
    news.ingest("relevance", pd.DataFrame({"query": range(30), "article": some["id"]}))
    news.remove("vector-set", "given")
    news.embed("fuse", from_=["bm25", "tfidf"], name="hybrid")
    news.score(metric="search_ndcg")
    return news


@pytest.mark.parametrize("suffix", [".trec", ".parquet"])
def test_an_exported_run_scores_as_its_entrant(searched, tmp_path, suffix):
    for name in ("tfidf", "bm25", "hybrid"):
        searched.export("run", tmp_path / f"{name}{suffix}", name=name)
        searched.ingest("run", tmp_path / f"{name}{suffix}", name=f"run of {name}")
    assert not searched.ranked("vector_leaderboard", "vector_set", "metric = 'search_ndcg'")
    searched.embed("fuse", from_=["run of bm25", "run of tfidf"], name="of runs")
    searched.score(metric="search_ndcg")
    ndcg = values(searched, "search_ndcg")
    for name in ("tfidf", "bm25", "hybrid"):
        assert ndcg[f"run of {name}"] == pytest.approx(ndcg[name])
    assert ndcg["of runs"] == pytest.approx(ndcg["hybrid"])
    searched.report(tmp_path / "report.html", audit=False)

    searched.remove("run", "run of bm25")
    assert values(searched, "search_ndcg").keys() == ndcg.keys() - {"run of bm25", "of runs"}
    assert searched.check().empty


def test_a_fusion_follows_its_parents(searched):
    run = [{"query": n, "article": f"n{4 * n:03}", "score": 1} for n in range(20)]
    searched.ingest("run", run, name="engine")
    searched.embed("fuse", from_=["engine", "hybrid"], name="both")
    searched.score(metric="search_ndcg")
    before = values(searched, "search_ndcg")
    assert before["engine"] == pytest.approx(20 / 30)
    note = searched.leaderboard(metric="search_ndcg", entrant="engine")["note"].item()
    assert "no result for 10 of the 30 queries" in note
    searched.ingest("run", run[:1], name="engine", replace=True)
    assert values(searched, "search_ndcg")["both"] is None
    searched.score(metric="search_ndcg")
    assert values(searched, "search_ndcg")["both"] < before["both"]
    with pytest.raises(UsageError, match="two or more"):
        searched.embed("fuse", from_=["engine", "engine"])


def test_items_and_new_queries_show_what_each_side_found(searched):
    worst = searched.compare("tfidf", "bm25", metric="search_ndcg", items=True).iloc[0]
    found = searched.neighbors(text=worst["about"], k=10)
    assert set(found["vector_set"]) == {"tfidf", "bm25", "hybrid"}
    answer = f"n{4 * int(worst['item']):03}"
    for column, name in (("a_text", "tfidf"), ("b_text", "bm25")):
        listed = [line.split()[1:3] for line in worst[column].splitlines()]
        ids = found[found["vector_set"] == name]["id"]
        assert listed == [["[1]" if id_ == answer else "[?]", id_] for id_ in ids]


@pytest.mark.parametrize(("name", "queries"), [("cranfield", 225), ("jsquad", 4442)])
def test_runs_of_public_data_equal_trec_eval(store, public_data, name, queries):
    labels = pd.read_csv(public_data / name / "qrels/test.tsv", sep="\t", dtype={0: str, 1: str})
    store.ingest("relevance", public_data / name / "qrels/test.tsv")
    luck, articles = np.random.default_rng(0), labels["corpus-id"].unique()
    qrels, run = {}, {}
    for query, own in labels.groupby("query-id"):
        qrels[query] = dict(zip(own["corpus-id"], own["score"], strict=True))
        found = luck.permutation(np.union1d(own["corpus-id"], luck.choice(articles, 120)))
        run[query] = {article: float(-rank) for rank, article in enumerate(found)}
    rows = [(query, *hit) for query in run for hit in run[query].items()]
    store.ingest("run", pd.DataFrame(rows, columns=["query", "article", "score"]), name="run")
    store.score(resamples=0)
    measures = {"search_ndcg": "ndcg_cut_10", "search_recall": "recall_100"}
    expected = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10", "recall.100"}).evaluate(run)
    assert len(expected) == queries
    for metric, measure in measures.items():
        mean = np.mean([each[measure] for each in expected.values()])
        assert values(store, metric)["run"] == pytest.approx(mean, abs=1e-6)


def click_log(ids):
    luck = np.random.default_rng(0)
    starts = luck.integers(0, 5 * 24 * 60, 150)
    return pd.DataFrame(
        {
            "user": f"private{visit % 60}",
            "article": ids[luck.integers(40)],
            "time": datetime(2024, 5, 1) + timedelta(minutes=int(minute), seconds=visit / 10),
        }
        for visit, start in enumerate(starts)
        for minute in start + luck.integers(1, 40, 4).cumsum()
    )


def by_brute_force(log, score):
    by_user = {}
    for user, own in log.sort_values("time").groupby("user"):
        for first, second in zip(own.itertuples(), own[1:].itertuples(), strict=False):
            hour = second.time.floor("h")
            window = log[(log["time"] < hour) & (log["time"] >= hour - timedelta(days=1))]
            counts = window["article"].value_counts().drop(first.article, errors="ignore")
            if second.time - first.time <= timedelta(minutes=30) and second.article in counts:
                scores = [score(first.article, id_, count) for id_, count in counts.items()]
                relevant = counts.index == second.article
                value = ndcg_score([relevant], [scores], k=10) if len(counts) > 1 else 1
                by_user.setdefault(user, []).append(value)
    return np.mean([np.mean(own) for own in by_user.values()])


def test_clicks_equal_brute_force_and_name_no_user(news, news_inputs, tmp_path, monkeypatch):
    log = click_log(news_inputs.ids)
    news.ingest("clicks", log)
    news.score()
    cosines = pd.DataFrame(cosine_similarity(news_inputs.vectors), news_inputs.ids, news_inputs.ids)
    ways = {
        "given": lambda query, id_, count: cosines.loc[query, id_],
        "popular": lambda query, id_, count: count,
        "recent": lambda query, id_, count: int(id_[1:]),
    }
    expected = {name: by_brute_force(log, score) for name, score in ways.items()}
    assert {name: values(news, "click_ndcg")[name] for name in ways} == pytest.approx(expected)
    assert "no vector set is shown to beat" in " ".join(news.choices()[0].cautions)
    assert "click_ndcg" in str(news.rows("from metric_agreement"))
    shown = news.report(tmp_path / "report.html", audit=False).read_text(encoding="utf-8")
    shown += news.compare("given", "popular", items=True).to_csv() + str(
        news.rows("from item_values")
    )
    assert "private" not in shown

    monkeypatch.setattr(
        clicking, "_USERS", clicking._USERS.replace(str(clicking.MOST_CLICKS), "300")
    )
    news.score(metric="click_ndcg", click_window=2)
    assert "of the 60 users" in news.leaderboard(metric="click_ndcg")["note"][0]


@pytest.mark.parametrize(
    ("window", "users", "expected"),
    [(1, 6348, (0.2261, 0.1138, 0.0683)), (30, 13415, (0.1110, 0.0193, 0.0052))],
)
def test_wikispeedia(store, public_data, window, users, expected):
    articles = pd.read_csv(public_data / "wikispeedia/articles.csv.gz")
    store.ingest("articles", public_data / "wikispeedia/articles.csv.gz")
    store.ingest("clicks", public_data / "wikispeedia/clicks.csv.gz")
    one_hot = pd.get_dummies(articles["category"]).to_numpy(float)
    store.ingest("vectors", one_hot, ids=articles["id"], name="categories")
    store.score(metric="click_ndcg", click_window=window, resamples=0)
    popular, categories = store.rows("select value, chance, n from vector_leaderboard")
    assert (popular[0], *categories[:2]) == pytest.approx(expected, abs=5e-5)
    assert categories[2] == users


def test_vectors_that_hold_only_the_date_do_not_win_by_related_pairs(news, news_inputs):
    ids, angles = news_inputs.ids, np.arange(120) / 120
    news.remove("similarities", yes=True)
    news.ingest("vectors", np.column_stack([np.cos(angles), np.sin(angles)]), ids=ids, name="date")
    news.ingest("related", [{"a": ids[n], "b": ids[n + 3]} for n in range(100)])
    news.score()
    ndcg = values(news, "related_ndcg")
    assert ndcg["date"] > ndcg["given"]
    assert ndcg["date"] == pytest.approx(ndcg["dates"], abs=0.02)
    (choice,) = news.choices()
    assert (choice.evidence, choice.entrant) == ("proxy", None)
    assert choice.best_guess != "date"
    assert "dates alone" in " ".join(choice.cautions)
    assert news.gate("date", "given", margin=0.02).verdict == "undecided"

    news.ingest("vectors", news_inputs.vectors, ids=ids, name="dates")
    news.score()
    renamed = values(news, "related_ndcg")
    assert (renamed["dates"], renamed["dates-baseline"]) == (ndcg["given"], ndcg["dates"])
    assert news.gate("date", "given", margin=0.02).verdict == "undecided"


def test_clicks_at_the_same_time_make_no_step(store):
    store.ingest("articles", [{"id": n, "body": "x"} for n in range(4)])
    seen = [("w", n, "09:00") for n in range(4)]
    visit = [("u", 0, "10:00"), ("u", 1, "10:01"), ("u", 2, "10:02"), ("u", 3, "10:02")]
    log = [{"user": u, "article": a, "time": f"2024-01-31 {at}"} for u, a, at in seen + visit]
    store.ingest("clicks", log)
    store.ingest("vectors", np.eye(4), ids=range(4), name="given")
    store.score(metric="click_ndcg")
    assert "on 1 of 6 steps" in store.leaderboard(metric="click_ndcg")["note"][0]


@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("float32", "float32"), ("float16", "float16"), ("int8", "int8"), ("binary", "uint8")],
)
def test_a_set_is_shipped_in_its_own_precision(news, news_inputs, tmp_path, precision, dtype):
    news.embed("shrink", from_="tfidf", dim=5, reduce="pca", precision=precision, name="small")
    query = "select vector from vectors where vector_set = 'small' order by article_id"
    stored = np.array(news.column(query), np.float32)
    news.export("vectors", tmp_path / "v.npy", name="small", format="npy")
    array = np.load(tmp_path / "v.npy")[np.argsort((tmp_path / "v.ids.txt").read_text().split())]
    assert array.dtype == dtype
    if precision == "int8":
        offset, step = np.load(tmp_path / "v.scale.npy")
        array = offset + step * array
    elif precision == "binary":
        array = 2.0 * np.unpackbits(array, axis=1, count=5) - 1
    assert array == pytest.approx(stored, abs=1e-6)

    news.export("model", tmp_path / "model", name="small")
    texts = news_inputs.articles["title"] + "\n" + news_inputs.articles["body"]
    assert load_model(tmp_path / "model").encode(texts) == pytest.approx(stored, abs=1e-6)


def test_a_model_needs_no_store(news, tmp_path):
    news.embed("word2vec", dim=8, name="words", pooling="sif")
    news.export("model", tmp_path / "model", name="words")
    expected = news.encode("words", "w1x w12x w3x").tolist()
    with pytest.raises(UsageError, match="--force"):
        news.export("model", tmp_path / "model", name="tfidf")
    news.remove("dataset", "default", yes=True)
    code = "import evalstore; print(evalstore.load_model('model').encode('w1x w12x w3x').tolist())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == str(expected)


def test_a_split_rolls_forward(news):
    news.score(metric="neighbor_precision", split_at="30d")
    evaluated = "select count(*) from splits where side = 'eval'"
    assert news.value(evaluated) == 30
    later = datetime(2024, 4, 30)
    news.ingest(
        "articles",
        [{"id": n, "body": f"w{n}x", "published_at": later + timedelta(n)} for n in range(10)],
    )
    assert news.value(evaluated) == 40
    news.score(metric="neighbor_precision", split_at="30d")
    assert news.value(evaluated) == 30


def test_keywords_are_ranked_in_a_store_of_runs_alone(store):
    store.ingest("articles", [{"id": n, "title": f"Story s{n}"} for n in range(30)])
    store.ingest("queries", [{"id": n, "text": f"Find s{n}"} for n in range(20)])
    store.ingest("relevance", [{"query": n, "article": n} for n in range(20)])
    store.ingest("run", [{"query": n, "article": 0, "score": 1} for n in range(20)], name="fixed")
    store.score(resamples=0)
    assert values(store, "search_ndcg") == pytest.approx({"bm25": 1, "fixed": 1 / 20})


def test_keywords_find_articles_before_any_score(store):
    store.ingest("articles", [{"id": "a", "body": "red apple"}, {"id": "b", "body": "green pear"}])
    assert store.neighbors(text="apple")["id"].tolist() == ["a"]
