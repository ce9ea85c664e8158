import numpy as np
import pytest
from scipy import stats

from evalstore.stats.estimate import Estimate
from evalstore.stats.ordering import order_agreement


def sets(values, error=None, draws=50, seed=0):
    rng = np.random.default_rng(seed)
    return [
        Estimate(float(v), draws=None if error is None else rng.normal(v, error, draws))
        for v in values
    ]


def order(metric, human):
    return order_agreement(metric, human, resamples=200, seed=0)


def test_the_value_is_tau_b_over_sets_with_both_values():
    metric, human = [1, 0.3, 0.1 + 0.2, 4, 5, 2], [2, 1, 3, 3, 6, 4]
    found = order([*sets(metric), Estimate(None)], sets([*human, 9]))
    assert found.value == pytest.approx(stats.kendalltau(np.round(metric, 9), human).statistic)
    assert found.n == 6


def test_too_few_sets_and_constant_sides():
    assert "needs 5" in order(sets(range(4)), sets(range(4))).note
    assert order(sets(range(5)), sets([1] * 5)).value is None
    assert order(sets([1] * 5), sets(range(5))).value == 0


def test_a_perfect_order_is_less_sure_with_few_sets_or_noisy_values():
    few, many = (order(sets(range(n)), sets(range(n))) for n in (5, 30))
    noisy = order(sets(range(5), 2), sets(range(5), 2, draws=999, seed=1))
    assert few.value == few.high == 1
    assert noisy.low < 0 < few.low < 0.5 < many.low < 1


@pytest.mark.parametrize(("n", "tau", "error"), [(5, 0.5, 0.1), (8, 0.8, 0.5), (20, 0, 0.3)])
def test_the_interval_covers_the_true_tau(n, tau, error):
    rng = np.random.default_rng(0)
    rho = np.sin(np.pi * tau / 2)
    covered = []
    for seed in range(150):
        truth = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n).T
        metric, human = rng.normal(truth, error)
        found = order(sets(metric, error, seed=[seed, 0]), sets(human, error, seed=[seed, 1]))
        covered.append(found.low <= tau <= found.high)
    assert np.mean(covered) >= 0.93
