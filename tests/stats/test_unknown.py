import numpy as np
import pytest
from scipy import stats

from evalstore.stats import picked
from evalstore.stats.bounded import Bounds, padded_mean
from evalstore.stats.unknown import in_their_share, missed_by_sample, with_unknown

OPEN = Bounds(-9, 9, -np.inf, np.inf)


@pytest.mark.parametrize("seed", range(3))
def test_unknown_gaps_join_a_test_as_if_they_had_been_in_it(seed):
    rng = np.random.default_rng(seed)
    known, unknown = rng.normal(size=30), rng.normal(-3, 1, 7)
    test = with_unknown(padded_mean(known, OPEN), unknown, np.ones(7))
    both = np.r_[known, unknown]
    assert (test.centre, test.error) == pytest.approx((both.mean(), stats.sem(both)))


def test_a_sample_is_given_its_share_of_failures():
    is_failure = np.arange(100) < 20
    assert missed_by_sample(is_failure, np.arange(100) >= 60) == pytest.approx(10)
    assert missed_by_sample(is_failure, np.arange(100) % 2 == 0) == 0


def test_the_chance_of_a_sample_is_the_hypergeometric_one():
    rng = np.random.default_rng(0)
    parts, rated = rng.random((4, 300)) < [[0.2], [0.01], [0.5], [0.95]], np.arange(300) < 30
    sample, seen = stats.hypergeom(300, parts.sum(axis=1), 30), parts[:, rated].sum(axis=1)
    np.testing.assert_allclose(picked._tails(parts, rated), [sample.cdf(seen), sample.sf(seen - 1)])


def test_a_few_rows_that_leave_out_a_judges_losses_are_noticed():
    gaps = np.tile([-1.0, 0, 0, 1, -1, 0, 0, 0], 15)
    scores, rated = np.array([gaps, 0 * gaps]), (gaps >= 0) & (np.arange(120) < 18)
    assert picked.hides_losses([scores], rated)
    assert not picked.hides_losses([scores[::-1]], rated)


def test_random_samples_are_seldom_taken_for_picked():
    rng, doubted = np.random.default_rng(0), 0
    for _ in range(400):
        scorers = [rng.normal(size=(2, 200)), 1.0 * (rng.random((2, 200)) < 0.95)]
        rated = rng.permutation(200) < 40
        doubted += picked.hides_losses(scorers, rated) or not picked.looks_random(scorers, rated)
    assert doubted <= 12


def test_failures_make_up_the_same_share_of_the_ratings_as_of_the_outputs():
    failed = np.tile(np.arange(100) < 20, (4, 1))
    rated = np.zeros((4, 100), bool)
    rated[0, 20:] = True
    rated[1, 20:40] = True
    rated[3, :20] = True
    counted = in_their_share(failed, ~failed, rated)
    assert counted.sum(axis=1).tolist() == [20, 5, 0, 20]


def test_a_system_with_no_sound_output_keeps_all_its_failures():
    failed = np.array([[False] * 4, [True] * 4])
    rated = np.array([[True, True, True, False], [False] * 4])
    assert in_their_share(failed, ~failed, rated)[1].tolist() == [True, True, True, False]
