import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from evalstore.stats.significance import difference, tiers
from evalstore.stats.systems import shared_topics, system_means


@pytest.mark.parametrize(
    ("spans", "ranked", "topics"),
    [
        ([(0, 100), (0, 100), (0, 50)], [1, 1, 1], 50),
        ([(0, 100), (0, 100), (0, 49)], [1, 1, 0], 100),
        ([(0, 5000), (0, 100), (0, 100)], [1, 1, 1], 100),
        ([(0, 5000), (0, 5)], [1, 1], 5),
        ([(0, 5000)] * 2 + [(0, 100)] * 3, [1] * 5, 100),
        ([(0, 100)] * 2 + [(0, 2)] * 3, [1, 1, 0, 0, 0], 100),
        ([(0, 100), (0, 100), (100, 900)], [1, 1, 0], 100),
        ([(0, 100), (0, 100), (0, 70), (45, 100)], [1, 1, 1, 0], 70),
        ([(0, 9), (0, 0)], [1, 0], 9),
        ([(0, 0)], [0], 0),
    ],
)
def test_who_is_ranked_on_how_many_topics(spans, ranked, topics):
    topic = np.arange(5000)
    systems, shared = shared_topics(np.array([(topic >= a) & (topic < b) for a, b in spans]))
    assert (systems.tolist(), shared.sum()) == (ranked, topics)


@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12), fill=st.nothing()), st.data()
)
def test_the_board_is_full_and_ignores_row_order(present, data):
    systems, topics = shared_topics(present)
    assert present[np.ix_(systems, topics)].all()
    assert systems.any() == topics.any() == present.any()
    order = data.draw(st.permutations(range(len(present))))
    shuffled, same = shared_topics(present[order])
    assert (shuffled.tolist(), same.tolist()) == (systems[order].tolist(), topics.tolist())


@pytest.mark.parametrize("topics", [4, 12, 300])
def test_means_and_tests_match_students(topics):
    values = np.random.default_rng(0).normal(size=(2, topics))
    a, b = system_means(values, resamples=20_000, seed=0)
    assert [a.value, b.value] == values.mean(axis=1).tolist()
    assert difference(a, b).p == pytest.approx(stats.ttest_rel(*values).pvalue, abs=0.01)
    low, high = stats.ttest_1samp(values[0], 0).confidence_interval()
    assert a.high - a.low == pytest.approx(high - low, rel=0.1)


def test_a_sweep_of_three_topics_is_no_proof():
    board = system_means(np.array([[5.0] * 3, [4.0] * 3]), resamples=200, seed=0)
    assert tiers(board) == [1, 1]
    assert board[0].low is None
    assert "same value" in board[0].note
    assert tiers(system_means(np.array([[5.0] * 9, [4.0] * 9]), resamples=200, seed=0)) == [1, 2]


def test_too_few_topics_or_no_resamples():
    (one,) = system_means(np.ones((1, 1)), resamples=100, seed=0)
    assert (one.value, one.draws) == (1, None)
    assert "needs 2 topics" in one.note
    assert system_means(np.ones((1, 0)), resamples=100, seed=0)[0].value is None
    assert system_means(np.ones((1, 9)), resamples=0, seed=0)[0].draws is None


def test_separate_calls_share_their_draws():
    values = np.random.default_rng(0).random((3, 20))
    (alone,) = system_means(values[2:], resamples=50, seed=4)
    np.testing.assert_allclose(alone.draws, system_means(values, resamples=50, seed=4)[2].draws)
