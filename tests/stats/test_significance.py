import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from evalstore.stats.estimate import Estimate
from evalstore.stats.significance import Difference, beating, difference, holm, rounded, tiered


def tiers(estimates):
    return [estimate.tier for estimate in tiered(estimates)]


def entrant(value, error=0.1, seed=0, n=1000, draws=1000):
    noise = stats.zscore(np.random.default_rng(seed).normal(size=draws), ddof=1)
    return Estimate(value, n=n, draws=value + error * noise)


@given(st.floats(1e-200, 1e200), st.sampled_from([-1, 1]))
def test_rounded_keeps_ten_digits(size, sign):
    assert rounded(sign * size) == pytest.approx(sign * size, rel=5.1e-10, abs=0)
    assert rounded(float(f"{size:.9e}") * (1 + 1e-13)) == rounded(float(f"{size:.9e}"))


def test_rounded_ties_noise_and_keeps_special_values():
    values = [0.1 + 0.2, 0, np.nan, -np.inf, 1.000000001]
    np.testing.assert_array_equal(rounded(values), [0.3, *values[1:]])


@given(st.floats(-1, 1), st.integers(2, 200))
def test_p_is_students_and_the_interval_agrees(gap, n):
    found = difference(entrant(gap, 0.2, n=n), entrant(0, 0, n=n))
    assert found.p == pytest.approx(2 * stats.t.sf(abs(gap) / 0.2, n - 1))
    assert (found.p < 0.05) == (not found.low <= 0 <= found.high)


def test_pairing_removes_shared_noise():
    a = entrant(1, error=5)
    b = Estimate(0.9, n=1000, draws=a.draws - entrant(0.1, 0.01, seed=1).draws)
    assert difference(a, b).p < 1e-6


def test_unpaired_draws_add_their_variances():
    found = difference(entrant(1, 0.3, draws=500), entrant(0, 0.4))
    assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, 499) * 0.5)


def test_identical_undefined_and_drawless_entrants():
    assert difference(entrant(0.3), entrant(0.1 + 0.2)) == Difference(0, 0, 0, 1)
    assert difference(entrant(1), Estimate(None)) == Difference()
    assert difference(entrant(1), Estimate(0.5)) == Difference(0.5)
    assert difference(entrant(1), Estimate(0.5, draws=np.full(1000, np.nan))) == Difference(0.5)


@pytest.mark.parametrize("n", [3, 5, 6, 30])
def test_the_same_gap_on_every_item_takes_the_sign_test(n):
    found = difference(entrant(2, n=n), entrant(1, n=n))
    assert found.p == pytest.approx(stats.binomtest(n, n).pvalue)
    assert found.low == (1 if n >= 6 else None)


def test_tiers_restart_from_each_leader():
    values = [3, 2.8, 2.4, 2.2, 1]
    assert tiers([entrant(v, seed=i) for i, v in enumerate(values)]) == [1, 1, 2, 2, 3]


def test_holm_counts_all_pairs_and_steps_down():
    best, second = entrant(0.21), entrant(0, 0)
    assert 0.025 < difference(best, second).p < 0.05
    assert tiers([best, second]) == [1, 2]
    assert tiers([best, second, entrant(-0.001, 0.1, seed=1)]) == [1, 1, 1]
    assert tiers([best, second, entrant(-9, seed=1)]) == [1, 2, 3]


def test_equal_values_share_a_tier_in_any_order():
    for equals in permutations([entrant(1, 0.01, seed=1), entrant(1, 5, seed=2)]):
        assert tiers([entrant(2), *equals]) == [1, 1, 1]


def test_entrants_without_draws_have_no_tier():
    board = [Estimate(9), entrant(2), Estimate(1.5), entrant(1, seed=1), Estimate(None)]
    assert tiers(board) == [None, 1, None, 2, None]
    assert tiers([]) == []


@given(st.lists(st.floats(0, 0.1).filter(lambda p: round(p, 4) != p), min_size=1, max_size=6))
def test_holm_equals_statsmodels(p):
    assert holm([np.nan, *p]).tolist() == [False, *multipletests(p, method="holm")[0]]


def test_entrants_that_move_together_beat_the_baseline_as_one_would():
    baseline = entrant(0, 0)
    assert beating(baseline, [entrant(0.23)] * 10) == [True] * 10
    assert beating(baseline, [entrant(0.23, seed=n) for n in range(10)]) == [False] * 10
    stepped = [entrant(0.23), *(entrant(9, seed=n) for n in range(1, 9)), entrant(-9), Estimate(9)]
    assert beating(baseline, stepped) == [True] * 9 + [False, None]


def test_importing_statistics_does_not_load_scipy():
    modules = ", ".join(f"evalstore.stats.{name}" for name in ("raters", "systems", "ordering"))
    code = f"import sys, {modules}; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
