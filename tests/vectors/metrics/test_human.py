import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import ndcg_score
from sklearn.preprocessing import normalize

from evalstore.stats.significance import difference
from evalstore.vectors.metrics.human import human_ndcg, human_spearman


def spearman(vectors, a, b, ratings, resamples=50):
    return human_spearman(vectors, np.array(a), np.array(b), ratings, seed=0, resamples=resamples)


def ndcg(neighbors, judged, resamples=50):
    return human_ndcg(np.array(neighbors), judged, seed=0, resamples=resamples)


@given(st.integers(0, 999), st.integers(12, 80))
def test_spearman_is_scipys_with_ties_and_zero_vectors(seed, pairs):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(15, 4))
    vectors[0] = 0
    a, b = rng.integers(7, size=pairs), rng.integers(7, 15, size=pairs)
    ratings = rng.integers(5, size=pairs)
    cosines = (normalize(vectors)[a] * normalize(vectors)[b]).sum(axis=1)
    found = spearman(vectors, a, b, ratings)
    assert found.value == pytest.approx(spearmanr(cosines, ratings).statistic, abs=1e-12)
    assert -1 <= found.low <= found.value <= found.high <= 1
    zeros = (a == 0).sum()
    assert found.note == (f"a zero vector in {zeros} of the pairs" if zeros else None)


def test_pairs_of_an_article_with_itself_tie():
    vectors = np.random.default_rng(0).normal(size=(6, 300)).astype("f")
    found = spearman(vectors, [0, 1, 2, 3, 4], [0, 1, 2, 3, 5], [5, 2, 4, 3, 1])
    assert found.value == pytest.approx(spearmanr([1, 1, 1, 1, 0], [5, 2, 4, 3, 1]).statistic)


def test_spearmans_error_is_a_bootstraps_where_pairs_share_no_article():
    rng = np.random.default_rng(0)
    vectors = normalize(rng.normal(size=(400, 5)))
    cosines = (vectors[:200] * vectors[200:]).sum(axis=1)
    ratings = np.round(3 * cosines + rng.normal(size=200))
    draws = [spearmanr(cosines[i], ratings[i]).statistic for i in rng.integers(0, 200, (400, 200))]
    found = spearman(vectors, range(200), range(200, 400), ratings, resamples=1000)
    assert found.draws.std() == pytest.approx(np.std(draws), rel=0.12)
    rescaled = spearman(3 * vectors, range(200), range(200, 400), ratings, resamples=1000)
    assert difference(found, rescaled).p == 1


@pytest.mark.parametrize(
    ("vectors", "ratings", "reason"),
    [
        (np.tri(4), [1, 2], "three rated pairs"),
        (np.tri(4), [0.3, 0.1 + 0.2, 0.3], "same rating"),
        (np.ones((4, 3)), [1, 2, 3], "same cosine"),
        (np.zeros((4, 3)), [1, 2, 3], "zero vector"),
    ],
)
def test_an_undefined_spearman_gives_the_reason(vectors, ratings, reason):
    found = spearman(vectors, [0] * len(ratings), range(1, len(ratings) + 1), ratings)
    assert found.value is None
    assert reason in found.note


@given(st.integers(0, 999), st.integers(5, 12), st.sampled_from([0, -3]))
def test_ndcg_and_its_chance_are_scikit_learns(seed, pool, lowest):
    rng = np.random.default_rng(seed)
    gains, scores = rng.integers(4, size=(8, pool)), rng.random((8, pool))
    gains[:, :2] = 0, 3
    found = ndcg(np.argsort(-scores), [dict(enumerate(row + lowest)) for row in gains])
    assert found.value == pytest.approx(ndcg_score(gains, scores, k=5))
    assert found.chance == pytest.approx(ndcg_score(gains, 0 * scores, k=5))
    assert 0 <= found.low <= found.value <= found.high <= 1


def test_an_unjudged_neighbour_leaves_no_value():
    found = ndcg([[1, 2], [3, 4]], [{1: 2.0, 2: 0.0}, {3: 1.0}])
    assert found.value is None
    assert "unjudged neighbours: 1" in found.note


def test_a_zero_query_is_a_miss_and_a_query_with_nothing_related_is_left_out():
    found = ndcg([[1, 2], [-1, -1], [1, 2]], [{1: 2, 2: 1}, {1: 2, 2: 1}, {1: 0, 2: 0}])
    assert (found.value, found.n) == (0.5, 2)
    assert "no related candidate: 1" in found.note
    assert "zero vector: 1" in found.note
    assert ndcg([[1]], [{1: 0}]).value is None


def test_no_resamples_gives_only_the_value():
    for found in (
        spearman(np.tri(6), [0] * 5, range(1, 6), [5, 3, 4, 2, 1], resamples=0),
        ndcg([[1, 2], [2, 1]], [{1: 2, 2: 1}] * 2, resamples=0),
    ):
        assert 0 < found.value < 1
        assert found.low is found.chance is found.draws is None
