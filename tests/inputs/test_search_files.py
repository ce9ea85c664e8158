"""Vectors and labels as other tools save them."""

import numpy as np
import pandas as pd
import pytest

from evalstore.errors import InputError, UsageError

IDS = [str(n) for n in range(40)]
VECTORS = np.random.default_rng(0).normal(size=(40, 64)).astype(np.float32)


@pytest.fixture
def searched(store):
    store.ingest("articles", [{"id": n, "body": f"Article number {n}."} for n in IDS])
    store.ingest("queries", [{"id": n, "text": f"Query {n}"} for n in IDS[:10]])
    return store


def stored(store, name):
    query = "select vector from vectors where vector_set = ? order by article_id::int"
    return np.array(store.column(query, name))


@pytest.mark.parametrize("replace", [False, True])
def test_vectors_of_queries_never_overwrite_those_of_articles(searched, replace):
    searched.ingest("vectors", VECTORS, ids=IDS, name="mine")
    asked = {"ids": IDS[:10], "name": "mine", "replace": replace}
    with pytest.raises(InputError, match="--of queries"):
        searched.ingest("vectors", VECTORS[10:20], **asked)
    searched.ingest("vectors", VECTORS[10:20], of="queries", **asked)
    assert (stored(searched, "mine") == VECTORS).all()


@pytest.mark.parametrize("precision", ["binary", "int8"])
@pytest.mark.parametrize("saved", ["int8", "uint8", "signed list", "unsigned list", "float"])
def test_bytes_give_one_result_however_they_are_saved(searched, precision, saved):
    unsigned = np.packbits(VECTORS > 0, axis=1)
    signed = (unsigned.astype(int) - 128).astype(np.int8)
    given = {
        "int8": signed,
        "uint8": unsigned,
        "signed list": signed.tolist(),
        "unsigned list": unsigned.tolist(),
        "float": signed.astype(float),
    }[saved]
    searched.ingest("vectors", given, ids=IDS, name="small", precision=precision)
    expected = np.sign(VECTORS) if precision == "binary" else signed
    assert (stored(searched, "small") == expected).all()


def test_bits_that_are_not_packed_stay_one_to_a_dimension(searched):
    searched.ingest("vectors", 1 * (VECTORS > 0), ids=IDS, name="small", precision="binary")
    assert (stored(searched, "small") == np.sign(VECTORS)).all()


@pytest.mark.parametrize("name", ["qrels.txt", "qrels.tsv", "test.qrels"])
@pytest.mark.parametrize("gap", [" ", "\t"])
def test_qrels_may_hold_comments_and_have_any_name(searched, tmp_path, name, gap):
    lines = ["# judged in May", "1 0 5 2", "  # and in June", "2 Q0 6 0"]
    (tmp_path / name).write_text("\n".join(line.replace(" ", gap) for line in lines))
    searched.ingest("relevance", tmp_path / name)
    rows = searched.rows("select query, article, value from relevance order by all")
    assert rows == [("1", "5", 2), ("2", "6", 0)]


def test_a_query_that_is_an_article_does_not_find_itself(store):
    """The second query only shares an id, so it does find that article first."""
    bodies = ["Red apples grow", "Red apples", "Blue whales swim", "Blue whales swim far"]
    store.ingest("articles", [{"id": str(n), "body": body} for n, body in enumerate(bodies)])
    store.ingest("queries", [{"id": "0", "text": bodies[0]}, {"id": "2", "text": "Blue whales"}])
    store.ingest("relevance", [{"query": "0", "article": "1"}, {"query": "2", "article": "3"}])
    vectors = np.array([[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    store.ingest("vectors", vectors, ids=range(4), name="mine")
    store.ingest("vectors", vectors[::2], ids=[0, 2], name="mine", of="queries")
    store.score(metric="search_ndcg")
    for entrant in ("mine", "bm25"):
        query = "select value from query_results where (vector_set, metric) = (?, ?) order by query"
        assert store.column(query, entrant, "search_ndcg") == pytest.approx([1, 1 / np.log2(3)])


def test_a_folder_of_parquet_shards_is_one_table(store, tmp_path):
    articles = pd.DataFrame({"id": IDS, "body": IDS, "category": ["a b", "007"] * 20})
    articles.to_parquet(tmp_path / "articles", partition_cols=["category"])
    (tmp_path / "articles" / "_SUCCESS").touch()
    store.ingest("articles", tmp_path / "articles")
    assert store.column("select category from articles order by id::int") == ["a b", "007"] * 20

    (folder := tmp_path / "vectors").mkdir()
    vectors = pd.DataFrame({"id": IDS, "vector": list(VECTORS)})
    for number, part in enumerate([vectors[:30], vectors[30:30], vectors[30:]]):
        part.to_parquet(folder / f"part-{number}.parquet", index=False)
    store.ingest("vectors", folder, name="mine")
    assert (stored(store, "mine") == VECTORS).all()

    articles.to_parquet(folder / "stray.parquet")
    with pytest.raises(InputError, match=r"stray.parquet has other columns"):
        store.ingest("vectors", folder, name="mine")


def test_a_tensor_from_sentence_transformers_is_read(searched):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(VECTORS, requires_grad=True).bfloat16()
    for name, given in (("whole", tensor), ("rows", list(tensor))):
        searched.ingest("vectors", given, ids=torch.arange(40), name=name)
        assert stored(searched, name) == pytest.approx(VECTORS, rel=0.01)


@pytest.mark.parametrize(
    ("call", "nearest"),
    [
        (lambda store: store.ingest("judgments", [], judgement="x"), "judgment"),
        (lambda store: store.score(metrics="silhouette"), "metric"),
        (lambda store: store.score(metric="silouette"), "silhouette"),
        (lambda store: store.gate("a", "b", margn=1), "margin"),
        (lambda store: store.embed("tfidf", dims=3), "dim"),
        (lambda store: store.judge(raters="x"), "rater"),
        (lambda store: store.leaderboard("vectors", metrik="silhouette"), "metric"),
        (lambda store: store.leaderboard("vectors", metric="silouette"), "silhouette"),
        (lambda store: store.leaderboard(metric="neighbour_precision"), "neighbor_precision"),
        (lambda store: store.compare("given", "tfidf", metric="silouette"), "silhouette"),
    ],
)
def test_a_mistyped_name_in_python_gets_the_nearest(news, call, nearest):
    with pytest.raises(UsageError, match=f'Did you mean "{nearest}"'):
        call(news)


def test_duplicates_are_all_listed_and_removed_at_once(news, news_inputs):
    copies = news_inputs.articles[:60].assign(id=lambda rows: "z" + rows["id"])
    news.ingest("articles", copies)
    assert news.rows("select id, copy_of from duplicates") == [
        (f"z{id_}", id_) for id_ in news_inputs.ids[:60]
    ]
    listed = news.audit().set_index("check").loc["duplicates", "ids"]
    assert len(listed) == 60
    news.ingest("related", [{"a": "zn000", "b": "n100"}])
    news.remove("article", ["zn001", "zn002"])
    assert news.remove("duplicates").set_index("rows")["count"]["articles"] == 57
    assert news.column("select id from duplicates") == ["zn000"]
    assert news.check().empty
