from dataclasses import make_dataclass

import numpy as np
import pytest

from evalstore import registry
from evalstore.errors import UsageError
from evalstore.makers.vectors.grids import grid


def vectors(store, name):
    return store.column("select vector from vectors where vector_set = ? order by article_id", name)


def test_lists_make_a_grid_and_a_seed_repeats(news):
    built = news.embed("word2vec", dim=8, epochs=2, seed=np.arange(2), pooling=["sum", "sif"])
    stem = "word2vec-full-raw-8-epochs2"
    assert built["vector_set"].tolist() == [
        stem,
        f"{stem}-seed1",
        f"{stem}-sif",
        f"{stem}-sif-seed1",
    ]
    news.embed("word2vec", dim=8, epochs=2, name="again")
    assert vectors(news, "again") == vectors(news, stem) != vectors(news, f"{stem}-seed1")
    signature = news.value("select signature from runs where name = 'again'")
    assert {"word2vec", "dim:8", "epochs:2", "seed:0"} <= set(signature.split("|"))


def test_nothing_is_fitted_on_evaluation_articles(news, news_inputs):
    before = vectors(news, "tfidf")
    news.ingest("articles", news_inputs.articles[-1:].assign(body="w0x " * 99), replace=True)
    news.score(metric="pseudo_f")
    after = vectors(news, "tfidf")
    assert after[:-1] == before[:-1]
    assert after[-1] != before[-1]


def test_dropping_a_leak_undoes_it(news, news_inputs):
    articles = news_inputs.articles
    news.embed("tfidf", dim=8, text="body", name="clean")
    clean = vectors(news, "clean")
    leaky = articles.assign(body=articles["body"] + " Site " + articles["category"])
    news.ingest("articles", leaky, replace=True)
    news.embed("tfidf", dim=8, text="body", drop="Site", drop_pattern=r"c\d", name="dropped")
    for dropped, expected in zip(vectors(news, "dropped"), clean, strict=True):
        assert list(map(abs, dropped)) == pytest.approx(list(map(abs, expected)), abs=0.2)
    vocabulary = "select details->>'vocabulary' from runs where name = ?"
    assert news.value(vocabulary, "dropped") == news.value(vocabulary, "clean")


def test_a_changed_file_of_word_vectors_is_read_again(news, tmp_path):
    path = tmp_path / "words.txt"
    for first in ("1 0", "0 1"):
        path.write_text(f"2 2\nw1x {first}\nunused 1 1\n")
        news.embed("pretrained", path=str(path), name="words")
        assert {tuple(vector) for vector in vectors(news, "words")} == {
            (0, 0),
            tuple(map(int, first.split())),
        }


def test_a_user_dictionary_is_part_of_the_recipe(store, examples, tmp_path):
    store.ingest("articles", examples / "news-ja" / "articles.csv")
    (tmp_path / "words.csv").write_text("を発表,1288,1288,-9000,名詞,固有名詞\n", encoding="utf-8")
    plain = store.embed("tfidf", dim=4)["vector_set"][0]
    own = store.embed("tfidf", dim=4, user_dictionary=str(tmp_path / "words.csv"))["vector_set"][0]
    assert vectors(store, plain) != vectors(store, own) != []


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("tfidf", {"dim": 4, "name": "tfidf"}, "another recipe. Pick another --name"),
        ("tfidf", {"window": 3}, "no setting --window"),
        ("word2vec", {"dim": 0}, "--dim"),
        ("word2vec", {"text": "headline"}, "title, body, full"),
        ("word2vec", {"drop_pattern": "("}, "not a regular expression"),
        ("pretrained", {}, "needs --path"),
        ("glove", {}, 'no embedder "glove"'),
    ],
)
def test_a_wrong_recipe_takes_no_name(news, method, options, message):
    with pytest.raises(UsageError, match=message):
        news.embed(method, **options)
    assert news.value("select count(*) from vector_sets") == 2


def test_a_recipe_never_repeats_a_pinned_one_of_another_embedder():
    (stored,) = grid("sentence-transformers", "en", {"model": "some/model", "revision": "abc"})
    (asked,) = grid("tfidf", "en", {})
    assert not asked.repeats(stored)


def test_an_embedder_may_have_a_default_model(monkeypatch):
    settings = make_dataclass("Settings", [("model", str, "some/model")])
    embedder = registry.Embedder("own", print, settings=settings, model="model", reads="text")
    monkeypatch.setattr(registry, "find", lambda kind, name: embedder)
    assert [recipe.name() for recipe in grid("own", "en", {})] == ["model-full"]


def test_another_prefix_is_another_vector_set():
    options = {"model": "some/model", "prefix": ["", "query: ", "passage: "]}
    assert len({recipe.name() for recipe in grid("sentence-transformers", "en", options)}) == 3
