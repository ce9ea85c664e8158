import numpy as np
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from threadpoolctl import threadpool_limits

from evalstore.notes import worded
from evalstore.vectors.embedders import tfidf


def reference(train, dim, algorithm):
    return make_pipeline(
        TfidfVectorizer(analyzer=str.split, sublinear_tf=True),
        TruncatedSVD(dim, algorithm=algorithm, random_state=0),
        Normalizer(),
    ).fit(train)


def test_cosines_equal_those_of_scikit_learn(corpus_of, texts):
    # With ten columns to spare, a randomised SVD of 40 rows is exact.
    train = [*texts[:40], ""]
    ours = tfidf.fit(corpus_of(train, texts[40:]), tfidf.Settings(dim=30))(texts)
    theirs = reference(train, 30, "arpack").transform(texts)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-4)


def test_the_dimension_is_capped_by_the_rank(corpus_of, texts):
    encode = tfidf.fit(corpus_of(texts[:5] * 30), tfidf.Settings())
    ours, theirs = encode(texts), reference(texts[:5] * 30, 5, "arpack").transform(texts)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-4)
    assert ours.shape[1] == encode.details["dim"] == 5
    assert worded(encode.note).startswith("5 dimensions")


@pytest.mark.parametrize(("limit", "value"), [("_MAX_ARTICLES", 60), ("_MAX_CELLS", 500)])
def test_a_large_corpus_is_sampled_and_the_note_says_so(
    corpus_of, texts, monkeypatch, limit, value
):
    monkeypatch.setattr(tfidf, limit, value)
    encode = tfidf.fit(corpus_of(texts, rows=2), tfidf.Settings(dim=2))
    sampled = encode.details["svd_articles"]
    assert 55 <= sampled <= 70
    assert worded(encode.note) == f"SVD fitted on {sampled} of 120 training articles"
    vectors = encode(texts)
    nearest = (vectors @ vectors.T - 2 * np.eye(120)).argmax(axis=1)
    assert (nearest % 2 == np.arange(120) % 2).mean() >= 0.95


def test_the_number_of_blas_threads_changes_nothing(corpus_of):
    rng = np.random.default_rng(0)
    texts = [" ".join(map(str, rng.integers(2_000, size=20))) for _ in range(500)]
    corpus = corpus_of(texts)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(tfidf.fit(corpus, tfidf.Settings(dim=64))(texts))
    assert np.array_equal(*results)
