"""Search, titles, smaller vectors and kept models, from the files to the boards."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize

from evalstore.errors import InputError, UsageError
from evalstore.vectors.embedders import tfidf

pytestmark = pytest.mark.slow

FAST = ["neighbor_precision", "title_match"]


def matrix(store, name):
    query = "select vector from vectors where vector_set = ? order by article_id"
    return np.array(store.column(query, name))


def value(store, metric, name):
    return store.leaderboard("vectors", metric=metric, vector_set=name)["value"].item()


@pytest.fixture
def searched(news, news_inputs):
    """Twelve queries, each the opening of the one article that is relevant to it."""
    some = news_inputs.articles[::10]
    queries = pd.DataFrame(
        {"id": range(12), "text": some["body"].str[:20], "intent": list("xy") * 6}
    )
    news.ingest("queries", queries, keep="intent")
    news.ingest("relevance", pd.DataFrame({"query": range(12), "article": some["id"]}))
    news.queries = queries
    return news


def test_search_ranks_built_sets_bm25_and_sets_with_query_vectors(searched, news_inputs):
    searched.score(metric="search_ndcg", by="intent")
    board = searched.leaderboard(metric="search_ndcg").set_index("entrant")
    assert board["rank"].dropna().index.tolist() == ["bm25", "tfidf"]
    assert "ingest vectors --of queries" in board.loc["given", "note"]
    asked, relevant = (
        searched.encode("tfidf", searched.queries["text"], queries=True),
        np.eye(120)[::10],
    )
    assert board.loc["tfidf", "value"] == pytest.approx(
        ndcg_score(relevant, asked @ matrix(searched, "tfidf").T, k=10)
    )
    worst = searched.sql("from query_results where vector_set = 'tfidf' and metric = 'search_ndcg'")
    assert worst["value"].is_monotonic_increasing
    assert set(worst["text"]) == set(searched.queries["text"].str.strip())

    searched.ingest("vectors", news_inputs.vectors[::10], ids=range(12), name="given", of="queries")
    assert not searched.ranked("leaderboard", "entrant", "metric = 'search_ndcg'")
    searched.score(metric="search_ndcg")
    assert value(searched, "search_ndcg", "given") == 1
    assert searched.gate("tfidf", "given", margin=0.05, metric="search_ndcg").verdict == "fail"
    sliced = searched.compare("bm25", "tfidf", metric="search_ndcg", by="intent")
    assert sliced[["metric", "n"]].to_numpy().tolist() == [["search_ndcg", n] for n in (12, 6, 6)]

    searched.ingest("queries", [{"id": 0, "text": "w1x"}], replace=True)
    searched.score(metric="search_ndcg")
    assert (
        "11 of the 12 queries"
        in searched.leaderboard(metric="search_ndcg", entrant="given")["note"].item()
    )
    searched.remove("queries")
    assert not searched.rows(
        "from vector_leaderboard where metric ^@ 'search' or vector_set = 'bm25'"
    )
    assert searched.check().empty


def test_query_vectors_go_when_the_model_is_replaced(searched, news_inputs):
    vectors, ids = news_inputs.vectors, news_inputs.ids
    searched.ingest("vectors", vectors[::10], ids=range(12), name="given", of="queries")
    for some, left in ((1, 12), (120, 0)):
        searched.ingest("vectors", -vectors[:some], ids=ids[:some], name="given", replace=True)
        assert searched.value("select count(*) from probes where vector_set = 'given'") == left


def test_related_articles_are_found_from_either_side(news, news_inputs):
    news.ingest("related", [{"a": f"n{n:03}", "b": f"n{n + 3:03}"} for n in range(0, 60, 6)])
    news.score(metric="related_ndcg")
    unit, rows = normalize(news_inputs.vectors), np.arange(0, 60, 3)
    scores = unit[rows] @ unit.T - 9 * np.eye(120)[rows]
    partners = np.eye(120)[np.where(rows % 6, rows - 3, rows + 3)]
    assert value(news, "related_ndcg", "given") == pytest.approx(ndcg_score(partners, scores, k=10))
    assert "bm25" in news.ranked("leaderboard", "entrant")


def test_titles_and_bodies_alone_get_a_board_and_an_opening_title_does_not_count(
    store, news_inputs
):
    articles = news_inputs.articles.drop(columns="category")
    store.ingest(
        "articles", articles.assign(body=articles["title"].str.upper() + ": " + articles["body"])
    )
    store.embed("tfidf", dim=8, name="mine")
    assert store.score()["metric"].tolist() == ["title_match"]
    titles, bodies = (store.encode("mine", articles[part][-36:]) for part in ("title", "body"))
    assert value(store, "title_match", "mine") == pytest.approx(
        ndcg_score(np.eye(36), titles @ bodies.T, k=10)
    )


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("tfidf", {}),
        ("word2vec", {"pooling": "sif", "epochs": 2}),
        ("fasttext", {"pooling": "tfidf", "epochs": 2}),
    ],
)
def test_a_kept_model_encodes_new_articles_as_a_fresh_one_would(
    news, news_inputs, open_store, tmp_path, method, options
):
    news.embed(method, dim=8, name="kept", **options)
    new = news_inputs.articles[-1:].assign(id="new", body="w1x w2x w22xy")
    model = news.value("select model from vector_sets where vector_set = 'kept'")
    news.ingest("articles", new)
    news.embed(method, dim=8, name="kept", **options)
    assert news.value("select model from vector_sets where vector_set = 'kept'") == model
    fresh = open_store(tmp_path / "fresh.duckdb")
    fresh.ingest(
        "articles",
        news.sql(
            "select id, title, body, if(side = 'train', 'train', 'eval') as split "
            "from articles join splits on id = article_id"
        ),
    )
    fresh.embed(method, dim=8, name="kept", **options)
    assert (matrix(news, "kept") == matrix(fresh, "kept")).all()
    assert (
        news.encode("kept", f"{new['title'].item()} {new['body'].item()}")
        == matrix(news, "kept")[-1]
    ).all()


def test_a_model_is_trained_again_only_if_it_is_lost_or_its_articles_change(
    news, news_inputs, monkeypatch
):
    fits, axes = [], tfidf._axes
    monkeypatch.setattr(tfidf, "_axes", lambda *arguments: fits.append(1) or axes(*arguments))
    first = news.encode("tfidf", ["w1x", ""])
    assert (len(fits), first[0].any(), first[1].any()) == (1, True, False)
    assert news.ranked("leaderboard", "entrant") == {"given", "tfidf"}
    for row, expected in ((119, 1), (0, 2)):
        news.ingest(
            "articles", news_inputs.articles[row : row + 1].assign(body="w3x"), replace=True
        )
        news.score(metric=FAST)
        assert len(fits) == expected
    (model,) = news.path.parent.glob("*.work/cache/*/models/*")
    model.write_bytes(model.read_bytes()[:99])
    assert news.encode("tfidf", "w1x").shape == (1, 8)
    with pytest.raises(UsageError, match="imported"):
        news.encode("given", "w1x")


def test_shrunken_sets(news, news_inputs):
    built = news.embed(
        "shrink",
        from_="given",
        dim=4,
        reduce=["truncate", "pca"],
        precision=["float32", "int8", "binary"],
    )
    assert len(built) == 6
    news.score(metric=["neighbor_overlap", "neighbor_precision"])
    unit = normalize(news_inputs.vectors)
    assert matrix(news, "given-4") == pytest.approx(normalize(unit[:, :4]), abs=1e-6)
    assert (matrix(news, "given-4-binary") == np.sign(unit[:, :4])).all()
    by_pca = normalize(PCA(4).fit(unit[:84]).transform(unit))
    assert matrix(news, "given-4-pca") == pytest.approx(by_pca, abs=1e-4)
    assert matrix(news, "given-4-pca-int8")[:84] == pytest.approx(by_pca[:84], abs=1 / 255)
    sizes = dict(news.rows("select vector_set, bytes from vector_results"))
    assert [sizes[f"given{name}"] for name in ("", "-4", "-4-int8", "-4-binary")] == [32, 16, 4, 1]

    whole, small = (np.argsort(-v[84:] @ v[84:].T)[:, 1:11] for v in (unit, by_pca))
    kept = np.mean([len({*a} & {*b}) / 10 for a, b in zip(whole, small, strict=True)])
    assert value(news, "neighbor_overlap", "given-4-pca") == pytest.approx(kept)
    assert news.compare("given", "given-4-pca", metric="neighbor_overlap")[
        "a"
    ].item() == pytest.approx(kept)

    news.ingest("vectors", -news_inputs.vectors, ids=news_inputs.ids, name="given", replace=True)
    assert not news.ranked("vector_leaderboard", "vector_set", "metric = 'neighbor_overlap'")
    news.score(metric="neighbor_overlap")
    assert (matrix(news, "given-4-binary") == -np.sign(unit[:, :4])).all()
    news.remove("vector-set", "given")
    assert news.column("select distinct vector_set from vectors") == ["tfidf"]
    for options, message in (({"dim": 9}, "only 8 dimensions"), ({}, "Say how")):
        with pytest.raises(UsageError, match=message):
            news.embed("shrink", from_="tfidf", **options)


def test_a_shrunken_set_encodes_and_is_searched(searched):
    searched.embed("shrink", from_="tfidf", precision="int8", name="small")
    searched.score(metric=["search_ndcg", "title_match"])
    assert value(searched, "search_ndcg", "small") == pytest.approx(
        value(searched, "search_ndcg", "tfidf"), abs=0.05
    )
    text = searched.value("select title || ' ' || body from articles where id = 'n000'")
    assert (searched.encode("small", text) == matrix(searched, "small")[0]).all()


def test_categories_cannot_choose_between_sets_with_other_neighbours(store):
    ids, rng = [f"n{n}" for n in range(400)], np.random.default_rng(0)
    store.ingest("articles", pd.DataFrame({"id": ids, "body": ids, "category": ["x", "y"] * 200}))
    for name in "ab":
        store.ingest("vectors", rng.normal(np.eye(2, 9)[[0, 1] * 200], 0.1), ids=ids, name=name)
    store.score(metric="neighbor_precision", resamples=100)
    assert "categories cannot choose" in store.compare("a", "b")["verdict"][0]


def test_a_claim_about_recipes_takes_several_seeds(news):
    options = {"dim": [4, 8], "epochs": 20, "name": "w"}
    news.embed("word2vec", **options)
    news.score(metric="pseudo_f")
    names = "w-full-raw-4-epochs20", "w-full-raw-8-epochs20"
    assert "with one seed" in news.compare(*names, metric="pseudo_f")["note"].item()
    news.embed("word2vec", seed=[1, 2], **options)
    news.score(metric="pseudo_f")
    recipes = news.compare(*names, metric="pseudo_f").iloc[1]
    seeds = news.sql("from vector_seeds where metric = 'pseudo_f'")
    assert sorted([recipes["a"], recipes["b"]]) == pytest.approx(sorted(seeds["mean"]))
    assert recipes["ci_high"] - recipes["difference"] > 2 * np.sqrt(
        (seeds["seed_sd"] ** 2).sum() / 3
    )


def test_own_vectors_get_a_baseline_unless_it_was_removed(store, news_inputs):
    store.ingest("articles", news_inputs.articles)
    store.ingest("vectors", news_inputs.vectors, ids=news_inputs.ids, name="mine")
    assert set(store.score(resamples=0)["entrant"]) == {"mine", "tfidf-full-raw-300"}
    store.remove("vector-set", "tfidf-full-raw-300")
    assert set(store.score()["entrant"]) == {"mine"}


def test_a_random_set_is_not_said_to_beat_chance(store, news_inputs):
    store.ingest("articles", news_inputs.articles)
    store.ingest(
        "vectors", np.random.default_rng(0).normal(size=(120, 8)), ids=news_inputs.ids, name="x"
    )
    assert (
        "no entrant is shown to beat chance"
        in store.score(metric="neighbor_precision")["note"].item()
    )


@pytest.mark.parametrize("form", ["array", "signed", "csv", "json"])
def test_packed_bits_are_never_scored_as_floats(news, news_inputs, tmp_path, form):
    packed, ids = np.packbits(news_inputs.vectors > 0, axis=1), news_inputs.ids
    rows = pd.DataFrame({"id": ids, "vector": packed.tolist()})
    rows.to_csv(tmp_path / "v.csv", index=False)
    source, options = {
        "array": (packed, {"ids": ids}),
        "signed": ((packed.astype(int) - 128).astype(np.int8), {"ids": ids}),
        "csv": (tmp_path / "v.csv", {}),
        "json": (rows.to_dict("records"), {}),
    }[form]
    with pytest.raises(InputError, match="--precision binary"):
        news.ingest("vectors", source, name="bits", **options)
    news.ingest("vectors", source, name="bits", precision="binary", **options)
    assert (matrix(news, "bits") == np.sign(news_inputs.vectors)).all()
    assert news.value("select bytes from vector_results where vector_set = 'bits'") == 1


def test_articles_with_several_tags_count_as_neighbours(news, news_inputs):
    articles = news_inputs.articles[-9:]
    news.ingest(
        "articles",
        articles.assign(category=[[c, "more"] for c in articles["category"]]),
        replace=True,
    )
    news.score(metric=["neighbor_precision", "silhouette"])
    counted = news.leaderboard("vectors", vector_set="given").set_index("metric")["n"]
    assert counted[["neighbor_precision", "silhouette"]].tolist() == [36, 27]
    assert news.value("select n from vector_categories where category = 'more' limit 1") == 9


def test_beir_and_trec_files(store, tmp_path):
    (folder := tmp_path / "tiny" / "qrels").mkdir(parents=True)
    corpus = [
        {"_id": n, "title": "", "text": f"Text {n}." * bool(n), "metadata": {}} for n in range(200)
    ]
    for name, rows in (("corpus", corpus), ("queries", [{"_id": "q", "text": "text"}])):
        (folder.parent / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "dev.tsv").write_text(
        "query-id\tcorpus-id\tscore\n" + "".join(f"q\t{n}\t{int(n < 4)}\n" for n in range(200))
    )
    with pytest.raises(UsageError, match="--split: dev"):
        store.ingest("beir", folder.parent)
    assert store.ingest("beir", folder.parent, split="dev")[
        ["dataset", "added"]
    ].to_numpy().tolist() == [["tiny-dev", n] for n in (199, 1, 200)]
    (tmp_path / "qrels.txt").write_text("q 0 1 1\n\nq  Q0\t9 0\n")
    assert store.ingest("relevance", tmp_path / "qrels.txt")["unchanged"].tolist() == [2]
    store.embed("tfidf", dim=4)
    store.score(metric="search_recall")
    assert set(store.leaderboard("vectors", metric="search_recall")["best"]) == {0.75}
    for row, message in (
        ({"article": "x"}, "no article has"),
        ({"query": "x"}, "no query has"),
        ({"label": 0}, "may hold grades"),
        ({"label": "Not relevant"}, "may hold grades"),
        ({"score": 0.93, "relevance": 0}, "score or relevance"),
    ):
        with pytest.raises(InputError, match=message):
            store.ingest("relevance", [{"query": "q", "article": "1"} | row])
